package detector

import (
	"math"
	"slices"

	"github.com/fishervec/fishervec/dataset"
)

// boxIndex finds the boxes that may meet a box, so that suppression in a large image is not quadratic.
type boxIndex struct {
	boxes   []dataset.Box
	squares map[[2]int][]int // nil while there are few boxes
	side    float64
	found   []int
}

// fewBoxes are quicker to try one by one.
const fewBoxes = 400

func (x *boxIndex) add(b dataset.Box) {
	x.boxes = append(x.boxes, b)
	switch n := len(x.boxes); {
	case n == fewBoxes:
		x.squares, x.side = map[[2]int][]int{}, 2*quantile(x.boxes, 0.75, func(b dataset.Box) float64 { return max(b.Width(), b.Height(), 8) })
		for i := range x.boxes {
			x.file(i)
		}
	case n > fewBoxes:
		x.file(n - 1)
	}
}

func (x *boxIndex) file(i int) {
	x.eachSquare(x.boxes[i], func(square [2]int) { x.squares[square] = append(x.squares[square], i) })
}

func (x *boxIndex) eachSquare(b dataset.Box, visit func([2]int)) {
	at := func(v float64) int { return int(math.Floor(v / x.side)) }
	for row := at(b.Y0); row <= at(b.Y1); row++ {
		for column := at(b.X0); column <= at(b.X1); column++ {
			visit([2]int{column, row})
		}
	}
}

// overlapping lists, in the order that they were added, the boxes whose IoU with b is over least. The list is good until the next call.
func (x *boxIndex) overlapping(b dataset.Box, least float64) []int {
	x.found = x.found[:0]
	try := func(i int) {
		if iouExceeds(&x.boxes[i], &b, least) {
			x.found = append(x.found, i)
		}
	}
	if x.squares == nil {
		for i := range x.boxes {
			try(i)
		}
		return x.found
	}
	x.eachSquare(b, func(square [2]int) {
		for _, i := range x.squares[square] {
			try(i)
		}
	})
	slices.Sort(x.found)
	return slices.Compact(x.found)
}

// first is the first that overlapping would list, of those before end that counts accepts, or end.
func (x *boxIndex) first(b dataset.Box, least float64, end int, counts func(i int) bool) int {
	if x.squares == nil {
		for i := range end {
			if iouExceeds(&x.boxes[i], &b, least) && counts(i) {
				return i
			}
		}
		return end
	}
	x.eachSquare(b, func(square [2]int) {
		for _, i := range x.squares[square] {
			if i >= end || iouExceeds(&x.boxes[i], &b, least) && counts(i) {
				end = min(end, i)
				return
			}
		}
	})
	return end
}

func (x *boxIndex) overlaps(b dataset.Box, least float64) bool {
	return x.first(b, least, len(x.boxes), func(int) bool { return true }) < len(x.boxes)
}

// iouExceeds has a quick way out for the many pairs that are apart.
func iouExceeds(a, b *dataset.Box, least float64) bool {
	// The four signs are tested at once, since each alone is hard to predict.
	signs := math.Float64bits(a.X0-b.X1) & math.Float64bits(b.X0-a.X1) & math.Float64bits(a.Y0-b.Y1) & math.Float64bits(b.Y0-a.Y1)
	return signs>>63 == 1 && a.IoU(*b) > least
}
