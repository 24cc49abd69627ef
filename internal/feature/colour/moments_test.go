package colour

import (
	"image"
	"image/color"
	"image/draw"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
)

func TestColourPatchesOfAFlatImage(t *testing.T) {
	img := image.NewRGBA(image.Rect(0, 0, 44, 40))
	draw.Draw(img, img.Rect, image.NewUniform(color.RGBA{255, 51, 0, 255}), image.Point{}, draw.Src)
	mosaic := Patches(img, feature.Layers{})
	require.Equal(t, 5*5+1, mosaic.Patches)
	require.Equal(t, []backend.Point{{X: 30, Y: 30}, {X: 20, Y: 20}}, mosaic.Centres()[24:])
	descriptors := make([]float32, mosaic.Patches*dims)
	mosaic.Describe(descriptors, 0)
	bin := []float32{0.4, 0.8, 0.6, 1, 0, 0, 0, 0}
	require.InDeltaSlice(t, slices.Repeat(bin, 16*mosaic.Patches), descriptors, 1e-3)
}
