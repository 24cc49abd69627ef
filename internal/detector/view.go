package detector

import (
	"image"
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/geom"
)

// View is a way to look at a training photo. The zero value is the photo itself.
type View struct {
	Zoom     float64 // the logarithm of how much larger it, and so its objects, become
	Mirrored bool
	Turns    int // clockwise quarters, after mirroring
}

// mirror is EXIF's orientation for left and right exchanged.
const mirror raster.Orientation = 2

// Resize zooms a size, and scales it by a further factor.
func (v View) Resize(size image.Point, by float64) image.Point {
	return scaled(size, by*math.Exp(v.Zoom))
}

// turn mirrors and turns pixels.
func (v View) turn(pixels *image.RGBA) *image.RGBA {
	if v.Mirrored {
		pixels = raster.Flip(pixels)
	}
	if v.Turns != 0 {
		pixels = raster.Rotate(pixels, v.Turns)
	}
	return pixels
}

// A view of over largeView pixels is not copied to be turned. That changes no pixel.
const largeView = 1 << 20

// Seen returns a view of the photo, and what brings boxes there.
func (p Photo) Seen(v View) (Photo, func(geom.Box) geom.Box) {
	if v == (View{}) {
		return p, func(b geom.Box) geom.Box { return b }
	}
	size := v.Resize(p.Size, 1)
	var seen image.Image
	switch {
	case size.X*size.Y > largeView || max(size.X, size.Y) > backend.MaxSide:
		// It is turned tile by tile, which spares two copies.
		seen = p.resample(size, image.Rectangle{Max: size})
		if v.Mirrored {
			seen = mirror.Turn(seen)
		}
		seen = raster.Clockwise(v.Turns).Turn(seen)
	case size != p.Size:
		seen = v.turn(p.resample(size, image.Rectangle{Max: size}))
	default:
		seen = v.turn(p.Pixels())
	}
	turnedSize := seen.Bounds().Size()
	return Photo{Size: turnedSize, original: turnedSize, zoom: p.zoom}.from(seen), func(b geom.Box) geom.Box {
		if size != p.Size {
			b = rescale(b, p.Size, size)
		}
		return turned(v.mirrored(b, size), size, v.Turns)
	}
}

// Unseen brings a box from a view of the photo back to the photo.
func (p Photo) Unseen(v View, b geom.Box) geom.Box {
	size := v.Resize(p.Size, 1)
	seen := size
	if v.Turns%2 == 1 {
		seen = image.Pt(size.Y, size.X)
	}
	return rescale(v.mirrored(turned(b, seen, (4-v.Turns)%4), size), size, p.Size)
}

func (v View) mirrored(b geom.Box, in image.Point) geom.Box {
	if v.Mirrored {
		b.X0, b.X1 = float64(in.X)-b.X1, float64(in.X)-b.X0
	}
	return b
}

// turned follows a box while its image turns clockwise by quarters.
func turned(b geom.Box, in image.Point, quarters int) geom.Box {
	width, height := float64(in.X), float64(in.Y)
	for range quarters {
		b, width, height = geom.Box{X0: height - b.Y1, Y0: b.X0, X1: height - b.Y0, Y1: b.X1}, height, width
	}
	return b
}
