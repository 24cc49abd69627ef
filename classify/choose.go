package classify

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/learn/multiclass"
)

// Settings are chosen on a sample, by the products of its vectors. Those are
// computed once for each group of parts, and a trial only weighs them anew.
const (
	sampleSize    = 1500
	sampleClasses = 60
	gramColumns   = 2048 // of the vectors, at a time
)

// sample lists examples class by class. Small classes give all that they have.
func (t *training) sample() (sample []int) {
	members := t.byClass()
	if len(t.distinct) > t.sampleSize {
		t.random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		members = members[:min(len(members), sampleClasses)]
	}
	slices.SortStableFunc(members, func(a, b []int) int { return len(a) - len(b) })
	for i, class := range members {
		sample = append(sample, class[:min(len(class), (t.sampleSize-len(sample))/(len(members)-i))]...)
	}
	return sample
}

func (t *training) grams(ctx context.Context, sample []int) ([]backend.Matrix, error) {
	grams := make([]backend.Matrix, len(t.channels)*int(roles))
	parts, buffer := allParts(len(t.channels)), make([]float32, len(sample)*gramColumns)
	step := t.monitor.Stage("comparing", len(parts))
	for i, p := range parts {
		gram := &grams[p.group()]
		if gram.Data == nil {
			*gram = backend.NewMatrix(len(sample), len(sample))
		}
		for first := 0; first < t.length(p); first += gramColumns {
			x := backend.Matrix{Rows: len(sample), Cols: min(gramColumns, t.length(p)-first)}
			x.Data = buffer[:x.Rows*x.Cols]
			if err := cmp.Or(context.Cause(ctx), t.store.columns(x, sample, i, first)); err != nil {
				return grams, err
			}
			products, err := t.device.Products(x, x)
			if err != nil {
				return grams, err
			}
			blas32.Axpy(1, dense(products.Data), dense(gram.Data))
		}
		step()
	}
	return grams, nil
}

// trial is settings, and how they did on examples that their SVMs had not seen.
type trial struct {
	weighting
	cost float64

	slope, accuracy    float64
	heldOut            []int     // the examples
	losses, bestLogits []float64 // of each
}

func (tr *trial) judge(margins [][]float64, labels []int) {
	tr.slope, tr.losses = multiclass.Calibrate(margins, labels)
	tr.bestLogits = make([]float64, len(margins))
	right := 0
	for i, row := range margins {
		tr.bestLogits[i] = tr.slope * floats.Max(row)
		if floats.MaxIdx(row) == labels[i] {
			right++
		}
	}
	tr.accuracy = float64(right) / float64(max(len(labels), 1))
}

// beats wants a mean loss that is lower by a standard error, so that few examples leave the defaults alone.
func (tr *trial) beats(other trial) bool {
	gain, deviation := stat.MeanStdDev(floats.SubTo(make([]float64, len(tr.losses)), other.losses, tr.losses), nil)
	return gain > deviation/math.Sqrt(float64(len(tr.losses)))
}

// withCompany leaves out each example that is alone in its class, which no SVM without it can know.
func withCompany[T any](values []T, labels []int) (kept []T, keptLabels []int) {
	for i, label := range labels {
		if i > 0 && labels[i-1] == label || i+1 < len(labels) && labels[i+1] == label {
			kept, keptLabels = append(kept, values[i]), append(keptLabels, label)
		}
	}
	return kept, keptLabels
}

// choose changes one setting at a time, and keeps each change that validates better.
func (t *training) choose(ctx context.Context, sample []int) (trial, error) {
	grams, err := t.grams(ctx, sample)
	if err != nil {
		return trial{}, err
	}
	labels, originals := t.labelsOf(sample), t.originalsOf(sample)
	classes := slices.Compact(slices.Clone(labels))
	for i, label := range labels {
		labels[i] = slices.Index(classes, label)
	}
	gram := backend.NewMatrix(len(sample), len(sample))
	validate := func(tr *trial) error {
		clear(gram.Data)
		for group := range grams {
			blas32.Axpy(float32(tr.share(group)), dense(grams[group].Data), dense(gram.Data))
		}
		margins, err := multiclass.CrossValidate(ctx, gram, labels, originals, len(classes), tr.cost, t.device.Pool())
		if err != nil {
			return err
		}
		tr.judge(withCompany(margins, labels))
		return nil
	}

	best := trial{weighting: Balance{Centre: 0.5, Layout: 1}.over(t.channels), cost: cmp.Or(t.C, 10)}
	best.heldOut, _ = withCompany(sample, labels)
	var next trial
	type setting struct {
		value   *float64
		choices []float64
	}
	settings := []setting{{&next.roles[handed], []float64{1, 8}}}
	for channel := 1; channel < len(t.channels); channel++ {
		settings = append(settings, setting{&next.channels[channel], []float64{0.2, 0, 1, 2}})
	}
	settings = append(settings,
		setting{&next.roles[layout], []float64{0, 3}}, setting{&next.roles[centre], []float64{0, 1.5}})
	if t.C == 0 {
		settings = append(settings, setting{&next.cost, []float64{100, 3, 1}})
	}
	step := t.monitor.Stage("validating", len(settings))
	if err := validate(&best); err != nil {
		return best, err
	}
	for _, s := range settings {
		for _, choice := range s.choices {
			next = best
			*s.value = choice
			if err := validate(&next); err != nil {
				return best, err
			}
			if next.beats(best) {
				best = next
			}
		}
		step()
	}
	return best, nil
}
