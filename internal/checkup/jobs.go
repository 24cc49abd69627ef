package checkup

import (
	"context"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/builtin"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/report/synthetic"
)

// Job is one job's milliseconds for each decoded image, with every thread busy.
type Job struct {
	Name  string  `json:"name"`
	Cards float64 `json:"cards_ms"`
	CPU   float64 `json:"cpu_ms"`
	// Floor is the processor time that the host spent beside the cards, over its threads. No card can beat it.
	Floor float64 `json:"floor_ms"`
}

// model is a job, loaded on a device.
type model struct {
	io.Closer
	run func(image.Image) error
}

// workload is generated images, and a classifier that was trained on them.
type workload struct {
	images     []image.Image
	side       int
	classifier string
	patience   time.Duration // for each job on each device
}

func (r *Report) timeJobs(ctx context.Context, c fv.CheckConfig) error {
	cpu, err := fv.OpenWith(fv.DeviceConfig{Target: fv.CPU, Threads: c.Threads})
	if err != nil {
		return err
	}
	defer cpu.Close()
	cards, err := fv.OpenWith(c.DeviceConfig)
	if err != nil {
		return err
	}
	defer cards.Close()
	dir, err := os.MkdirTemp("", "fv-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w, err := newWorkload(ctx, cpu, dir, c.Small)
	if err != nil {
		return err
	}
	jobs := []struct {
		name string
		load func(context.Context, *fv.Device) (model, error)
	}{{"detect", w.detect}, {"classify", w.classify}, {"index", w.index}}
	for i, job := range jobs {
		if c.OnProgress != nil {
			c.OnProgress(fv.Progress{Stage: "timing the jobs", Done: i, Total: len(jobs)})
		}
		var runs [2]run
		for j, dev := range []*fv.Device{cpu, cards} {
			m, err := job.load(ctx, dev)
			if err == nil {
				runs[j], err = w.time(ctx, m, dev.Threads())
			}
			if err != nil {
				return fmt.Errorf("%s on %s: %w", job.name, dev, err)
			}
		}
		r.Jobs = append(r.Jobs, Job{Name: job.name, CPU: runs[0].each, Cards: runs[1].each, Floor: runs[1].host})
	}
	return nil
}

func newWorkload(ctx context.Context, cpu *fv.Device, dir string, small bool) (*workload, error) {
	const images = 8
	w := &workload{side: 480, patience: time.Second, classifier: filepath.Join(dir, "classifier")}
	config := classify.Config{C: 1}
	if small {
		w.side, w.patience, config.Components, config.PCADims = 72, 0, 4, 8
	}
	if err := synthetic.Write(dir, images, 0, w.side, 1); err != nil {
		return nil, err
	}
	var examples []classify.Example
	for i := range images {
		img, err := dataset.ReadImage(synthetic.ImageFile(dir, i))
		if err != nil {
			return nil, err
		}
		w.images = append(w.images, img)
		examples = append(examples, classify.Example{Path: synthetic.ImageFile(dir, i), Class: fmt.Sprint(i % 2)})
	}
	classifier, err := classify.Train(ctx, cpu, examples, config)
	if err != nil {
		return nil, err
	}
	defer classifier.Close()
	return w, classifier.Save(w.classifier)
}

// modelOf drops a job's answers.
func modelOf[T any](ctx context.Context, loaded io.Closer, job func(context.Context, image.Image) (T, error)) model {
	return model{loaded, func(img image.Image) error {
		_, err := job(ctx, img)
		return err
	}}
}

func (w *workload) detect(ctx context.Context, dev *fv.Device) (model, error) {
	d, err := detect.Parse(dev, "the built-in detector", builtin.Pedestrians())
	return modelOf(ctx, d, func(ctx context.Context, img image.Image) ([]dataset.Detection, error) {
		return d.DetectWith(ctx, img, detect.Options{MaxSide: w.side})
	}), err
}

func (w *workload) classify(ctx context.Context, dev *fv.Device) (model, error) {
	c, err := classify.Load(dev, w.classifier)
	return modelOf(ctx, c, c.Classify), err
}

func (w *workload) index(ctx context.Context, dev *fv.Device) (model, error) {
	e, err := index.DefaultEmbedder(dev)
	return modelOf(ctx, e, e.Embed), err
}

// run is milliseconds for an image.
type run struct{ each, host float64 }

// time closes the model. It doubles the batch until one takes long enough, so the earlier ones warm the device.
func (w *workload) time(ctx context.Context, m model, threads int) (r run, err error) {
	defer m.Close()
	if err := m.run(w.images[0]); err != nil {
		return r, err
	}
	for count, pool := threads, parallel.NewPool(threads); ; count *= 2 {
		start, used := time.Now(), processorTime()
		err = pool.Try(ctx, count, func(i int) error { return m.run(w.images[i%len(w.images)]) })
		if took := time.Since(start); took >= w.patience || err != nil {
			r.each = 1000 * took.Seconds() / float64(count)
			r.host = 1000 * (processorTime() - used).Seconds() / float64(count*threads)
			return r, err
		}
	}
}
