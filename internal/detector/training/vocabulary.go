package training

import (
	"context"
	"fmt"
	"image"
	"slices"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

// A vocabulary is learnt from a sample, so its cost does not grow with the dataset.
const (
	vocabularyImages  = 200
	vocabularyPatches = 100_000
	vocabularySteps   = 20
)

// learnChannels gives a model its vocabularies, and makes the plan's choices that need a look at the images.
func (j *Job) learnChannels(ctx context.Context, m *detector.Model, plan *Plan) error {
	images := firstOf(j.random(forVocabulary, 0).Perm(len(j.images)), vocabularyImages)
	own, err := j.newSampler(m.Channels, images)
	if err != nil {
		return err
	}
	defer own.bank.Close()
	rescorer, err := j.newSampler(m.Rescoring.Channels, images)
	if err != nil {
		return err
	}
	defer rescorer.bank.Close()

	crops := make([][]crop, len(images))
	step := j.Monitor.Stage("sampling patches", len(images))
	err = j.device.Pool().Try(ctx, len(images), func(i int) error {
		defer step()
		return j.budget.withImage(images[i], func() error {
			photo, usable, err := j.photo(images[i], m.Scale)
			if !usable {
				return err
			}
			if plan.ChooseFlips {
				crops[i] = j.crops(images[i], photo, plan)
			}
			tiles := m.Tiles(photo)
			tile := tiles[images[i]%len(tiles)]
			if err := own.draw(i, tile.Pixels(), tile.Sampling()); err != nil || m.Rescorer == nil {
				return err
			}
			strip, _ := m.Strip(photo, j.vocabularyCrops(images[i], photo, plan))
			return rescorer.draw(i, strip.Pixels(), strip.Sampling())
		})
	})
	if err == nil {
		err = own.learn(ctx, "")
	}
	if err == nil {
		err = rescorer.learn(ctx, "rescorer's ")
	}
	if err == nil {
		err = plan.chooseFlips(ctx, own.bank, slices.Concat(crops...))
	}
	if err == nil && m.Pyramid.Layers > 0 {
		j.Monitor.Note(plan.describeChoices())
	}
	return err
}

// sampler learns the codebooks of some channels, of which there may be none, from some of the images.
type sampler struct {
	*Job
	channels feature.Channels
	bank     *feature.Bank
	sampled  []int
	drawn    []feature.Sample // from each of those; nil for one that was not read
}

func (j *Job) newSampler(channels feature.Channels, images []int) (*sampler, error) {
	bank, err := j.device.LoadChannels(channels)
	return &sampler{j, channels, bank, images, make([]feature.Sample, len(images))}, err
}

// patches is how many a channel learns from.
func (s *sampler) patches(channel int) int {
	return max(vocabularyPatches*min(s.channels[channel].Components, 64)/64, 20_000)
}

func (s *sampler) draw(i int, pixels *image.RGBA, layers feature.Layers) (err error) {
	s.drawn[i], err = s.bank.Draw(pixels, layers, func(channel, rows int) []int32 {
		return feature.PickSpread(rows, s.patches(channel)/len(s.sampled), s.random(forPatches, s.sampled[i]))
	})
	return err
}

func (s *sampler) learn(ctx context.Context, whose string) error {
	sample := make(feature.Sample, len(s.channels))
	for i, c := range s.channels {
		sample[i].Data = make([]float32, 0, s.patches(i)*c.Input().Dims)
	}
	for i := range s.drawn {
		sample.Add(s.drawn[i], 0)
		s.drawn[i] = nil
	}
	for i, c := range s.channels {
		name := whose + c.Name
		if needed := max(c.Components, c.Dims()+1); sample[i].Rows < needed {
			return fmt.Errorf("too few descriptors for the %s vocabulary: the images give %d, "+
				"and %d components in %d dimensions need %d", name, sample[i].Rows, c.Components, c.Dims(), needed)
		}
		l := feature.Learning{Mixture: gmm.Options{
			Iterations: vocabularySteps, Seed: s.Seed,
			Progress: func(done, total int) { s.Monitor.Report("learning the "+name+" vocabulary", done, total) },
		}}
		if err := s.bank.Learn(ctx, i, sample[i], l); err != nil {
			return fmt.Errorf("learning the %s vocabulary: %w", name, err)
		}
		s.channels[i].Codebook = s.bank.Channels[i].Codebook
	}
	return nil
}
