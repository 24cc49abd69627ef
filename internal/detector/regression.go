package detector

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/detector/selective"
	"github.com/fishervec/fishervec/internal/geom"
)

// Regression says which windows are moved. Their number bounds the time, so each class has a quota in each tile.
type Regression struct {
	Steps int `json:"steps"` // 0 for none
	// Windows with an IoU over Overlap would be moved to the same place, so the better stands for both.
	Overlap float64 `json:"overlap"`

	// A class's quota is Windows, times the tile's area over Megapixels if it is larger.
	// It is at least LoneClassWindows in a model of one class, and at least what a Crowd earns.
	Windows          int         `json:"windows"`
	Megapixels       float64     `json:"megapixels,omitempty"` // 0 for the same quota in any tile
	LoneClassWindows int         `json:"lone_class_windows,omitempty"`
	Crowd            dense.Crowd `json:"crowd,omitzero"`

	// All classes share SharedBy quotas, which go to the best margins, and a class's windows
	// cover its tile at most MaxCover times. Whatever those say, it gets Least, or its share of LeastOfAll.
	SharedBy   int     `json:"shared_by"`
	MaxCover   float64 `json:"max_cover,omitempty"` // 0 for no limit
	Least      int     `json:"least"`
	LeastOfAll int     `json:"least_of_all"`

	// With shared regressors, all classes have one quota, and the Least best windows are always moved and kept.
	// Any other is moved no further once it is under MinMargin for every class,
	// and is a candidate only of the classes for which it reaches CandidateMargin.
	MinMargin       float64 `json:"min_margin,omitempty"`
	CandidateMargin float64 `json:"candidate_margin,omitempty"`

	// KeepRest leaves the other windows as candidates, so that a faint object is not lost in a crowd.
	KeepRest bool `json:"keep_rest,omitempty"`
}

func (r Regression) check() error {
	return cmp.Or(
		check.Range("regression steps", r.Steps, 0, 10),
		check.Range("regressed windows", r.Windows, min(r.Steps, 1), selective.MaxProposals),
		check.Range("a lone class's regressed windows", r.LoneClassWindows, 0, selective.MaxProposals),
		check.Range("the megapixels of a quota", cmp.Or(r.Megapixels, 1), 1e-3, 1e3),
		check.Range("regressed windows per object", r.Crowd.PerObject, 0, 100),
		check.Range("the quotas that classes share", r.SharedBy, 0, MaxClasses),
	)
}

// Offsets move a box: its centre in units of its sides, then the logarithms of its sides.
type Offsets [4]float64

// OffsetsTo returns the offsets that turn from into to.
func OffsetsTo(from, to geom.Box) Offsets {
	return Offsets{
		(to.X0 + to.X1 - from.X0 - from.X1) / (2 * from.Width()),
		(to.Y0 + to.Y1 - from.Y0 - from.Y1) / (2 * from.Height()),
		math.Log(to.Width() / from.Width()),
		math.Log(to.Height() / from.Height()),
	}
}

// Move applies the offsets, each limited to ±1, and clips the box to bounds. One that would vanish stays as it is.
func (o Offsets) Move(b, bounds geom.Box) geom.Box {
	for i, v := range o {
		o[i] = min(max(v, -1), 1)
	}
	x, y := (b.X0+b.X1)/2+o[0]*b.Width(), (b.Y0+b.Y1)/2+o[1]*b.Height()
	w, h := b.Width()*math.Exp(o[2]), b.Height()*math.Exp(o[3])
	moved := geom.Box{X0: x - w/2, Y0: y - h/2, X1: x + w/2, Y1: y + h/2}.Intersect(bounds)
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

// usual is a quota in a tile that has no crowd.
func (r Regression) usual(t Tile) int {
	if r.Megapixels == 0 {
		return r.Windows
	}
	return int(float64(r.Windows) * max(1, t.Megapixels()/r.Megapixels))
}

func (s *Scene) refinement(searches []Search) refinement {
	r := s.detector.model.Regression
	usual, crowd := r.usual(s.Tile), 0
	if len(searches) == 1 {
		usual = max(usual, r.LoneClassWindows)
	}
	most := slices.Repeat([]int{usual}, len(searches))
	for class := 0; class < len(searches) && r.Crowd.PerObject > 0; class++ {
		ranked := searches[class].Windows
		likely := sort.Search(len(ranked), func(i int) bool { return ranked[i].Margin < r.Crowd.Margin })
		earned := r.Crowd.PerObject * len(NMS(ranked[:likely], r.Crowd.Overlap, likely))
		most[class], crowd = max(usual, earned), crowd+earned
	}
	area := cmp.Or(r.MaxCover, math.Inf(1)) * s.Tile.Bounds().Area()
	return refinement{most, max(r.SharedBy*usual, crowd), min(r.Least, r.LeastOfAll/len(searches)), area}
}

// regress moves each class's best windows, which searches hold ranked, and fills in the rest of them.
func (s *Scene) regress(ctx context.Context, searches []Search) error {
	d, r, budget := s.detector, s.detector.model.Regression, s.refinement(searches)
	apart := make([][]Candidate, len(searches))
	d.device.Pool().For(len(searches), func(class int) {
		if search, limit := &searches[class], budget.most[class]; len(d.refiners[class].rows) > 0 {
			if r.KeepRest {
				limit = len(search.Windows)
			}
			apart[class] = NMS(search.Windows, r.Overlap, limit)
			search.Moved = apart[class][:min(budget.most[class], len(apart[class]))]
		}
	})
	minMargin := d.refinementMargin(searches, budget.shared)
	return d.device.Pool().Try(ctx, len(searches), func(class int) (err error) {
		if len(d.refiners[class].rows) == 0 {
			return nil
		}
		search := &searches[class]
		boxes := worthRefining(search.Moved, budget.least, minMargin, budget.area)
		search.Moved, search.Final, err = s.refine(boxes, class)
		if r.KeepRest {
			search.Final = append(search.Final, apart[class][len(boxes):]...)
		}
		Rank(search.Final)
		return err
	})
}

// worthRefining takes the best windows until their margins fall under minMargin or their areas pass budget.
func worthRefining(ranked []Candidate, least int, minMargin, budget float64) (boxes []geom.Box) {
	for i, c := range ranked {
		if budget -= c.Window.Area(); i >= least && (c.Margin < minMargin || budget < 0) {
			break
		}
		boxes = append(boxes, c.Window)
	}
	return boxes
}

// refinementMargin is the margin that a window needs in order to be regressed.
func (d *Detector) refinementMargin(searches []Search, budget int) float64 {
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
func (s *Scene) refine(boxes []geom.Box, class int) (last, all []Candidate, err error) {
	d := s.detector
	for step := 0; ; step++ {
		models, column, final := d.refiners[class], 0, step == d.model.Regression.Steps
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
			offsets := Offsets{float64(v[1]), float64(v[2]), float64(v[3]), float64(v[4])}
			boxes[i] = offsets.Move(boxes[i], s.Tile.Bounds())
		}
	}
}
