//go:build cuda && cgo && linux && amd64

package gpu

import (
	"math"
	"slices"

	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

// networkTile is a padded head, and divides every padded row of tokens.
const networkTile = 64

// network is a transformer. Its weights are one resident, and the fields hold places in it.
type network struct {
	backend.TransformerShape
	device    *device
	tensor    bool // multiply halves on the tensor cores
	weights   replicated
	offsets   *backend.Offsets
	pixels    int
	embedding linear
	blocks    []networkBlock
	lastNorm  int
}

type networkBlock struct {
	attentionNorm, mlpNorm int
	heads, mix, up, down   linear // heads gives the queries, the keys and the values
}

// linear is a padded matrix, and each output's scale and bias.
type linear struct {
	weights, terms int
	outputs, depth int
}

// spread says where a matrix's rows or columns go: each run of so many starts a new pitch.
type spread struct{ run, pitch int }

func tiled(n int) spread { return spread{n, roundUp(n, networkTile)} }

func (s spread) place(i int) int { return i/s.run*s.pitch + i%s.run }

// scaledLinear is a matrix whose outputs are multiplied by factors.
type scaledLinear struct {
	backend.Linear
	factors []float32
}

// networkPacker lays weights out one after another.
type networkPacker struct {
	bytes  []byte
	halves bool
}

func (p *networkPacker) add(data []byte) (at int) {
	at = len(p.bytes)
	p.bytes = append(append(p.bytes, data...), make([]byte, -len(data)&(parcelAlignment-1))...)
	return at
}

func (p *networkPacker) norm(n backend.Norm) int {
	return p.add(bytesOf(slices.Concat(n.Gain, n.Bias)))
}

// linear stacks matrices of one shape.
func (p *networkPacker) linear(outputs, inputs spread, parts ...scaledLinear) linear {
	row, each := make([]float32, parts[0].Inputs()), len(parts[0].Bias)
	l := linear{outputs: outputs.place(len(parts) * each), depth: inputs.place(len(row))}
	weights, terms := backend.Linear{Singles: make([]float32, l.outputs*l.depth)}, make([][2]float32, l.outputs)
	for i, part := range parts {
		for output, factor := range part.factors {
			at := outputs.place(i*each + output)
			terms[at] = [2]float32{factor, factor * part.Bias[output]}
			part.Row(row, output)
			for first := 0; first < len(row); first += inputs.run {
				copy(weights.Singles[at*l.depth+inputs.place(first):], row[first:][:inputs.run])
			}
		}
	}
	if l.terms = p.add(bytesOf(terms)); p.halves {
		l.weights = p.add(bytesOf(weights.Halved().Halves))
	} else {
		l.weights = p.add(bytesOf(weights.Singles))
	}
	return l
}

func (d *device) LoadNetwork(t *backend.Transformer, precision backend.Precision) (backend.Network, error) {
	n := &network{
		TransformerShape: t.TransformerShape,
		device:           d,
		tensor:           precision == backend.Fast && !d.cards[0].replaced.Has(trial.TensorNetwork),
		offsets:          backend.NewOffsets(t),
	}
	p, pixels := networkPacker{halves: n.tensor}, backend.PixelValues()
	times := func(l backend.Linear, factor float64) scaledLinear {
		return scaledLinear{l, slices.Repeat([]float32{float32(factor)}, len(l.Bias))}
	}
	dims, hidden, heads := tiled(t.Dims), tiled(t.Hidden), tiled(t.HeadDims())
	sharpness := math.Log2E / math.Sqrt(float64(t.HeadDims())) // for a softmax in base 2
	n.pixels, n.lastNorm = p.add(bytesOf(pixels[:])), p.norm(t.LastNorm)
	n.embedding = p.linear(dims, tiled(t.Embedding.Inputs()), times(t.Embedding.Unbiased(), 1))
	for _, b := range t.Blocks {
		n.blocks = append(n.blocks, networkBlock{
			attentionNorm: p.norm(b.AttentionNorm), mlpNorm: p.norm(b.MLPNorm),
			heads: p.linear(heads, dims, times(b.Query, sharpness), times(b.Key, 1), times(b.Value, 1)),
			mix:   p.linear(dims, heads, scaledLinear{b.Mix, b.AttentionScale}),
			up:    p.linear(hidden, dims, times(b.Up, 1)),
			down:  p.linear(dims, hidden, scaledLinear{b.Down, b.MLPScale}),
		})
	}
	n.weights = d.replicate(p.bytes)
	return n, nil
}

func (n *network) Close() error {
	releaseAll(n.weights)
	return nil
}
