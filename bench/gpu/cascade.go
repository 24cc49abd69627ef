package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"log"
	"os"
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

// open returns the CPU's back end on one thread, and a stopwatch of the time inside it.
func open() (*feature.Device, *stopwatch) {
	pool, watch := parallel.NewPool(1), &stopwatch{}
	return feature.NewDevice(timedDevice{cpu.Open(backend.CPUOptions{Set: isa.Best(), Pool: pool}), watch}, pool), watch
}

// batch times a detector from decoded pixels to detections. It goes through the photos once untimed.
func batch(model, folder string, count, repeats int) {
	paths, photos := must.Get(imagefile.List([]string{folder})), make([]image.Image, count)
	if min(count, repeats, len(paths)) < 1 {
		log.Fatal("there must be photos, and counts must be positive")
	}
	for i := range photos {
		photos[i] = must.Get(imagefile.Open(paths[i*len(paths)/count]))
	}
	dev, watch := open()
	d := must.Get(detector.Load(dev, must.Get(stored.Open(model))))
	plan := must.Get(training.PlanOf(d.Model()))
	detect := func(i int) {
		photo := must.Get(detector.NewPhoto(photos[i%len(photos)], plan.Scale, 0))
		must.Get(d.Find(context.Background(), photo, nil, detector.Filter{}))
	}
	dev.Pool().For(count, detect)
	*watch = stopwatch{}
	start := time.Now()
	dev.Pool().For(repeats*count, detect)
	outside := time.Since(start) - watch.inside
	fmt.Printf("%s: %.2f ms a photo outside the back end\n", plan.Preset, outside.Seconds()*1000/float64(repeats*count))
	must.Do(errors.Join(d.Close(), dev.Close()))
}

// train times the default preset's training. It returns its error, so that the work folder is removed.
func train(data string) error {
	set := must.Get(dataset.Open(data, dataset.Options{Split: "trainval"}))
	dev, watch := open()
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
	fmt.Printf("training: %.1f s, of which %.1f outside the back end\n", took.Seconds(), (took - watch.inside).Seconds())
	return dev.Close()
}
