package detector

import (
	"image"
	"math"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// A crop is a box that is warped to a square of cropSide pixels, with cropMargin of its surroundings on
// each side. Its height is a whole number of SIFT's and of colour's bins, so the patches of every crop
// in a strip fall alike. Stored models depend on both numbers.
const (
	cropSide, cropMargin = 40, 10
	cropSize             = cropSide + 2*cropMargin
	// StripCrops crops share a scene, which spares a GPU a launch for each.
	StripCrops = 32
	// minCropped pixels of a photo are the fewest that a crop's box is taken to have along a side.
	minCropped = 2
)

// Crop is a box of a photo, and the changes that training makes to it. It has no use for Zoom and Stretch.
type Crop struct {
	Box dataset.Box
	CloseUp
}

func (c Crop) pixels(p Photo) *image.RGBA {
	scale := func(length int, side float64) int {
		return max(1, int(math.Round(float64(length)*cropSide/max(side, minCropped))))
	}
	size := image.Pt(scale(p.Size.X, c.Box.Width()), scale(p.Size.Y, c.Box.Height()))
	b := rescale(c.Box, p.Size, size)
	centre := image.Pt(min(max(int(math.Round((b.X0+b.X1)/2)), 0), size.X), min(max(int(math.Round((b.Y0+b.Y1)/2)), 0), size.Y))
	square := image.Rectangle{Min: centre, Max: centre}.Inset(-cropSize / 2)
	shown := square.Intersect(image.Rectangle{Max: size})
	pixels := raster.Extend(raster.Resample(p.source, size, shown), square.Sub(shown.Min))
	if c.CloseUp == (CloseUp{}) {
		return pixels
	}
	pixels = c.tiltAndLight(pixels, cropSize/2, cropSize/2)
	return View{Mirrored: c.Mirrored, Turns: c.Turns}.turn(pixels)
}

// Strip lays up to StripCrops crops one under the other for a rescorer, and returns each one's window there.
func (m *Model) Strip(p Photo, crops []Crop) (Tile, []dataset.Box) {
	size := image.Pt(cropSize, cropSize*len(crops))
	pixels, windows, shapes := image.NewRGBA(image.Rectangle{Max: size}), make([]dataset.Box, len(crops)), map[dataset.Box]Shape{}
	for i, c := range crops {
		copy(pixels.Pix[i*cropSize*pixels.Stride:], c.pixels(p).Pix)
		windows[i] = shift(dataset.Box{X1: cropSide, Y1: cropSide}, cropMargin, float64(cropMargin+i*cropSize))
		shape := p.Nominal(c.Box)
		if c.Turns%2 == 1 {
			shape = Shape{shape[1], shape[0]}
		}
		shapes[windows[i]] = shape
	}
	t := Tile{Photo: Photo{Size: size, original: size}.from(pixels), recipe: &m.Recipe, layers: 1, final: true, size: size, shapes: shapes}
	return t.cut(pixels.Rect, 0), windows
}
