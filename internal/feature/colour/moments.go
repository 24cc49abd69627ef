// Package colour describes an image's colours: patch by patch, or as one histogram.
package colour

import (
	"image"
	"math"
	"sync"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/kernel"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// Moments is a dense descriptor of local colour.
// A patch is 4×4 bins. Each bin gives the mean and deviation of brightness, red against green, yellow
// against blue, and saturation. Patches are one bin apart, and each level doubles the bin.
type Moments struct{}

const (
	finestBin = backend.ColourBin
	levels    = 4
	planes    = kernel.ColourPlanes
	dims      = backend.BinsASide * backend.BinsASide * 2 * planes
)

// Name is the descriptor's in a model file.
func (Moments) Name() string { return "colour" }

// Check has no settings to refuse.
func (Moments) Check() error { return nil }

// Outputs is one. On layers, its stride and side are larger by their factor.
func (Moments) Outputs() []feature.Output {
	return []feature.Output{{Dims: dims, Stride: finestBin, Side: backend.BinsASide * finestBin}}
}

// Load needs nothing of the device.
func (Moments) Load(*feature.Device) (feature.Describer, error) {
	return feature.DescribeFunc(func(img *image.RGBA, layers feature.Layers) (backend.Source, error) {
		return backend.Source{Mosaic: Patches(img, layers)}, nil
	}), nil
}

type moments = kernel.ColourMoments

// kernels is never changed. Every instruction set gives the same colour bins.
var kernels = kernel.Best()

type binGrid struct {
	columns, rows int
	bins          []moments
}

// Patches is what Moments makes of an image.
func Patches(img *image.RGBA, layers feature.Layers) *backend.Mosaic {
	m := &backend.Mosaic{}
	if layers.Count == 0 {
		grid := finestBins(img)
		for level := range levels {
			m.Add(grid.level(finestBin<<level), grid.summarize())
			grid = grid.halve()
		}
		return m
	}
	// A layer's colour is taken from the next smaller one, which has half as many patches.
	m.Layers, m.Colours = layers.Stack(img.Rect.Size()), &backend.ColourLayers{Pixels: img}
	reduce := func(side int) int { return max(1, int(float64(side)/layers.Factor)) }
	for _, layer := range m.Layers {
		size := image.Pt(reduce(layer.Width), reduce(layer.Height))
		level := binGrid{columns: size.X / finestBin, rows: size.Y / finestBin}.level(finestBin)
		level.Side = level.Side * float32(layer.Width) / float32(size.X)
		for i, x := range level.Xs {
			level.Xs[i] = x * float32(layer.Width) / float32(size.X)
		}
		for i, y := range level.Ys {
			level.Ys[i] = layer.Top + y*float32(layer.Height)/float32(size.Y)
		}
		if m.Add(level, nil); len(m.Levels) > len(m.Colours.Sizes) {
			m.Colours.Sizes = append(m.Colours.Sizes, size)
		}
	}
	m.Colours.Bins = sync.OnceValue(func() (bins [][]float32) {
		for _, size := range m.Colours.Sizes {
			img = raster.Resample(img, size, image.Rectangle{Max: size})
			bins = append(bins, finestBins(img).summarize())
		}
		return bins
	})
	return m
}

// level places the patches of a grid whose bins are that many pixels a side.
func (g binGrid) level(binSize int) backend.Level {
	centres := func(bins int) []float32 {
		all := make([]float32, max(bins-backend.BinsASide+1, 0))
		for i := range all {
			all[i] = float32((i + backend.BinsASide/2) * binSize)
		}
		return all
	}
	return backend.Level{
		Width: g.columns * binSize, Height: g.rows * binSize,
		Xs: centres(g.columns), Ys: centres(g.rows), Side: float32(backend.BinsASide * binSize),
	}
}

func finestBins(img *image.RGBA) binGrid {
	g := binGrid{columns: img.Rect.Dx() / finestBin, rows: img.Rect.Dy() / finestBin}
	g.bins = make([]moments, g.columns*g.rows)
	for row := range g.rows {
		kernels.ColourBins(g.bins[row*g.columns:][:g.columns], img.Pix[row*finestBin*img.Stride:], img.Stride)
	}
	return g
}

func (g binGrid) halve() binGrid {
	half := binGrid{columns: g.columns / 2, rows: g.rows / 2}
	half.bins = make([]moments, half.columns*half.rows)
	for i := range half.bins {
		top := 2 * (i/half.columns*g.columns + i%half.columns)
		bottom := top + g.columns
		for p := range half.bins[i] {
			half.bins[i][p] = (g.bins[top][p] + g.bins[top+1][p] + g.bins[bottom][p] + g.bins[bottom+1][p]) / 4
		}
	}
	return half
}

// summarize turns each bin's mean squares into deviations.
func (g binGrid) summarize() []float32 {
	out := make([]float32, len(g.bins)*len(moments{}))
	for i := range g.bins {
		bin, summary := &g.bins[i], (*moments)(out[i*len(moments{}):])
		for p, mean := range bin[:planes] {
			summary[p], summary[planes+p] = mean, float32(math.Sqrt(float64(max(bin[planes+p]-mean*mean, 0))))
		}
	}
	return out
}
