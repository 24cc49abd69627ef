//go:build cuda && cgo && linux && amd64

package gpu

import (
	"sort"

	"github.com/fishervec/fishervec/gpu/internal/trial"
)

const (
	// A window with fewer of a Gaussian's entries than this is never split: each of its cells' warps must find its own rows.
	leastSplit = 128
	// About this many warps pool at once on a multiprocessor.
	poolingWarps = 20
)

// splitStarts chooses how many of the largest windows each Gaussian splits: those
// that would take one warp over half of its share of the whole launch, if the entries
// were spread evenly. It returns their running sums, which end at or under most.
func (p pooling) splitStarts(queuesEach, most int) []int32 {
	s := p.scene
	share := func(rank int) float64 { return min(float64(p.areas[rank])/max(s.area, 1), 1) }
	var visits float64
	for rank := range p.areas {
		visits += share(rank) * float64(s.entries*queuesEach)
	}
	starts := make([]int32, s.components+1)
	for least := max(leastSplit, visits/float64(2*poolingWarps*p.w.card.multiprocessors)); ; least *= 2 {
		for k := range s.components {
			entries := float64(s.starts[k+1] - s.starts[k])
			starts[k+1] = starts[k] + int32(sort.Search(p.windows, func(rank int) bool { return share(rank)*entries < least }))
		}
		if int(starts[s.components]) <= most {
			return starts
		}
	}
}

// launchSplit is launch for a kernel whose next parameters are those of kernels/split.cuh.
func (p pooling) launchSplit(name string, kernel trial.Kernels, queuesEach int, args ...arg) {
	w, cells, cellWords := p.w, p.regions-1, 2*slab*p.scene.slabs()
	most := w.scratch / 4 / word / (queuesEach * cells * (cellWords + 1))
	if w.card.replaced.Has(kernel) { // A width without a twin is its own, with no window split.
		most = 0
	}
	starts := p.splitStarts(queuesEach, most)
	slots := int(starts[p.scene.components]) * queuesEach
	w.card.splits.Add(int64(slots))
	p.launch(name, queuesEach, append([]arg{w.send(bytesOf(starts)), w.filled(slots, 0), w.alloc(slots * cells * cellWords), w.alloc(slots * cells)}, args...)...)
}
