//go:build linux

package main

import (
	"context"
	"fmt"
	"image"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/training"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

const (
	classes = 20
	// Vocabularies are learnt from the photos, briefly: how crowded their Gaussians are decides the work.
	sampleCount, learningSamples, learningSteps = 200_000, 40_000, 15
)

// bench holds the photos, and what is learnt from them.
type bench struct {
	options
	peers   *server
	helper  *device // prepares inputs
	scratch string
	set     *dataset.Set // the chosen photos
	chosen  []photo
	paths   []string // of the whole dataset

	vocabulary feature.Codebook
	samples    backend.Matrix // projected
	model      func() *detector.Model
	embedders  map[int]string // files, by K

	opencvBoxes map[string]backend.Matrix // by path, from the timed runs
}

type photo struct {
	detector.Photo
	tile  detector.Tile
	path  string
	image backend.Image
	boxes []dataset.Box
}

// device keeps its back end at hand, so that single operations can be timed.
type device struct {
	*feature.Device
	backend backend.Device
}

func openDevice(set isa.Set, threads int) *device {
	pool := parallel.NewPool(threads)
	b := cpu.Open(backend.CPUOptions{Set: set, Pool: pool})
	return &device{feature.NewDevice(b, pool), b}
}

func paper() *detector.Model { return &detector.Model{Architecture: training.Paper().Architecture} }

func newPhoto(path string, img image.Image, m *detector.Model) photo {
	p := must.Get(detector.NewPhoto(img, m.Scale, 0))
	sources := must.Get(must.Get(m.Channels[0].Descriptor.Load(nil)).Describe(p.Pixels(), feature.Layers{}))
	grey := *sources[0].Image
	grey.Pix, grey.Colour = raster.Grey(grey.Colour), nil // The peers take grey pixels.
	return photo{p, m.Tiles(p)[0], path, grey, m.Propose(p, nil)}
}

func newBench(o options) *bench {
	b := &bench{options: o, helper: openDevice(isa.Best(), 0)}
	b.embedders, b.opencvBoxes = map[int]string{}, map[string]backend.Matrix{}
	b.set = must.Get(dataset.Open(o.data, dataset.Options{Split: o.split}))
	all := b.set.Images
	if o.photos > len(all) {
		log.Fatalf("%s has only %d photos", o.data, len(all))
	}
	for _, im := range all {
		b.paths = append(b.paths, im.Path)
	}
	b.peers, b.scratch, b.set.Images = startServer(o), must.Get(os.MkdirTemp("", "fv-bench")), nil
	descriptors := backend.Matrix{Cols: backend.SIFTDims}
	for i := range o.photos {
		im := all[i*len(all)/o.photos]
		p := newPhoto(im.Path, must.Get(im.Load()), paper())
		b.set.Images, b.chosen = append(b.set.Images, im), append(b.chosen, p)
		picked := spaced(b.describe(p), (sampleCount+i)/o.photos)
		descriptors.Rows, descriptors.Data = descriptors.Rows+picked.Rows, append(descriptors.Data, picked.Data...)
	}
	c := paper().Channels[0]
	b.vocabulary = must.Get(b.helper.Learn(context.Background(), spaced(descriptors, learningSamples),
		feature.Learning{PCADims: c.Dims(), Mixture: gmm.Options{Components: c.Components, Iterations: learningSteps}}))
	b.samples = must.Get(b.helper.backend.Project(descriptors, *b.vocabulary.Projection))
	b.model = sync.OnceValue(b.newModel)
	return b
}

func (b *bench) close() {
	b.peers.stop()
	must.Do(os.RemoveAll(b.scratch))
}

// spaced returns n evenly spaced rows.
func spaced(m backend.Matrix, n int) backend.Matrix {
	out := backend.NewMatrix(n, m.Cols)
	for i := range n {
		copy(out.Row(i), m.Row(i*m.Rows/n))
	}
	return out
}

func (b *bench) describe(p photo) backend.Matrix {
	return must.Get(b.helper.backend.Describe(p.image, nil))
}

func (p photo) size() backend.Matrix { return rowOf(float32(p.image.Width), float32(p.image.Height)) }

func (p photo) layout() backend.Layout { return p.image.Layout(p.image.Width, p.image.Height) }

func (b *bench) scene(dev *device, p photo) backend.Scene {
	vocabulary := must.Get(dev.backend.LoadVocabulary(b.vocabulary.Projection, b.vocabulary.Mixture))
	return must.Get(vocabulary.Scene(backend.Source{Image: &p.image}, backend.Assignment{}))
}

// linearModels have random weights, since no stage's time depends on them.
func linearModels(count int, n backend.Normalization) backend.LinearModels {
	r, random := paper(), rand.New(rand.NewPCG(1, 1))
	m := backend.LinearModels{
		Grid: r.Grid, Components: r.Channels[0].Components, Dims: r.Channels[0].Dims(), Normalization: n,
		Weights: backend.NewMatrix(count, r.Blocks()*r.Width()), Bias: make([]float32, count),
	}
	for i := range m.Weights.Data {
		m.Weights.Data[i] = 2*random.Float32() - 1
	}
	return m
}

func (b *bench) newModel() *detector.Model {
	m := paper()
	m.Channels[0].Codebook = b.vocabulary
	weights := linearModels(classes, backend.Intra).Weights
	for i := range classes {
		class := detector.Class{Name: fmt.Sprint(i), Slope: 1}
		class.Sizes.Deviation = [2]float64{1, 1}
		class.Classifier = m.Shape().NewWeights()
		class.Classifier.Blocks = weights.Row(i)
		m.Classes = append(m.Classes, class)
	}
	return m
}

// embedder loads an embedder of the projected descriptors.
func (b *bench) embedder(components int) *fv.Embedder {
	dev := must.Get(fv.OpenWith(fv.DeviceConfig{Target: fv.CPU, Threads: 1}))
	if b.embedders[components] == "" {
		b.embedders[components] = filepath.Join(b.scratch, fmt.Sprint("embedder", components))
		inputs := []fv.Input{{Descriptors: fv.Matrix(spaced(b.samples, learningSamples))}}
		learnt := must.Get(fv.Learn(context.Background(), dev, inputs,
			fv.Config{Components: components, Iterations: learningSteps}))
		must.Do(learnt.Save(b.embedders[components]))
	}
	return must.Get(fv.LoadEmbedder(dev, b.embedders[components]))
}

func (b *bench) embedderMixture(components int) backend.Mixture {
	v := b.embedder(components).Vocabulary()
	return backend.Mixture{Weights: v.Weights, Means: backend.Matrix(v.Means), Variances: backend.Matrix(v.Variances)}
}

func (a arrays) withMixture(m backend.Mixture) arrays {
	a["priors"], a["means"], a["variances"] = rowOf(m.Weights...), m.Means, m.Variances
	return a
}

func (a arrays) withVocabulary(v feature.Codebook) arrays {
	a["centre"], a["basis"] = rowOf(v.Projection.Mean...), v.Projection.Basis
	return a.withMixture(v.Mixture)
}

func boxMatrix(boxes []dataset.Box) backend.Matrix {
	m := backend.Matrix{Rows: len(boxes), Cols: 4}
	for _, b := range boxes {
		m.Data = append(m.Data, float32(b.X0), float32(b.Y0), float32(b.X1), float32(b.Y1))
	}
	return m
}

func gaussiansOf(e backend.Entries) backend.Matrix {
	m := backend.NewMatrix(1, len(e.Gaussian))
	for i, k := range e.Gaussian {
		m.Data[i] = float32(k)
	}
	return m
}
