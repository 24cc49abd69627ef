package feature

import (
	"fmt"
	"image"
	"io"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// DefaultMaxSide is the long side that images are reduced to where a configuration gives none.
const DefaultMaxSide = 500

// Descriptor turns an image into rows with positions. Its JSON is its settings.
// It is comparable, and channels whose descriptors are equal share one run.
type Descriptor interface {
	// Name finds its kind among [Kinds].
	Name() string
	// Check says which setting is out of range.
	Check() error
	Outputs() []Output
	Load(*Device) (Describer, error)
}

// Weighted is a descriptor that has weights, which its kind reads back.
type Weighted interface {
	PutWeights(f *modelfile.File, prefix string)
}

// Output is one of the sets of rows that a descriptor's run gives.
type Output struct {
	Dims int // of a row
	// Stride is the pixels between rows on the finest level, or 0 if they lie where the image's content puts them.
	Stride float64
	Side   float64 // of the square that a row describes there, or 0 for the whole image
}

// Describer is a descriptor on a device. It is safe for concurrent use.
type Describer interface {
	// Describe returns a source for each output. One may have no rows; an error counts as the device's.
	Describe(img *image.RGBA, layers Layers) ([]backend.Source, error)
	io.Closer
}

// Projector is a describer that can project an output itself, for less work than its rows would take.
type Projector interface {
	// Project returns a source for each output that is asked for, from one run.
	Project(img *image.RGBA, layers Layers, wanted []Projected) ([]backend.Source, error)
}

// Projected is an output's rows after a projection, or as they are if that is nil.
type Projected struct {
	Output     int
	Projection *backend.Projection
}

// DescribeFunc is a [Describer] that has one output, and holds nothing on the device.
type DescribeFunc func(*image.RGBA, Layers) (backend.Source, error)

// Describe calls f.
func (f DescribeFunc) Describe(img *image.RGBA, layers Layers) ([]backend.Source, error) {
	src, err := f(img, layers)
	return []backend.Source{src}, err
}

// Close does nothing.
func (DescribeFunc) Close() error { return nil }

// Layers asks for Count copies of an image, each Factor times smaller than the last. Every descriptor
// puts their rows in one plane, each copy in its own pixels. The zero value is the image alone.
type Layers struct {
	Count  int
	Factor float64
}

// Stack places the layers of an image in that plane.
func (l Layers) Stack(size image.Point) []backend.Layer {
	return backend.Sampling{Layers: l.Count, LayerFactor: l.Factor}.Stack(size.X, size.Y)
}

// CheckImage refuses a nil image.
func CheckImage(img image.Image) error {
	if img == nil {
		return fmt.Errorf("the image: %w", ErrNil)
	}
	return nil
}
