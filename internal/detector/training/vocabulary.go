package training

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

// A vocabulary is learnt from a sample, so its cost does not grow with the dataset.
const (
	vocabularyImages  = 200
	vocabularyPatches = 100_000
	vocabularySteps   = 30
)

func (j *Job) learnVocabularies(ctx context.Context, r detector.Recipe, samples []backend.Matrix, unsigned bool) (books []feature.Codebook, err error) {
	for i, channel := range r.Channels() {
		if needed := max(channel.Components, r.Dims+1); samples[i].Rows < needed {
			return nil, fmt.Errorf("too few descriptors for the %s vocabulary: the images give %d, and %d components in %d dimensions need %d",
				channel.Name, samples[i].Rows, channel.Components, r.Dims, needed)
		}
		sift := channel.Extractor.Descriptor == feature.DenseSIFT
		book, err := j.device.Learn(ctx, samples[i], feature.Learning{PCADims: r.Dims, Unsigned: unsigned && sift, Mixture: gmm.Options{
			Components: channel.Components, Iterations: vocabularySteps, Seed: j.Seed,
			Progress: func(done, total int) { j.Monitor.Report("learning the "+channel.Name+" vocabulary", done, total) },
		}})
		if err != nil {
			return nil, fmt.Errorf("learning the %s vocabulary: %w", channel.Name, err)
		}
		books = append(books, book)
	}
	return books, nil
}

// survey is what a look at some of the images gives.
type survey struct {
	descriptors []backend.Matrix // for each channel
	crops       []crop           // for chooseViews
	colourful   bool             // most of the images are
}

func (j *Job) survey(ctx context.Context, m *detector.Model) (survey, error) {
	var colourful, read atomic.Int32
	images, channels := firstOf(j.random(forVocabulary, 0).Perm(len(j.images)), vocabularyImages), m.Recipe.Channels()
	samples, crops := make([][][]float32, len(channels)), make([][]crop, len(images))
	for c := range samples {
		samples[c] = make([][]float32, len(images))
	}
	step, limit := j.Monitor.Stage("sampling patches", len(images)), j.budget.limiter()
	err := j.device.Pool().Try(ctx, len(images), func(i int) error {
		defer step()
		return limit(func() error {
			photo, usable, err := j.photo(images[i], m.Recipe)
			if !usable {
				return err
			}
			if m.Recipe.ChooseFlips || m.Recipe.ChooseTurns {
				crops[i] = j.crops(images[i], photo, m.Recipe)
			}
			tiles := m.Tiles(photo)
			tile := tiles[images[i]%len(tiles)]
			pixels := tile.Pixels()
			if read.Add(1); isColourful(pixels) {
				colourful.Add(1)
			}
			for c, channel := range channels {
				each := max(vocabularyPatches*min(channel.Components, 64)/64, 20_000) / len(images)
				if samples[c][i], err = j.pickPatches(tile.Extractor(c).Patches(pixels, nil), images[i], each); err != nil {
					return err
				}
			}
			return nil
		})
	})
	matrices := make([]backend.Matrix, len(channels))
	for c := range matrices {
		data := slices.Concat(samples[c]...)
		matrices[c] = backend.Matrix{Rows: len(data) / backend.SIFTDims, Cols: backend.SIFTDims, Data: data}
	}
	return survey{matrices, slices.Concat(crops...), 2*colourful.Load() > read.Load()}, err
}

func (j *Job) pickPatches(src backend.Source, image, n int) (data []float32, err error) {
	patches := feature.Count(src)
	// One patch from each of n equal runs: ascending, distinct, and spread over the levels.
	random, picks := j.random(forPatches, image), make([]int32, min(n, patches))
	for i := range picks {
		from, to := i*patches/len(picks), (i+1)*patches/len(picks)
		picks[i] = int32(from + random.IntN(to-from))
	}
	described, err := j.device.Describe(src, picks)
	return described.Data, err
}
