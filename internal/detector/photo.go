package detector

import (
	"cmp"
	"errors"
	"image"
	"math"
	"sync"

	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/geom"
)

// Photo is an image at its working size. This package's boxes are in those pixels.
type Photo struct {
	Size     image.Point
	original image.Point
	source   image.Image // at any size
	gain     float64     // that brightens the source; 0 for none
	whole    func() *image.RGBA
	// zoom takes the photo to the size that the model's own rule gives it. Objects' sizes
	// are compared there, so that a thumbnail and its original agree on them.
	zoom  float64
	scale Scale
}

// NewPhoto brings an image to its working size or, unless that is 0, reduces it to maxSide.
func NewPhoto(img image.Image, s Scale, maxSide int) (Photo, error) {
	if err := feature.CheckImage(img); err != nil {
		return Photo{}, err
	}
	if img.Bounds().Empty() {
		return Photo{}, errors.New("the image has no pixels")
	}
	original := img.Bounds().Size()
	scale := s.scaleWithin(original, maxSide)
	if _, endless := img.(*image.Uniform); endless {
		scale = float64(cmp.Or(maxSide, s.MaxSide, feature.DefaultMaxSide)) / longSide(original)
	} else if s.Direct {
		return newPhoto(img, scaled(original, scale), original, s), nil
	}
	reduced := raster.Fit(img, max(1, int(math.Round(scale*longSide(original)))))
	return newPhoto(reduced, reduced.Rect.Size(), original, s), nil
}

func (s Scale) scaleWithin(size image.Point, maxSide int) float64 {
	if maxSide > 0 {
		return min(1, float64(maxSide)/longSide(size))
	}
	return s.WorkingScale(size)
}

// DecodedSide is how much of a file's detail NewPhoto needs.
func (s Scale) DecodedSide(maxSide int) imagefile.Side {
	if !s.Direct {
		return nil
	}
	return func(size image.Point) int { return int(longSide(scaled(size, s.scaleWithin(size, maxSide)))) }
}

// LoadPhoto reads an image's file at its working size.
func LoadPhoto(load func(side func(image.Point) int) (image.Image, error), s Scale) (Photo, error) {
	img, err := load(s.DecodedSide(0))
	if err != nil {
		return Photo{}, err
	}
	return NewPhoto(img, s, 0)
}

func newPhoto(source image.Image, size, original image.Point, s Scale) Photo {
	p := Photo{Size: size, original: original, zoom: s.nominalSide(original) / longSide(size), scale: s}
	p.gain = s.Exposure.gain(source)
	return p.from(source)
}

func (p Photo) from(source image.Image) Photo {
	p.source = source
	p.whole = sync.OnceValue(func() *image.RGBA {
		all := image.Rectangle{Max: p.Size}
		if pixels, ready := source.(*image.RGBA); ready && p.gain == 0 && pixels.Rect == all && pixels.Opaque() {
			return pixels
		}
		return p.resample(p.Size, all)
	})
	return p
}

// resample returns a part of the photo at some size.
func (p Photo) resample(size image.Point, part image.Rectangle) *image.RGBA {
	pixels := raster.Resample(p.source, size, part)
	if p.gain != 0 {
		raster.Gain(pixels, p.gain)
	}
	return pixels
}

func longSide(size image.Point) float64 { return float64(max(size.X, size.Y)) }

func shortSide(size image.Point) float64 { return float64(min(size.X, size.Y)) }

func scaled(size image.Point, by float64) image.Point {
	side := func(n int) int { return max(1, int(math.Round(float64(n)*by))) }
	return image.Pt(side(size.X), side(size.Y))
}

// Pixels is the whole photo. Detection by tiles never asks for it.
func (p Photo) Pixels() *image.RGBA { return p.whole() }

// Crop is the part of a box that is in the photo, resampled by zoom.
func (p Photo) Crop(b geom.Box, zoom float64) *image.RGBA {
	size := scaled(p.Size, zoom)
	return p.resample(size, rescale(b, p.Size, size).Rectangle())
}

// Bounds is the box of the whole photo.
func (p Photo) Bounds() geom.Box { return geom.BoxOf(image.Rectangle{Max: p.Size}) }

func rescale(b geom.Box, from, to image.Point) geom.Box {
	x := func(v float64) float64 { return v * float64(to.X) / float64(from.X) }
	y := func(v float64) float64 { return v * float64(to.Y) / float64(from.Y) }
	return geom.Box{X0: x(b.X0), Y0: y(b.Y0), X1: x(b.X1), Y1: y(b.Y1)}
}

// Reduce brings a box from the original image to the photo.
func (p Photo) Reduce(b geom.Box) geom.Box { return rescale(b, p.original, p.Size) }

// Enlarge brings a box from the photo to the original image, to a hundredth of a pixel.
func (p Photo) Enlarge(b geom.Box) geom.Box {
	b = rescale(b, p.Size, p.original)
	round := func(v float64) float64 { return math.Round(v*100) / 100 }
	return geom.Box{X0: round(b.X0), Y0: round(b.Y0), X1: round(b.X1), Y1: round(b.Y1)}
}

// Nominal is a box's shape as a model compares sizes.
func (p Photo) Nominal(b geom.Box) Shape { return Shape{b.Width() * p.zoom, b.Height() * p.zoom} }

// span brings nominal sides to the photo's pixels. One that is larger than nominal is there to show smaller objects.
func (p Photo) span(s dense.Span) dense.Span {
	s.Sides = [2]float64{s.Sides[0] / max(p.zoom, 1), s.Sides[1] / p.zoom}
	return s
}
