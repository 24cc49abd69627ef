package backendtest

import (
	"fmt"
	"image"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/fixture"
)

// CheckTransformers compares a network's tokens with those that transformers gave. The file
// has an image of that size, its output, and its tokens after one block, before the last norm.
func CheckTransformers(
	t *testing.T, dev backend.Device, trunk *backend.Transformer, path string, size image.Point, block int,
) {
	checkTaps(t, dev, trunk, storedPicture(t, path, size), block, [][][]float64{
		norm64(widenRows(fixture.Matrix(t, path, fmt.Sprint("block", block))), trunk.LastNorm, trunk.Epsilon),
		widenRows(fixture.Matrix(t, path, "output")),
	})
}

// CheckFloat64 is CheckTransformers on the same picture, against the trunk in float64.
func CheckFloat64(
	t *testing.T, dev backend.Device, trunk *backend.Transformer, path string, size image.Point, block int,
) {
	picture := storedPicture(t, path, size)
	taps := tokens64(trunk, picture)
	checkTaps(t, dev, trunk, picture, block, [][][]float64{taps[block-1], taps[len(taps)-1]})
}

func storedPicture(t *testing.T, path string, size image.Point) *image.RGBA {
	picture := image.NewRGBA(image.Rectangle{Max: size})
	for i, level := range fixture.Matrix(t, path, "image").Data {
		picture.Pix[i/3*4+i%3] = uint8(level)
	}
	return picture
}

func widenRows(m backend.Matrix) (x [][]float64) {
	for i := range m.Rows {
		x = append(x, widen(m.Row(i)))
	}
	return x
}

// checkTaps takes the tokens that are wanted after block, and after the last.
func checkTaps(
	t *testing.T, dev backend.Device, trunk *backend.Transformer, picture *image.RGBA, block int, wanted [][][]float64,
) {
	for _, p := range []backend.Precision{backend.Float32, backend.Fast} {
		network, err := dev.LoadNetwork(trunk, p)
		require.NoError(t, err)
		closeLater(t, network)
		got, err := network.Tokens([]*image.RGBA{picture}, []backend.Tap{{Block: block}, {Block: len(trunk.Blocks)}})
		require.NoError(t, err)
		for tap, want := range wanted {
			requireShape(t, got[0][tap], len(want), trunk.Dims)
			var cosine, worst float64
			for i, token := range widenRows(got[0][tap]) {
				lengths := floats.Norm(token, 2) * floats.Norm(want[i], 2)
				cosine += floats.Dot(token, want[i]) / lengths / float64(len(want))
				worst = max(worst, floats.Distance(token, want[i], math.Inf(1)))
			}
			t.Logf("%s, precision %d, tap %d: mean cosine %.6f, largest error %.2g", dev.Name(), p, tap, cosine, worst)
			require.GreaterOrEqual(t, cosine, 0.995)
			if p == backend.Float32 {
				require.LessOrEqual(t, worst, 1e-3)
			}
		}
	}
}
