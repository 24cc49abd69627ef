package detector

import (
	"cmp"
	"image"

	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// Exposure brightens a photo that is darker than most training photos were. The zero value changes none.
type Exposure struct {
	Least   float64 `json:"least"` // the mean brightness that it is brought to, as a share of white
	MaxGain float64 `json:"max_gain"`
}

func (e Exposure) check() error {
	return cmp.Or(check.Range("least brightness", e.Least, 0, 1), check.Range("max gain", e.MaxGain, 0, 256))
}

// gain is 0 for an image that is left as it is. It stops short of burning the highlights out.
func (e Exposure) gain(img image.Image) float64 {
	if e.Least == 0 {
		return 0
	}
	mean, highlights := raster.Exposure(img)
	if gain := min(e.Least/mean, 1/highlights, e.MaxGain); gain > 1 {
		return gain
	}
	return 0
}
