// Package network describes an image by the tokens of a frozen DINOv2. Fisher vectors of a network's
// maps are due to Cimpoi, Maji and Vedaldi, "Deep filter banks for texture recognition and segmentation", 2015.
//
// The trunk runs once on an image, in overlapping parts of a bounded size. Each token is scaled to unit
// length. All that follows is a weighted mean of those: fading from one part to the next, and resampling
// to each layer. So a PCA may come first, on the device and on far fewer rows.
package network

import (
	"cmp"
	"encoding/json"
	"errors"
	"image"
	"math"
	"math/bits"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/compute/kernel"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/dinov2"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// Tokens is the descriptor. It has an output for each tapped block, ascending, and then one for the class token.
type Tokens struct {
	Weights *Weights `json:"weights"`
	Taps    Taps     `json:"blocks"`
	// Scale is the size at which the trunk sees an image, as a share of its own.
	Scale float64 `json:"scale"`
	// Stride is the pixels between rows on every layer. 0 gives the tokens themselves, which suits a single layer.
	Stride int `json:"stride"`
	// Part is the most tokens along a side that attend to each other. Neighbouring parts share at least Overlap.
	Part    int `json:"part"`
	Overlap int `json:"overlap"`
}

// Tokens taps those blocks, counted from 1, at an image's own size, in parts as large as DINOv2 was trained on.
func (w *Weights) Tokens(blocks ...int) Tokens {
	return Tokens{Weights: w, Taps: tapsOf(blocks), Scale: 1, Part: 37, Overlap: 8}
}

// Name is the descriptor's in a model file.
func (Tokens) Name() string { return "network" }

// Check says which setting is out of range.
func (t Tokens) Check() error {
	if t.Weights == nil || t.Weights.trunk == nil {
		return errors.New("it has no weights")
	}
	return cmp.Or(
		check.Range("the last block", t.Taps.last(), 1, t.Weights.Blocks()),
		check.Range("the network's scale", t.Scale, 1.0/16, 4),
		check.Range("the stride", cmp.Or(t.Stride, minStride), minStride, 64),
		check.Range("a part's side", t.Part, 1, backend.MaxTokenSide),
		check.Range("the parts' overlap", t.Overlap, 0, t.Part/2))
}

const minStride = 4

// Output is the index of a tapped block's output.
func (t Tokens) Output(block int) int { return slices.Index(t.Taps.blocks(), block) }

// ClassOutput is the index of the last block's class token: one row, at the centre of the first layer.
func (t Tokens) ClassOutput() int { return bits.OnesCount64(uint64(t.Taps)) }

// Outputs are all as wide as a token. The class token's has no Side.
func (t Tokens) Outputs() []feature.Output {
	side := float64(t.Weights.Patch) / t.Scale
	o := feature.Output{Dims: t.Weights.Dims, Stride: cmp.Or(float64(t.Stride), side), Side: side}
	return append(slices.Repeat([]feature.Output{o}, t.ClassOutput()), feature.Output{Dims: o.Dims, Stride: o.Stride})
}

// Memory bounds the bytes that the weights take, on the host and on a CPU device or
// while they are saved, and those that each image of a size takes while it is described.
func (t Tokens) Memory(size image.Point, layers feature.Layers) (weights, each int64) {
	w, grid := t.Weights, t.grid(size)
	weights = 8 * int64(t.Taps.last()) * int64(w.Dims) * int64(4*w.Dims+2*w.Hidden)
	parts, rows := t.partsOf(grid), 0
	for _, layer := range layers.Stack(size) {
		rows += len(t.samples(layer.Width, grid.X)) * len(t.samples(layer.Height, grid.Y))
	}
	// A pass holds a token, its query, key, value and offset, its pixels, and each tap.
	inPasses := min(len(parts), partsAtOnce) * (parts[0].Dx()*parts[0].Dy() + kernel.Strip)
	numbers := inPasses*((5+t.ClassOutput())*w.Dims+w.Patch*w.Patch) + t.ClassOutput()*(grid.X*grid.Y+rows)*w.Dims
	return weights, 4 * int64(numbers)
}

// grid is the tokens of an image.
func (t Tokens) grid(size image.Point) image.Point {
	count := func(pixels int) int { return max(1, int(math.Round(float64(pixels)*t.Scale/float64(t.Weights.Patch)))) }
	return image.Pt(count(size.X), count(size.Y))
}

// used is the trunk without the blocks after the last tap.
func (t Tokens) used() *backend.Transformer {
	trunk := *t.Weights.trunk
	trunk.Blocks = trunk.Blocks[:t.Taps.last()]
	return &trunk
}

// PutWeights stores the blocks that are used.
func (t Tokens) PutWeights(f *modelfile.File, prefix string) { dinov2.Put(f, prefix, t.used()) }

// Read is the descriptor's kind.
func Read(settings json.RawMessage, f *modelfile.File, prefix string) (feature.Descriptor, error) {
	t := Tokens{Weights: new(Weights)}
	if err := feature.Decode(settings, &t); err != nil || t.Weights == nil {
		return t, err
	}
	var err error
	if t.Weights.trunk, err = dinov2.Read(f.Container, prefix, t.Weights.TransformerShape, t.Taps.last()); err != nil {
		return t, err
	}
	return t, dinov2.Halve(t.Weights.trunk)
}

// Taps is a set of blocks, which is a list in JSON.
type Taps uint64

// tapsOf is empty if a block is out of range.
func tapsOf(blocks []int) (taps Taps) {
	for _, block := range blocks {
		if block < 1 || block > backend.MaxBlocks {
			return 0
		}
		taps |= 1 << (block - 1)
	}
	return taps
}

func (t Taps) last() int { return bits.Len64(uint64(t)) }

func (t Taps) blocks() (blocks []int) {
	for ; t != 0; t &= t - 1 {
		blocks = append(blocks, bits.TrailingZeros64(uint64(t))+1)
	}
	return blocks
}

// MarshalJSON lists the blocks.
func (t Taps) MarshalJSON() ([]byte, error) { return json.Marshal(t.blocks()) }

// UnmarshalJSON reads such a list.
func (t *Taps) UnmarshalJSON(data []byte) error {
	var blocks []int
	err := json.Unmarshal(data, &blocks)
	*t = tapsOf(blocks)
	return err
}
