package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/learn/nearest"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// DefaultThreshold is the familiarity under which an image is none of the classes.
// Training scales familiarity so that this share of its held-out images fall under it.
const DefaultThreshold = 0.05

// leastHeldOut images are needed to know how familiar an image of the classes is.
const leastHeldOut = 10

// familiarity is the sigmoid of Logit × the best logit − Distance × the distance to the
// nearest training image + Bias. The distance knows another kind of picture, and the logit one that no class fits.
type familiarity struct {
	Logit    float64 `json:"logit"`
	Distance float64 `json:"distance"`
	Bias     float64 `json:"bias"`
}

func (f familiarity) logOdds(logit, distance float64) float64 {
	return f.Logit*logit - f.Distance*distance + f.Bias
}

func (f familiarity) of(logit, distance float64) float64 {
	return 1 / (1 + math.Exp(-f.logOdds(logit, distance)))
}

// fitFamiliarity takes held-out images. Each sign counts alike, in units of its own spread. The
// median image gets 0.5, and the twentieth part of them fall under the default threshold.
func fitFamiliarity(logits, distances []float64) familiarity {
	// Images that are all alike would make any other infinitely strange.
	const leastLogitSpread, leastDistanceSpread, leastReach = 0.1, 0.01, 1
	f := familiarity{
		Logit:    1 / max(stat.StdDev(logits, nil), leastLogitSpread),
		Distance: 1 / max(stat.StdDev(distances, nil), leastDistanceSpread),
	}
	sums := make([]float64, len(logits))
	for i := range sums {
		sums[i] = f.logOdds(logits[i], distances[i])
	}
	slices.Sort(sums)
	// A new image falls under the kth least of n with a chance of k/(n + 1).
	median, low := sums[len(sums)/2], sums[max(int(DefaultThreshold*float64(len(sums)+1)), 1)-1]
	scale := math.Log((1-DefaultThreshold)/DefaultThreshold) / max(median-low, leastReach)
	return familiarity{scale * f.Logit, scale * f.Distance, -scale * median}
}

func (e *encoder) profileLength() (length int) {
	for _, channel := range e.bank.Channels {
		length += channel.Components
	}
	return length
}

// profile is the square root of each Gaussian's share of an image's patches, in every channel, so that the distance
// between two is Hellinger's. It tells kinds of picture apart better than the far longer Fisher vector does.
func (e *encoder) profile(views [2]view) []int8 {
	roots := make([]float32, 0, e.profileLength())
	for c, channel := range e.bank.Channels {
		masses := make([]float64, channel.Components)
		for _, cell := range slices.Concat(views[0].cells[c], views[1].cells[c]) {
			for k, mass := range cell.Mass {
				masses[k] += float64(mass)
			}
		}
		total := cmp.Or(floats.Sum(masses), 1)
		for _, mass := range masses {
			roots = append(roots, float32(math.Sqrt(max(mass, 0)/total)))
		}
	}
	profile := make([]int8, len(roots))
	svm.Quantize(profile, roots)
	return profile
}

// distanceTo is that to the nearest of the profiles that count, all taken at unit length.
func distanceTo(profiles, profile []int8, counts func(row int) bool) float64 {
	cosine, best := nearest.ByteCosines(profile), 0.0
	for row := range len(profiles) / len(profile) {
		if counts(row) {
			best = max(best, cosine(profiles[row*len(profile):][:len(profile)]))
		}
	}
	return math.Sqrt(2 - 2*best)
}

// learnFamiliarity measures each held-out image against all the others but its own copies.
func (t *training) learnFamiliarity(ctx context.Context, c *Classifier, chosen trial) error {
	if len(chosen.heldOut) < leastHeldOut {
		return nil
	}
	length, distances := t.profileLength(), make([]float64, len(chosen.heldOut))
	err := t.device.Pool().Try(ctx, len(distances), func(i int) error {
		example := chosen.heldOut[i]
		isAnother := func(row int) bool { return t.originals[row] != t.originals[example] }
		distances[i] = distanceTo(t.profiles, t.profiles[example*length:][:length], isAnother)
		return nil
	})
	c.familiarity, c.profiles = new(fitFamiliarity(chosen.bestLogits, distances)), t.profiles
	return err
}

// Recognize is [Classifier.Classify], and also says whether the image is of none of the classes.
func (c *Classifier) Recognize(ctx context.Context, img image.Image) (r Result, err error) {
	if c.familiarity == nil {
		r.Classes, err = c.Classify(ctx, img)
		return r, err
	}
	if err := context.Cause(ctx); err != nil {
		return r, err
	}
	views, err := c.views(img, allParts(len(c.bank.Channels))) // A channel with no weight still has a profile.
	if err != nil {
		return r, err
	}
	logits, distance := c.logits(views), distanceTo(c.profiles, c.profile(views), func(int) bool { return true })
	r.Classes, r.Familiarity = c.predictions(logits), new(c.familiarity.of(floats.Max(logits), distance))
	r.NoneOfThese = *r.Familiarity < c.threshold
	return r, nil
}

// WithThreshold returns the classifier with another least familiarity than [DefaultThreshold]. It
// costs nothing, and is not saved. The two share what they hold on the device, so close only one.
func (c *Classifier) WithThreshold(threshold float64) (*Classifier, error) {
	if err := check.Range("the threshold", threshold, 0, 1); err != nil {
		return nil, err
	}
	if c.familiarity == nil {
		return nil, fmt.Errorf("%w: the classifier cannot say \"none of these\"; train it again, on %d images or more",
			errors.ErrUnsupported, leastHeldOut)
	}
	other := *c
	other.threshold = threshold
	return &other, nil
}
