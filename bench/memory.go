//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/stored"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// memoryPhotos leave enough garbage for the collector to reach its steady state.
const memoryPhotos = 34

// workerCommand runs detection in a process of its own, whose peak memory is then detection's alone.
const workerCommand = "detect-and-print-peak"

func (b *bench) memory() {
	model := filepath.Join(b.scratch, "detector")
	must.Do(modelfile.Output(modelfile.Detector).Write(model, func(w io.Writer) error {
		return stored.Write(w, b.model())
	}))
	printHeader("Peak resident memory of a process that loads the 20-class model and detects in a batch:",
		"workers", "GOGC", "MB", "MB a worker")
	for _, c := range []struct{ workers, gcPercent int }{{1, 50}, {1, 100}, {2, 100}} {
		worker := exec.Command(must.Get(os.Executable()), workerCommand, model, strconv.Itoa(c.workers))
		for i := range memoryPhotos {
			worker.Args = append(worker.Args, b.paths[i*len(b.paths)/memoryPhotos])
		}
		worker.Env, worker.Stderr = append(os.Environ(), fmt.Sprint("GOGC=", c.gcPercent)), os.Stderr
		megabytes := must.Get(strconv.ParseFloat(string(must.Get(worker.Output())), 64)) * 1024 / 1e6
		printRow(strconv.Itoa(c.workers), strconv.Itoa(c.gcPercent),
			fmt.Sprintf("%.0f", megabytes), fmt.Sprintf("%.0f", megabytes/float64(c.workers)))
	}
}

// detectAndPrintPeak takes a model, a number of workers and photos, and prints kibibytes.
func detectAndPrintPeak(args []string) {
	dev, paths := openDevice(isa.Best(), must.Get(strconv.Atoi(args[1]))), args[2:]
	d := must.Get(detector.Load(dev.Device, must.Get(stored.Open(args[0]))))
	dev.Pool().For(len(paths), func(i int) { detectFile(d, paths[i]) })
	fmt.Printf("%s", regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(must.Get(os.ReadFile("/proc/self/status")))[1])
}
