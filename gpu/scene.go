//go:build cuda && cgo && linux && amd64

package gpu

import (
	"fmt"
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// scene holds a photo's entries, sorted by Gaussian and then by y.
type scene struct {
	card                      *card
	components, dims, entries int
	soft                      bool
	order                     func() []int32
	priorScales               []float32
	// For guessing the work in a window: each Gaussian's first entry, then the end; and the area that they lie in.
	starts []int32
	area   float64

	offsets, origins, weights, xs, ys, z *resident
}

// origin is an entry's row on the card, and its Gaussian.
type origin struct{ row, gaussian int32 }

func (v *vocabulary) Scene(src backend.Source, a backend.Assignment) (backend.Scene, error) {
	return compute(v.device.pick(), func(w *work) backend.Scene { return v.scene(w, src, a) })
}

// scene is ready by the next wait.
func (v *vocabulary) scene(w *work, src backend.Source, a backend.Assignment) *scene {
	p := v.patches(w, src, true)
	s := &scene{
		card: w.card, components: v.components, dims: v.dims, soft: a.Soft,
		order: p.order, priorScales: v.priorScales, area: areaOf(src),
	}
	s.build(w, p, w.assigner(p.rows, v.mixture(w), a, 1))
	return s
}

// areaOf is that of the source's layers, or of its first level, or of the box round the centres.
func areaOf(src backend.Source) (area float64) {
	if layout, ok := src.Layout(); ok {
		for _, layer := range layout.Layers {
			area += float64(layer.Width * layer.Height)
		}
		if area == 0 && len(layout.Levels) > 0 {
			return float64(layout.Levels[0].Width * layout.Levels[0].Height)
		}
		return area
	}
	if len(src.Centres) == 0 {
		return 0
	}
	low, high := src.Centres[0], src.Centres[0]
	for _, c := range src.Centres {
		low, high = backend.Point{X: min(low.X, c.X), Y: min(low.Y, c.Y)}, backend.Point{X: max(high.X, c.X), Y: max(high.Y, c.Y)}
	}
	return (float64(high.X) - float64(low.X)) * (float64(high.Y) - float64(low.Y))
}

// build is a stable counting sort. If the patches take several batches, each is assigned twice.
func (s *scene) build(w *work, p patches, assigner *assigner) {
	m, l := assigner.mixture, assigner.mixture.layout()
	chunks := max(1, divideUp(p.count, chunk))
	counts, total := w.filled(s.components*chunks, 0), w.alloc(2)
	w.batches(p.count, assigner.size, func(first, count int) {
		assigner.assign(first, count)
		assigner.launch("countEntries", s.components, integer(first), integer(chunks), counts)
	})
	var offsets, origins, weights, xs, ys, z arg
	s.offsets, offsets = w.allocResident(s.components + 1)
	w.launchBlocks("scanCounts", 1, counts, integer(s.components), integer(chunks), offsets, total)

	s.entries = p.count
	if s.soft {
		s.entries = w.countedEntries(total)
	}
	s.origins, origins = w.allocResident(2 * s.entries)
	s.weights, weights = w.allocResident(s.entries)
	s.xs, xs = w.allocResident(s.entries)
	s.ys, ys = w.allocResident(s.entries)
	s.z, z = w.allocResident(s.entries * s.slabs() * slab)
	if assigner.size < p.count {
		// fillEntries reads every origin, and must pass over those still to come.
		w.fill(origins, 2*s.entries, integer(-1))
	}
	w.batches(p.count, assigner.size, func(first, count int) {
		assigner.assign(first, count)
		assigner.launch("scatterEntries", s.components, integer(first), integer(chunks), counts, origins, weights)
		w.launch("fillEntries", s.entries*s.slabs()*slab/4, origins, integer(s.entries), integer(first), integer(count), assigner.x,
			integer(l.pitch), m.part(l.means), m.part(l.precisions), p.centres, integer(s.slabs()), z, xs, ys)
	})
	s.starts = make([]int32, s.components+1)
	w.download(bytesOf(s.starts), offsets)
}

func (w *work) countedEntries(total arg) int {
	count := make([]int64, 1)
	w.download(bytesOf(count), total)
	if w.wait() && count[0] > math.MaxInt32/2 {
		w.err = fmt.Errorf("a scene of %d entries is too large: raise the smallest posterior kept", count[0])
	}
	return int(count[0])
}

func (s *scene) slabs() int { return divideUp(s.dims, slab) }

func (s *scene) Entries() (backend.Entries, error) {
	return compute(s.card, func(w *work) (out backend.Entries) {
		origins, weights := make([]origin, s.entries), make([]float32, s.entries)
		w.download(bytesOf(origins), w.use(s.origins))
		if w.download(bytesOf(weights), w.use(s.weights)); !w.wait() {
			return out
		}
		out = backend.Entries{
			Patch: make([]int32, s.entries), Gaussian: make([]int32, s.entries),
			Weight: make([]float32, s.entries), Z: backend.NewMatrix(s.entries, s.dims),
		}
		patchOf := s.order()
		sorted := byPatch(origins, patchOf)
		for i, entry := range sorted {
			out.Patch[i], out.Gaussian[i], out.Weight[i] = patchOf[origins[entry].row], origins[entry].gaussian, weights[entry]
		}
		z := w.use(s.z)
		w.batches(s.entries, w.batch(s.entries, s.dims+1, 1), func(first, count int) {
			w.scope(func() {
				w.download(bytesOf(out.Z.Data[first*s.dims:][:count*s.dims]), w.gather(z, s.slabs()*slab, sorted[first:][:count], s.dims, null, 1))
			})
		})
		return out
	})
}

// byPatch is a counting sort of the entries. It is stable, so those of one patch stay in their Gaussians' order.
func byPatch(origins []origin, patchOf []int32) []int32 {
	next, sorted := make([]int32, len(patchOf)+1), make([]int32, len(origins))
	for _, o := range origins {
		next[patchOf[o.row]+1]++
	}
	for patch := range patchOf {
		next[patch+1] += next[patch]
	}
	for entry, o := range origins {
		sorted[next[patchOf[o.row]]] = int32(entry)
		next[patchOf[o.row]]++
	}
	return sorted
}

func (s *scene) Close() error {
	for _, r := range []*resident{s.offsets, s.origins, s.weights, s.xs, s.ys, s.z} {
		r.release()
	}
	return nil
}
