package fv

import (
	"errors"
	"fmt"
	"image"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/keypoint"
	"github.com/fishervec/fishervec/internal/feature/sift"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// channel is the one that resolved features name. It has no name of its own.
// Custom descriptors are as wide as the codebook's.
func (f Features) channel(book feature.Codebook) feature.Channel {
	c := feature.Channel{Components: book.Components(), Weight: 1, Codebook: book}
	if book.Projection != nil {
		c.PCADims = book.Dims()
	}
	switch d := f.Descriptor; {
	case d == Custom:
		c.Descriptor = custom{book.DescriptorDims()}
	case d.dense():
		c.Descriptor = sift.Dense{Scales: f.Scales, Factor: sift.Factor, Root: d.root()}
	default:
		c.Descriptor = keypoint.SIFT{Root: d.root(), OpenCV: d.openCV(), Grey: string(f.Grey)}
	}
	return c
}

// only gives a codebook to the channel that an embedder's features name.
func only(book feature.Codebook) feature.Channels { return feature.Channels{{Codebook: book}} }

// listed says whether channels stand in place of that one.
func listed(c feature.Channels) bool { return len(c) > 1 || c[0].Name != "" }

// custom stands for the caller's own descriptors.
type custom struct{ dims int }

var errOnlyCustom = errors.New("it is an image, and the embedder takes only custom descriptors")

func (custom) Name() string                { return string(Custom) }
func (custom) Check() error                { return nil }
func (c custom) Outputs() []feature.Output { return []feature.Output{{Dims: c.dims}} }

func (custom) Load(*feature.Device) (feature.Describer, error) {
	return feature.DescribeFunc(func(*image.RGBA, feature.Layers) (backend.Source, error) {
		return backend.Source{}, errOnlyCustom
	}), nil
}

// fit brings an image to the size at which it is described.
func (f Features) fit(img image.Image) (*image.RGBA, error) {
	switch {
	case f.Descriptor == Custom:
		return nil, errOnlyCustom
	case img.Bounds().Empty():
		return nil, errEmptyImage
	}
	if err := f.checkSize(img.Bounds().Size()); err != nil {
		return nil, err
	}
	fitted := raster.Fit(img, max(0, f.MaxSide))
	if f.Descriptor == NetworkTokens {
		fitted = raster.Enlarge(fitted, f.MaxSide)
	}
	return fitted, nil
}

// errNoRows says why no channel has a row in a fitted image.
func errNoRows(channels feature.Channels, size image.Point) error {
	if channels[0].Input().Stride > 0 {
		return fmt.Errorf("%w: at %d×%d pixels, no patch fits in it", ErrNoDescriptors, size.X, size.Y)
	}
	return fmt.Errorf("%w: no keypoint was found", ErrNoDescriptors)
}

var errOnlyImages = errors.New("it is not an image, and an embedder of several channels takes only images")
