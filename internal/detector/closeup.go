package detector

import (
	"image"
	"math"

	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/geom"
)

// CloseUp is a way to look at one training object. It costs a small part of a whole view, so it can vary more.
type CloseUp struct {
	View
	Tilt   float64    // clockwise radians, before mirroring
	Gammas [3]float64 // the logarithms of the powers that red, green and blue are raised to
}

const (
	// A close-up shows this share of its object on each side, and then closeUpBorder pixels for the outer patches.
	closeUpMargin = 0.5
	closeUpBorder = 8
)

// CloseUp returns an object and its surroundings, on the one layer where that view of it would be scored,
// and what brings boxes there. It is not ok if that is more than a tile holds.
func (m *Model) CloseUp(p Photo, object geom.Box, c CloseUp) (t Tile, move func(geom.Box) geom.Box, ok bool) {
	layer := min(m.Pyramid.layerOf(ShapeOf(object).Side()*math.Exp(c.Zoom)), m.Pyramid.Layers-1)
	shrink := m.Pyramid.shrink(layer)
	size := c.Resize(p.Size, 1/shrink)
	object = rescale(object, p.Size, size)
	part := Pad(object, closeUpMargin).Rectangle().Inset(-closeUpBorder).Intersect(image.Rectangle{Max: size})
	if !m.Pyramid.fitsTile(part.Size()) {
		return t, nil, false
	}
	x, y := (object.X0+object.X1)/2-float64(part.Min.X), (object.Y0+object.Y1)/2-float64(part.Min.Y)

	pixels := c.tiltAndLight(p.resample(size, part), x, y)
	cut := Photo{Size: part.Size(), original: part.Size(), zoom: p.zoom * shrink}.from(pixels)
	seen, turn := cut.Seen(View{Mirrored: c.Mirrored, Turns: c.Turns})
	return wholeTile(seen, &m.Head, m.Pyramid), func(b geom.Box) geom.Box {
		return turn(tilted(shift(rescale(b, p.Size, size), -float64(part.Min.X), -float64(part.Min.Y)), x, y, c.Tilt))
	}, true
}

// tiltAndLight returns a copy of pixels with the close-up's tilt, about a point, and its gammas.
func (c CloseUp) tiltAndLight(pixels *image.RGBA, x, y float64) *image.RGBA {
	pixels = raster.Tilt(pixels, x, y, c.Tilt)
	raster.Gamma(pixels, [3]float64{math.Exp(c.Gammas[0]), math.Exp(c.Gammas[1]), math.Exp(c.Gammas[2])})
	return pixels
}

// tilted bounds the ellipse inside a box that is turned about a point.
// The box's own corners are seldom part of its object.
func tilted(b geom.Box, x, y, radians float64) geom.Box {
	sin, cos := math.Sincos(radians)
	dx, dy := (b.X0+b.X1)/2-x, (b.Y0+b.Y1)/2-y
	x, y = x+cos*dx-sin*dy, y+sin*dx+cos*dy
	w, h := math.Hypot(b.Width()*cos, b.Height()*sin), math.Hypot(b.Width()*sin, b.Height()*cos)
	return geom.Box{X0: x - w/2, Y0: y - h/2, X1: x + w/2, Y1: y + h/2}
}
