package feature

import (
	"image"
	"math/rand/v2"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Sample is rows to learn vocabularies from, for each channel.
type Sample []backend.Matrix

// Draw returns some of an image's rows, in all channels or only those listed. pick chooses them, ascending.
func (b *Bank) Draw(img *image.RGBA, layers Layers, pick func(channel, rows int) []int32, only ...int) (Sample, error) {
	drawn := make(Sample, len(b.Channels))
	err := b.each(img, layers, only, false, func(channel int, src backend.Source) (err error) {
		if picks := pick(channel, Count(src)); len(picks) > 0 {
			drawn[channel], err = b.device.Describe(src, picks)
		}
		return err
	})
	return drawn, err
}

// Add appends another sample. A channel starts with room for so many rows, as growing would leave copies to collect.
func (s *Sample) Add(drawn Sample, rows int) {
	if *s == nil && drawn != nil {
		*s = make(Sample, len(drawn))
	}
	for channel, x := range drawn {
		if all := &(*s)[channel]; x.Rows > 0 {
			if all.Data == nil {
				all.Data = make([]float32, 0, rows*x.Cols)
			}
			*all = backend.Matrix{Rows: all.Rows + x.Rows, Cols: x.Cols, Data: append(all.Data, x.Data...)}
		}
	}
}

// Pick returns n of the rows, or all if there are no more, ascending. Each set is equally likely.
func Pick(rows, n int, rng *rand.Rand) []int32 {
	picks := make([]int32, 0, min(rows, n))
	for row := 0; len(picks) < cap(picks); row++ {
		if rng.IntN(rows-row) < cap(picks)-len(picks) {
			picks = append(picks, int32(row))
		}
	}
	return picks
}

// PickSpread is Pick with one row from each of n equal runs, which spreads them over an image's levels.
func PickSpread(rows, n int, rng *rand.Rand) []int32 {
	picks := make([]int32, min(rows, n))
	for i := range picks {
		from, to := i*rows/len(picks), (i+1)*rows/len(picks)
		picks[i] = int32(from + rng.IntN(to-from))
	}
	return picks
}

// Describe returns the rows of the picked patches, whose indices ascend.
func (d *Device) Describe(src backend.Source, picks []int32) (backend.Matrix, error) {
	if src.Image != nil {
		return whileOpen(&d.lifetime, func() (backend.Matrix, error) { return d.backend.Describe(*src.Image, picks) })
	}
	if src.Mosaic != nil {
		x := backend.NewMatrix(len(picks), backend.BinsASide*backend.BinsASide*backend.BinDims)
		for i, patch := range picks {
			src.Mosaic.Describe(x.Row(i), int(patch))
		}
		return x, nil
	}
	x := backend.NewMatrix(len(picks), src.Descriptors.Cols)
	for i, row := range picks {
		copy(x.Row(i), src.Descriptors.Row(int(row)))
	}
	return x, nil
}
