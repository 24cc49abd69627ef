package training

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
)

// closeUp is a changed view of one object. Its patches fall anew, so it teaches more than a shifted window does.
type closeUp struct {
	view
	tile   detector.Tile
	class  int
	object dataset.Box
}

// closeUps takes n of a view's objects, class after class, and some twice if there are fewer.
func (v view) closeUps(m *detector.Model, plan *Plan, n int, random *rand.Rand) (all []closeUp) {
	if n == 0 {
		return nil
	}
	var classes []int
	examples := make([]objects, len(v.objects))
	for _, class := range random.Perm(len(examples)) {
		own := v.objects[class].withPixels()
		random.Shuffle(len(own), func(a, b int) { own[a], own[b] = own[b], own[a] })
		if examples[class] = own; len(own) > 0 {
			classes = append(classes, class)
		}
	}
	for i := 0; i < n && len(classes) > 0; i++ {
		class := classes[i%len(classes)]
		object := examples[class][i/len(classes)%len(examples[class])].Box
		tile, move, ok := m.CloseUp(v.photo, object, randomCloseUp(plan, random))
		if !ok {
			continue
		}
		if object = move(object).Intersect(tile.Bounds()); object.Area() >= 1 {
			all = append(all, closeUp{v.moved(tile.Photo, move), tile, class, object})
		}
	}
	return all
}

// hasPixels says whether an object is an example that is large enough to cut out.
func hasPixels(o dataset.Object) bool { return isExample(o) && min(o.Box.Width(), o.Box.Height()) >= 4 }

// withPixels is a copy of those that can be cut out.
func (all objects) withPixels() objects {
	return slices.DeleteFunc(slices.Clone(all), func(o dataset.Object) bool { return !hasPixels(o) })
}

func randomCloseUp(plan *Plan, random *rand.Rand) (c detector.CloseUp) {
	c.Zoom, c.Tilt = plan.randomZoom(random, math.Inf(1)), within(random, plan.TiltJitter)
	c.Mirrored = plan.Flips && random.IntN(2) == 0
	if plan.Turns {
		c.Turns = random.IntN(4)
	}
	// Light varies more in brightness than in hue.
	brightness := within(random, plan.GammaJitter)
	for i := range c.Gammas {
		c.Gammas[i] = brightness + within(random, plan.GammaJitter/3)
	}
	return c
}

const (
	// A close-up's positive is shifted by closeDeviation. It tries looseWindows at each of looseDeviations.
	closeDeviation, looseWindows = 0.04, 8
	// looseOverlap is that under which a window has something to teach regression.
	looseOverlap = 0.8
)

var looseDeviations = [...]float64{0.15, 0.3, 0.4}

// pickCloseUp picks a window on the object and a loose one. Mining also picks the hardest negatives.
func (p *picker) pickCloseUp(scene *detector.Scene, c closeUp, kind passKind) error {
	if w := p.perturb(c.object, closeDeviation); w.IoU(c.object) >= positiveOverlap {
		p.pickObject(c.class, w)
	}
	var loose []dataset.Box
	for _, deviation := range looseDeviations {
		for range looseWindows {
			loose = append(loose, p.perturb(c.object, deviation))
		}
	}
	p.pickWhere(c.class, regression, loose, 1, p.plan.NegativeOverlap, looseOverlap)
	if kind != miningPass {
		return nil
	}
	margins, err := scene.Margins(loose)
	if err != nil {
		return err
	}
	// hardest picks the window that one of some classes gets most wrong, for all that get it wrong.
	hardest := func(least float32, among func(class int) bool) {
		worst := -1
		for i, w := range loose {
			for class, margin := range margins.Row(i) {
				if margin > least && among(class) && p.isBackground(class, w) {
					worst, least = i, margin
				}
			}
		}
		if worst >= 0 {
			p.pickWrong(loose[worst], margins.Row(worst))
		}
	}
	hardest(-1, func(class int) bool { return class == c.class })
	hardest(0, func(class int) bool { return class != c.class })
	return nil
}
