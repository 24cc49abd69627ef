package backend

import (
	"image"
	"math"
	"slices"
	"sort"
)

// The geometry of dense SIFT, equal to VLFeat's with a flat window. A patch is
// 4×4 bins, BinSize pixels apart, and patches are BinSize apart too, so
// neighbours share bins: bin (i, j) of a level is centred on pixel (3i, 3j), and
// patch (c, r) is made of bins c..c+3 by r..r+3.
const (
	BinSize      = 3
	BinsASide    = 4
	Orientations = 8
	SIFTDims     = BinsASide * BinsASide * Orientations
	patchSpan    = BinSize*(BinsASide-1) + 1

	// MinContrast is the length under which a raw descriptor becomes zero. It is
	// about one grey level on one pixel; below it, normalising would blow up the
	// rounding noise of resampling a flat area.
	MinContrast = 1e-4
	// SIFTClamp caps a normalised descriptor's values before it is normalised again.
	SIFTClamp = 0.2
)

// Image is a grey picture and how to sample it.
type Image struct {
	Width, Height int
	Pix           []float32 // in [0, 1], row by row
	// Colour, unless nil, stands in for Pix, which is then its luma: 0.299 R + 0.587 G + 0.114 B.
	Colour *image.RGBA
	Sampling
}

// Sampling describes the pyramid and the descriptor.
type Sampling struct {
	Scales int     // the most levels; those too small for a patch are left out
	Factor float64 // each level is this many times smaller than the last
	Root   bool    // RootSIFT: divide by the sum, then take square roots
	// Staggered keeps half of the patches, like the squares of one colour on a chessboard.
	Staggered bool

	// Layers, unless 0, repeats the pyramid on that many copies of the image, each
	// LayerFactor times smaller than the last. Their patches lie one under the
	// other in one plane, each layer in its own pixels, so that a window of a fixed
	// size there holds as many patches whatever it covers of the image.
	Layers      int
	LayerFactor float64
}

// Level is one image of the pyramid. Each of its pixels is the mean of the area
// of level 0 that it covers.
type Level struct {
	Width, Height int
	Xs, Ys        []float32 // centres of its columns and rows of patches, in its layer
	Side          float32   // of a patch, in its layer
	First         int       // index of its first patch; the rest follow row by row
	Staggered     bool      // even rows have only even columns, and odd rows odd ones
}

// Across is the number of patches in each row.
func (l *Level) Across() int { return len(l.Xs) / l.Step() }

// Step is the columns from one patch of a row to the next.
func (l *Level) Step() int {
	if l.Staggered {
		return 2
	}
	return 1
}

// Column is that of a row's patch.
func (l *Level) Column(row, patch int) int { return patch*l.Step() + row%l.Step() }

// Layer is a copy of the image in the plane of the patches, with its left edge at 0.
type Layer struct {
	Width, Height int
	Top           float32
}

// Layout places every patch of an image.
type Layout struct {
	Layers  []Layer
	Levels  []Level
	Patches int
}

// Layout returns the pyramid of a width × height image.
func (s Sampling) Layout(width, height int) Layout {
	var l Layout
	for g, layer := range s.Stack(width, height) {
		l.Layers = append(l.Layers, layer)
		for i := range s.Scales {
			w, h := reduced(width, height, math.Pow(s.LayerFactor, float64(g))*math.Pow(s.Factor, float64(i)))
			if min(w, h) < patchSpan {
				break
			}
			level := Level{
				Width: w, Height: h, Xs: centres(w, layer.Width, 0), Ys: centres(h, layer.Height, layer.Top),
				Side: BinSize * BinsASide * float32(layer.Width) / float32(w), First: l.Patches,
			}
			level.Staggered = s.Staggered && len(level.Xs) > 1
			l.Levels = append(l.Levels, level)
			l.Patches += level.Across() * len(level.Ys)
		}
	}
	return l
}

// Stack places the layers of a width × height image. Half a layer's height is left free under it, for windows that overhang.
func (s Sampling) Stack(width, height int) []Layer {
	layers, top := make([]Layer, max(s.Layers, 1)), 0
	for g := range layers {
		w, h := reduced(width, height, math.Pow(s.LayerFactor, float64(g)))
		layers[g] = Layer{max(w, 1), max(h, 1), float32(top)}
		top += h + h/2 + layerGap
	}
	return layers
}

// layerGap is the least room between layers.
const layerGap = 64

func reduced(width, height int, by float64) (int, int) {
	return int(math.Round(float64(width) / by)), int(math.Round(float64(height) / by))
}

func centres(size, fullSize int, start float32) []float32 {
	c := make([]float32, (size-patchSpan)/BinSize+1)
	for i := range c {
		c[i] = start + float32(float64((i*BinSize+patchSpan/2)*fullSize)/float64(size))
	}
	return c
}

// Centres lists every patch's centre.
func (l Layout) Centres() []Point { return l.AppendCentres(nil) }

// AppendCentres is Centres into reused memory.
func (l Layout) AppendCentres(points []Point) []Point {
	points = slices.Grow(points, l.Patches)
	for _, level := range l.Levels {
		across, step := level.Across(), level.Step()
		for row, y := range level.Ys {
			xs := level.Xs[level.Column(row, 0):]
			for i := range across {
				points = append(points, Point{xs[i*step], y})
			}
		}
	}
	return points
}

// Locate finds a patch's level, its row, and its place in that.
func (l Layout) Locate(patch int) (level, row, place int) {
	level = sort.Search(len(l.Levels), func(i int) bool { return l.Levels[i].First > patch }) - 1
	index, across := patch-l.Levels[level].First, l.Levels[level].Across()
	return level, index / across, index % across
}

// BinWeights stand in for SIFT's Gaussian window (σ of two bins): each is the
// window's mean over the pixels that feed that bin, along one axis.
func BinWeights() (weights [BinsASide]float64) {
	for bin := range weights {
		offset := BinSize * (float64(bin) - (BinsASide-1)/2.0)
		for x := 1 - BinSize; x < BinSize; x++ {
			z := (float64(x) - offset) / (2 * BinSize)
			weights[bin] += math.Exp(-z*z/2) / (2*BinSize - 1)
		}
	}
	return weights
}
