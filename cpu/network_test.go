package cpu

import (
	"image"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/backendtest"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/kernel"
)

func TestTokensAreTheSameOnAnyThreads(t *testing.T) {
	shape := backend.TransformerShape{Patch: 2, Side: 4, Dims: 32, Heads: 2, Hidden: 64, Epsilon: 1e-6}
	transformer := backendtest.RandomTransformer(shape, 3)
	pictures := []*image.RGBA{
		backendtest.RandomPicture(image.Pt(13, 9), 2),
		backendtest.RandomPicture(image.Pt(5, 8), 2),
	}
	onEachSet(t, func(t *testing.T, open func(int) backend.Device) {
		tokens := func(threads int) [][]backend.Matrix {
			network := must(open(threads).LoadNetwork(transformer, backend.Fast))
			return must(network.Tokens(pictures, []backend.Tap{{Block: 2}, {Block: 3}}))
		}
		require.Equal(t, tokens(1), tokens(5))
	})
}

func TestTheLongestProductOfShortsDoesNotOverflow(t *testing.T) {
	const inputs = backend.MaxHiddenDims
	l := backend.Linear{
		Singles: slices.Repeat([]float32{1}, kernel.OutputGroup*inputs), Bias: make([]float32, kernel.OutputGroup),
	}
	k, packed := kernel.For(isa.Best()), packLinear(l, 16, func(int) float32 { return 1 })
	var x operand
	x.set(k, slices.Repeat([]kernel.Row{{1, -1}}, inputs), 16)
	sums := make([]kernel.Row, kernel.OutputGroup)
	packed.multiply(k, sums, &x, false)
	require.InEpsilonSlice(t, []float32{inputs, -inputs}, sums[0][:2], 0.01)
}
