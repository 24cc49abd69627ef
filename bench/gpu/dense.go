package main

import (
	"fmt"
	"math"
	"sync"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/parallel"
)

// The sizes of a cascade's first stage.
const (
	layers  = 6
	binSize = 4
)

// dense times the search of each photo's layers, on the card and then on one thread of the CPU.
func (b *bench) dense() {
	b.denseOn(b.dev, "")
	host := cpu.Open(backend.CPUOptions{Set: isa.Best(), Pool: parallel.NewPool(1)})
	defer host.Close()
	b.denseOn(host, ", CPU")
}

func (b *bench) denseOn(dev backend.Device, suffix string) {
	vocabulary := must.Get(dev.LoadVocabulary(&b.Projection, b.Mixture))
	// Each is made in its first, untimed run.
	scenes := make([]func() backend.Scene, len(b.Photos))
	for i, p := range b.Photos {
		scenes[i] = sync.OnceValue(func() backend.Scene { return sceneOf(vocabulary, p.layered()) })
	}
	for _, variant := range []struct{ models, limit int }{{1, 300}, {classes, 300}, {classes, 20_000}} {
		models := must.Get(dev.LoadDenseModels(randomDenseModels(variant.models)))
		lattices := make([][]backend.Lattice, len(b.Photos))
		for i, p := range b.Photos {
			lattices[i] = p.lattices(variant.models)
		}
		name := fmt.Sprintf("dense search, %d x %d peaks%s", variant.models, variant.limit, suffix)
		b.eachPhoto(name, func(i int, _ photo) {
			must.Get(scenes[i]().Peaks(lattices[i], models, -math.MaxFloat32, variant.limit))
		})
	}
}

func (p photo) layered() *backend.Image {
	p.Image.Sampling = backend.Sampling{Scales: 1, Factor: 1.2, Layers: layers, LayerFactor: math.Sqrt2}
	return &p.Image
}

// lattices slides five shapes of each model over each layer that they fit in.
func (p photo) lattices(models int) (all []backend.Lattice) {
	for _, layer := range p.layered().Stack(p.Image.Width, p.Image.Height) {
		l := backend.Lattice{
			Y: layer.Top, BinsPerUnit: 1.0 / binSize, Columns: layer.Width / binSize, Rows: layer.Height / binSize,
		}
		for model := range models {
			for _, cell := range [][2]int{{4, 9}, {5, 7}, {6, 6}, {7, 5}, {9, 4}} {
				columns, rows := l.Columns-backend.VoteGrid*cell[0]+1, l.Rows-backend.VoteGrid*cell[1]+1
				if columns > 0 && rows > 0 {
					l.Slides = append(l.Slides,
						backend.Slide{Model: model, CellWidth: cell[0], CellHeight: cell[1], Columns: columns, Rows: rows})
				}
			}
		}
		all = append(all, l)
	}
	return all
}

func randomDenseModels(count int) backend.DenseModels {
	weights := backend.NewMatrix(count, backend.VoteCells*components*backend.VoteDims)
	fillNormal(weights.Data)
	return backend.DenseModels{Components: components, Weights: weights}
}
