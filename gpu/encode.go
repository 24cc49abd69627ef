//go:build cuda && cgo && linux && amd64

package gpu

import (
	"math"
	"slices"

	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

func (s *scene) Encode(windows backend.Windows, n backend.Normalization) ([]backend.Vector, error) {
	blocks := backend.Regions(windows.Grid) * s.components
	encode := pooling.encode
	if s.card.replaced.Has(trial.PoolBlocks) && s.dims <= slab {
		encode = pooling.encodeTwice
	}
	return compute(s.card, func(w *work) []backend.Vector {
		vectors := make([]backend.Vector, windows.Len())
		w.batches(len(vectors), w.batch(len(vectors), blocks*(4*s.dims+2), 1), func(first, count int) {
			w.scope(func() { encode(s.pooling(w, windows, first, count), vectors[first:first+count], n) })
		})
		return vectors
	})
}

// encode pools into room for every block, and then gathers those that are not empty.
func (p pooling) encode(vectors []backend.Vector, n backend.Normalization) {
	w, blocks, blockSize := p.w, p.windows*p.regions*p.scene.components, 2*p.scene.dims
	all, squares := w.alloc(blocks*blockSize), w.filled(blocks, float(-1))
	p.launchSplit("poolBlocks"+widthFor(p.scene.dims), trial.PoolBlocks, 1, flag(n == backend.SignedSqrt), all, squares)
	if filled, factors := p.listBlocks(vectors, squares, n); len(filled) > 0 {
		w.receiveValues(vectors, w.gather(all, blockSize, filled, blockSize, w.send(bytesOf(factors)), p.scene.components), blockSize)
	}
}

// encodeTwice is encode's twin. It pools first to learn which blocks there are, and again to write them side by side.
func (p pooling) encodeTwice(vectors []backend.Vector, n backend.Normalization) {
	w, blockSize := p.w, 2*p.scene.dims
	filled, factors := p.listBlocks(vectors, p.blockNorms(null), n)
	if len(filled) == 0 {
		return
	}
	slots, values := make([]int32, p.windows*p.regions*p.scene.components), w.alloc(len(filled)*blockSize)
	for slot, block := range filled {
		slots[block] = int32(slot)
	}
	p.launch("encode64", 1, flag(n == backend.SignedSqrt), w.send(bytesOf(slots)), w.send(bytesOf(factors)), values)
	w.receiveValues(vectors, values, blockSize)
}

// listBlocks waits for the blocks' squared lengths, which are negative for empty ones, and fills in
// the vectors' Blocks. It returns their places among all the windows' blocks, and each region's factor.
func (p pooling) listBlocks(vectors []backend.Vector, squares arg, n backend.Normalization) (filled []int32, factors []float32) {
	blocks := p.regions * p.scene.components
	norms := make([]float32, p.windows*blocks)
	if p.w.download(bytesOf(norms), squares); !p.w.wait() {
		return nil, nil
	}
	filled = make([]int32, 0, len(norms))
	for i := range vectors {
		own, first := norms[i*blocks:(i+1)*blocks], len(filled)
		for block, norm := range own {
			if norm >= 0 {
				filled = append(filled, int32(i*blocks+block))
			}
		}
		vectors[i].Blocks = slices.Grow(vectors[i].Blocks, len(filled)-first)
		for _, block := range filled[first:] {
			vectors[i].Blocks = append(vectors[i].Blocks, block-int32(i*blocks))
		}
		factors = append(factors, regionFactors(own, p.scene.components, n)...)
	}
	return filled, factors
}

// receiveValues fills in the vectors' Values, which lie side by side on the card, by the next wait.
// Each is an allocation of its own, so that keeping a vector does not keep the batch.
func (w *work) receiveValues(vectors []backend.Vector, values arg, blockSize int) {
	size := func(v backend.Vector) int { return len(v.Blocks) * blockSize }
	for len(vectors) > 0 {
		count, words := 1, size(vectors[0])
		for ; count < len(vectors) && (words+size(vectors[count]))*word <= pieceBytes; count++ {
			words += size(vectors[count])
		}
		if run := vectors[:count]; words*word > pieceBytes {
			run[0].Values = make([]float32, words)
			w.download(bytesOf(run[0].Values), values)
		} else if words > 0 {
			w.receive(values, words, func(staged []float32) {
				for i, v := range run {
					// Unlike make, append does not clear the memory first.
					run[i].Values = append(run[i].Values, staged[:size(v)]...)
					staged = staged[size(v):]
				}
			})
		}
		vectors, values = vectors[count:], values.plus(words*word)
	}
}

// regionFactors scale each region of a window, after the step that works on single blocks.
func regionFactors(norms []float32, components int, n backend.Normalization) []float32 {
	var squares []float64
	parts := 0 // non-empty blocks for Intra, and regions for SignedSqrt
	for region := range slices.Chunk(norms, components) {
		sum, filled := 0.0, 0
		for _, norm := range region {
			if norm >= 0 {
				sum += float64(norm)
				filled++
			}
		}
		if n == backend.Intra {
			sum = 1
		} else {
			filled = min(filled, 1)
		}
		squares, parts = append(squares, sum), parts+filled
	}
	factors := make([]float32, len(squares))
	for region, sum := range squares {
		if sum > 0 && parts > 0 {
			factors[region] = float32(1 / math.Sqrt(sum*float64(parts)))
		}
	}
	return factors
}
