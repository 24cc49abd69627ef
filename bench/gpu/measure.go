package main

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

// bench times whole calls on the host's clock, so copies and waits are included.
type bench struct {
	*workload
	dev        backend.Device
	vocabulary backend.Vocabulary
	repeats    int
	only       *regexp.Regexp
	suffix     string             // of each measurement's name
	times      map[string]float64 // milliseconds
	scores     []backend.Matrix   // of each photo
	next       backend.Mixture    // after the EM step
}

// measure records the mean, over items, of each item's median time after one untimed run.
func (b *bench) measure(name string, items int, each float64, run func(item int)) {
	if name += b.suffix; !b.only.MatchString(name) {
		return
	}
	times := make([][]float64, items)
	for range b.repeats + 1 {
		// Items take turns, so that none finds its own data in the cache.
		for item := range items {
			start := time.Now()
			run(item)
			times[item] = append(times[item], time.Since(start).Seconds()*1000/each)
		}
	}
	slowest := 0.0
	for _, own := range times {
		median := slices.Sorted(slices.Values(own[1:]))[b.repeats/2]
		b.times[name] += median / float64(items)
		slowest = max(slowest, median)
	}
	fmt.Printf("%-52s %7.3f ms, slowest %7.3f\n", name, b.times[name], slowest)
}

func (b *bench) eachPhoto(name string, run func(i int, p photo)) {
	b.measure(name, len(b.Photos), 1, func(i int) { run(i, b.Photos[i]) })
}

// measureAll closes the device, and with it all that the parts load.
func (b *bench) measureAll(parts ...func()) {
	b.vocabulary = must.Get(b.dev.LoadVocabulary(&b.Projection, b.Mixture))
	for _, part := range parts {
		part()
	}
	must.Do(b.dev.Close())
}

// measureBaseline repeats, on a copy of the bench, the parts that have baseline kernels.
func (b bench) measureBaseline() {
	b.dev, b.suffix = openCard(true), ", baseline"
	b.measureAll(b.detection, b.stages, b.step)
}

func sceneOf(vocabulary backend.Vocabulary, img *backend.Image) backend.Scene {
	return must.Get(vocabulary.Scene(backend.Source{Image: img}, backend.Assignment{}))
}

func (b *bench) detection() {
	models := must.Get(b.dev.LoadModels(randomModels(classes, backend.Intra)))
	detect := func(p photo) backend.Matrix {
		scene := sceneOf(b.vocabulary, &p.Image)
		defer scene.Close()
		return must.Get(scene.Score(p.Windows, models))
	}
	b.scores = make([]backend.Matrix, len(b.Photos))
	b.eachPhoto("pixels to scores", func(i int, p photo) { b.scores[i] = detect(p) })
	const callers = 4
	b.measure("pixels to scores, 4 in flight", 1, float64(callers*len(b.Photos)), func(int) {
		var group sync.WaitGroup
		for range callers {
			group.Go(func() {
				for _, p := range b.Photos {
					detect(p)
				}
			})
		}
		group.Wait()
	})
}

func (b *bench) stages() {
	b.eachPhoto("pixels to scene", func(_ int, p photo) { must.Do(sceneOf(b.vocabulary, &p.Image).Close()) })
	// Each is made in its first, untimed run.
	scenes := make([]func() backend.Scene, len(b.Photos))
	for i, p := range b.Photos {
		scenes[i] = sync.OnceValue(func() backend.Scene { return sceneOf(b.vocabulary, &p.Image) })
	}
	for _, variant := range []struct {
		name   string
		models backend.LinearModels
	}{
		{"1 class", randomModels(1, backend.Intra)},
		{"5 classes", randomModels(5, backend.Intra)},
		{"20 classes", randomModels(classes, backend.Intra)},
		{"100 classes", randomModels(100, backend.Intra)},
		{"20 classes, a quarter kept", pruned(randomModels(classes, backend.Intra))},
		{"20 classes, signed sqrt", randomModels(classes, backend.SignedSqrt)},
	} {
		models := must.Get(b.dev.LoadModels(variant.models))
		b.eachPhoto("pool and score, "+variant.name, func(i int, p photo) { must.Get(scenes[i]().Score(p.Windows, models)) })
	}
	encoded := make([][]backend.Vector, len(b.Photos))
	b.eachPhoto("encode 20 windows", func(i int, p photo) {
		p.Windows.Edges = p.Windows.Edges[:min(20, p.Windows.Len())*2*(grid+1)]
		encoded[i] = must.Get(scenes[i]().Encode(p.Windows, backend.Intra))
	})
	b.copyVectors(encoded)
	b.eachPhoto("pixels to whole-image statistics", func(_ int, p photo) {
		soft := backend.Assignment{Soft: true, MinPosterior: backend.NegligiblePosterior}
		must.Get(b.vocabulary.Statistics(backend.Source{Image: &p.Image}, soft, nil))
	})
}

// copyVectors times a lower bound on encoding: the host's one copy of the result.
func (b *bench) copyVectors(encoded [][]backend.Vector) {
	if b.suffix != "" || encoded[0] == nil {
		return
	}
	bytes := 0
	for _, v := range slices.Concat(encoded...) {
		bytes += 4 * len(v.Values)
	}
	name := fmt.Sprintf("encode 20 windows: copying their %.1f MB", float64(bytes)/1e6/float64(len(encoded)))
	b.eachPhoto(name, func(i int, _ photo) {
		for j, v := range encoded[i] {
			encoded[i][j].Values = slices.Clone(v.Values)
		}
	})
}

func (b *bench) step() {
	samples := must.Get(b.dev.LoadSamples(b.Samples))
	b.measure("EM step", 1, 1, func(int) {
		next, _, err := gmm.Step(samples, b.LargeMixture, gmm.DefaultVarianceFloor)
		must.Do(err)
		b.next = next
	})
}
