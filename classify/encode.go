package classify

import (
	"fmt"
	"image"
	"math"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/raster"
)

const (
	// minSide is what the long side of a smaller image is enlarged to, so that it has patches enough.
	minSide      = 128
	minPosterior = 1e-3
)

// encoder turns images into the parts of their vectors.
type encoder struct {
	maxSide int
	bank    *feature.Bank
}

func (e *encoder) length(p part) int {
	return 2 * e.bank.Channels[p.channel].Components * e.bank.Channels[p.channel].Dims()
}

// offsets returns where each part starts in their joined vector, and then its length.
func (e *encoder) offsets(parts []part) []int {
	offsets := []int{0}
	for i, p := range parts {
		offsets = append(offsets, offsets[i]+e.length(p))
	}
	return offsets
}

// decodedSide is how much of a file's detail fit needs.
func (e *encoder) decodedSide() imagefile.Side { return imagefile.AtMost(e.maxSide) }

// fit brings an image to the size at which it is described.
func (e *encoder) fit(img image.Image) (*image.RGBA, error) {
	if err := feature.CheckImage(img); err != nil {
		return nil, err
	}
	least := min(minSide, e.maxSide)
	if _, isDeep := tokensOf(e.bank.Channels); isDeep {
		least = e.maxSide
	}
	return raster.Enlarge(raster.Fit(img, e.maxSide), least), nil
}

func errNoPatch(img *image.RGBA) error {
	return fmt.Errorf("%w: at %d×%d pixels, no patch fits in it", fv.ErrNoDescriptors, img.Rect.Dx(), img.Rect.Dy())
}

// view is an image or its mirror image, with the sums of each cell in the channels that are used.
type view struct {
	img   *image.RGBA
	cells [][]backend.Statistics
}

func (e *encoder) views(img image.Image, parts []part) (views [2]view, err error) {
	if views[0].img, err = e.fit(img); err != nil {
		return views, err
	}
	views[1].img = raster.Flip(views[0].img)
	for i := range views {
		if views[i].cells, err = e.cells(views[i].img, channelsOf(parts)); err != nil {
			break
		}
	}
	return views, err
}

func (e *encoder) cells(img *image.RGBA, channels []int) ([][]backend.Statistics, error) {
	sources, err := e.bank.Describe(img, feature.Layers{}, channels...)
	if err != nil {
		return nil, err
	}
	if !feature.HaveRows(sources) {
		return nil, errNoPatch(img)
	}
	cells, window := make([][]backend.Statistics, len(sources)), feature.GridOver(img.Rect.Size(), grid)
	for _, c := range channels {
		cells[c], err = e.bank.Vocabularies[c].Statistics(sources[c], feature.Assignment(minPosterior), window)
		if err != nil {
			return nil, err
		}
	}
	return cells, nil
}

// pool returns each Gaussian's gradient over a part's cells; and those sums normalised:
// by signed square root, then each Gaussian's to unit length, then the whole.
func (v view) pool(p part) (sums []float64, vector []float32) {
	region := feature.RegionOf(v.cells[p.channel], grid, p.cells)
	sums, vector = make([]float64, 2*len(region[0].First)), make([]float32, 2*len(region[0].First))
	width := len(sums) / len(region[0].Mass)
	for k := range region[0].Mass {
		block := sums[k*width:][:width]
		feature.IntraNormalise(vector[k*width:], block, 0.5, region.Gradient(block, k))
	}
	blas32.Scal(inverseLength(vector), dense(vector))
	return sums, vector
}

func dense(v []float32) blas32.Vector { return blas32.Vector{N: len(v), Inc: 1, Data: v} }

// inverseLength is 0 for a vector of zeros.
func inverseLength(v []float32) float32 {
	if square := blas32.DDot(dense(v), dense(v)); square > 0 {
		return float32(1 / math.Sqrt(square))
	}
	return 0
}

// join writes a part's vector, and returns the factors by which it holds each view's.
func (p part) join(dst, own, mirrored []float32) (factors [2]float32) {
	copy(dst, own)
	// A symmetric image's handed part is noise, which must stay small.
	factors = [2]float32{1 / math.Sqrt2, -1 / math.Sqrt2}
	if p.role == handed {
		blas32.Axpy(-1, dense(mirrored), dense(dst))
	} else {
		blas32.Axpy(1, dense(mirrored), dense(dst))
		factors[0] = inverseLength(dst)
		factors[1] = factors[0]
	}
	blas32.Scal(factors[0], dense(dst))
	return factors
}

// encode returns the parts' vectors, one after another.
func (e *encoder) encode(views [2]view, parts []part) []float32 {
	offsets := e.offsets(parts)
	vector := make([]float32, offsets[len(parts)])
	for i, p := range parts {
		_, own := views[0].pool(p)
		_, mirrored := views[1].pool(p)
		p.join(vector[offsets[i]:offsets[i+1]], own, mirrored)
	}
	return vector
}
