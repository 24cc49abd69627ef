package detector

import (
	"bytes"
	"image"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/format/raster"
)

func TestALargeViewHasThePixelsOfATurnedCopy(t *testing.T) {
	img := image.NewGray(image.Rect(0, 0, 1201, 903))
	_, _ = rand.NewChaCha8([32]byte{}).Read(img.Pix)
	p, err := NewPhoto(img, asIs(), 0)
	require.NoError(t, err)
	for i := range 8 {
		v := View{Zoom: 0.1, Mirrored: i%2 == 1, Turns: i / 2}
		size := v.Resize(p.Size, 1)
		require.Greater(t, size.X*size.Y, largeView)
		want := v.turn(raster.Resample(img, size, image.Rectangle{Max: size}))
		seen, _ := p.Seen(v)
		require.Equal(t, want.Rect.Size(), seen.Size)
		for _, by := range []float64{1, 0.71} {
			layer, part := scaled(seen.Size, by), image.Rect(30, 50, 333, 401)
			require.True(t, bytes.Equal(raster.Resample(want, layer, part).Pix,
				raster.Resample(seen.source, layer, part).Pix), "view %d", i)
		}
	}
}
