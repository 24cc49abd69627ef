package detector

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
)

// Sizing is how objects' sizes follow their image's.
type Sizing string

const (
	// Relative objects grow with the image, as in a sharper photo of the same scene.
	Relative Sizing = "relative"
	// Fixed objects keep their size in pixels, as in a larger scan.
	Fixed Sizing = "fixed"
)

// Scale says at what size an image is worked: with a longer side of MaxSide, or resampled by Zoom if Sizing is Fixed.
// Objects' sizes are compared there, and are then called nominal.
type Scale struct {
	Sizing  Sizing  `json:"sizing,omitempty"` // without one, no image is enlarged
	MaxSide int     `json:"max_side"`
	Zoom    float64 `json:"zoom,omitempty"`

	// An image is enlarged by at most MaxEnlargement, and to at most MaxPixels.
	MaxEnlargement float64 `json:"max_enlargement"`
	MaxPixels      int     `json:"max_pixels"`
	LongestSide    int     `json:"longest_side,omitempty"` // at the working size; 0 for no limit

	// Direct lets a file be decoded at a reduced size, and resamples each tile from that.
	// Otherwise the whole image is decoded, and then reduced once.
	Direct   bool     `json:"direct"`
	Panorama Panorama `json:"panorama,omitzero"`
	Exposure Exposure `json:"exposure,omitzero"`
}

func (s Scale) check() error {
	side := check.Range("max side", s.MaxSide, MinSide, backend.MaxSide)
	switch {
	case s.Sizing != "" && !s.Direct || s.Sizing == Fixed && s.MaxSide != 0:
		return fmt.Errorf("the sizing %q does not go with a max side, or with the paper preset", s.Sizing)
	case s.Sizing != "" && s.Sizing != Relative && s.Sizing != Fixed:
		return fmt.Errorf("there is no sizing %q; want %s or %s", s.Sizing, Relative, Fixed)
	case s.Sizing == Fixed && s.Zoom == 0:
		return errors.New("it has no working scale")
	case s.Sizing == Fixed:
		side = nil
	}
	return cmp.Or(
		side, s.Panorama.check(), s.Exposure.check(),
		check.Range("max enlargement", s.MaxEnlargement, 1, 16),
		check.Range("zoom", s.Zoom, 0, s.MaxEnlargement),
		check.Range("max pixels", s.MaxPixels, 1, 1<<28),
		check.Range("longest side", s.LongestSide, 0, backend.MaxSide),
	)
}

// WorkingScale is what an image of that size is resampled by.
func (s Scale) WorkingScale(size image.Point) float64 {
	scale := s.NominalZoom(size)
	if s.LongestSide > 0 {
		scale = min(scale, float64(s.LongestSide)/longSide(size))
	}
	if s.Sizing == "" {
		return min(scale, 1)
	}
	return min(scale, s.MaxEnlargement, max(1, math.Sqrt(float64(s.MaxPixels)/(float64(size.X)*float64(size.Y)))))
}

// WorkingSize is what an image of that size is resampled to.
func (s Scale) WorkingSize(size image.Point) image.Point { return scaled(size, s.WorkingScale(size)) }

// NominalZoom takes an image of that size to the scale where objects' sizes are compared.
func (s Scale) NominalZoom(size image.Point) float64 { return s.nominalSide(size) / longSide(size) }

func (s Scale) nominalSide(size image.Point) float64 {
	if s.Sizing == Fixed {
		return s.Zoom * longSide(size)
	}
	return float64(s.MaxSide) * s.photos(size)
}
