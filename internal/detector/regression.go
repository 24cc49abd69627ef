package detector

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/fishervec/fishervec/dataset"
)

const (
	// Windows that overlap more than this would be regressed to the same place, so one stands for them.
	sameWindow = 0.7
	// refinedClasses is how many classes get their full share of regressed
	// windows. More classes share as many, and the best margins get them.
	refinedClasses = 4
	// A cascade's classes share sooner.
	cascadeClasses = 2
	// minRefined is what a class gets however poor its margins are.
	minRefined = 10
	// refinedArea bounds a class's regressed windows, in photos that they would
	// cover. Pooling costs by area, and few large objects fit in one photo.
	refinedArea = 20
	// usualMegapixels is the area of a photo's layers up to which it has the recipe's Refined windows.
	usualMegapixels  = 0.4
	refinedPerObject = 3
)

// Offsets move a box: its centre in units of its sides, then the logarithms of its sides.
type Offsets [4]float64

// OffsetsTo returns the offsets that turn from into to.
func OffsetsTo(from, to dataset.Box) Offsets {
	return Offsets{
		(to.X0 + to.X1 - from.X0 - from.X1) / (2 * from.Width()),
		(to.Y0 + to.Y1 - from.Y0 - from.Y1) / (2 * from.Height()),
		math.Log(to.Width() / from.Width()),
		math.Log(to.Height() / from.Height()),
	}
}

// Move applies the offsets, each limited to ±1, and clips the box to bounds. One that would vanish stays as it is.
func (o Offsets) Move(b, bounds dataset.Box) dataset.Box {
	for i, v := range o {
		o[i] = min(max(v, -1), 1)
	}
	x, y := (b.X0+b.X1)/2+o[0]*b.Width(), (b.Y0+b.Y1)/2+o[1]*b.Height()
	w, h := b.Width()*math.Exp(o[2]), b.Height()*math.Exp(o[3])
	moved := dataset.Box{X0: x - w/2, Y0: y - h/2, X1: x + w/2, Y1: y + h/2}.Intersect(bounds)
	if moved.Width() >= 1 && moved.Height() >= 1 {
		return moved
	}
	return b
}

// refinement is how many windows are regressed.
type refinement struct {
	most   []int   // of each class
	shared int     // by all classes, beyond the least of each
	least  int     // of each class
	area   float64 // that a class's may cover, beyond its least
}

func (s *Scene) refinement(searches []Search) refinement {
	r := s.detector.model.Recipe
	if !r.Cascade() {
		return refinement{slices.Repeat([]int{r.Refined}, len(searches)), refinedClasses * r.Refined, minRefined, refinedArea * s.Tile.Bounds().Area()}
	}
	// A cascade's windows all cost the same. A large tile earns more of them, and so does a crowd.
	usual, crowd := int(float64(r.Refined)*max(1, s.Tile.Megapixels()/usualMegapixels)), 0
	if len(searches) == 1 {
		usual = max(usual, r.RefinedAlone)
	}
	most := make([]int, len(searches))
	for class, search := range searches {
		likely := sort.Search(len(search.Windows), func(i int) bool { return search.Windows[i].Margin < likelyMargin })
		earned := refinedPerObject * len(NMS(search.Windows[:likely], objectOverlap, likely))
		most[class], crowd = max(usual, earned), crowd+earned
	}
	return refinement{most, max(cascadeClasses*usual, crowd), minRefined * cascadeClasses / max(len(searches), cascadeClasses), math.Inf(1)}
}

// regress moves each class's best windows, which searches hold ranked, and fills in the rest of them.
func (s *Scene) regress(ctx context.Context, searches []Search) error {
	d, budget := s.detector, s.refinement(searches)
	distinct := make([][]Candidate, len(searches))
	d.device.Pool().For(len(searches), func(class int) {
		if search, limit := &searches[class], budget.most[class]; len(d.refiners[class].rows) > 0 {
			if d.model.Recipe.Cascade() {
				limit = len(search.Windows) // The rest still count, so that a faint object is not lost in a crowd.
			}
			distinct[class] = NMS(search.Windows, sameWindow, limit)
			search.Moved = distinct[class][:min(budget.most[class], len(distinct[class]))]
		}
	})
	floor := d.refinementFloor(searches, budget.shared)
	return d.device.Pool().Try(ctx, len(searches), func(class int) (err error) {
		if len(d.refiners[class].rows) == 0 {
			return nil
		}
		search := &searches[class]
		boxes := worthRefining(search.Moved, budget.least, floor, budget.area)
		search.Moved, search.Final, err = s.refine(boxes, class)
		if d.model.Recipe.Cascade() {
			search.Final = append(search.Final, distinct[class][len(boxes):]...)
		}
		Rank(search.Final)
		return err
	})
}

// worthRefining takes the best windows until their margins fall under floor or their areas pass budget.
func worthRefining(ranked []Candidate, least int, floor, budget float64) (boxes []dataset.Box) {
	for i, c := range ranked {
		if budget -= c.Window.Area(); i >= least && (c.Margin < floor || budget < 0) {
			break
		}
		boxes = append(boxes, c.Window)
	}
	return boxes
}

// refinementFloor is the margin that a window needs in order to be regressed.
func (d *Detector) refinementFloor(searches []Search, budget int) float64 {
	var margins []float64
	for class, search := range searches {
		if len(d.refiners[class].rows) > 0 {
			for _, c := range search.Moved {
				margins = append(margins, c.Margin)
			}
		}
	}
	if len(margins) <= budget {
		return math.Inf(-1)
	}
	slices.Sort(margins)
	return margins[len(margins)-max(budget, 1)]
}

// refine regresses boxes step by step. It ranks those of the last step, and those of every step.
func (s *Scene) refine(boxes []dataset.Box, class int) (last, all []Candidate, err error) {
	d := s.detector
	for step := 0; ; step++ {
		models, column, final := d.refiners[class], 0, step == d.model.Recipe.RegressionSteps
		// The last step needs only margins, which few classes' classifiers give for less.
		if final && len(d.classifiers.rows) < len(models.rows) && !d.classifiers.pruned {
			models, column = d.classifiers, class
		}
		scores, err := s.score(boxes, models)
		if err != nil {
			return nil, nil, err
		}
		last = rankColumn(boxes, scores, column)
		all = append(all, last...)
		if final {
			Rank(all)
			return last, all, nil
		}
		for i := range boxes {
			v := scores.Row(i)
			boxes[i] = Offsets{float64(v[1]), float64(v[2]), float64(v[3]), float64(v[4])}.Move(boxes[i], s.Tile.Bounds())
		}
	}
}
