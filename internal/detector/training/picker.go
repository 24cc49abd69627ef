package training

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
)

// quota is what one tile of one view gives one class. Crowded images would otherwise swamp the rest, and the disk.
type quota struct {
	positives int
	varied    int // objects that also give moved positives, near misses and regression examples
	random    int // negatives
	mined     int // hard negatives
	first     int // the first stage's negatives
	closeUps  int // of a whole image in one pass, for all classes together
}

// From fewImages to manyImages, each gives the whole of a scaled quota.
const fewImages, manyImages, leastShare, mostShare = 100, 200, 0.4, 2

func newQuota(plan *Plan, images int) quota {
	share := 1.0
	if plan.ScaledQuotas {
		share = float64(min(max(images, fewImages), manyImages)) / float64(images)
		share = min(max(share, leastShare), mostShare)
	}
	of := func(n int) int { return int(math.Round(share * float64(n))) }
	return quota{
		positives: of(8), varied: of(3), random: of(4), mined: of(plan.Mined),
		first: of(plan.FirstStageNegatives), closeUps: of(plan.CloseUps),
	}
}

// quotaMegapixels of layers give one quota, and larger tiles more.
const quotaMegapixels = 1

func (q quota) in(tile detector.Tile) quota {
	of := func(n int) int { return int(float64(n) * max(1, tile.Megapixels()/quotaMegapixels)) }
	return quota{of(q.positives), of(q.varied), of(q.random), of(q.mined), of(q.first), q.closeUps}
}

const (
	regressionSeeds = 2 // for each varied object
	regressionMined = 3
	// sharedBy classes get their whole quotas of hard negatives. More classes share as many.
	sharedBy = 2
)

// Overlaps with the nearest object.
const (
	positiveOverlap   = 0.7
	regressionOverlap = 0.35
	nearMissOverlap   = 0.15
)

// jitter is the deviation of a moved positive's offsets.
const jitter = 0.06

// Mined negatives overlap each other by no more than this.
const distinctOverlap = 0.3

// objects are those of one class in one view.
type objects []dataset.Object

// nearest returns the object that a window overlaps most. A crowd overlaps as much of the window as it holds.
func (all objects) nearest(window dataset.Box) (nearest dataset.Object, overlap float64) {
	for _, o := range all {
		v := o.Box.IoU(window)
		if o.Crowd {
			v = o.Box.Intersect(window).Area() / window.Area()
		}
		if v > overlap {
			nearest, overlap = o, v
		}
	}
	return nearest, overlap
}

// picker chooses the windows of a view that are worth learning from.
type picker struct {
	view
	tile   detector.Tile
	quota  quota
	plan   *Plan
	random *rand.Rand
	labels []label
}

func (p *picker) pick(class int, r role, window dataset.Box) {
	l := label{Class: int32(class), Role: r, Window: window}
	o, overlap := p.objects[class].nearest(window)
	if l.Overlap = overlap; p.plan.Regression.Steps > 0 && overlap >= regressionOverlap && isExample(o) {
		l.Role |= regression
		l.Target = detector.OffsetsTo(window, o.Box)
	}
	p.labels = append(p.labels, l)
}

// pickWhere picks the first n windows whose overlap with an example is in [low, high).
func (p *picker) pickWhere(class int, r role, windows []dataset.Box, n int, low, high float64) {
	for _, w := range windows {
		if n == 0 {
			return
		}
		if o, overlap := p.objects[class].nearest(w); overlap >= low && overlap < high && (low == 0 || isExample(o)) {
			p.pick(class, r, w)
			n--
		}
	}
}

// examples lists the tile's objects of a class that can be learnt from, in a random order.
func (p *picker) examples(class int) objects {
	examples := slices.DeleteFunc(slices.Clone(p.objects[class]), func(o dataset.Object) bool {
		return !isExample(o) || !p.tile.Holds(o.Box)
	})
	p.random.Shuffle(len(examples), func(a, b int) { examples[a], examples[b] = examples[b], examples[a] })
	return examples
}

// pickObject picks a positive. With SharedNegatives it is also a negative of the classes that have no object there.
func (p *picker) pickObject(class int, object dataset.Box) {
	p.pick(class, positive, object)
	for other := range p.objects {
		if p.plan.SharedNegatives && p.isBackground(other, object) {
			p.pick(other, negative, object)
		}
	}
}

func (p *picker) isBackground(class int, window dataset.Box) bool {
	_, overlap := p.objects[class].nearest(window)
	return overlap < p.plan.NegativeOverlap
}

// seed picks what needs no model: the objects, windows round them, and random background.
func (p *picker) seed(windows []dataset.Box) {
	p.random.Shuffle(len(windows), func(a, b int) { windows[a], windows[b] = windows[b], windows[a] })
	for class := range p.objects {
		// Every class walks the same order, so most of the background is stored once.
		p.pickWhere(class, negative, windows, p.quota.random, 0, p.plan.NegativeOverlap)

		examples := p.examples(class)
		for _, o := range firstOf(examples, p.quota.positives) {
			p.pickObject(class, o.Box)
		}
		varied := firstOf(examples, p.quota.varied)
		for _, o := range varied {
			for range p.plan.Jitters {
				if moved := p.perturb(o.Box, jitter); moved.IoU(o.Box) >= positiveOverlap {
					p.pick(class, positive, moved)
				}
			}
		}
		p.pickWhere(class, negative, windows, p.plan.NearMisses*len(varied), nearMissOverlap, p.plan.NegativeOverlap)
		if p.plan.Regression.Steps > 0 {
			least := max(regressionOverlap, p.plan.NegativeOverlap)
			p.pickWhere(class, regression, windows, regressionSeeds*len(varied), least, 1)
		}
	}
}

func perturb(random *rand.Rand, b dataset.Box, deviation float64, bounds dataset.Box) dataset.Box {
	var o detector.Offsets
	for i := range o {
		o[i] = deviation * random.NormFloat64()
	}
	return o.Move(b, bounds)
}

func (p *picker) perturb(object dataset.Box, deviation float64) dataset.Box {
	return perturb(p.random, object, deviation, p.tile.Bounds())
}
