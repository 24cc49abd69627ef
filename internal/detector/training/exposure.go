package training

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/format/raster"
)

const (
	// meteredImages, decoded with a side of meteredSide, show how bright a set is.
	meteredImages, meteredSide = 32, 64
	// darkShare of the training photos are themselves brightened.
	darkShare = 0.25
)

// leastBrightness is that to which darker photos are brought, or 0 if no image shows it.
func (j *Job) leastBrightness(ctx context.Context) (float64, error) {
	means := make([]float64, min(len(j.images), meteredImages))
	err := j.device.Pool().Try(ctx, len(means), func(i int) error {
		index := i * len(j.images) / len(means)
		return j.budget.withImage(index, func() error {
			_, err := j.readImage(index, func(im dataset.Image) error {
				img, err := im.LoadReduced(func(image.Point) int { return meteredSide })
				if err == nil {
					means[i], _ = raster.Exposure(img)
				}
				return err
			})
			return err
		})
	})
	if means = slices.DeleteFunc(means, func(mean float64) bool { return mean == 0 }); len(means) == 0 {
		return 0, err
	}
	return math.Round(100*quantile(means, darkShare, func(mean float64) float64 { return mean })) / 100, err
}
