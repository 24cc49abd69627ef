// Command gpu times the CUDA back end on real photos, and writes the workload,
// its results and its times for baseline.py to check and compare.
//
// With -model it times a detector on a batch of decoded photos instead, and with
// -train a training. Both also say how long the host works outside the back end,
// which no card can shorten; -cpu measures that without a card.
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"regexp"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/gpu"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

type settings struct {
	photos, load, out, only              string
	count, side, windows, samples, steps int
	components, repeats, threads         int
	model, train                         string
	cpu                                  bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("gpubench: ")
	var s settings
	flag.StringVar(&s.photos, "photos", "", "folder of photos")
	flag.StringVar(&s.out, "out", "", "folder for workload.safetensors, which baseline.py reads, and workload.gob")
	flag.StringVar(&s.load, "load", "", "an earlier run's workload.gob, in place of -photos")
	flag.StringVar(&s.only, "only", "", "regular expression of the measurements to make")
	flag.IntVar(&s.count, "count", 10, "photos to take, evenly spaced")
	flag.IntVar(&s.side, "max-side", 500, "long side of a photo")
	flag.IntVar(&s.windows, "windows", 1500, "windows a photo")
	flag.IntVar(&s.samples, "samples", 1_000_000, "points of the EM step")
	flag.IntVar(&s.components, "components", 256, "Gaussians of the EM step")
	flag.IntVar(&s.steps, "steps", 20, "EM steps that fit the mixtures")
	flag.IntVar(&s.repeats, "repeats", 21, "timed runs of each measurement; the median is kept")
	flag.StringVar(&s.model, "model", "", "a detector to run on -count of the -photos")
	flag.StringVar(&s.train, "train", "", "a dataset to train the default preset on")
	flag.BoolVar(&s.cpu, "cpu", false, "with -model or -train, use the CPU's back end")
	flag.IntVar(&s.threads, "threads", 0, "with -model or -train, use only that many threads")
	flag.Parse()
	switch {
	case s.model != "":
		batch(s)
	case s.train != "":
		must.Do(train(s))
	default:
		stages(s)
	}
}

// openCard opens the first card, with the baseline kernels or with those that replace them.
func openCard(baseline bool) backend.Device {
	return must.Get(gpu.Open(backend.GPUOptions{Cards: []int{0}, Baseline: baseline}))
}

func stages(s settings) {
	if s.photos+s.load == "" || min(s.count, s.repeats, s.windows, s.samples) < 1 {
		log.Fatal("-photos or -load is required, and counts must be positive")
	}
	only, dev := must.Get(regexp.Compile(s.only)), openCard(false)
	w := prepare(dev, s)
	b := &bench{dev: dev, workload: w, repeats: s.repeats, only: only, times: map[string]float64{}}
	fmt.Println(dev.Name())
	fmt.Println(w.summary())
	b.measureAll(b.detection, b.stages, b.dense, b.step)
	b.measureBaseline()
	if s.out != "" {
		w.save(filepath.Join(s.out, "workload.gob"))
		b.export(filepath.Join(s.out, "workload.safetensors"))
	}
}
