// Package svm fits linear models to block-sparse examples that need not fit in memory.
//
// [Dual] solves the L1-loss SVM, min ½‖w‖² + C·Σ max(0, 1 − yᵢ⟨w, xᵢ⟩). With
// w = Σ αᵢyᵢxᵢ, each step sets one αᵢ to its best value in [0, C]:
//
//	αᵢ ← clip(αᵢ − (yᵢ⟨w, xᵢ⟩ − 1)/‖xᵢ‖²)
//
// after Hsieh, Chang, Lin, Keerthi and Sundararajan, "A dual coordinate descent
// method for large-scale linear SVM", ICML 2008. [Ridge] takes the same steps on
// a squared loss. [Select] is a group lasso, after Xiao, "Dual averaging methods
// for regularized stochastic learning and online optimization", JMLR 2010.
//
// There is no intercept: a caller that wants one gives a constant dense feature.
package svm

import (
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/fishervec/fishervec/internal/compute/kernel"
)

// Example is a block-sparse vector. Each block is stored as bytes and a scale,
// which errs by at most 1/254 of the block's largest value.
type Example struct {
	Blocks []int32
	Scales []float32
	Values []int8    // an equal number for each block
	Dense  []float32 // plain features that follow the blocks
}

// Append quantises blocks, whose values follow each other, and adds them with offset added to their numbers.
func (x *Example) Append(blocks []int32, values []float32, offset int) {
	for i, block := range blocks {
		width := len(values) / len(blocks)
		start := len(x.Values)
		x.Values = append(x.Values, make([]int8, width)...)
		x.Blocks = append(x.Blocks, block+int32(offset))
		x.Scales = append(x.Scales, Quantize(x.Values[start:], values[i*width:][:width]))
	}
}

// Quantize sets out so that scale·out is nearest to values.
func Quantize(out []int8, values []float32) (scale float32) {
	var peak uint32 // Magnitudes order as their bits do, and integers compare without branches.
	for _, v := range values {
		peak = max(peak, math.Float32bits(v)&^(1<<31))
	}
	scale = math.Float32frombits(peak) / math.MaxInt8
	if scale < 1e-30 {
		clear(out)
		return 0
	}
	inverse := 1 / scale
	for i, v := range values {
		out[i] = int8(int32(v*inverse+128.5) - 128)
	}
	return scale
}

// Block returns the bytes of the i-th stored block.
func (x *Example) Block(i int) []int8 {
	width := len(x.Values) / len(x.Blocks)
	return x.Values[i*width:][:width]
}

// BlockSquare is the squared length of the i-th stored block.
func (x *Example) BlockSquare(i int) float64 {
	return float64(kernels().SquareQuantized(x.Block(i))) * float64(x.Scales[i]) * float64(x.Scales[i])
}

func (x *Example) square() float64 {
	sum := 0.0
	for i := range x.Blocks {
		sum += x.BlockSquare(i)
	}
	for _, v := range x.Dense {
		sum += float64(v) * float64(v)
	}
	return sum
}

// Examples is a training set.
type Examples interface {
	Len() int
	// At returns example i, which is valid until the next call.
	At(i int) (*Example, error)
}

func at(ctx context.Context, examples Examples, i int) (*Example, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return examples.At(i)
}

// Shape is the space that examples lie in.
type Shape struct{ Blocks, Width, Dense int }

// Weights is a linear model.
type Weights struct {
	Blocks []float32 // Shape.Blocks × Shape.Width
	Dense  []float32
}

// NewWeights returns the model that is zero everywhere.
func (s Shape) NewWeights() Weights {
	return Weights{Blocks: make([]float32, s.Blocks*s.Width), Dense: make([]float32, s.Dense)}
}

var kernels = sync.OnceValue(kernel.Best)

// Dot applies the model to x.
func (w *Weights) Dot(x *Example) float64 {
	sum := float64(kernels().DotQuantized(w.Blocks, x.Blocks, x.Scales, x.Values))
	dense, _ := kernels().Products(x.Dense, w.Dense) // The order of gonum's sums depends on where they lie in memory.
	return sum + dense
}

func (w *Weights) add(a float64, x *Example) {
	kernels().AxpyQuantized(w.Blocks, float32(a), x.Blocks, x.Scales, x.Values)
	gonum.Implementation{}.Saxpy(len(x.Dense), float32(a), x.Dense, 1, w.Dense, 1)
}
