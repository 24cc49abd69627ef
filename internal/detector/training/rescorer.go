package training

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/boxindex"
	"github.com/fishervec/fishervec/internal/detector/metric"
)

// rescoringPays for several classes. It learns from mining, and is not worth its time if most are short of examples.
func rescoringPays(classes [][]sighting) bool {
	rare := 0
	for _, objects := range classes {
		if len(objects) < fewExamples {
			rare++
		}
	}
	return len(classes) > 1 && 2*rare <= len(classes)
}

// rescorerHead is a smaller copy of a model's head, on a finer grid.
// It has no network, in which the crops of a strip would see each other.
func rescorerHead(h detector.Head) detector.Head {
	const dims, firstComponents, otherComponents = 16, 16, 4
	const grid, padding = 5, 0.07 // With more padding, the outer patches would see the next crop in the strip.
	small := detector.Head{Grid: grid, Padding: padding, SizeFeatures: h.SizeFeatures, Template: h.Template}
	most := firstComponents
	for _, c := range slices.DeleteFunc(slices.Clone(h.Channels), isNetwork) {
		c.PCADims, c.Components, most = min(c.Dims(), dims), min(c.Components, most), otherComponents
		small.Channels = append(small.Channels, c)
	}
	return small
}

const (
	// All rounds together take classCrops times the root of the number of classes, and at most twice as many.
	classCrops = 4000
	// An image gives from leastCrops to mostImageCrops in a round.
	leastCrops, mostImageCrops = 4, 96
	// Of the crops on objects, this share are the detector's own candidates, of at least that margin and overlap.
	candidateShare, candidateMargin, candidateOverlap = 0.4, -0.7, 0.3
	// Crops of candidates and of false alarms are shifted by this deviation.
	cropDeviation = 0.03
)

// objectDeviations are those of the crops round labelled boxes.
var objectDeviations = [...]float64{0.04, 0.08, 0.15, 0.25}

func cropQuota(plan *Plan, classes, images int) int {
	all := classCrops * min(math.Sqrt(float64(classes)), 2)
	return min(max(int(all)/(images*plan.Rounds), leastCrops), mostImageCrops)
}

// cropPicker chooses the boxes of a plain view that the rescorer learns from.
type cropPicker struct {
	view
	plan   *Plan
	random *rand.Rand
	crops  []detector.Crop
}

func (p *cropPicker) pick(b dataset.Box, deviation float64) {
	b = perturb(p.random, b, deviation, p.photo.Bounds())
	p.crops = append(p.crops, detector.Crop{Box: b, CloseUp: randomCloseUp(p.plan, p.random)})
}

// vocabularyCrops are some of an image's objects or, if it has none, all of it.
func (j *Job) vocabularyCrops(index int, photo detector.Photo, plan *Plan) []detector.Crop {
	p := cropPicker{view: j.plainView(index, photo), plan: plan, random: j.random(forRescorer, index)}
	if p.pickObjects(nil, cropsAnImage); len(p.crops) == 0 {
		p.pick(photo.Bounds(), 0)
	}
	return p.crops
}

// pickObjects picks n crops round objects, class after class, and some from the candidates that are near them.
func (p *cropPicker) pickObjects(near []dataset.Box, n int) {
	var classes []objects
	for _, class := range p.random.Perm(len(p.objects)) {
		if own := p.objects[class].withPixels(); len(own) > 0 {
			classes = append(classes, own)
		}
	}
	for i := 0; i < n && len(classes) > 0; i++ {
		if len(near) > 0 && p.random.Float64() < candidateShare {
			p.pick(near[p.random.IntN(len(near))], cropDeviation)
			continue
		}
		own := classes[i%len(classes)]
		p.pick(own[p.random.IntN(len(own))].Box, objectDeviations[p.random.IntN(len(objectDeviations))])
	}
}

// mine picks up to n crops: half on objects, and half on the worst false alarms.
// ranked has each class's candidates in another view, from which back brings boxes.
func (p *cropPicker) mine(ranked [][]detector.Candidate, back func(dataset.Box) dataset.Box, n int) {
	var near []dataset.Box
	var wrong []detector.Candidate
	for class, all := range p.objects {
		index := boxindex.Of(all, func(o dataset.Object) dataset.Box { return o.Box })
		overlap := func(window dataset.Box) float64 {
			var met objects
			for _, i := range index.Meeting(window) {
				met = append(met, all[i])
			}
			_, most := met.nearest(window)
			return most
		}
		detector.Rank(ranked[class])
		for _, c := range ranked[class] {
			if c.Margin <= candidateMargin {
				break
			}
			if window := back(c.Window); overlap(window) > candidateOverlap {
				near = append(near, window)
			}
		}
		for _, c := range p.plan.Suppression.Vote(ranked[class]) {
			if c.Box = back(c.Box); overlap(c.Box) < metric.MinIoU {
				wrong = append(wrong, c)
			}
		}
	}
	p.pickObjects(near, n/2)
	detector.Rank(wrong)
	for _, c := range firstOf(wrong, n-n/2) {
		p.pick(c.Box, cropDeviation)
	}
}

// encode stores each crop once, with its overlap for every class.
func (p *cropPicker) encode(d *detector.Detector, out *exampleFile) error {
	for crops := range slices.Chunk(p.crops, detector.StripCrops) {
		tile, windows := d.Model().Strip(p.photo, crops)
		strip := picker{}
		for i, c := range crops {
			for class, all := range p.objects {
				// On a difficult object or a crowd, no score is wrong.
				if o, overlap := all.nearest(c.Box); overlap < candidateOverlap || isExample(o) {
					l := label{Class: int32(class), Role: rescored, Window: windows[i], Overlap: overlap}
					strip.labels = append(strip.labels, l)
				}
			}
		}
		err := d.Rescorer().WithScene(tile, func(scene *detector.Scene) error { return strip.encode(scene, out) })
		if err != nil {
			return err
		}
	}
	return nil
}

// learnRescorer regresses the overlaps of a class's crops.
func (s solver) learnRescorer(ctx context.Context, e *examples, class int, out *detector.Class) (err error) {
	if err := s.fill(ctx, e, class, rescored); err != nil {
		return err
	}
	out.Classifier, err = s.fitOverlaps(ctx, e, rescorerEpochs)
	return err
}

const rescorerEpochs = 6
