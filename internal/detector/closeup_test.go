package detector

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/geom"
)

func photoOfEllipse(t *testing.T, size image.Point, b geom.Box) Photo {
	img := image.NewGray(image.Rectangle{Max: size})
	for i := range img.Pix {
		x, y := float64(i%size.X)+0.5, float64(i/size.X)+0.5
		if math.Hypot((2*x-b.X0-b.X1)/b.Width(), (2*y-b.Y0-b.Y1)/b.Height()) < 1 {
			img.Pix[i] = 255
		}
	}
	p, err := NewPhoto(img, asIs(), 0)
	require.NoError(t, err)
	return p
}

func TestACloseUpMovesABoxWithItsObject(t *testing.T) {
	object, random, m := box(150, 120, 390, 220), rand.New(rand.NewPCG(1, 2)), Preset("default")
	p := photoOfEllipse(t, image.Pt(600, 400), object)
	for i := range 16 {
		view := View{
			Zoom: random.Float64() - 0.5, Mirrored: i%2 == 1, Turns: i / 2 % 4,
		}
		tile, move, ok := m.CloseUp(p, object, CloseUp{View: view, Tilt: 0.4*random.Float64() - 0.2})
		require.True(t, ok)
		pixels := tile.Pixels()
		bright := brightPart(pixels, pixels.Rect)
		moved := move(object)
		require.Greater(t, moved.IoU(geom.BoxOf(bright)), 0.96, "close-up %d", i)

		tile, move, _ = m.CloseUp(p, object, CloseUp{View: view})
		require.Zero(t, m.Pyramid.layerOf(ShapeOf(move(object)).Side()))
		require.InEpsilon(t, ShapeOf(object).Side()*math.Exp(view.Zoom), tile.Photo.Nominal(move(object)).Side(), 0.01)
	}
}

func TestACloseUpChangesOnlyItsOwnColours(t *testing.T) {
	img := image.NewRGBA(image.Rect(0, 0, 40, 40))
	for i := range len(img.Pix) / 4 {
		copy(img.Pix[4*i:], []uint8{64, 64, 64, 255})
	}
	p, err := NewPhoto(img, asIs(), 0)
	require.NoError(t, err)
	tile, _, _ := Preset("default").CloseUp(p, p.Bounds(), CloseUp{Gammas: [3]float64{math.Log(2), 0, math.Log(0.5)}})
	require.Equal(t, color.RGBA{16, 64, 128, 255}, tile.Pixels().RGBAAt(20, 20))
	require.Equal(t, color.RGBA{64, 64, 64, 255}, p.Pixels().RGBAAt(20, 20))
}

func TestACloseUpIsNeverLargerThanATile(t *testing.T) {
	wire := box(0, 10, 9000, 14)
	_, _, ok := Preset("default").CloseUp(photoOfEllipse(t, image.Pt(9000, 30), wire), wire, CloseUp{})
	require.False(t, ok)
}
