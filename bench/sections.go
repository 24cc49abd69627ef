//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"golang.org/x/image/draw"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/metric"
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

// scoreTime is the mean time to score a photo's proposals.
func (b *bench) scoreTime(models backend.LinearModels) (seconds float64) {
	dev := openDevice(b.sets[0], 1)
	loaded := must.Get(dev.backend.LoadModels(models))
	for _, p := range b.chosen {
		scene, windows := b.scene(dev, p), p.tile.Windows(p.boxes)
		seconds += b.best(func() { must.Get(scene.Score(windows, loaded)) })
		must.Do(scene.Close())
	}
	return seconds / float64(b.photos)
}

func proposals(p photo) []dataset.Box { return p.boxes }

func (b *bench) pruning() {
	printHeader("Pooling and scoring one class that keeps half of its blocks:", "dropped", "ms a photo", "speed-up")
	models, random := linearModels(1, backend.Intra), rand.New(rand.NewPCG(2, 2))
	whole := b.scoreTime(models)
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
		for block := range paper().Blocks() {
			models.Kept = append(models.Kept, mask.keeps(block/models.Components, block%models.Components))
		}
		seconds := b.scoreTime(models)
		printRow(mask.dropped, milliseconds(seconds), times(whole/seconds))
	}
}

// threads also times hashing, which shares nothing: a virtual machine's second core is not always a whole one.
func (b *bench) threads() {
	const rounds = 3
	devices := [2]*device{openDevice(b.sets[0], 1), openDevice(b.sets[0], 2)}
	load := func(dev *device) *detector.Detector { return must.Get(detector.Load(dev.Device, b.model())) }
	detectors := [2]*detector.Detector{load(devices[0]), load(devices[1])}
	printHeader("Photo file to 20-class detections, in milliseconds a photo by the wall clock:",
		"", "one thread", "two threads", "speed-up")
	row := func(what string, count int, work func(d *detector.Detector, pool *parallel.Pool)) {
		best := [2]float64{math.Inf(1), math.Inf(1)}
		for round := range 2 * rounds {
			i := round % 2
			cores, start := runtime.GOMAXPROCS(i+1), time.Now()
			work(detectors[i], devices[i].Pool())
			best[i] = min(best[i], time.Since(start).Seconds()/float64(count))
			runtime.GOMAXPROCS(cores)
		}
		printRow(what, milliseconds(best[0]), milliseconds(best[1]), times(best[0]/best[1]))
	}
	// Twice through the photos, so that the last one's tail counts for little.
	row("a batch", 2*b.photos, func(d *detector.Detector, pool *parallel.Pool) {
		pool.For(2*b.photos, func(j int) { detectFile(d, b.chosen[j%b.photos].path) })
	})
	row("one photo at a time", b.photos, func(d *detector.Detector, _ *parallel.Pool) {
		for _, p := range b.chosen {
			detectFile(d, p.path)
		}
	})
	row("control: SHA-256 of 512 MiB", 1, func(_ *detector.Detector, pool *parallel.Pool) {
		block := make([]byte, 1<<18)
		pool.For(1<<11, func(int) { sha256.Sum256(block) })
	})
}

func (b *bench) growth() {
	photos, dev := b.chosen[:min(b.photos, 2)], openDevice(b.sets[0], 1)
	printHeader("Ten times the work, in milliseconds a photo:", "", "before", "after", "growth")
	// Each work makes a photo's job. The two take turns, so that a change in the machine's speed reaches both.
	row := func(what string, before, after func(photo) func()) {
		var total [2]float64
		for _, p := range photos {
			jobs, best := [2]func(){before(p), after(p)}, [2]float64{math.Inf(1), math.Inf(1)}
			for round := range 6 {
				best[round%2] = min(best[round%2], timing{1, b.budget}.best(jobs[round%2]))
			}
			total[0], total[1] = total[0]+best[0], total[1]+best[1]
		}
		n := float64(len(photos))
		printRow(what, milliseconds(total[0]/n), milliseconds(total[1]/n), times(total[1]/total[0]))
	}
	scoring := func(count int, boxes func(photo) []dataset.Box) func(photo) func() {
		models := must.Get(dev.backend.LoadModels(linearModels(count, backend.Intra)))
		return func(p photo) func() {
			scene, windows := b.scene(dev, p), p.tile.Windows(boxes(p))
			return func() { must.Get(scene.Score(windows, models)) }
		}
	}
	quantizing := func(p photo) func() { return func() { must.Do(b.scene(dev, p).Close()) } }
	enlarged := func(work func(photo) func()) func(photo) func() {
		return func(p photo) func() { return work(enlarge(p, math.Sqrt(10))) }
	}
	base := scoring(classes, proposals)
	row("pool and score, 10× the windows", base, scoring(classes, tenfold))
	row("pool and score, 20 to 200 classes", base, scoring(10*classes, proposals))
	row("pool and score, 10× the pixels", base, enlarged(base))
	row("SIFT, PCA and assignment, 10× the pixels", quantizing, enlarged(quantizing))
}

// tenfold moves each copy of a window a little, since equal windows would be kinder to the cache.
func tenfold(p photo) []dataset.Box {
	boxes, random := slices.Repeat(p.boxes, 10), rand.New(rand.NewPCG(3, 3))
	for i, box := range boxes {
		boxes[i] = detector.Offsets{0.1 * random.NormFloat64(), 0.1 * random.NormFloat64()}.Move(box, p.Bounds())
	}
	return boxes
}

// enlarge scales a photo and its windows.
func enlarge(p photo, by float64) photo {
	pixels := image.NewRGBA(image.Rect(0, 0, int(by*float64(p.image.Width)), int(by*float64(p.image.Height))))
	draw.BiLinear.Scale(pixels, pixels.Rect, p.Pixels(), p.Pixels().Rect, draw.Src, nil)
	r := paper()
	r.MaxSide, r.Selective.Proposals = backend.MaxSide, 0
	large := newPhoto(p.path, pixels, r)
	for _, box := range p.boxes {
		large.boxes = append(large.boxes, dataset.Box{X0: by * box.X0, Y0: by * box.Y0, X1: by * box.X1, Y1: by * box.Y1})
	}
	return large
}
