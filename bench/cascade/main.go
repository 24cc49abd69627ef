// Command cascade times each stage of a detector on one thread, beside the least time that its arithmetic could take.
//
//	go run ./bench/cascade -model model.safetensors -data DATASET
package main

import (
	"context"
	"flag"
	"fmt"
	"image"
	"log"
	"math"
	"slices"
	"time"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/kernel"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/stored"
	"github.com/fishervec/fishervec/internal/feature"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// stage is a row of the table: sums over the photos.
type stage struct {
	seconds, operations, items float64
}

// add times work, and keeps the best of three runs.
func (s *stage) add(work func()) float64 {
	seconds := best(work)
	s.seconds += seconds
	return seconds
}

func best(work func()) float64 {
	least := math.Inf(1)
	for range 3 {
		start := time.Now()
		work()
		least = min(least, time.Since(start).Seconds())
	}
	return least
}

// ceiling is the operations a second of a matrix product that stays in the cache.
func ceiling() float64 {
	const rows, dims, repeats = 16, 64, 20_000
	k := kernel.Best()
	x, panel, out := make([]float32, rows*dims), make([]float32, dims*k.Panel), make([]float32, rows*k.Panel)
	return float64(2*rows*dims*k.Panel*repeats) / best(func() {
		for range repeats {
			k.Project(out, k.Panel, x, dims, panel, k.Panel, dims)
		}
	})
}

type profile struct {
	detector                                                          *detector.Detector
	decoding, resampling, scene, first, scoring, regression, suppress stage
}

func (p *profile) addPhoto(im dataset.Image) {
	m := p.detector.Model()
	var img image.Image
	var photo detector.Photo
	p.decoding.add(func() { img = must(im.LoadReduced(m.DecodedSide(0))) })
	p.resampling.add(func() {
		photo = must(detector.NewPhoto(img, m.Scale, 0))
		if tiles := m.Tiles(photo); len(tiles) == 1 {
			photo.Pixels() // Tiles of a larger photo are resampled with their scenes.
		}
	})
	ranked := make([][]detector.Candidate, len(m.Classes))
	for index, tile := range m.Tiles(photo) {
		p.scene.add(func() { must(0, must(p.detector.Scene(tile)).Close()) })
		must(0, p.detector.WithScene(tile, func(scene *detector.Scene) error {
			detector.Merge(ranked, p.addScene(scene), index)
			return nil
		}))
	}
	p.suppress.add(func() {
		for _, candidates := range ranked {
			detector.Rank(candidates)
		}
		must(p.detector.Suppress(context.Background(), photo, ranked, detector.Filter{}))
	})
}

func (p *profile) addScene(scene *detector.Scene) (searches []detector.Search) {
	m := p.detector.Model()
	classes, locators := len(m.Classes), len(m.Locators())
	for i, c := range m.Channels {
		patches := float64(len(scene.Channels[i].Centres()))
		p.scene.items += patches
		p.scene.operations += patches * float64(2*c.Input().Dims*c.Dims()+4*c.Dims()*c.Components)
		if c.Name == m.Dense.Channel {
			p.first.operations += patches * float64(2*locators*backend.VoteCells*backend.VoteDims)
			for _, place := range scene.FirstStage().Slides() {
				s := scene.FirstStage().Slide(place)
				p.first.items += float64(s.Columns * s.Rows)
				p.first.operations += float64(s.Columns*s.Rows) * 5 * backend.VoteCells
			}
		}
	}
	var windows []dataset.Box
	p.first.add(func() { windows = must(scene.Candidates(m.Propose(scene.Tile.Photo, nil))) })
	count := func(s *stage, windows []dataset.Box, models int) {
		for _, x := range must(scene.Encode(windows)) {
			// Each number is pooled, squared for its block's length, and multiplied by each model.
			s.items, s.operations = s.items+1, s.operations+float64(2*len(x.Values)*(2+models))
		}
	}
	count(&p.scoring, windows, classes)
	scoring := p.scoring.add(func() { must(scene.Margins(windows)) })
	p.regression.seconds += best(func() { searches = must(scene.Search(context.Background(), windows)) }) - scoring
	for group := range slices.Chunk(searches, classes/locators) {
		count(&p.regression, movedWindows(group, windows), len(group)+len(detector.Offsets{}))
	}
	return searches
}

// movedWindows lists what regression made for classes that share it. It lacks those that no class kept.
func movedWindows(searches []detector.Search, given []dataset.Box) (moved []dataset.Box) {
	for _, search := range searches {
		for _, c := range search.Final {
			if !slices.Contains(given, c.Window) && !slices.Contains(moved, c.Window) {
				moved = append(moved, c.Window)
			}
		}
	}
	return moved
}

func main() {
	model := flag.String("model", "", "a detector")
	data := flag.String("data", "", "a dataset, whose test photos are timed")
	flag.Parse()

	dev := must(feature.DeviceOf(must(fv.OpenWith(fv.DeviceConfig{Target: fv.CPU, Threads: 1}))))
	p := profile{detector: must(detector.Load(dev, must(stored.Open(*model))))}
	images := must(dataset.Open(*data, dataset.Options{Split: "test"})).Images
	for _, im := range images {
		p.addPhoto(im)
	}
	n, peak := float64(len(images)), ceiling()
	fmt.Printf("%s, with a ceiling of %.0f GFLOP/s. Means of %.0f photos:\n\n", dev.Name(), peak/1e9, n)
	fmt.Println("| stage | patches or windows | ms | lower bound |\n| --- | --- | --- | --- |")
	for _, row := range []struct {
		name string
		stage
	}{
		{"decoding", p.decoding}, {"resampling", p.resampling}, {"patches, PCA and assignment", p.scene},
		{"first stage", p.first}, {"Fisher vectors and templates of the survivors", p.scoring},
		{"regression", p.regression}, {"suppression", p.suppress},
	} {
		items, bound := "", ""
		if row.items > 0 {
			items, bound = fmt.Sprintf("%.0f", row.items/n), fmt.Sprintf("%.2f", 1000*row.operations/peak/n)
		}
		fmt.Printf("| %s | %s | %.1f | %s |\n", row.name, items, 1000*row.seconds/n, bound)
	}
}
