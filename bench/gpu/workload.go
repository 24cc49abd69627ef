package main

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/detector/selective"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/format/outfile"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/learn/gmm"
	"github.com/fishervec/fishervec/internal/learn/pca"
)

// The paper's sizes.
const (
	dims, components, grid = 64, 64, 4
	classes                = 20
)

type photo struct {
	Image   backend.Image
	Windows backend.Windows
}

// workload has real photos, proposals and vocabularies. The models are random, which costs the same.
type workload struct {
	Photos       []photo
	Projection   backend.Projection
	Mixture      backend.Mixture
	Samples      backend.Matrix
	LargeMixture backend.Mixture
}

// listPhotos returns all of a folder's, which must be enough.
func listPhotos(s settings) []string {
	paths := must.Get(imagefile.List([]string{s.photos}))
	if len(paths) < s.count {
		log.Fatalf("%s has %d photos, and %d are needed", s.photos, len(paths), s.count)
	}
	return paths
}

func prepare(dev backend.Device, s settings) *workload {
	if s.load != "" {
		return load(s.load)
	}
	paths := listPhotos(s)
	ctx, pool, w := context.Background(), parallel.NewPool(0), &workload{}
	descriptors := backend.Matrix{Cols: backend.SIFTDims}
	for i, path := range paths {
		rgba := raster.Fit(must.Get(imagefile.Open(path)), s.side)
		p := photo{Windows: backend.Windows{Grid: grid}, Image: backend.Image{
			Width: rgba.Rect.Dx(), Height: rgba.Rect.Dy(), Pix: raster.Grey(rgba),
			Sampling: backend.Sampling{Scales: 15, Factor: 1.2},
		}}
		picked := must.Get(dev.Describe(p.Image, spread(p.patches(), (s.samples-descriptors.Rows)/(len(paths)-i))))
		descriptors.Rows, descriptors.Data = descriptors.Rows+picked.Rows, append(descriptors.Data, picked.Data...)
		if i%(len(paths)/s.count) == 0 && len(w.Photos) < s.count {
			for _, r := range selective.Propose(rgba, s.windows, pool) {
				p.Windows.Add(float64(r.Min.X), float64(r.Min.Y), float64(r.Max.X), float64(r.Max.Y))
			}
			w.Photos = append(w.Photos, p)
		}
	}
	w.Projection = must.Get(pca.Fit(ctx, thin(descriptors), dims, false, pool))
	w.Samples = must.Get(dev.Project(descriptors, w.Projection))
	fit := func(components int) backend.Mixture {
		return must.Get(gmm.Fit(ctx, dev, thin(w.Samples), gmm.Options{Components: components, Iterations: s.steps}))
	}
	w.Mixture, w.LargeMixture = fit(components), fit(s.components)
	return w
}

func load(path string) *workload {
	file, w := must.Get(os.Open(path)), &workload{}
	defer file.Close()
	must.Do(gob.NewDecoder(file).Decode(w))
	return w
}

func (w *workload) save(path string) {
	must.Do(outfile.Write(path, func(file io.Writer) error { return gob.NewEncoder(file).Encode(w) }))
}

func (p photo) patches() int { return p.Image.Layout(p.Image.Width, p.Image.Height).Patches }

// spread picks up to count of total indices, evenly.
func spread(total, count int) []int32 {
	picks := make([]int32, min(total, count))
	for i := range picks {
		picks[i] = int32(i * total / len(picks))
	}
	return picks
}

// thin keeps enough rows to fit on.
func thin(x backend.Matrix) backend.Matrix {
	picks := spread(x.Rows, 100_000)
	out := backend.NewMatrix(len(picks), x.Cols)
	for i, pick := range picks {
		copy(out.Row(i), x.Row(int(pick)))
	}
	return out
}

func randomModels(count int, n backend.Normalization) backend.LinearModels {
	m := backend.LinearModels{
		Grid: grid, Components: components, Dims: dims, Normalization: n,
		Weights: backend.NewMatrix(count, backend.Regions(grid)*components*2*dims), Bias: make([]float32, count),
	}
	fillNormal(m.Weights.Data, m.Bias)
	return m
}

func fillNormal(all ...[]float32) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, values := range all {
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
	}
}

// pruned keeps a quarter of the Gaussians, the same in every model.
func pruned(m backend.LinearModels) backend.LinearModels {
	m.Kept = make([]bool, m.Weights.Rows*backend.Regions(grid)*components)
	for i := range m.Kept {
		m.Kept[i] = i%4 == 0
	}
	return m
}

func (w *workload) summary() string {
	patches, windows := 0, 0
	for _, p := range w.Photos {
		patches, windows = patches+p.patches(), windows+p.Windows.Len()
	}
	n := len(w.Photos)
	return fmt.Sprintf("%d photos, of %d patches and %d windows on average; EM on %d x %d, K=%d",
		n, patches/n, windows/n, w.Samples.Rows, w.Samples.Cols, len(w.LargeMixture.Weights))
}

// export writes the workload and its results for baseline.py, as a model file whose settings are the times.
func (b *bench) export(path string) {
	f := modelfile.New(modelfile.Detector, must.Get(json.Marshal(b.times)))
	for i, p := range b.Photos {
		f.PutFloats(fmt.Sprint("pixels.", i), p.Image.Pix, p.Image.Height, p.Image.Width)
		f.PutFloats(fmt.Sprint("edges.", i), p.Windows.Edges, p.Windows.Len(), 2, grid+1)
		f.PutFloats(fmt.Sprint("scores.", i), b.scores[i].Data, b.scores[i].Rows, b.scores[i].Cols)
	}
	models := randomModels(classes, backend.Intra)
	f.PutFloats("svm.weights", models.Weights.Data, classes, models.Weights.Cols)
	f.PutFloats("svm.bias", models.Bias, classes)
	f.PutFloats("samples", b.Samples.Data, b.Samples.Rows, dims)
	f.PutVocabulary("", &b.Projection, b.Mixture)
	f.PutVocabulary("em.", nil, b.LargeMixture)
	f.PutVocabulary("next.", nil, b.next)
	must.Do(outfile.Write(path, f.Write))
}
