//go:build linux

package main

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/image/draw"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/backend"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/isa"
	"github.com/fishervec/fishervec/internal/metric"
)

// proposalQuality needs all of a dataset's photos to say much.
func (b *bench) proposalQuality() {
	var ours, theirs [][]dataset.Box
	for _, p := range b.chosen {
		var found, proposed []dataset.Box
		for _, box := range p.boxes {
			found = append(found, p.Enlarge(box))
		}
		boxes, ok := b.opencvBoxes[p.path]
		if !ok {
			boxes = b.peers.time("opencv_proposals", p.path, arrays{"size": p.size()}, timing{1, b.budget}).output
		}
		for i := range boxes.Rows {
			proposed = append(proposed, p.Enlarge(boxOf(boxes.Row(i))))
		}
		ours, theirs = append(ours, found), append(theirs, proposed)
	}
	printHeader(fmt.Sprintf("Proposals on these %d photos:", b.photos), "", "recall", "MABO")
	for i, boxes := range [][][]dataset.Box{ours, theirs} {
		recall, mabo := metric.Proposals(b.set, boxes)
		printRow([]string{"ours", "OpenCV, fast mode"}[i], fmt.Sprintf("%.3f", recall), fmt.Sprintf("%.3f", mabo))
	}
}

// scoreTime is the mean time to score the windows that boxes chooses in each photo.
func (b *bench) scoreTime(photos []photo, models backend.LinearModels, boxes func(photo) []dataset.Box) (seconds float64) {
	dev := openDevice(b.sets[0], 1)
	loaded := must(dev.Backend().LoadModels(models))
	for _, p := range photos {
		scene, windows := b.scene(dev, p), detector.Paper().Windows(boxes(p))
		seconds += b.best(func() { must(scene.Score(windows, loaded)) })
		check(scene.Close())
	}
	return seconds / float64(len(photos))
}

func proposals(p photo) []dataset.Box { return p.boxes }

func (b *bench) pruning() {
	printHeader("Pooling and scoring one class that keeps half of its blocks:", "dropped", "ms a photo", "speed-up")
	models, random := linearModels(1, backend.Intra), rand.New(rand.NewPCG(2, 2))
	whole := b.scoreTime(b.chosen, models, proposals)
	printRow("nothing", milliseconds(whole), "")
	for _, mask := range []struct {
		dropped string
		keeps   func(region, gaussian int) bool
	}{
		{"every other Gaussian", func(_, k int) bool { return k%2 == 0 }},
		{"the roots, and cells at random", func(region, _ int) bool { return region > 0 && random.IntN(32) < 17 }},
		{"any block at random", func(int, int) bool { return random.IntN(2) == 0 }},
	} {
		models.Kept = nil
		for block := range detector.Paper().Blocks() {
			models.Kept = append(models.Kept, mask.keeps(block/models.Components, block%models.Components))
		}
		seconds := b.scoreTime(b.chosen, models, proposals)
		printRow(mask.dropped, milliseconds(seconds), times(whole/seconds))
	}
}

func (b *bench) threads() {
	var batch, single [2]float64
	for i := range batch {
		cores := runtime.GOMAXPROCS(i + 1)
		dev := openDevice(b.sets[0], i+1)
		d := must(detector.Load(dev, b.model()))
		// Twice through the photos, so that the last one's tail counts for little.
		batch[i] = b.bestElapsed(func() {
			dev.Pool().For(2*b.photos, func(j int) { detectFile(d, b.chosen[j%b.photos].path) })
		}) / 2
		for _, p := range b.chosen {
			single[i] += b.bestElapsed(func() { detectFile(d, p.path) })
		}
		runtime.GOMAXPROCS(cores)
	}
	printHeader("Photo file to 20-class detections, in milliseconds a photo:", "", "one thread", "two threads", "speed-up")
	for i, t := range [][2]float64{batch, single} {
		n := float64(b.photos)
		printRow([]string{"a batch", "one photo at a time"}[i], milliseconds(t[0]/n), milliseconds(t[1]/n), times(t[0]/t[1]))
	}
}

func (b *bench) growth() {
	printHeader("Ten times the work, in milliseconds a photo:", "", "before", "after", "growth")
	row := func(what string, before, after float64) {
		printRow(what, milliseconds(before), milliseconds(after), times(after/before))
	}
	photos, models := b.chosen[:min(b.photos, 2)], linearModels(classes, backend.Intra)
	base := b.scoreTime(photos, models, proposals)
	row("pool and score, 10× the windows", base, b.scoreTime(photos, models, func(p photo) []dataset.Box { return slices.Repeat(p.boxes, 10) }))
	row("pool and score, 20 to 200 classes", base, b.scoreTime(photos, linearModels(10*classes, backend.Intra), proposals))

	var enlarged []photo
	for _, p := range photos {
		enlarged = append(enlarged, enlarge(p, math.Sqrt(10)))
	}
	row("pool and score, 10× the pixels", base, b.scoreTime(enlarged, models, proposals))
	dev := openDevice(b.sets[0], 1)
	sceneTime := func(photos []photo) (seconds float64) {
		for _, p := range photos {
			seconds += timing{3, math.MaxInt64}.best(func() { check(b.scene(dev, p).Close()) })
		}
		return seconds / float64(len(photos))
	}
	row("SIFT, PCA and assignment, 10× the pixels", sceneTime(photos), sceneTime(enlarged))
}

// enlarge scales a photo and its windows.
func enlarge(p photo, by float64) photo {
	pixels := image.NewRGBA(image.Rect(0, 0, int(by*float64(p.image.Width)), int(by*float64(p.image.Height))))
	draw.BiLinear.Scale(pixels, pixels.Rect, p.Pixels, p.Pixels.Rect, draw.Src, nil)
	r := detector.Paper()
	r.MaxSide, r.Proposals = backend.MaxSide, 0
	large := newPhoto(p.path, pixels, r)
	for _, box := range p.boxes {
		large.boxes = append(large.boxes, dataset.Box{X0: by * box.X0, Y0: by * box.Y0, X1: by * box.X1, Y1: by * box.Y1})
	}
	return large
}

// workerCommand runs detection in a process of its own, whose peak memory is then detection's alone.
const workerCommand = "detect-and-print-peak"

func (b *bench) memory() {
	model := filepath.Join(b.scratch, "detector")
	check(b.model().Save(model))
	printHeader("Peak resident memory of a process that loads the 20-class model and detects in a batch:", "workers", "MB", "MB a worker")
	for workers := 1; workers <= 2; workers++ {
		worker := exec.Command(must(os.Executable()), workerCommand, model, strconv.Itoa(workers))
		for _, p := range slices.Repeat(b.chosen, 3) {
			worker.Args = append(worker.Args, p.path)
		}
		worker.Stderr = os.Stderr
		megabytes := must(strconv.ParseFloat(string(must(worker.Output())), 64)) * 1024 / 1e6
		printRow(strconv.Itoa(workers), fmt.Sprintf("%.0f", megabytes), fmt.Sprintf("%.0f", megabytes/float64(workers)))
	}
}

// detectAndPrintPeak takes a model, a number of workers and photos, and prints kibibytes.
func detectAndPrintPeak(args []string) {
	dev, paths := openDevice(isa.Best(), must(strconv.Atoi(args[1]))), args[2:]
	d := must(detector.Load(dev, must(detector.Open(args[0]))))
	dev.Pool().For(len(paths), func(i int) { detectFile(d, paths[i]) })
	fmt.Printf("%s", regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(must(os.ReadFile("/proc/self/status")))[1])
}
