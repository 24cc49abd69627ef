package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/stored"
	"github.com/fishervec/fishervec/internal/detector/training"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/imagefile"
)

// setup is a way to run a job. On one thread, the time in the back end is told apart.
type setup struct {
	threads       int
	cpu, baseline bool
}

func (s setup) open() (*feature.Device, *stopwatch) {
	var dev backend.Device
	pool, watch := parallel.NewPool(s.threads), &stopwatch{}
	if s.cpu {
		dev = cpu.Open(backend.CPUOptions{Set: isa.Best(), Pool: pool})
	} else {
		dev = openCard(s.baseline)
	}
	if s.threads == 1 {
		dev = timedDevice{dev, watch}
	}
	return feature.NewDevice(dev, pool), watch
}

// batch times a detector from decoded pixels to detections.
func batch(s settings) {
	if min(s.count, s.repeats) < 1 {
		log.Fatal("counts must be positive")
	}
	model, paths, photos := must.Get(stored.Open(s.model)), listPhotos(s), make([]image.Image, s.count)
	for i := range photos {
		photos[i] = must.Get(imagefile.Open(paths[i*len(paths)/s.count]))
	}
	setups := []setup{{threads: max(s.threads, 1), cpu: s.cpu}}
	if cores := runtime.GOMAXPROCS(0); !s.cpu && s.threads == 0 {
		// A thread sleeps while the card works, so more threads than cores can pay.
		setups = append(setups, setup{threads: cores}, setup{threads: cores, baseline: true}, setup{threads: 2 * cores})
	}
	for _, how := range setups {
		dev, watch := how.open()
		d := must.Get(detector.Load(dev, model))
		how.timeBatch(d, photos, s.repeats, watch)
		must.Do(errors.Join(d.Close(), dev.Close()))
	}
}

// timeBatch goes through the photos once untimed, and then that many times.
func (s setup) timeBatch(d *detector.Detector, photos []image.Image, repeats int, watch *stopwatch) {
	plan := must.Get(training.PlanOf(d.Model()))
	detect := func(i int) {
		photo := must.Get(detector.NewPhoto(photos[i%len(photos)], plan.Scale, 0))
		must.Get(d.Find(context.Background(), photo, nil, detector.Filter{}))
	}
	d.Device().Pool().For(len(photos), detect)
	*watch = stopwatch{}
	count, start := repeats*len(photos), time.Now()
	d.Device().Pool().For(count, detect)
	took := time.Since(start)
	fmt.Printf("%s on %s, threads %d: %.1f photos a second",
		plan.Preset, d.Device().Name(), s.threads, float64(count)/took.Seconds())
	if s.baseline {
		fmt.Print(", baseline")
	}
	if s.threads == 1 {
		fmt.Printf("; %.2f ms a photo outside the back end", (took-watch.inside).Seconds()*1000/float64(count))
	}
	fmt.Println()
}

// train times the default preset's training. It returns its error, so that the work folder is removed.
func train(s settings) error {
	set := must.Get(dataset.Open(s.train, dataset.Options{Split: "trainval"}))
	how := setup{threads: max(s.threads, 1), cpu: s.cpu}
	dev, watch := how.open()
	dir := must.Get(os.MkdirTemp("", "gpubench-"))
	defer os.RemoveAll(dir)
	start := time.Now()
	job, err := training.New(dev, set, training.Options{Plan: training.Default(), WorkDir: dir})
	if err != nil {
		return err
	}
	if _, err := job.Run(context.Background()); err != nil {
		return err
	}
	took := time.Since(start)
	fmt.Printf("training on %s, threads %d: %.1f s", dev.Name(), how.threads, took.Seconds())
	if how.threads == 1 {
		fmt.Printf("; %.1f s outside the back end", (took - watch.inside).Seconds())
	}
	fmt.Println()
	return dev.Close()
}
