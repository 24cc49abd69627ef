// Package dinov2 reads DINOv2's weights as transformers saves them, and keeps them
// in a model file under the same names.
package dinov2

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

const positionsTensor = "embeddings.position_embeddings"

// visitor is given each tensor's name, place and shape. A matrix is given only its W.
type visitor struct {
	vector func(name string, v *[]float32, shape ...int)
	matrix func(name string, l *backend.Linear, shape ...int)
}

func (v visitor) walk(t *backend.Transformer) {
	d := t.Dims
	linear := func(name string, l *backend.Linear, shape ...int) {
		v.matrix(name+".weight", l, shape...)
		v.vector(name+".bias", &l.Bias, shape[0])
	}
	norm := func(name string, n *backend.Norm) {
		v.vector(name+".weight", &n.Gain, d)
		v.vector(name+".bias", &n.Bias, d)
	}
	linear("embeddings.patch_embeddings.projection", &t.Embedding, d, 3, t.Patch, t.Patch)
	v.vector("embeddings.cls_token", &t.Class, 1, 1, d)
	v.vector(positionsTensor, &t.Positions.Data, 1, t.Positions.Rows, d)
	for i := range t.Blocks {
		b, block := &t.Blocks[i], fmt.Sprintf("encoder.layer.%d.", i)
		norm(block+"norm1", &b.AttentionNorm)
		linear(block+"attention.attention.query", &b.Query, d, d)
		linear(block+"attention.attention.key", &b.Key, d, d)
		linear(block+"attention.attention.value", &b.Value, d, d)
		linear(block+"attention.output.dense", &b.Mix, d, d)
		v.vector(block+"layer_scale1.lambda1", &b.AttentionScale, d)
		norm(block+"norm2", &b.MLPNorm)
		linear(block+"mlp.fc1", &b.Up, t.Hidden, d)
		linear(block+"mlp.fc2", &b.Down, d, t.Hidden)
		v.vector(block+"layer_scale2.lambda1", &b.MLPScale, d)
	}
	norm("layernorm", &t.LastNorm)
}

// checkShape says why the back ends cannot run a shape, in the words of transformers' configuration.
func checkShape(s backend.TransformerShape, blocks int) error {
	if err := cmp.Or(
		check.Range("patch_size", s.Patch, 1, backend.MaxPatch),
		check.Range("the side of the grid of positions", s.Side, 1, backend.MaxTokenSide),
		check.Range("hidden_size", s.Dims, backend.NetworkStep, backend.MaxNetworkDims),
		check.Range("num_attention_heads", s.Heads, 1, s.Dims),
		check.Range("hidden_size times mlp_ratio", s.Hidden, backend.NetworkStep, backend.MaxHiddenDims),
		check.Range("num_hidden_layers", blocks, 1, backend.MaxBlocks),
		check.Range("layer_norm_eps", float64(s.Epsilon), 1e-20, 1),
	); err != nil {
		return err
	}
	if s.Dims%(s.Heads*backend.NetworkStep) != 0 || s.HeadDims() > backend.MaxHeadDims {
		return fmt.Errorf("hidden_size over num_attention_heads is %g; want a multiple of %d up to %d",
			float64(s.Dims)/float64(s.Heads), backend.NetworkStep, backend.MaxHeadDims)
	}
	if s.Hidden%backend.NetworkStep != 0 {
		return fmt.Errorf("hidden_size times mlp_ratio is %d; want a multiple of %d", s.Hidden, backend.NetworkStep)
	}
	return nil
}

// Read returns the first blocks of the transformer whose tensors' names have that prefix.
func Read(c *modelfile.Container, prefix string, s backend.TransformerShape, blocks int) (*backend.Transformer, error) {
	return read(c, prefix, s, blocks, func(string) bool { return false })
}

// read makes zeros of the vectors that are left out.
func read(
	c *modelfile.Container, prefix string, s backend.TransformerShape, blocks int, leftOut func(name string) bool,
) (*backend.Transformer, error) {
	err := checkShape(s, blocks)
	if err != nil {
		return nil, err
	}
	t := &backend.Transformer{
		TransformerShape: s, Positions: backend.Matrix{Rows: 1 + s.Side*s.Side, Cols: s.Dims},
		Blocks: make([]backend.Block, blocks),
	}
	matrix := func(name string, l *backend.Linear, shape ...int) {
		if err == nil {
			l.Singles, l.Halves, err = c.Numbers(prefix+name, shape...)
		}
	}
	visitor{matrix: matrix, vector: func(name string, v *[]float32, shape ...int) {
		if leftOut(name) {
			*v = make([]float32, shape[0])
			return
		}
		var row backend.Linear
		matrix(name, &row, shape...)
		*v = make([]float32, len(row.Singles)+len(row.Halves))
		row.Row(*v, 0)
	}}.walk(t)
	return t, err
}

// Halve rounds a transformer's matrices to 16 bits, in place.
func Halve(t *backend.Transformer) (err error) {
	visitor{vector: func(string, *[]float32, ...int) {}, matrix: func(name string, l *backend.Linear, _ ...int) {
		if l.Singles == nil {
			return
		}
		if *l = l.Halved(); !backend.AllFinite(l.Halves) {
			err = cmp.Or(err, fmt.Errorf("tensor %q has a value too large for 16 bits", name))
		}
	}}.walk(t)
	return err
}

// Put adds a halved transformer's tensors under a prefix.
func Put(f *modelfile.File, prefix string, t *backend.Transformer) {
	visitor{
		vector: func(name string, v *[]float32, shape ...int) { f.PutFloats(prefix+name, *v, shape...) },
		matrix: func(name string, l *backend.Linear, shape ...int) { f.PutHalves(prefix+name, l.Halves, shape...) },
	}.walk(t)
}

// Digest is the SHA-256, in hexadecimal, of a halved transformer's shape and numbers.
func Digest(t *backend.Transformer) string {
	hash := sha256.New()
	// Writing to a hash cannot fail.
	_ = binary.Write(hash, binary.LittleEndian, []float32{float32(t.Heads), t.Epsilon})
	var raw []byte
	visitor{
		vector: func(_ string, v *[]float32, _ ...int) { _ = binary.Write(hash, binary.LittleEndian, *v) },
		matrix: func(_ string, l *backend.Linear, _ ...int) {
			raw = raw[:0]
			for _, h := range l.Halves {
				raw = binary.LittleEndian.AppendUint16(raw, uint16(h))
			}
			hash.Write(raw)
		},
	}.walk(t)
	return hex.EncodeToString(hash.Sum(nil))
}
