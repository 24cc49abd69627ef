package detect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/detector/stored"
	"github.com/fishervec/fishervec/internal/detector/training"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/labels/seq"
)

func (r Run) options(plan *training.Plan) training.Options {
	o := training.Options{
		Plan: plan, Seed: r.Seed, WorkDir: r.WorkDir, Memory: r.Memory, OnAdvice: r.OnAdvice,
		Monitor: progress.NewMonitor(r.OnProgress, r.OnWarning).WithNotes(r.OnNote),
	}
	if r.OnValidation != nil {
		o.OnValidation = func(classes []training.Validation) {
			all := make([]Validation, len(classes))
			for i, v := range classes {
				all[i] = Validation(v)
			}
			r.OnValidation(all)
		}
	}
	return o
}

func checkSet(set *dataset.Set) error {
	if set == nil {
		return fmt.Errorf("the dataset: %w", fv.ErrNil)
	}
	return nil
}

// completed returns a set with what one made by hand may lack: its classes, and names for images in memory.
func completed(set *dataset.Set) *dataset.Set {
	whole, used := *set, map[string]bool{}
	whole.Images = slices.Clone(set.Images)
	for i, im := range set.Images {
		if im.Content != nil {
			whole.Images[i].Path = cmp.Or(training.SourceOf(im).Name(), im.ID, fmt.Sprint("image ", i))
		}
		for _, object := range im.Objects {
			used[object.Class] = true
		}
	}
	if len(set.Classes) == 0 {
		whole.Classes = slices.Sorted(maps.Keys(used))
	}
	return &whole
}

// warnOfPrelabels takes what follows from using them.
func warnOfPrelabels(set *dataset.Set, consequence string, warn func(error)) {
	count := len(seq.Filter(set.Images, func(im dataset.Image) bool { return im.Prelabelled }))
	if count > 0 && warn != nil {
		warn(fmt.Errorf("%d of the %d images have pre-labels that nobody has changed, so %s",
			count, len(set.Images), consequence))
	}
}

const learnsTheirMistakes = "any mistakes in them are learnt"

// Train learns a detector for set.Classes, or if that is empty for every class of its objects.
// Objects of other classes are background.
func Train(ctx context.Context, dev *fv.Device, set *dataset.Set, c Config) (*Detector, error) {
	device, deviceErr := feature.DeviceOf(dev)
	plan, err := c.plan()
	if err := cmp.Or(deviceErr, checkSet(set), err); err != nil {
		return nil, err
	}
	return train(ctx, device, set, c.options(plan))
}

// Advise says, from a set's labels alone, why training on it with c might give a poor detector, and what to do.
func Advise(set *dataset.Set, c Config) ([]string, error) {
	plan, err := c.plan()
	if err := cmp.Or(checkSet(set), err); err != nil {
		return nil, err
	}
	return training.Advise(completed(set), plan), nil
}

// Prune returns a detector that uses only the share keep of the (cell,
// Gaussian) blocks, and so is smaller and scores faster. A group lasso chooses
// each class's blocks on set, and the models are then trained again on those.
func (d *Detector) Prune(ctx context.Context, set *dataset.Set, keep float64, r Run) (*Detector, error) {
	if err := cmp.Or(checkSet(set), d.core.Err()); err != nil {
		return nil, err
	}
	o := r.options(nil)
	o.Pruning = &training.Pruning{Model: d.core.Model(), Keep: keep}
	return train(ctx, d.core.Device(), set, o)
}

func train(ctx context.Context, dev *feature.Device, set *dataset.Set, o training.Options) (*Detector, error) {
	if o.WorkDir == "" {
		dir, err := os.MkdirTemp("", "fv-train-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		o.WorkDir = dir
	}
	warnOfPrelabels(set, learnsTheirMistakes, o.Monitor.Warn)
	job, err := training.New(dev, completed(set), o)
	if err != nil {
		return nil, err
	}
	m, err := job.Run(ctx)
	if err != nil {
		return nil, err
	}
	return load(dev, m, stored.Header{})
}

// Job is a training spread over processes that share a work folder. Call Prepare
// or Solve once; then, Passes times over, every Shard and then Solve. The last Solve
// returns the detector that [Train] would. After a failure, begin again from
// Prepare: finished steps are skipped.
type Job struct {
	device *feature.Device
	job    *training.Job
}

// NewJob joins the training in c.WorkDir. Every process must give the same images, labels, settings and seed.
func NewJob(ctx context.Context, dev *fv.Device, set *dataset.Set, c Config) (*Job, error) {
	device, deviceErr := feature.DeviceOf(dev)
	plan, err := c.plan()
	if err := cmp.Or(ctx.Err(), deviceErr, checkSet(set), err); err != nil {
		return nil, err
	}
	if c.WorkDir == "" {
		return nil, errors.New("a training in shards needs a work folder")
	}
	warnOfPrelabels(set, learnsTheirMistakes, c.OnWarning)
	job, err := training.New(device, completed(set), c.options(plan))
	if err != nil {
		return nil, err
	}
	return &Job{device, job}, nil
}

// Passes is the number of passes over the images in the whole training.
func (j *Job) Passes() int { return j.job.Passes() }

// Prepare learns the vocabularies, unless that is done. Unlike Solve, it does not mind an unfinished pass.
func (j *Job) Prepare(ctx context.Context) error { return j.job.Prepare(ctx) }

// Shard does part shard, from 0, of the current pass's shards. It is safe to run again.
func (j *Job) Shard(ctx context.Context, shard, shards int) error {
	return j.job.Shard(ctx, shard, shards)
}

// Solve merges the current pass and fits the models to it, or names the shards
// that are missing. If no shard of it has begun, it does nothing. The detector is nil until the last pass is merged.
func (j *Job) Solve(ctx context.Context) (*Detector, error) {
	m, err := j.job.Solve(ctx)
	if m == nil || err != nil {
		return nil, err
	}
	return load(j.device, m, stored.Header{})
}
