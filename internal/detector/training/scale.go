package training

import (
	"cmp"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector"
)

// sighting is a labelled object's shape, in an image of that size.
type sighting struct {
	Shape detector.Shape
	Image image.Point
}

// nominal is the object's shape as a model compares sizes.
func (s sighting) nominal(scale detector.Scale) detector.Shape {
	zoom := scale.NominalZoom(s.Image)
	return detector.Shape{s.Shape[0] * zoom, s.Shape[1] * zoom}
}

const (
	// smallShare of each class's objects may be smaller than the working scale is made for.
	smallShare = 0.1
	// framedShare is the median object's share of the longer side from which someone has framed it.
	framedShare = 0.2
	// Images whose log sides deviate by variedSides show whether objects grow with them.
	variedSides, growingSlope = 0.15, 0.75
	// widestCrop is the aspect of the widest training image that is still taken for one photo.
	widestCrop     = 3.2
	minWorkingSide = 128
)

// smallestSide is the nominal side of the smallest class's small objects.
func smallestSide(scale detector.Scale, classes [][]sighting) float64 {
	small := math.Inf(1)
	for _, objects := range classes {
		small = min(small, quantile(objects, smallShare, func(s sighting) float64 { return s.nominal(scale).Side() }))
	}
	return small
}

// unscaled gives a scale that has none one that leaves objects as they are, in a photo with that side.
func unscaled(scale detector.Scale, side int, classes [][]sighting) (_ detector.Scale, given bool) {
	if given = scale.MaxSide != 0 || scale.Zoom != 0; !given {
		scale.Sizing, scale.MaxSide, scale.Zoom = cmp.Or(scale.Sizing, chooseSizing(scale, classes)), side, 1
	}
	return scale, given
}

// chooseScale meets the plan's aims, unless it was given a scale.
// Wide crops among the training images count as photos, and so do others of their shape.
func (p *Plan) chooseScale(classes [][]sighting) detector.Scale {
	scale, all := p.Scale, slices.Concat(classes...)
	for _, s := range all {
		aspect := float64(max(s.Image.X, s.Image.Y)) / float64(min(s.Image.X, s.Image.Y))
		if scale.IsPanorama(s.Image) && aspect < widestCrop {
			scale.Panorama.Aspect = math.Floor(aspect*100+1) / 100
		}
	}
	usual := quantile(all, 0.5, func(s sighting) float64 { return scale.PhotoSide(s.Image) })
	scale, given := unscaled(scale, int(usual), classes)
	if given {
		return scale
	}
	small := smallestSide(scale, classes)
	if least := p.Sizes[0]; least > 0 { // The aims allow for the usual least size.
		small *= min(least/usualSizes[0], 1)
	}
	zoom := min(p.Pyramid.WindowSide/small, max(p.UsualSide/usual, p.TinySide/small), scale.MaxEnlargement)
	zoom = max(zoom, min(minWorkingSide/usual, 1))
	if scale.Sizing == detector.Fixed {
		scale.MaxSide, scale.Zoom = 0, math.Ceil(zoom*100)/100
	} else {
		scale.MaxSide, scale.Zoom = min(max(int(math.Round(zoom*usual)), detector.MinSide), backend.MaxSide), 0
	}
	return scale
}

func chooseSizing(scale detector.Scale, classes [][]sighting) detector.Sizing {
	all := slices.Concat(classes...)
	share := func(s sighting) float64 { return s.Shape.Side() / scale.PhotoSide(s.Image) }
	if quantile(all, 0.5, share) >= framedShare {
		return detector.Relative
	}
	// The slope of log object size on log image side, within each class.
	var covariance, variance float64
	for _, objects := range classes {
		var sides, sizes []float64
		for _, s := range objects {
			sides, sizes = append(sides, math.Log(scale.PhotoSide(s.Image))), append(sizes, math.Log(s.Shape.Side()))
		}
		if n := float64(len(objects) - 1); n > 0 {
			covariance += n * stat.Covariance(sides, sizes, nil)
			variance += n * stat.Variance(sides, nil)
		}
	}
	if variance >= variedSides*variedSides*float64(len(all)) && covariance >= growingSlope*variance {
		return detector.Relative
	}
	return detector.Fixed
}

// quantile takes at least one item.
func quantile[T any](items []T, share float64, measure func(T) float64) float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = measure(item)
	}
	slices.Sort(values)
	return values[int(math.Round(share*float64(len(values)-1)))]
}
