package backendtest

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// RandomTransformer has seeded weights that keep every number near 1. Its odd blocks' are halves.
func RandomTransformer(s backend.TransformerShape, blocks int) *backend.Transformer {
	random := rand.New(rand.NewPCG(uint64(s.Dims), uint64(blocks)))
	normal := func(n int, mean, deviation float64) []float32 {
		v := make([]float32, n)
		for i := range v {
			v[i] = float32(mean + deviation*random.NormFloat64())
		}
		return v
	}
	norm := func() backend.Norm { return backend.Norm{Gain: normal(s.Dims, 1, 0.3), Bias: normal(s.Dims, 0, 0.3)} }
	t := &backend.Transformer{TransformerShape: s, Class: normal(s.Dims, 0, 1), LastNorm: norm()}
	linear := func(outputs, inputs int) backend.Linear {
		l := backend.Linear{
			Singles: normal(outputs*inputs, 0, 1/math.Sqrt(float64(inputs))),
			Bias:    normal(outputs, 0, 0.3),
		}
		clear(l.Singles[:inputs]) // a row that has no scale
		if len(t.Blocks)%2 == 1 {
			return l.Halved()
		}
		return l
	}
	t.Embedding = linear(s.Dims, 3*s.Patch*s.Patch)
	t.Positions = backend.Matrix{Rows: 1 + s.Side*s.Side, Cols: s.Dims, Data: normal((1+s.Side*s.Side)*s.Dims, 0, 1)}
	for range blocks {
		t.Blocks = append(t.Blocks, backend.Block{
			AttentionNorm: norm(), MLPNorm: norm(),
			Query: linear(s.Dims, s.Dims), Key: linear(s.Dims, s.Dims), Value: linear(s.Dims, s.Dims),
			Mix: linear(s.Dims, s.Dims), Up: linear(s.Hidden, s.Dims), Down: linear(s.Dims, s.Hidden),
			AttentionScale: normal(s.Dims, 0, 1), MLPScale: normal(s.Dims, 0, 1),
		})
	}
	return t
}

// RandomPicture is seeded noise for a grid of patches, cut from a larger image.
func RandomPicture(grid image.Point, patch int) *image.RGBA {
	whole := image.NewRGBA(image.Rectangle{Max: grid.Mul(patch)}.Inset(-1))
	_, _ = rand.NewChaCha8([32]byte{byte(grid.X), byte(grid.Y)}).Read(whole.Pix)
	return whole.SubImage(whole.Rect.Inset(1)).(*image.RGBA)
}

func testNetwork(t *testing.T, dev backend.Device) {
	numbers := RandomTransformer(backend.TransformerShape{Patch: 1, Side: 2, Dims: 24}, 0)
	projection := backend.Projection{Mean: numbers.Class, Basis: numbers.Positions}
	for _, c := range []struct {
		shape backend.TransformerShape
		taps  []backend.Tap
		grids []image.Point // Their tokens end just before, at and after the ends of tiles.
	}{
		{
			backend.TransformerShape{Patch: 3, Side: 5, Dims: 24, Heads: 1, Hidden: 40, Epsilon: 0.01},
			[]backend.Tap{{Block: 1}, {Block: 3}, {Block: 3, Unit: true, Projection: &projection}},
			[]image.Point{{1, 1}, {8, 8}, {7, 9}, {1, 30}},
		},
		{
			backend.TransformerShape{Patch: 14, Side: 2, Dims: 128, Heads: 2, Hidden: 72, Epsilon: 1e-6},
			[]backend.Tap{{Block: 1}},
			[]image.Point{{3, 2}},
		},
		{
			backend.TransformerShape{Patch: 1, Side: 1, Dims: 24, Heads: 3, Hidden: 8, Epsilon: 1e-6},
			[]backend.Tap{{Block: 2, Unit: true}},
			[]image.Point{{2, 2}},
		},
	} {
		transformer := RandomTransformer(c.shape, 3)
		var pictures []*image.RGBA
		for _, grid := range c.grids {
			pictures = append(pictures, RandomPicture(grid, c.shape.Patch))
		}
		for name, p := range map[string]backend.Precision{"fast": backend.Fast, "float32": backend.Float32} {
			t.Run(fmt.Sprintf("D%d_heads%d_%s", c.shape.Dims, c.shape.Heads, name), func(t *testing.T) {
				testTokens(t, dev, transformer, p, pictures, c.taps)
			})
		}
	}
}

func testTokens(
	t *testing.T, dev backend.Device, transformer *backend.Transformer, p backend.Precision, pictures []*image.RGBA,
	taps []backend.Tap,
) {
	network, err := dev.LoadNetwork(transformer, p)
	require.NoError(t, err)
	closeLater(t, network)
	got, err := network.Tokens(pictures, taps)
	require.NoError(t, err)
	require.Len(t, got, len(pictures))
	// Eight bits round a number by up to 1% of a token's deviation, several times in a block.
	tolerance := map[backend.Precision]float64{backend.Float32: 1e-4, backend.Fast: 0.1}[p]
	for i, picture := range pictures {
		want := tokens64(transformer, picture)
		require.Len(t, got[i], len(taps))
		for j, tap := range taps {
			tokens := tap64(want[tap.Block-1], tap)
			requireShape(t, got[i][j], len(tokens), len(tokens[0]))
			requireClose(t, slices.Concat(tokens...), got[i][j].Data, tolerance, "the tokens of picture", i)
		}
	}
	last := len(pictures) - 1
	alone, err := network.Tokens(pictures[last:], taps)
	require.NoError(t, err)
	require.Equal(t, got[last:], alone, "a picture alone")
	none, err := network.Tokens(nil, taps)
	require.NoError(t, err)
	require.Empty(t, none)
}
