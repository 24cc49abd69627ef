package classify

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

const (
	vocabularyImages    = 500
	samplesPerComponent = 800
	maxSamples          = 200_000
	emSteps             = 20 // more do not classify better
	varianceFloor       = 1e-4
)

// samples is the rows that each channel of a descriptor's run learns from.
func samples(channels feature.Channels, run []int) (rows int) {
	for _, c := range run {
		rows = max(rows, min(maxSamples, samplesPerComponent*channels[c].Components))
	}
	return rows
}

// title names channels to the user.
func (t *training) title(channels ...int) string {
	var names []string
	for _, c := range channels {
		names = append(names, strings.Replace(t.channels[c].Name, "sift", "SIFT", 1))
	}
	return strings.Join(names, " and ")
}

func (t *training) learnVocabularies(ctx context.Context, examples []Example) error {
	chosen := t.random.Perm(len(examples))[:min(len(examples), vocabularyImages)]
	// One descriptor's sample is in memory at a time.
	for _, run := range t.channels.Runs() {
		sample, err := t.sampleDescriptors(ctx, examples, chosen, run)
		if err != nil {
			return err
		}
		for _, c := range run {
			x := sample[c]
			sample[c] = backend.Matrix{} // for the collector, once PCA has reduced it
			if err := t.bank.Learn(ctx, c, x, feature.Learning{Mixture: gmm.Options{
				Iterations: emSteps, VarianceFloor: varianceFloor, Seed: t.Seed,
				Progress: func(done, total int) { t.monitor.Report("vocabulary of "+t.title(c), done, total) },
			}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// sampleDescriptors passes over the images that cannot be used, which are reported when they are encoded.
func (t *training) sampleDescriptors(
	ctx context.Context, examples []Example, chosen, run []int,
) (all feature.Sample, err error) {
	type result struct {
		feature.Sample
		unusable, err error
	}
	quota := (samples(t.channels, run) + len(chosen) - 1) / len(chosen)
	step := t.monitor.Stage("sampling "+t.title(run...), len(chosen))
	var unusable error
	err = parallel.Ordered(ctx, t.device.Pool(), len(chosen), func(i int) (r result) {
		path := examples[chosen[i]].Path
		defer t.budget.Take(chosen[i])()
		img, err := examples[chosen[i]].source().Open(t.decodedSide())
		if err != nil {
			return result{unusable: err}
		}
		fitted, err := t.fit(img)
		if err != nil {
			return result{unusable: fmt.Errorf("%s: %w", path, err)}
		}
		r.Sample, r.err = t.bank.Draw(fitted, feature.Layers{}, func(channel, rows int) []int32 {
			if rows == 0 && channel == 0 {
				r.unusable = fmt.Errorf("%s: %w", path, errNoPatch(fitted))
			}
			return feature.Pick(rows, quota, rand.New(rand.NewPCG(t.Seed, uint64(i)+1)))
		}, run...)
		return r
	}, func(_ int, r result) error {
		step()
		all.Add(r.Sample, quota*len(chosen))
		unusable = cmp.Or(unusable, r.unusable)
		return r.err
	})
	if err == nil && (all == nil || all[run[0]].Rows == 0) {
		err = cmp.Or(unusable, fmt.Errorf("the images are too narrow to hold %s patches", t.title(run[0])))
	}
	return all, err
}
