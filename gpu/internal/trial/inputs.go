package trial

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// inputs are seeded. None leaves a choice to rounding, or a sound card could fail.
type inputs struct {
	Size
	random *rand.Rand
}

// uniform has that mean and deviation.
func (in inputs) uniform(rows, cols int, mean, deviation float64) backend.Matrix {
	m := backend.NewMatrix(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(mean + deviation*math.Sqrt(12)*(in.random.Float64()-0.5))
	}
	return m
}

func (in inputs) vector(n int, mean, deviation float64) []float32 {
	return in.uniform(1, n, mean, deviation).Data
}

// mixture has Gaussians that lie about so many deviations from zero. At 1 they overlap, and at 20 they do not.
func (in inputs) mixture(components, dims int, reach float64) backend.Mixture {
	return backend.Mixture{
		Weights:   in.vector(components, 1/float64(components), 0.2/float64(components)),
		Means:     in.uniform(components, dims, 0, reach/math.Sqrt(float64(dims))),
		Variances: in.uniform(components, dims, 1, 0.05),
	}
}

// points lie near the Gaussians, a quarter of them from the first: its windows are then worth splitting.
// They do not fit exactly, or a large window's sums would cancel and leave only their rounding.
func (in inputs) points(count int, m backend.Mixture) backend.Matrix {
	x := in.uniform(count, m.Means.Cols, 0.2, 1.2)
	for i := range count {
		for dim, mean := range m.Means.Row(in.random.IntN(m.Means.Rows) * min(i%4, 1)) {
			x.Row(i)[dim] += mean
		}
	}
	return x
}

func (in inputs) projection(dims int) backend.Projection {
	return backend.Projection{
		Mean: in.vector(backend.SIFTDims, 0.07, 0.01), Basis: in.uniform(dims, backend.SIFTDims, 0, 1),
	}
}

func (in inputs) image() backend.Image {
	return backend.Image{
		Width: in.width, Height: in.height, Pix: in.vector(in.width*in.height, 0.5, 0.25),
		Sampling: backend.Sampling{Scales: 15, Factor: 1.2, Staggered: true}, // the mosaic has whole rows
	}
}

// pixels are opaque noise.
func (in inputs) pixels(size image.Point) *image.RGBA {
	img := image.NewRGBA(image.Rectangle{Max: size})
	for i := range img.Pix {
		if img.Pix[i] = uint8(in.random.Uint32()); i%4 == 3 {
			img.Pix[i] = 255
		}
	}
	return img
}

func (in inputs) mosaic() *backend.Mosaic {
	m := &backend.Mosaic{}
	for _, level := range (backend.Sampling{Scales: 2, Factor: 2}).Layout(in.width, in.height).Levels {
		bins := (len(level.Xs) + backend.BinsASide - 1) * (len(level.Ys) + backend.BinsASide - 1)
		m.Add(level, in.vector(bins*backend.BinDims, 0.07, 0.04))
	}
	return m
}

// scene is patches that each clearly belong to one Gaussian or, if it is soft, to a pair with one mean.
type scene struct {
	mixture    backend.Mixture
	source     backend.Source
	assignment backend.Assignment
	windows    backend.Windows
	visits     int // of a window to a patch
}

func (in inputs) scene(dims int, soft bool) scene {
	s := scene{mixture: in.mixture(in.components, dims, 20), windows: backend.Windows{Grid: in.grid}}
	if soft {
		s.assignment = backend.Assignment{Soft: true, MinPosterior: 0.01}
		for k := 1; k < in.components; k += 2 {
			copy(s.mixture.Means.Row(k), s.mixture.Means.Row(k-1))
			copy(s.mixture.Variances.Row(k), s.mixture.Variances.Row(k-1))
		}
	}
	s.source.Descriptors = in.points(in.patches, s.mixture)
	for range in.patches {
		x, y := float32(in.random.IntN(in.width))+0.5, float32(in.random.IntN(in.height))+0.5
		s.source.Centres = append(s.source.Centres, backend.Point{X: x, Y: y})
	}
	width, height := float64(in.width), float64(in.height)
	s.windows.Add(-width/2, -height/2, 1.5*width, 1.5*height)
	s.visits = in.patches
	for range in.windows - 1 {
		across, down := 0.05+0.5*in.random.Float64(), 0.05+0.5*in.random.Float64()
		x, y := (1-across)*width*in.random.Float64(), (1-down)*height*in.random.Float64()
		s.windows.Add(x, y, x+across*width, y+down*height)
		s.visits += int(across * down * float64(in.patches))
	}
	return s
}

func (s scene) load(r *rig) backend.Scene {
	v, err := r.LoadVocabulary(nil, s.mixture)
	if r.keep(v, err); err != nil {
		return nil
	}
	loaded, err := v.Scene(s.source, s.assignment)
	r.keep(loaded, err)
	return loaded
}

// lattice overhangs the image, and slides two shapes of each model.
func (in inputs) lattice(binSize int) backend.Lattice {
	l := backend.Lattice{
		X: -float32(binSize), Y: -float32(binSize), BinsPerUnit: 1 / float32(binSize),
		Columns: in.width/binSize + 2, Rows: in.height/binSize + 2,
	}
	for model := range in.classes {
		for _, cell := range [][2]int{{1, 2}, {2, 1}} {
			l.Slides = append(l.Slides, backend.Slide{
				Model: model, CellWidth: cell[0], CellHeight: cell[1], Bias: float32(cell[0]),
				Columns: l.Columns - backend.VoteGrid*cell[0] + 1, Rows: l.Rows - backend.VoteGrid*cell[1] + 1,
			})
		}
	}
	return l
}

// transformer's weights keep every number near 1.
func (in inputs) transformer() *backend.Transformer {
	s := in.trunk
	norm := func() backend.Norm {
		return backend.Norm{Gain: in.vector(s.Dims, 1, 0.2), Bias: in.vector(s.Dims, 0, 0.2)}
	}
	linear := func(outputs, inputs int) backend.Linear {
		weights := in.vector(outputs*inputs, 0, 1/math.Sqrt(float64(inputs)))
		return backend.Linear{Singles: weights, Bias: in.vector(outputs, 0, 0.2)}.Halved()
	}
	t := &backend.Transformer{
		TransformerShape: s, Embedding: linear(s.Dims, 3*s.Patch*s.Patch), LastNorm: norm(),
		Class: in.vector(s.Dims, 0, 1), Positions: in.uniform(1+s.Side*s.Side, s.Dims, 0, 1),
	}
	for range in.blocks {
		t.Blocks = append(t.Blocks, backend.Block{
			AttentionNorm: norm(), MLPNorm: norm(),
			Query: linear(s.Dims, s.Dims), Key: linear(s.Dims, s.Dims), Value: linear(s.Dims, s.Dims),
			Mix: linear(s.Dims, s.Dims), Up: linear(s.Hidden, s.Dims), Down: linear(s.Dims, s.Hidden),
			AttentionScale: in.vector(s.Dims, 0.7, 0.2), MLPScale: in.vector(s.Dims, 0.7, 0.2),
		})
	}
	return t
}
