// Package sift is dense SIFT, as VLFeat's vl_dsift computes it with a flat window. The back ends
// compute it where it is used, so only the grey image travels; package backend has its geometry.
package sift

import (
	"cmp"
	"image"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/feature"
)

const (
	// Dims is the length of a row.
	Dims = backend.SIFTDims
	// Factor is the usual one between levels.
	Factor = 1.2
)

// Dense describes a patch every three pixels, on each level of a pyramid.
type Dense struct {
	Scales int     `json:"scales"` // the most levels
	Factor float64 `json:"factor"` // each is this many times smaller than the last
	Root   bool    `json:"root"`   // RootSIFT
	// Staggered takes every other patch, like the squares of one colour on a chessboard.
	Staggered bool `json:"staggered,omitempty"`
}

// Name is the descriptor's in a model file.
func (Dense) Name() string { return "dense-sift" }

// Check says which setting is out of range.
func (d Dense) Check() error {
	return cmp.Or(
		check.Range("the number of scales", d.Scales, 1, backend.MaxScales),
		check.Range("the factor between scales", d.Factor, 1.1, 4))
}

// Outputs is one.
func (Dense) Outputs() []feature.Output {
	return []feature.Output{{Dims: Dims, Stride: backend.BinSize, Side: backend.BinsASide * backend.BinSize}}
}

// Load needs nothing of the device.
func (d Dense) Load(*feature.Device) (feature.Describer, error) {
	return feature.DescribeFunc(func(img *image.RGBA, layers feature.Layers) (backend.Source, error) {
		grey := backend.Image{Width: img.Rect.Dx(), Height: img.Rect.Dy(), Colour: img}
		grey.Scales, grey.Factor, grey.Root, grey.Staggered = d.Scales, d.Factor, d.Root, d.Staggered
		grey.Layers, grey.LayerFactor = layers.Count, layers.Factor
		return backend.Source{Image: &grey}, nil
	}), nil
}
