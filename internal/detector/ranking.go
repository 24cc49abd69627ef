package detector

import (
	"cmp"
	"math"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Candidate is a scored window.
type Candidate struct {
	Window     dataset.Box // what was scored
	Box        dataset.Box // what is reported: Window, unless its neighbours voted
	Margin     float64
	Adjustment float64 // what was added to the window's own Margin: for its votes and its crop, less for nesting and rivals
	Tile       int     // of the photo, in which it was scored
}

// Rank puts the best candidates first. Equal ones keep their order.
func Rank(candidates []Candidate) {
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return cmp.Compare(b.Margin, a.Margin) })
}

func rankColumn(boxes []dataset.Box, margins backend.Matrix, column int) []Candidate {
	// Sorting integers that hold the margin and the index is several times quicker than sorting candidates.
	keys := make([]uint64, len(boxes))
	for i := range keys {
		bits := math.Float32bits(margins.Row(i)[column])
		if bits>>31 == 0 {
			bits ^= math.MaxInt32
		}
		keys[i] = uint64(bits)<<32 | uint64(i)
	}
	slices.Sort(keys)
	ranked := make([]Candidate, len(boxes))
	for place, key := range keys {
		i := int(uint32(key))
		ranked[place] = Candidate{Window: boxes[i], Box: boxes[i], Margin: float64(margins.Row(i)[column])}
	}
	return ranked
}
