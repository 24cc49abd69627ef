package backend

import (
	"math"
	"slices"
)

// Descending lists the places of some scores, from the greatest down. Equal ones keep their order.
func Descending(scores []float32) []uint64 {
	// Sorting integers that hold the score and the place is several times quicker than sorting with a comparison.
	keys := make([]uint64, len(scores))
	for i, v := range scores {
		bits := math.Float32bits(v + 0) // −0 equals 0
		if bits>>31 == 0 {
			bits ^= math.MaxInt32
		}
		keys[i] = uint64(bits)<<32 | uint64(i)
	}
	slices.Sort(keys)
	for i := range keys {
		keys[i] &= math.MaxUint32
	}
	return keys
}
