package detector

import (
	"image"
	"math"

	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/geom"
)

const (
	// StripCrops crops share a scene, which spares a GPU a launch for each.
	StripCrops = 32
	// minCropped pixels of a photo are the fewest that a crop's box is taken to have along a side.
	minCropped = 2
)

// Crop is a box of a photo, and the changes that training makes to it. It has no use for Zoom.
type Crop struct {
	Box geom.Box
	CloseUp
}

func (c Crop) pixels(p Photo, r *Rescoring) *image.RGBA {
	scale := func(length int, side float64) int {
		return max(1, int(math.Round(float64(length)*float64(r.Side)/max(side, minCropped))))
	}
	size := image.Pt(scale(p.Size.X, c.Box.Width()), scale(p.Size.Y, c.Box.Height()))
	b := rescale(c.Box, p.Size, size)
	middle := func(from, to float64, length int) int { return min(max(int(math.Round((from+to)/2)), 0), length) }
	centre := image.Pt(middle(b.X0, b.X1, size.X), middle(b.Y0, b.Y1, size.Y))
	square := image.Rect(0, 0, r.size(), r.size()).Add(centre.Sub(image.Pt(r.size()/2, r.size()/2)))
	shown := square.Intersect(image.Rectangle{Max: size})
	pixels := raster.Extend(p.resample(size, shown), square.Sub(shown.Min))
	if c.CloseUp == (CloseUp{}) {
		return pixels
	}
	pixels = c.tiltAndLight(pixels, float64(r.size()/2), float64(r.size()/2))
	return View{Mirrored: c.Mirrored, Turns: c.Turns}.turn(pixels)
}

// Strip lays up to StripCrops crops one under the other for the Rescorer, and returns each one's window there.
func (m *Model) Strip(p Photo, crops []Crop) (Tile, []geom.Box) {
	r := &m.Rescoring
	size, square := image.Pt(r.size(), r.size()*len(crops)), geom.BoxOf(image.Rect(0, 0, r.Side, r.Side))
	pixels := image.NewRGBA(image.Rectangle{Max: size})
	windows, shapes := make([]geom.Box, len(crops)), map[geom.Box]Shape{}
	for i, c := range crops {
		copy(pixels.Pix[i*r.size()*pixels.Stride:], c.pixels(p, r).Pix)
		windows[i] = shift(square, float64(r.Border), float64(r.Border+i*r.size()))
		shape := p.Nominal(c.Box)
		if c.Turns%2 == 1 {
			shape = Shape{shape[1], shape[0]}
		}
		shapes[windows[i]] = shape
	}
	t := wholeTile(Photo{Size: size, original: size}.from(pixels), &r.Head, Pyramid{Layers: 1, Factor: 1})
	t.shapes = shapes
	return t, windows
}
