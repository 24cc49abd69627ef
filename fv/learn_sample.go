package fv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/npyfile"
)

const (
	defaultSamples      = 200_000
	defaultSampleValues = 1 << 26
	maxSampleValues     = 1 << 30
	guessedDims         = 128 // for the budget, if no input tells its width before it is loaded
)

// sampler shares a budget of descriptors between inputs before it reads them:
// equally between images, and between matrices in proportion to their rows.
type sampler struct {
	bank      *feature.Bank
	inputs    []Input
	config    Config
	features  Features
	budget    int
	quotas    []int
	dims      int // of the first channel's rows; 0 until it is known
	sawImages bool
	room      pixelRoom
	usable    []Input
}

// newSampler takes a resolved configuration. Close its bank.
func newSampler(dev *feature.Device, inputs []Input, c Config, channels feature.Channels) (*sampler, error) {
	if len(inputs) == 0 {
		return nil, errors.New("there are no inputs to learn from")
	}
	features, err := c.resolveFeatures()
	if err != nil {
		return nil, err
	}
	if channels == nil {
		channels = feature.Channels{features.channel(feature.Codebook{})}
		channels[0].PCADims, channels[0].Components = c.PCADims, c.Components
	}
	s := &sampler{inputs: inputs, config: c, features: features, room: newPixelRoom(features)}
	s.quotas = make([]int, len(inputs))
	imageDims := channels[0].Input().Dims

	rows := make([]float64, len(inputs))
	widths := map[int]int{}
	for i, in := range inputs {
		n, cols := in.peek(imageDims)
		if cols < 1 || cols > backend.MaxInputDims {
			continue
		}
		rows[i] = float64(n)
		// The commonest width is the right one, so that the odd input is the one blamed.
		if widths[cols]++; widths[cols] > widths[s.dims] {
			s.dims = cols
		}
	}
	var matrices, matrixRows float64
	for _, n := range rows {
		if n > 0 {
			matrices, matrixRows = matrices+1, matrixRows+n
		}
	}
	if listed(channels) || c.Features.Descriptor != "" && c.Features.Descriptor != Custom {
		s.dims = imageDims
	}
	dims := cmp.Or(s.dims, guessedDims)
	for _, channel := range channels[1:] {
		dims += channel.Input().Dims
	}
	s.budget = cmp.Or(c.Samples, min(defaultSamples, defaultSampleValues/dims))
	if err := check.Range("the number of samples", s.budget, 1, maxSampleValues/dims); err != nil {
		return nil, err
	}

	// Rounding the running total spends the whole budget, however many inputs there are.
	var shares float64
	spent := 0
	for i, n := range rows {
		if n > 0 {
			shares += n * matrices / matrixRows
		} else {
			shares++
		}
		s.quotas[i] = int(math.Round(shares*float64(s.budget)/float64(len(inputs)))) - spent
		spent += s.quotas[i]
	}
	s.bank, err = dev.LoadChannels(channels)
	return s, err
}

// peek returns as much of the shape of the input's descriptors as is cheap to learn, and 0 for the rest.
func (in Input) peek(imageDims int) (rows, cols int) {
	switch {
	case in.Load != nil:
		return 0, 0
	case in.Path == "" && in.Image == nil:
		return in.Descriptors.Rows, in.Descriptors.Cols
	case !npyfile.Is(in.Path):
		return 0, imageDims
	}
	f, err := openDescriptors(in.Path)
	if err != nil {
		return 0, 0 // it is reported in its turn
	}
	defer f.Close()
	return f.Shape[0], f.Shape[1]
}

// descriptor is the kind that was sampled.
func (s *sampler) descriptor() Descriptor {
	if s.config.Features.Descriptor == "" && !s.sawImages && !listed(s.bank.Channels) {
		return Custom
	}
	return s.features.Descriptor
}

type inputSample struct {
	feature.Sample
	fromImage bool
	err       error
}

func (s *sampler) sample(ctx context.Context, monitor *progress.Monitor) (feature.Sample, error) {
	all := make(feature.Sample, len(s.bank.Channels))
	step := monitor.Stage("sampling", len(s.inputs))
	err := parallel.Ordered(ctx, s.bank.Device().Pool(), len(s.inputs), func(i int) inputSample {
		return s.draw(ctx, i)
	}, func(i int, drawn inputSample) error {
		defer step()
		if drawn.err == nil && drawn.Sample[0].Rows > 0 {
			x := drawn.Sample[0]
			if drawn.err = checkDescriptorShape(x.Rows, x.Cols, s.dims); drawn.err == nil {
				s.dims, s.sawImages = x.Cols, s.sawImages || drawn.fromImage
			}
		}
		switch err := s.inputs[i].blame(i, drawn.err); {
		case err == nil:
			all.Add(drawn.Sample, min(s.budget, defaultSampleValues/max(s.dims, 1)))
			if s.config.Compact {
				s.usable = append(s.usable, s.inputs[i])
			}
		case s.config.OnSkip == nil, errors.Is(err, ErrDevice):
			return err
		default:
			s.config.OnSkip(err)
		}
		return nil
	})
	return all, err
}

func (s *sampler) draw(ctx context.Context, i int) inputSample {
	in, err := s.inputs[i].load(s.config)
	pick := func(rows int) []int32 {
		return feature.Pick(rows, s.quotas[i], rand.New(rand.NewPCG(s.config.Seed, uint64(i))))
	}
	var x backend.Matrix
	switch {
	case err != nil:
	case in.Image != nil:
		drawn, err := s.drawFromImage(ctx, in.Image, pick)
		return inputSample{drawn, true, err}
	case len(s.bank.Channels) > 1:
		err = errOnlyImages
	case in.Path != "":
		x, err = streamRows(ctx, in.Path, pick)
	default:
		var src backend.Source
		if src, err = in.source(0); err == nil {
			x, err = s.bank.Device().Describe(src, pick(feature.Count(src)))
		}
	}
	return inputSample{feature.Sample{x}, false, err}
}

func (s *sampler) drawFromImage(ctx context.Context, img image.Image, pick func(int) []int32) (feature.Sample, error) {
	leave, err := s.room.enter(ctx, img)
	if err != nil {
		return nil, err
	}
	defer leave()
	fitted, err := s.features.fit(img)
	if err != nil {
		return nil, err
	}
	total := 0
	drawn, err := s.bank.Draw(fitted, feature.Layers{}, func(_, rows int) []int32 {
		total += rows
		return pick(rows)
	})
	if err == nil && total == 0 {
		err = errNoRows(s.bank.Channels, fitted.Rect.Size())
	}
	return drawn, err
}

// streamRows checks every row of a .npy file of any size, and keeps the picked ones.
func streamRows(ctx context.Context, path string, pick func(rows int) []int32) (backend.Matrix, error) {
	f, err := openDescriptors(path)
	if err != nil {
		return backend.Matrix{}, err
	}
	defer f.Close()
	rows, cols := f.Shape[0], f.Shape[1]
	if err := checkDescriptorShape(rows, cols, 0); err != nil {
		return backend.Matrix{}, err
	}
	picks := pick(rows)
	x := backend.Matrix{Rows: len(picks), Cols: cols, Data: make([]float32, 0, len(picks)*cols)}
	descriptor := make([]float32, cols)
	for row := range rows {
		if err := cmp.Or(ctx.Err(), f.Read(descriptor)); err != nil {
			return backend.Matrix{}, err
		}
		if check.Vector("", descriptor, cols) != nil {
			return backend.Matrix{}, fmt.Errorf("descriptors: row %d holds a value that is NaN, infinite or huge", row)
		}
		if len(picks) > 0 && int(picks[0]) == row {
			x.Data, picks = append(x.Data, descriptor...), picks[1:]
		}
	}
	return x, nil
}
