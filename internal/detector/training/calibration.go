package training

import (
	"context"
	"math"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/metric"
	"github.com/fishervec/fishervec/internal/learn/platt"
)

const (
	// A class passes on survivorSlack times the windows that keptShare of its held-out objects needed.
	keptShare, survivorSlack = 0.97, 2
	// leastSurvivors is the share of its survivors that a class keeps whatever those objects say.
	leastSurvivors = 0.5
	// fewObjects held out say too little to choose by, and their class gets usualThreshold: half of a middling F1.
	fewObjects, usualThreshold = 5, 0.25
	minThreshold, maxThreshold = 0.1, 0.5
)

func (s solver) calibrate(ctx context.Context, _ *examples, class int, out *detector.Class) error {
	h, err := s.readHeldOut(ctx, class, s.validations...)
	out.Slope, out.Offset = s.prior(class).Fit(h.margins, h.right)
	out.Threshold = h.threshold()
	return err
}

// trimSurvivors goes by the first fold alone, so that further folds change scores and never boxes.
func (s solver) trimSurvivors(ctx context.Context, _ *examples, out *detector.Locator) error {
	first, err := s.readHeldOut(ctx, anyClass, s.validations[0])
	if met := first.met(); len(met) > 0 && len(first.demands) >= fewObjects {
		needed := survivorSlack * met[int(keptShare*float64(len(met)))]
		out.Survivors = min(max(needed, leastSurvivors*out.Survivors), out.Survivors)
	}
	return err
}

// prior is firm for a class that is in few images. A fold may then hold most of what there is to learn, so its model
// does far worse than the final one, and a fit to that alone would report nothing. The lines are those of
// models trained on 4 to 10 photos of eleven datasets, and measured on other training photos.
func (j *Job) prior(class int) platt.Prior {
	if j.Plan.OverlapWeight == 0 { // With no regression of overlaps, unseen objects' margins crowd below zero.
		return platt.Prior{Slope: 20, SlopePrecision: 0.05, Pivot: -0.55, OddsPrecision: 0.1}
	}
	images, objects := j.tally(func(image int) bool {
		return inAny(j.folds, image) && HasExample(j.images[image], j.classes[class])
	})
	if images < enoughImages && (objects[class] < plentyHeldOut || images < fifths) {
		return platt.Prior{Slope: 4, SlopePrecision: 4, Pivot: 0.25, OddsPrecision: 4}
	}
	return platt.Usual()
}

// threshold is half the best F1. For calibrated scores that is where F1 is best (Lipton, Elkan
// and Naryanaswamy, 2014), and on a small set it varies far less than the place of the best does.
func (h heldOut) threshold() float64 {
	if len(h.demands) < fewObjects {
		return usualThreshold
	}
	best := 0.0
	for _, p := range h.curve().Curve {
		best = max(best, metric.F1(p.Precision, p.Recall))
	}
	return math.Round(100*min(max(best/2, minThreshold), maxThreshold)) / 100
}
