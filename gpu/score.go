//go:build cuda && cgo && linux && amd64

package gpu

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

var errOtherDevice = errors.New("the models were loaded on another device than the scene")

// models are linear models in the layout of kernels/score.cu.
type models struct {
	device        *device
	count, tile   int
	normalization backend.Normalization
	kernel        string
	splitKernel   string // its equal that shares a crowded window between warps, if there is one

	weights, bias replicated
	masks         replicated // a bit for each model
	unionMask     replicated
}

// tiling is how many models the scoring kernel takes at once, and in groups of how many.
func tiling(count, dims int) (tile, group int) {
	switch {
	case dims > 2*slab:
		return 4, 1
	case dims <= slab && count == 1:
		return 1, 1
	}
	return 20, 5
}

func (d *device) LoadModels(in backend.LinearModels) (backend.Models, error) {
	count, regions := in.Weights.Rows, backend.Regions(in.Grid)
	tile, group := tiling(count, in.Dims)
	tiles, padded, blocks := divideUp(count, tile), roundUp(count, group), regions*in.Components
	blockSize := 2 * roundUp(in.Dims, slab)
	weights := make([]float32, blocks*padded*blockSize)
	masks, unionMask := make([]uint32, blocks*tiles), make([]uint32, blocks)
	for model := range count {
		for block := range blocks {
			if in.Kept != nil && !in.Kept[model*blocks+block] {
				continue
			}
			at := block%in.Components*regions + block/in.Components
			masks[at*tiles+model/tile] |= 1 << (model % tile)
			unionMask[at] = 1
			from, to := in.Weights.Row(model)[block*2*in.Dims:], weights[(at*padded+model)*blockSize:]
			for dim := range in.Dims {
				// A lane holds two dimensions' first moments, then their second.
				place := dim/2*4 + dim%2
				to[place], to[place+2] = from[dim], from[in.Dims+dim]
			}
		}
	}
	name, splitKernel := "scoreIntra", ""
	if in.Normalization == backend.SignedSqrt {
		name = "scoreSqrt"
	} else if in.Dims <= slab {
		splitKernel = fmt.Sprintf("scoreSplit%dx%d", slab, tile)
	}
	return &models{
		device: d, count: count, tile: tile, normalization: in.Normalization,
		kernel: fmt.Sprintf("%s%sx%d", name, widthFor(in.Dims), tile), splitKernel: splitKernel,
		weights: d.replicate(bytesOf(weights)), bias: d.replicate(bytesOf(slices.Clone(in.Bias))),
		masks: d.replicate(bytesOf(masks)), unionMask: d.replicate(bytesOf(unionMask)),
	}, nil
}

func (m *models) Close() error {
	releaseAll(m.weights, m.bias, m.masks, m.unionMask)
	return nil
}

func (s *scene) Score(windows backend.Windows, loaded backend.Models) (backend.Matrix, error) {
	m, ok := loaded.(*models)
	if !ok || !slices.Contains(m.device.cards, s.card) {
		return backend.Matrix{}, errOtherDevice
	}
	scores := backend.NewMatrix(windows.Len(), m.count)
	if len(scores.Data) == 0 {
		return scores, nil
	}
	return compute(s.card, func(w *work) backend.Matrix {
		w.batches(scores.Rows, w.batch(scores.Rows, s.scoreWords(windows, m), 1), func(first, count int) {
			w.scope(func() {
				w.download(bytesOf(scores.Data[first*m.count:(first+count)*m.count]), s.pooling(w, windows, first, count).score(m))
			})
		})
		return scores
	})
}

// scoreWords is the scratch memory for one window.
func (s *scene) scoreWords(windows backend.Windows, m *models) int {
	return 2*s.components*m.count + backend.Regions(windows.Grid)*(s.components+m.count)
}

func (p pooling) score(m *models) arg {
	w, components, masks := p.w, p.scene.components, m.masks.on(p.w)
	regionScales := null
	if m.normalization == backend.SignedSqrt {
		// A region's length depends on every Gaussian, so it takes a pass of its own.
		regionScales = w.alloc(p.windows * p.regions * m.count)
		w.launch("scaleRegions", p.windows*p.regions*m.count, p.blockNorms(m.unionMask.on(w)), masks,
			integer(p.windows), integer(p.regions), integer(components), integer(m.count), integer(m.tile), regionScales)
	}
	partials, scores := w.alloc(2*p.windows*components*m.count), w.alloc(p.windows*m.count)
	tiles, args := divideUp(m.count, m.tile), []arg{m.weights.on(w), masks, integer(m.count), regionScales, partials}
	if m.splitKernel == "" || w.card.replaced.Has(trial.ScoreSplit) {
		p.launch(m.kernel, tiles, args...)
	} else {
		p.launchSplit(m.splitKernel, trial.ScoreSplit, tiles, args...)
	}
	w.launch("finishScores", p.windows*m.count, partials, regionScales, m.bias.on(w),
		integer(p.windows), integer(p.regions), integer(components), integer(m.count), scores)
	return scores
}
