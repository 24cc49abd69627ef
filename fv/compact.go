package fv

import (
	"cmp"
	"errors"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/colour"
	"github.com/fishervec/fishervec/internal/feature/keypoint"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// A compact vector joins two parts, the encoded keypoints and a colour
// histogram. Each is centred, reduced by a PCA that is half whitened, and scaled
// to unit length. Jégou and Chum show what PCA and whitening do for retrieval (ECCV 2012).
const (
	compactShapeDims, compactColourDims = 384, 128
	colourWeight                        = 0.7
)

// compaction is what a compact embedder has besides its vocabulary.
type compaction struct{ shape, colour reduction }

// reduction is a projection up to scale. Its basis is held in bytes, which makes the model a quarter of the size.
type reduction struct {
	mean []float32
	axes []svm.Example
}

// withCompactDefaults leaves a configuration that is not compact as it is.
func (c Config) withCompactDefaults() Config {
	if c.Compact {
		c.Features.Descriptor = cmp.Or(c.Features.Descriptor, KeypointRootSIFT)
		c.Features.MaxSide = cmp.Or(c.Features.MaxSide, 400)
		c.Components, c.PCADims, c.Whiten = cmp.Or(c.Components, 64), cmp.Or(c.PCADims, 64), true
		if c.Encoding.Method == "" {
			c.Encoding.Method, c.Encoding.Intra = VLAD, true
		}
	}
	return c
}

// decodedSide is how much of a file's detail an embedder needs. Only a compact or deep one
// does with less than all, since the others' vectors must stay those of the first release.
func (c Config) decodedSide() imagefile.Side {
	if c.Features.Descriptor == NetworkTokens {
		return imagefile.AtMost(c.Features.MaxSide)
	}
	if !c.Compact {
		return nil
	}
	return keypoint.Detail(c.Features.MaxSide)
}

// checkCompact takes a resolved encoding.
func (c Config) checkCompact() error {
	e := c.Encoding
	switch {
	case !c.Compact:
		return nil
	case c.Features.MaxSide == FullSize || c.Features.Grey != Luma:
		return errors.New("a compact embedder reduces images, and makes them grey in its own way")
	case c.Features.Descriptor != KeypointRootSIFT || !slices.Equal(e.Pyramid, []int{1}),
		e.Metric != Cosine || e.Norm != L2:
		return errors.New("a compact embedder has the descriptor keypoint-rootsift, the norm l2, " +
			"the metric cosine and no pyramid")
	}
	weights, means, variances := e.parts(c.Components, c.PCADims)
	return check.Range("a compact embedder's length before reduction", weights+means+variances, 1, backend.MaxInputDims)
}

func (c *compaction) dims() int { return len(c.shape.axes) + len(c.colour.axes) }

// keypointsOf returns a loaded input's reduced image and its keypoints, of which there may be none.
func (e *Embedder) keypointsOf(in Input) (*image.RGBA, keypoint.Features, error) {
	switch {
	case in.Image == nil:
		return nil, keypoint.Features{}, errors.New("it is not an image, and a compact embedder takes only images")
	case in.Image.Bounds().Empty():
		return nil, keypoint.Features{}, errEmptyImage
	}
	img := raster.Fit(in.Image, e.config.Features.MaxSide)
	return img, keypoint.SIFT{Root: true}.Find(img, e.bank.Device().Pool()), nil
}

func (e *Embedder) embedCompactly(in Input) ([]float32, error) {
	img, found, err := e.keypointsOf(in)
	if err != nil {
		return nil, err
	}
	shape, err := e.encodeKeypoints(found, img.Rect)
	if err != nil {
		return nil, err
	}
	whole := make([]float64, e.dims)
	// A plain image is still found by its colours.
	if shape != nil {
		e.compact.shape.apply(whole, shape, 1)
	}
	e.compact.colour.apply(whole[len(e.compact.shape.axes):], colour.Histogram(img), colourWeight)
	L2.scale(whole)
	return narrow(whole)
}

// encodeKeypoints encodes those within an area, and returns nil if there is none.
// An octave counts √2 times the finer one, which a reduced or blurred copy loses first.
func (e *Embedder) encodeKeypoints(found keypoint.Features, area image.Rectangle) ([]float32, error) {
	var octaves [6]backend.Matrix
	for i, sigma := range found.Sigma {
		if image.Pt(int(found.X[i]), int(found.Y[i])).In(area) {
			x := &octaves[max(0, min(math.Ilogb(float64(sigma)), len(octaves)-1))]
			x.Rows, x.Cols = x.Rows+1, keypoint.Dims
			x.Data = append(x.Data, found.Descriptors[i*keypoint.Dims:][:keypoint.Dims]...)
		}
	}
	vocabulary := e.bank.Vocabularies[0]
	sum := backend.NewStatistics(vocabulary.Components(), vocabulary.Dims())
	for octave, x := range octaves {
		if x.Rows == 0 {
			continue
		}
		cells, err := vocabulary.Statistics(backend.Source{Descriptors: x}, e.config.Encoding.assignment(false), nil)
		if err != nil {
			return nil, err
		}
		weight := math.Pow(math.Sqrt2, float64(octave))
		sum.Patches += int(math.Round(weight * float64(x.Rows)))
		floats.AddScaled(sum.Mass, weight, cells[0].Mass)
		floats.AddScaled(sum.First, weight, cells[0].First)
		floats.AddScaled(sum.Second, weight, cells[0].Second)
	}
	if sum.Patches == 0 {
		return nil, nil
	}
	encoded := make([]float64, e.lengths[0])
	e.config.Encoding.encode(encoded, []feature.Region{{sum}}, vocabulary.Mixture)
	return narrow(encoded)
}

// apply writes x's projection, scaled to that length, at the start of dst. It overwrites x.
func (r reduction) apply(dst []float64, x []float32, length float64) {
	for i, mean := range r.mean {
		x[i] -= mean
	}
	dst, centred := dst[:len(r.axes)], svm.Weights{Blocks: x}
	for i := range r.axes {
		dst[i] = centred.Dot(&r.axes[i])
	}
	L2.scale(dst)
	floats.Scale(length, dst)
}

func (r reduction) put(f *modelfile.File, prefix string) {
	var scales []float32
	var basis []uint8
	for _, axis := range r.axes {
		scales = append(scales, axis.Scales[0])
		for _, v := range axis.Values {
			basis = append(basis, uint8(int(v)+128))
		}
	}
	f.PutFloats(prefix+".mean", r.mean, len(r.mean))
	f.PutFloats(prefix+".scales", scales, len(scales))
	f.PutBytes(prefix+".basis", basis, len(scales), len(r.mean))
}

func readReduction(f *modelfile.File, prefix string, dims int) (reduction, error) {
	mean, meanErr := f.Floats(prefix+".mean", dims)
	scales, scalesErr := f.Floats(prefix+".scales", -1)
	basis, basisErr := f.Bytes(prefix+".basis", len(scales), dims)
	if err := cmp.Or(meanErr, scalesErr, basisErr); err != nil {
		return reduction{}, err
	}
	if len(scales) == 0 {
		return reduction{}, f.Errorf("the file is inconsistent: %s.basis is empty", prefix)
	}
	r, values := reduction{mean: mean}, make([]int8, len(basis))
	for i, v := range basis {
		values[i] = int8(int(v) - 128)
	}
	for i := range scales {
		axis := svm.Example{Blocks: []int32{0}, Scales: scales[i : i+1], Values: values[i*dims:][:dims]}
		r.axes = append(r.axes, axis)
	}
	return r, nil
}

func (c *compaction) put(f *modelfile.File) {
	c.shape.put(f, "compact.keypoints")
	c.colour.put(f, "compact.colour")
}

func readCompaction(f *modelfile.File, encodedDims int) (*compaction, error) {
	shape, shapeErr := readReduction(f, "compact.keypoints", encodedDims)
	colours, colourErr := readReduction(f, "compact.colour", colour.HistogramDims)
	return &compaction{shape, colours}, cmp.Or(shapeErr, colourErr)
}

// compacted finishes an embedder whose configuration is compact.
func (e *Embedder) compacted(c *compaction, err error) (*Embedder, error) {
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.compact, e.dims = c, c.dims()
	return e, nil
}
