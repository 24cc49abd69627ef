package backendtest

import (
	"image"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// tokens64 returns a picture's tokens after each block, through the last norm.
func tokens64(t *backend.Transformer, picture *image.RGBA) (taps [][][]float64) {
	x := embed64(t, picture)
	for _, b := range t.Blocks {
		normed := norm64(x, b.AttentionNorm, t.Epsilon)
		mixed := attend64(linear64(normed, b.Query), linear64(normed, b.Key), linear64(normed, b.Value), t.HeadDims())
		addScaled64(x, b.AttentionScale, linear64(mixed, b.Mix))
		hidden := linear64(norm64(x, b.MLPNorm, t.Epsilon), b.Up)
		for _, token := range hidden {
			for j, u := range token {
				token[j] = u * (1 + math.Erf(u/math.Sqrt2)) / 2
			}
		}
		addScaled64(x, b.MLPScale, linear64(hidden, b.Down))
		taps = append(taps, norm64(x, t.LastNorm, t.Epsilon))
	}
	return taps
}

func tap64(x [][]float64, tap backend.Tap) [][]float64 {
	if tap.Unit {
		x = eachToken(x, func(token []float64) []float64 {
			return floats.ScaleTo(make([]float64, len(token)), 1/floats.Norm(token, 2), token)
		})
	}
	if p := tap.Projection; p != nil {
		x = eachToken(x, func(token []float64) []float64 {
			return floats.SubTo(make([]float64, len(token)), token, widen(p.Mean))
		})
		x = linear64(x, backend.Linear{Singles: p.Basis.Data, Bias: make([]float32, p.Basis.Rows)})
	}
	return x
}

func embed64(t *backend.Transformer, picture *image.RGBA) [][]float64 {
	grid, values := t.Grid(picture), backend.PixelValues()
	patches := make([][]float64, 1+grid.X*grid.Y)
	patches[0] = make([]float64, t.Embedding.Inputs())
	for i := range patches[1:] {
		corner := picture.Rect.Min.Add(image.Pt(i%grid.X, i/grid.X).Mul(t.Patch))
		for c := range values {
			for j := range t.Patch * t.Patch {
				level := picture.Pix[picture.PixOffset(corner.X+j%t.Patch, corner.Y+j/t.Patch)+c]
				patches[1+i] = append(patches[1+i], float64(values[c][level]))
			}
		}
	}
	x, offsets := linear64(patches, t.Embedding.Unbiased()), backend.NewOffsets(t).For(grid)
	for i, token := range x {
		for j, offset := range offsets.Row(i) {
			token[j] += float64(offset)
		}
	}
	return x
}

func eachToken(x [][]float64, f func(token []float64) []float64) [][]float64 {
	out := make([][]float64, len(x))
	for i, token := range x {
		out[i] = f(token)
	}
	return out
}

func linear64(x [][]float64, l backend.Linear) [][]float64 {
	row := make([]float32, l.Inputs())
	return eachToken(x, func(token []float64) []float64 {
		out := widen(l.Bias)
		for output := range out {
			l.Row(row, output)
			for j, w := range row {
				out[output] += float64(w) * token[j]
			}
		}
		return out
	})
}

func norm64(x [][]float64, n backend.Norm, epsilon float32) [][]float64 {
	return eachToken(x, func(token []float64) []float64 {
		var mean, variance float64
		for _, v := range token {
			mean += v / float64(len(token))
		}
		for _, v := range token {
			variance += (v - mean) * (v - mean) / float64(len(token))
		}
		out := widen(n.Bias)
		for j, v := range token {
			out[j] += (v - mean) / math.Sqrt(variance+float64(epsilon)) * float64(n.Gain[j])
		}
		return out
	})
}

func attend64(queries, keys, values [][]float64, d int) [][]float64 {
	return eachToken(queries, func(query []float64) []float64 {
		out := make([]float64, len(query))
		for first := 0; first < len(query); first += d {
			var total float64
			for i, key := range keys {
				var product float64
				for j := first; j < first+d; j++ {
					product += query[j] * key[j]
				}
				weight := math.Exp(product / math.Sqrt(float64(d)))
				total += weight
				for j := first; j < first+d; j++ {
					out[j] += weight * values[i][j]
				}
			}
			for j := first; j < first+d; j++ {
				out[j] /= total
			}
		}
		return out
	})
}

func addScaled64(x [][]float64, scale []float32, y [][]float64) {
	for i, token := range x {
		for j := range token {
			token[j] += float64(scale[j]) * y[i][j]
		}
	}
}
