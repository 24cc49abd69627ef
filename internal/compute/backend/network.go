package backend

import (
	"image"
	"slices"
)

// The largest shapes of a Transformer. Its Dims, Hidden and a head's share of Dims are multiples of NetworkStep.
const (
	NetworkStep    = 8
	MaxHeadDims    = 64
	MaxNetworkDims = 2048
	MaxHiddenDims  = 8192
	MaxPatch       = 32
	MaxBlocks      = 64
	MaxTokenSide   = 64 // of a picture, and of the positions
)

// Transformer is DINOv2's trunk (Oquab and others, "DINOv2: learning robust visual
// features without supervision", 2023). Each Patch × Patch square of a picture's
// [PixelValues] is projected to a token x. The class token is put first, and
// the [Offsets] are added. Each block then does
//
//	x += AttentionScale · Mix(softmax(q·kᵀ/√d)·v)    with q, k, v of AttentionNorm(x), in each head of d numbers
//	x += MLPScale · Down(gelu(Up(MLPNorm(x))))       with gelu(u) = u·Φ(u)
type Transformer struct {
	TransformerShape
	Embedding Linear    // from a patch's red rows, then its green and its blue
	Class     []float32 // the class token
	Positions Matrix    // 1 + Side² rows, the class token's first
	Blocks    []Block
	LastNorm  Norm
}

// TransformerShape is a transformer without its weights.
type TransformerShape struct {
	Patch   int     `json:"patch"` // pixels a side
	Side    int     `json:"side"`  // of the grid of positions
	Dims    int     `json:"dims"`
	Heads   int     `json:"heads"`
	Hidden  int     `json:"hidden"`
	Epsilon float32 `json:"epsilon"` // added to a norm's variance
}

// HeadDims is a head's share of Dims.
func (s TransformerShape) HeadDims() int { return s.Dims / s.Heads }

// Block is one layer of a [Transformer].
type Block struct {
	AttentionNorm, MLPNorm           Norm
	Query, Key, Value, Mix, Up, Down Linear
	AttentionScale, MLPScale         []float32
}

// Norm gives a token a mean of 0 and a variance of 1, then a gain and a bias.
type Norm struct{ Gain, Bias []float32 }

// Clone shares no memory with n.
func (n Norm) Clone() Norm { return Norm{slices.Clone(n.Gain), slices.Clone(n.Bias)} }

// Linear is W·x + Bias. W has a row for each output, in Singles or else in Halves.
type Linear struct {
	Singles []float32
	Halves  []Half
	Bias    []float32
}

// Inputs is the length of a row of W.
func (l Linear) Inputs() int { return (len(l.Singles) + len(l.Halves)) / len(l.Bias) }

// Row fills dst, which has a number for each input, with a row of W.
func (l Linear) Row(dst []float32, output int) {
	if l.Singles != nil {
		copy(dst, l.Singles[output*len(dst):])
		return
	}
	for i, h := range l.Halves[output*len(dst):][:len(dst)] {
		dst[i] = h.Float()
	}
}

// Halved is l with W rounded to halves, which may overflow.
func (l Linear) Halved() Linear {
	if l.Singles == nil {
		return l
	}
	halves := make([]Half, len(l.Singles))
	for i, w := range l.Singles {
		halves[i] = ToHalf(w)
	}
	return Linear{Halves: halves, Bias: l.Bias}
}

// Unbiased is W alone.
func (l Linear) Unbiased() Linear { return Linear{l.Singles, l.Halves, make([]float32, len(l.Bias))} }

// Precision is the arithmetic of a network's products. Tokens and norms are always in float32.
type Precision int

const (
	// Fast is 8 or 16 bits, where the hardware gains by them. A token's mean cosine with Float32's is at least 0.995.
	Fast Precision = iota
	// Float32 is within 1e-3 of float64.
	Float32
)

// Tap is the tokens after a block, through the transformer's LastNorm.
type Tap struct {
	Block      int         // from 1
	Unit       bool        // scale each token to unit length, unless it is zero
	Projection *Projection // and then project it, unless nil
}

// Dims is the length of a token of a transformer's that has so many.
func (t Tap) Dims(whole int) int {
	if t.Projection != nil {
		return t.Projection.Basis.Rows
	}
	return whole
}

// Network is a Transformer, held on the device.
type Network interface {
	// Tokens returns a matrix for each picture and tap: the class token, then the patches' row by row.
	// A picture's sides are 1 to MaxTokenSide whole patches, and its tokens do not depend on the other
	// pictures. There is at least one tap, and their blocks never descend.
	Tokens(pictures []*image.RGBA, taps []Tap) ([][]Matrix, error)
	Close() error
}

// PixelValues is what a network takes for each level of red, green and blue: less ImageNet's mean, over its deviation.
func PixelValues() (values [3][256]float32) {
	means, deviations := [3]float64{0.485, 0.456, 0.406}, [3]float64{0.229, 0.224, 0.225}
	for c := range values {
		for level := range values[c] {
			values[c][level] = float32((float64(level)/255 - means[c]) / deviations[c])
		}
	}
	return values
}

// Grid is the columns and rows of a picture's patches.
func (s TransformerShape) Grid(picture *image.RGBA) image.Point {
	return picture.Rect.Size().Div(s.Patch)
}
