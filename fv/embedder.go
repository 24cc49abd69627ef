package fv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/feature"
)

// Embedder turns an image, or its descriptors, into one vector.
// It comes from [Learn], [LoadEmbedder] or [ImportEmbedder].
type Embedder struct {
	bank    *feature.Bank
	config  Config
	lengths []int // of each channel's encoding
	dims    int
	compact *compaction // or nil
	room    pixelRoom
}

// newEmbedder takes channels that have valid codebooks, and checks the configuration against them.
func newEmbedder(dev *feature.Device, c Config, channels feature.Channels) (_ *Embedder, err error) {
	c.OnProgress, c.OnSkip, c.OnWarning, c.Network = nil, nil, nil, nil
	if c.Features, err = c.resolveFeatures(); err != nil {
		return nil, err
	}
	if c.Encoding, err = c.Encoding.resolve(); err != nil {
		return nil, err
	}
	if !listed(channels) {
		if c.Features.Descriptor == NetworkTokens {
			return nil, errors.New("its descriptor is a network, and it holds none")
		}
		channels = feature.Channels{c.Features.channel(channels[0].Codebook)}
	} else if c.Compact {
		return nil, errors.New("a compact embedder has no list of channels")
	}
	first := channels[0]
	c.Components, c.PCADims = first.Components, first.PCADims
	if err := c.checkCompact(); err != nil {
		return nil, err
	}
	if takes, has := first.Codebook.DescriptorDims(), first.Input().Dims; takes != has {
		return nil, fmt.Errorf("its vocabulary takes descriptors of %d dimensions, and %s has %d",
			takes, c.Features.Descriptor, has)
	}
	e := &Embedder{config: c, room: newPixelRoom(c.Features)}
	for _, channel := range channels {
		length, err := c.Encoding.dims(channel.Components, channel.Dims())
		e.lengths, e.dims = append(e.lengths, length), e.dims+length
		if err := cmp.Or(err, checkEmbeddingDims(float64(e.dims))); err != nil {
			return nil, err
		}
	}
	if e.bank, err = dev.LoadChannels(channels); err != nil {
		return nil, err
	}
	return e, nil
}

// WithEncoding returns another embedder on the same vocabulary. Each must be closed.
func (e *Embedder) WithEncoding(encoding Encoding) (*Embedder, error) {
	c := e.config
	c.Encoding = encoding
	if err := e.bank.Err(); err != nil {
		return nil, err
	}
	other, err := newEmbedder(e.bank.Device(), c, e.bank.Channels)
	if err != nil || e.compact == nil {
		return other, err
	}
	if !reflect.DeepEqual(other.config.Encoding, e.config.Encoding) {
		err = errors.New("a compact embedder's reduction was learnt for its encoding, which cannot be changed")
	}
	return other.compacted(e.compact, err)
}

// Close frees what the embedder holds on its device.
func (e *Embedder) Close() error { return e.bank.Close() }

// Config returns the embedder's settings, with the defaults filled in.
func (e *Embedder) Config() Config {
	c := e.config
	c.Encoding.Pyramid = slices.Clone(c.Encoding.Pyramid)
	return c
}

// Vocabulary returns a copy of the PCA, the mixture and the kind of patches, for [NewVocabulary].
// That does not take a network's.
func (e *Embedder) Vocabulary() VocabularyConfig {
	f, book := e.config.Features, e.bank.Channels[0].Codebook.Clone()
	v := VocabularyConfig{
		Weights: book.Mixture.Weights, Means: Matrix(book.Mixture.Means), Variances: Matrix(book.Mixture.Variances),
		MaxSide: f.MaxSide, Scales: f.Scales, RootSIFT: f.Descriptor.root(), Grey: f.Grey,
	}
	if !f.Descriptor.dense() {
		v.Descriptor = f.Descriptor
	}
	if book.Projection != nil {
		v.PCAMean, v.PCABasis = book.Projection.Mean, Matrix(book.Projection.Basis)
	}
	return v
}

// Dims is the length of an embedding.
func (e *Embedder) Dims() int { return e.dims }

// DescriptorDims is the length of a descriptor, before any PCA.
func (e *Embedder) DescriptorDims() int { return e.bank.Channels[0].Input().Dims }

// Embed returns an image's vector.
func (e *Embedder) Embed(ctx context.Context, img image.Image) ([]float32, error) {
	if err := feature.CheckImage(img); err != nil {
		return nil, err
	}
	vectors, err := e.EmbedAll(ctx, []Input{{Name: "image", Image: img}})
	return vectors.Data, err
}

// EmbedDescriptors returns the vector of one image's descriptors, one to a row.
func (e *Embedder) EmbedDescriptors(ctx context.Context, descriptors Matrix) ([]float32, error) {
	vectors, err := e.EmbedAll(ctx, []Input{{Name: "matrix", Descriptors: descriptors}})
	return vectors.Data, err
}

// Similarity compares two images by the encoding's [Metric].
func (e *Embedder) Similarity(ctx context.Context, a, b image.Image) (float64, error) {
	if err := cmp.Or(feature.CheckImage(a), feature.CheckImage(b)); err != nil {
		return 0, err
	}
	vectors, err := e.EmbedAll(ctx, []Input{{Name: "first image", Image: a}, {Name: "second image", Image: b}})
	if err != nil {
		return 0, err
	}
	return e.config.Encoding.Metric.Between(vectors.Row(0), vectors.Row(1))
}

// EmbedAll returns a row for each input. It stops at the first that fails.
func (e *Embedder) EmbedAll(ctx context.Context, inputs []Input) (Matrix, error) {
	all := Matrix{Rows: len(inputs), Cols: e.dims, Data: make([]float32, 0, len(inputs)*e.dims)}
	err := e.EmbedEach(ctx, inputs, func(_ int, vector []float32, err error) error {
		all.Data = append(all.Data, vector...)
		return err
	})
	if err != nil {
		return Matrix{}, err
	}
	return all, nil
}

// EmbedEach embeds the inputs in parallel, and gives use each one's vector, or
// an error that names it. Calls come one at a time, in the inputs' order, and
// memory does not grow with their number. An error from use ends the batch, as does [ErrDevice].
func (e *Embedder) EmbedEach(
	ctx context.Context, inputs []Input, use func(index int, vector []float32, err error) error,
) error {
	if use == nil {
		return fmt.Errorf("the callback: %w", ErrNil)
	}
	if err := e.bank.Err(); err != nil {
		return err
	}
	type result struct {
		vector []float32
		err    error
	}
	return parallel.Ordered(ctx, e.bank.Device().Pool(), len(inputs), func(i int) result {
		vector, err := e.embed(ctx, inputs[i])
		return result{vector, inputs[i].blame(i, err)}
	}, func(i int, r result) error {
		if errors.Is(r.err, ErrDevice) {
			return r.err
		}
		return use(i, r.vector, r.err)
	})
}

func (e *Embedder) embed(ctx context.Context, in Input) ([]float32, error) {
	in, err := in.load(e.config)
	if err != nil {
		return nil, err
	}
	if e.compact != nil {
		return e.embedCompactly(in)
	}
	if in.Image == nil {
		if len(e.bank.Channels) > 1 {
			return nil, errOnlyImages
		}
		src, err := in.source(e.DescriptorDims())
		if err != nil {
			return nil, err
		}
		if src.Centres == nil && slices.Max(e.config.Encoding.Pyramid) > 1 {
			return nil, errors.New("a spatial pyramid needs the descriptors' centres, and it has none")
		}
		return e.encode([]backend.Source{src}, image.Pt(1, 1), false)
	}
	leave, err := e.room.enter(ctx, in.Image)
	if err != nil {
		return nil, err
	}
	defer leave()
	img, err := e.config.Features.fit(in.Image)
	if err != nil {
		return nil, err
	}
	sources, err := e.bank.Describe(img, feature.Layers{})
	if err != nil {
		return nil, err
	}
	if !feature.HaveRows(sources) {
		return nil, errNoRows(e.bank.Channels, img.Rect.Size())
	}
	return e.encode(sources, img.Rect.Size(), true)
}

// encode joins the channels' weighted vectors. Their rows lie in an area of that size.
func (e *Embedder) encode(sources []backend.Source, size image.Point, ofImage bool) ([]float32, error) {
	encoding, whole := e.config.Encoding, make([]float64, e.dims)
	rest := whole
	for i, channel := range e.bank.Channels {
		part := rest[:e.lengths[i]]
		if rest = rest[len(part):]; feature.Count(sources[i]) == 0 {
			continue
		}
		assignment := encoding.assignment(ofImage && channel.Input().Stride > 0)
		regions, err := pyramid(encoding.Pyramid, size, func(window *backend.Windows) ([]backend.Statistics, error) {
			return e.bank.Vocabularies[i].Statistics(sources[i], assignment, window)
		})
		if err != nil {
			return nil, err
		}
		encoding.encode(part, regions, channel.Codebook.Mixture)
		floats.Scale(math.Sqrt(channel.Weight), part)
	}
	if listed(e.bank.Channels) {
		encoding.Norm.scale(whole)
	}
	return narrow(whole)
}

// pyramid returns every cell of every grid. The device sums only the grids that divide no finer one.
func pyramid(
	grids []int, size image.Point, sum func(*backend.Windows) ([]backend.Statistics, error),
) (regions []feature.Region, err error) {
	summed := map[int][]backend.Statistics{}
	for _, grid := range grids {
		finest := grid
		for _, other := range grids {
			if other%grid == 0 {
				finest = max(finest, other)
			}
		}
		if summed[finest] == nil {
			var window *backend.Windows
			if finest > 1 {
				window = feature.GridOver(size, finest)
			}
			if summed[finest], err = sum(window); err != nil {
				return nil, err
			}
		}
		for i := range grid * grid {
			corner, side := image.Pt(i%grid, i/grid), finest/grid
			cell := image.Rect(0, 0, side, side).Add(corner.Mul(side))
			regions = append(regions, feature.RegionOf(summed[finest], finest, cell))
		}
	}
	return regions, nil
}
