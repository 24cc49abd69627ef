package network

import (
	"cmp"
	"errors"
	"image"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/compute/kernel"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// partsAtOnce bounds the memory of an image's parts, and still fills a card.
const partsAtOnce = 8

var errOverflow = errors.New("the network's tokens are not finite: its weights are too large")

// describer is the descriptor on a device.
type describer struct {
	Tokens
	trunk   *feature.Trunk
	kernels *kernel.Table
	pool    *parallel.Pool
}

// Load copies the blocks that are used to the device.
func (t Tokens) Load(dev *feature.Device) (feature.Describer, error) {
	trunk, err := dev.LoadTrunk(t.used())
	if err != nil {
		return nil, err
	}
	return &describer{t, trunk, kernel.Best(), dev.Pool()}, nil
}

func (d *describer) Close() error { return d.trunk.Close() }

func (d *describer) Describe(img *image.RGBA, layers feature.Layers) ([]backend.Source, error) {
	all := make([]feature.Projected, d.ClassOutput()+1)
	for i := range all {
		all[i].Output = i
	}
	return d.Project(img, layers, all)
}

func (d *describer) Project(
	img *image.RGBA, layers feature.Layers, wanted []feature.Projected,
) ([]backend.Source, error) {
	blocks := append(d.Taps.blocks(), d.Taps.last())
	tapOf := func(w feature.Projected) backend.Tap {
		return backend.Tap{Block: blocks[w.Output], Unit: true, Projection: w.Projection}
	}
	var taps []backend.Tap
	for _, w := range wanted {
		if !slices.Contains(taps, tapOf(w)) {
			taps = append(taps, tapOf(w))
		}
	}
	slices.SortStableFunc(taps, func(a, b backend.Tap) int { return cmp.Compare(a.Block, b.Block) })
	sources := make([]backend.Source, len(wanted))
	if img.Rect.Empty() {
		return sources, nil
	}
	maps, err := d.mapsOf(img, taps)
	if err != nil {
		return nil, err
	}
	stack := layers.Stack(img.Rect.Size())
	for i, w := range wanted {
		if m := maps[slices.Index(taps, tapOf(w))]; w.Output == d.ClassOutput() {
			sources[i] = m.classToken(stack[0])
		} else {
			sources[i] = d.rowsOf(m, stack)
		}
	}
	return sources, nil
}

// tokenMap is a tap's tokens over a whole image.
type tokenMap struct {
	grid   image.Point
	tokens backend.Matrix // row by row
	class  []float32      // the mean of the parts'
}

func (d *describer) mapsOf(img *image.RGBA, taps []backend.Tap) ([]tokenMap, error) {
	patch, grid := d.Weights.Patch, d.grid(img.Rect.Size())
	maps, parts := make([]tokenMap, len(taps)), d.partsOf(grid)
	for i, tap := range taps {
		dims := tap.Dims(d.Weights.Dims)
		maps[i] = tokenMap{grid, backend.NewMatrix(grid.X*grid.Y, dims), make([]float32, dims)}
	}
	for batch := range slices.Chunk(parts, partsAtOnce) {
		pictures := make([]*image.RGBA, len(batch))
		d.pool.For(len(batch), func(i int) {
			pictures[i] = raster.Resample(img, grid.Mul(patch),
				image.Rectangle{batch[i].Min.Mul(patch), batch[i].Max.Mul(patch)})
		})
		tapped, err := d.trunk.Tokens(pictures, taps)
		if err != nil {
			return nil, err
		}
		for i, p := range batch {
			for j, tokens := range tapped[i] {
				if check.Matrix("", tokens, -1, -1) != nil {
					return nil, errOverflow
				}
				maps[j].add(p, tokens, len(parts))
			}
		}
	}
	return maps, nil
}

// add takes one of so many parts.
func (m tokenMap) add(p part, tokens backend.Matrix, parts int) {
	vector := func(v []float32) blas32.Vector { return blas32.Vector{N: len(v), Inc: 1, Data: v} }
	blas32.Axpy(1/float32(parts), vector(tokens.Row(0)), vector(m.class))
	for y, rowShare := range p.rows {
		for x, columnShare := range p.columns {
			sum := m.tokens.Row((p.Min.Y+y)*m.grid.X + p.Min.X + x)
			blas32.Axpy(rowShare*columnShare, vector(tokens.Row(1+y*p.Dx()+x)), vector(sum))
		}
	}
}

func (m tokenMap) classToken(layer backend.Layer) backend.Source {
	return backend.Source{
		Descriptors: backend.Matrix{Rows: 1, Cols: len(m.class), Data: m.class},
		Centres:     []backend.Point{{X: float32(layer.Width) / 2, Y: float32(layer.Height) / 2}},
	}
}
