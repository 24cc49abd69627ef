package detector

import (
	"cmp"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/geom"
)

// Candidate is a scored window.
type Candidate struct {
	Window     geom.Box // what was scored
	Box        geom.Box // what is reported: Window, unless its neighbours voted
	Margin     float64
	Adjustment float64 // what voting, rescoring and demotion added to the window's own Margin
	Tile       int     // of the photo, in which it was scored
}

// Rank puts the best candidates first. Equal ones keep their order.
func Rank(candidates []Candidate) {
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return cmp.Compare(b.Margin, a.Margin) })
}

func rankColumn(boxes []geom.Box, margins backend.Matrix, column int) []Candidate {
	values, ranked := make([]float32, len(boxes)), make([]Candidate, len(boxes))
	for i := range values {
		values[i] = margins.Row(i)[column]
	}
	for place, i := range backend.Descending(values) {
		ranked[place] = Candidate{Window: boxes[i], Box: boxes[i], Margin: float64(values[i])}
	}
	return ranked
}
