package backend

import (
	"image"
	"math"
	"slices"
	"sync/atomic"
)

// Offsets are what a transformer adds to its projected patches: the embedding's bias, and the
// positions resampled to the picture's grid. The class token's offset is the whole of it.
type Offsets struct {
	side                   int
	class, bias, positions []float32
	last                   atomic.Pointer[gridOffsets] // an image's parts, and a video's frames, are all of one size
}

type gridOffsets struct {
	grid image.Point
	Matrix
}

// NewOffsets copies what it needs of t.
func NewOffsets(t *Transformer) *Offsets {
	class := slices.Clone(t.Class)
	addScaled(class, 1, t.Positions.Row(0))
	return &Offsets{
		side:      t.Side,
		class:     class,
		bias:      slices.Clone(t.Embedding.Bias),
		positions: slices.Clone(t.Positions.Data[t.Dims:]),
	}
}

// For returns a row for each token of a grid of patches. It must not be changed.
func (o *Offsets) For(grid image.Point) Matrix {
	if last := o.last.Load(); last != nil && last.grid == grid {
		return last.Matrix
	}
	out, line := NewMatrix(1+grid.X*grid.Y, len(o.class)), NewMatrix(o.side, len(o.class))
	copy(out.Data, o.class)
	for y := range grid.Y {
		clear(line.Data)
		bicubic(y, grid.Y, o.side, func(row int, weight float32) {
			addScaled(line.Data, weight, o.positions[row*len(line.Data):])
		})
		for x := range grid.X {
			token := out.Row(1 + y*grid.X + x)
			copy(token, o.bias)
			bicubic(x, grid.X, o.side, func(column int, weight float32) { addScaled(token, weight, line.Row(column)) })
		}
	}
	o.last.Store(&gridOffsets{grid, out})
	return out
}

func addScaled(dst []float32, weight float32, src []float32) {
	for i, v := range src[:len(dst)] {
		dst[i] += weight * v
	}
}

// bicubic visits the four of so many samples that make element i of n, as PyTorch's interpolate does:
// Keys' kernel with a = −¾, centres aligned, edges repeated, and no smoothing.
func bicubic(i, n, samples int, visit func(sample int, weight float32)) {
	const a = -0.75
	at := (float64(i)+0.5)*float64(samples)/float64(n) - 0.5
	first := int(math.Floor(at)) - 1
	for sample := first; sample < first+4; sample++ {
		d := math.Abs(float64(sample) - at)
		weight := ((a+2)*d-(a+3))*d*d + 1
		if d > 1 {
			weight = a * (((d-5)*d+8)*d - 4)
		}
		visit(max(0, min(sample, samples-1)), float32(weight))
	}
}
