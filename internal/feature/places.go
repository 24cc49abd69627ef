package feature

import (
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Count is the number of a source's patches.
func Count(src backend.Source) int {
	if layout, ok := src.Layout(); ok {
		return layout.Patches
	}
	return src.Descriptors.Rows
}

// HaveRows says whether any of the sources has a patch.
func HaveRows(sources []backend.Source) bool {
	return slices.ContainsFunc(sources, func(src backend.Source) bool { return Count(src) > 0 })
}

// Inside moves a point on an area's far edges, which no cell holds, into the last cells.
func Inside(x, y, width, height float32) backend.Point {
	return backend.Point{X: max(0, min(x, math.Nextafter32(width, 0))), Y: max(0, min(y, math.Nextafter32(height, 0)))}
}

// places are where a source's patches lie: in a layout, or at listed centres.
type places struct {
	layout  backend.Layout
	centres []backend.Point
	side    float32
}

func placesOf(src backend.Source, o Output) places {
	layout, _ := src.Layout()
	return places{layout, src.Centres, float32(o.Side)}
}

// Centres has each patch's centre.
func (p places) Centres() []backend.Point { return p.layout.AppendCentres(slices.Clone(p.centres)) }

// Sides has each patch's side.
func (p places) Sides() []float32 {
	sides := slices.Repeat([]float32{p.side}, len(p.centres))
	for _, level := range p.layout.Levels {
		for range level.Across() * len(level.Ys) {
			sides = append(sides, level.Side)
		}
	}
	return sides
}
