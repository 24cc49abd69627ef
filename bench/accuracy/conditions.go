//go:build unix

package main

import (
	"context"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/metric"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// condition is a way in which photos may differ from the training set's.
type condition struct {
	name      string
	size      float64 // of the objects
	light     float64 // multiplies the pixels
	sharpness float64 // the photo is reduced by this, and enlarged again
}

var (
	unchanged  = condition{"unchanged", 1, 1, 1}
	conditions = []condition{
		unchanged, {"small", 0.6, 1, 1}, {"large", 1.6, 1, 1}, {"dark", 1, 0.3, 1}, {"blurred", 1, 1, 0.5},
	}
)

func (c condition) photo(img image.Image, s detector.Scale) (detector.Photo, error) {
	if c == unchanged {
		return detector.NewPhoto(img, s, 0)
	}
	times := func(n int, by float64) int { return int(math.Round(float64(n) * by)) }
	resize := func(from image.Image, by float64) *image.RGBA {
		size := image.Pt(times(img.Bounds().Dx(), by), times(img.Bounds().Dy(), by))
		return raster.Resample(from, size, image.Rectangle{Max: size})
	}
	pixels := resize(resize(img, c.sharpness), c.size)
	raster.Gain(pixels, c.light)
	s.MaxSide = times(s.MaxSide, c.size) // A model that brings photos to one size must not undo the change.
	return detector.NewPhoto(pixels, s, 0)
}

// probe prints how a model fares outside its training set, at its own thresholds, as far as the flags ask.
func (r run) probe(ctx context.Context, dev *feature.Device, m *detector.Model, set *dataset.Set) error {
	threshold := storedThresholds(m)
	for i := 0; i < len(conditions) && r.conditions; i++ {
		found, err := detectIn(ctx, dev, m, set, conditions[i])
		if err != nil {
			return err
		}
		objects, missed := 0, 0
		for _, c := range metric.Diagnose(set, found, metric.MinIoU, threshold).Classes {
			objects, missed = objects+c.Objects, missed+c.Missed
		}
		fmt.Printf("\t%s\tAP %.3f\trecall %.3f\n",
			conditions[i].name, metric.Mean(metric.VOC(set, found, true)), 1-float64(missed)/float64(objects))
	}
	for _, folder := range strings.FieldsFunc(r.foreign, func(c rune) bool { return c == ',' }) {
		foreign, err := dataset.Open(folder, dataset.Options{Split: "test"})
		if err != nil {
			return err
		}
		found, err := detectIn(ctx, dev, m, foreign, unchanged)
		if err != nil {
			return err
		}
		alarmed := slices.DeleteFunc(found, func(all []dataset.Detection) bool {
			return !slices.ContainsFunc(all, func(d dataset.Detection) bool { return d.Score >= threshold(d.Class) })
		})
		fmt.Printf("\t%s\tdetections in %d of %d photos\n", filepath.Base(folder), len(alarmed), len(foreign.Images))
	}
	return nil
}
