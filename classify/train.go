package classify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/memory"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/copies"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/learn/multiclass"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// Train learns a classifier of the examples' classes. Its memory does not grow
// with their number, but for a few bytes each: their vectors wait on disk.
func Train(ctx context.Context, dev *fv.Device, examples []Example, c Config) (*Classifier, error) {
	device, err := feature.DeviceOf(dev)
	if err != nil {
		return nil, err
	}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	return newTraining(device, c).run(ctx, named(examples))
}

type training struct {
	Config
	encoder
	channels   feature.Channels // valid, and without codebooks
	device     *feature.Device
	monitor    *progress.Monitor
	random     *rand.Rand
	sampleSize int
	budget     *memory.Room

	store     *store
	classes   []string
	labels    []int // of the stored examples
	marks     []filemark.Mark
	profiles  []int8
	originals []int // for each, the first that holds its picture
	distinct  map[sighting]bool
}

func newTraining(device *feature.Device, c Config) *training {
	c = c.withDefaults()
	return &training{
		Config: c, device: device, monitor: progress.NewMonitor(c.OnProgress, c.OnWarning),
		encoder: encoder{maxSide: c.MaxSide}, channels: c.channels(0.5),
		random: rand.New(rand.NewPCG(c.Seed, 0)), sampleSize: sampleSize,
	}
}

func (t *training) run(ctx context.Context, examples []Example) (_ *Classifier, err error) {
	if t.classes, err = classesOf(examples); err != nil {
		return nil, err
	}
	if t.budget, err = budgetFor(t.Config, t.channels, examples, len(t.classes)); err != nil {
		return nil, err
	}
	if t.store, err = newStore(t.WorkDir); err != nil {
		return nil, err
	}
	defer t.store.close()
	if t.bank, err = t.device.LoadChannels(t.channels); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, t.bank.Close())
		}
	}()
	if err := t.learnVocabularies(ctx, examples); err != nil {
		return nil, err
	}
	if err := t.encodeAll(ctx, examples); err != nil {
		return nil, err
	}
	sample := t.sample()
	chosen, err := t.choose(ctx, sample)
	if err != nil {
		return nil, err
	}
	return t.solve(ctx, chosen, len(sample) == len(t.distinct))
}

func classesOf(examples []Example) ([]string, error) {
	seen := map[string]bool{}
	for _, e := range examples {
		seen[e.Class] = true
	}
	classes := slices.Sorted(maps.Keys(seen))
	if len(classes) < 2 {
		return nil, fmt.Errorf("a classifier needs images of two or more classes, and has those of %q", classes)
	}
	return classes, nil
}

// encodeAll stores every usable example's vector. A class that has none is an error.
func (t *training) encodeAll(ctx context.Context, examples []Example) error {
	type result struct {
		record   svm.Record
		profile  []int8
		seen     copies.Classified
		unusable error
		err      error
	}
	parts, seen := allParts(len(t.channels)), make([]copies.Classified, 0, len(examples))
	t.store.offsets, t.profiles = t.offsets(parts), make([]int8, 0, len(examples)*t.profileLength())
	step := t.monitor.Stage("encoding", len(examples))
	err := parallel.Ordered(ctx, t.device.Pool(), len(examples), func(i int) (r result) {
		path := examples[i].Path
		defer t.budget.Take(i)()
		img, err := examples[i].source().Open(t.decodedSide())
		if err != nil {
			return result{unusable: err}
		}
		views, err := t.views(img, parts)
		if errors.Is(err, fv.ErrNoDescriptors) {
			return result{unusable: fmt.Errorf("%s: %w", path, err)}
		} else if err != nil {
			return result{err: err}
		}
		mark, err := examples[i].source().Mark()
		seen := copies.Classified{Mark: mark, Sketch: copies.SketchOf(views[0].img)}
		return result{record: t.store.record(t.encode(views, parts)), profile: t.profile(views), seen: seen, unusable: err}
	}, func(i int, r result) error {
		defer step()
		if r.unusable != nil && t.OnSkip != nil {
			t.OnSkip(r.unusable)
			return nil
		}
		if err := errors.Join(r.unusable, r.err); err != nil {
			return err
		}
		r.seen.Class, _ = slices.BinarySearch(t.classes, examples[i].Class)
		t.labels, t.marks, seen = append(t.labels, r.seen.Class), append(t.marks, r.seen.Mark), append(seen, r.seen)
		t.profiles = append(t.profiles, r.profile...)
		return t.store.append(r.record)
	})
	if err != nil {
		return err
	}
	counts := t.findCopies(seen)
	if empty := slices.Index(counts, 0); empty >= 0 {
		return fmt.Errorf("no image of the class %q could be used", t.classes[empty])
	}
	if fewest := slices.Min(counts); fewest < fewExamples {
		t.monitor.Warn(fmt.Errorf("the class %q has too few images (%d) for reliable scores",
			t.classes[slices.Index(counts, fewest)], fewest))
	}
	return nil
}

const fewExamples = 5

func (t *training) labelsOf(examples []int) []int {
	labels := make([]int, len(examples))
	for i, example := range examples {
		labels[i] = t.labels[example]
	}
	return labels
}

// solve fits the final SVMs. Margins grow with the number of examples, so if the
// choice was validated on a sample only, they are calibrated on held-out examples first.
func (t *training) solve(ctx context.Context, chosen trial, validatedOnAll bool) (*Classifier, error) {
	space := newSpace(t.store, chosen.weighting, len(t.classes))
	solver := multiclass.NewSolver(space, t.labels, len(t.classes), chosen.cost, t.Seed)
	step := t.monitor.Stage("solving", 2)
	held, rest, all := t.holdOut()
	if !validatedOnAll && len(held) > 0 {
		if _, err := solver.Solve(ctx, rest, t.device.Pool()); err != nil {
			return nil, err
		}
		margins, err := solver.Margins(held)
		if err != nil {
			return nil, err
		}
		chosen.judge(margins, t.labelsOf(held))
		chosen.heldOut = held
	}
	step()
	converged, err := solver.Solve(ctx, all, t.device.Pool())
	if err != nil {
		return nil, err
	}
	step()
	if !converged {
		t.monitor.Warn(errors.New("the SVMs stopped before they converged; " +
			"look for images in the wrong class, or lower the cost"))
	}

	t.adviseDeep(chosen)
	c := &Classifier{encoder: t.encoder, device: t.device, parts: space.parts, weights: space.weights}
	c.settings = Settings{
		Classes: t.classes, MaxSide: t.MaxSide, Scales: t.Scales, Components: t.Components, PCADims: t.PCADims,
		Seed: t.Seed, C: chosen.cost, Balance: chosen.apply(t.bank.Channels),
		HeldOutAccuracy: chosen.accuracy, HeldOut: len(chosen.losses),
	}
	c.trainedOn, c.threshold = filemark.NewSet(t.marks), DefaultThreshold
	if err := t.learnFamiliarity(ctx, c, chosen); err != nil {
		return nil, err
	}
	floats.Scale(chosen.slope, solver.Bias)
	for class, bias := range solver.Bias {
		c.bias = append(c.bias, float32(bias))
		for i, factor := range space.factors {
			blas32.Scal(float32(chosen.slope)*factor, dense(space.part(class, i)))
		}
	}
	return c, nil
}
