package network

import (
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// sample is a row's place along one side of a layer, and the tokens whose mean it is.
type sample struct {
	centre  float32 // in the layer's pixels
	first   int
	weights []float32
}

// samples covers a side of a layer. It interpolates linearly between tokens, and
// where rows are farther apart than tokens, it averages that over enough to take them all in.
func (t Tokens) samples(pixels, tokens int) []sample {
	count, step := tokens, float64(pixels)/float64(tokens)
	if t.Stride > 0 {
		count, step = ceilDiv(pixels, t.Stride), float64(t.Stride)
	}
	samples, perPixel := make([]sample, count), float64(tokens)/float64(pixels)
	reach := math.Sqrt(max(step*step*perPixel*perPixel-1, 1e-6)) / 2 // in tokens
	for i := range samples {
		centre := float64(pixels)/2 + step*float64(2*i+1-count)/2
		if t.Stride == 0 {
			samples[i] = sample{float32(centre), i, []float32{1}}
			continue
		}
		at := centre*perPixel - 0.5
		s := sample{centre: float32(centre), first: max(0, int(math.Floor(at-reach)))}
		var total float32
		for token := s.first; token < tokens && float64(token) < at+reach+1; token++ {
			weight := float32(tentBelow(float64(token)-at+reach) - tentBelow(float64(token)-at-reach))
			s.weights, total = append(s.weights, weight), total+weight
		}
		for j := range s.weights {
			s.weights[j] /= total
		}
		samples[i] = s
	}
	return samples
}

// tentBelow is the area under max(0, 1 − |u|) up to x.
func tentBelow(x float64) float64 {
	x = max(-1, min(x, 1))
	return 0.5 + x - x*math.Abs(x)/2
}

// rowsOf resamples a map to each layer.
func (d *describer) rowsOf(m tokenMap, stack []backend.Layer) backend.Source {
	type line struct {
		down   sample
		across []sample
		first  int
	}
	var lines []line
	var centres []backend.Point
	for _, layer := range stack {
		across := d.samples(layer.Width, m.grid.X)
		for _, down := range d.samples(layer.Height, m.grid.Y) {
			lines = append(lines, line{down, across, len(centres)})
			for _, s := range across {
				centres = append(centres, backend.Point{X: s.centre, Y: layer.Top + down.centre})
			}
		}
	}
	const linesInTask = 8
	dims := m.tokens.Cols
	rows := backend.NewMatrix(len(centres), dims)
	d.pool.For(ceilDiv(len(lines), linesInTask), func(task int) {
		blended := make([]float32, m.grid.X*dims)
		for _, l := range lines[task*linesInTask : min(len(lines), (task+1)*linesInTask)] {
			d.kernels.Blend(blended, m.tokens.Data[l.down.first*len(blended):], len(blended), l.down.weights)
			for i, s := range l.across {
				d.kernels.Blend(rows.Row(l.first+i), blended[s.first*dims:], dims, s.weights)
			}
		}
	})
	return backend.Source{Descriptors: rows, Centres: centres}
}
