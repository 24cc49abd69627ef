//go:build cuda && cgo && linux && amd64

package gpu

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/colour"
)

func TestColourBinsAreTheHostsBitForBit(t *testing.T) {
	d, random := openExact(t), rand.New(rand.NewPCG(1, 2))
	for size, factor := range map[image.Point]float64{{97, 61}: math.Sqrt2, {120, 80}: 2, {31, 200}: 1.2, {45, 45}: 1} {
		img := image.NewRGBA(image.Rectangle{Max: size})
		for pixel := range slices.Chunk(img.Pix, 4) {
			pixel[3] = uint8(min(random.IntN(1024), 255))
			for c := range 3 {
				pixel[c] = uint8(random.IntN(int(pixel[3]) + 1))
			}
		}
		layers := colour.Patches(img, feature.Layers{Count: 4, Factor: factor}).Colours
		want := slices.Concat(layers.Bins()...)
		require.NotEmpty(t, want)
		got := make([]float32, len(want))
		require.NoError(t, d.cards[0].run(func(w *work) {
			w.download(bytesOf(got), w.colourBins(layers, len(got)/backend.BinDims))
		}))
		require.Equal(t, want, got, size)
	}
}
