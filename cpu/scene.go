package cpu

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/kernel"
)

// maxBands is about one band for each row of a photo's pixels.
const maxBands = 512

var errClosedScene = errors.New("the scene is closed")

type scene struct {
	*vocabulary
	*index // nil once closed

	// Calls share inUse. Close waits for them, since the next scene overwrites the index.
	inUse sync.RWMutex
}

// enter keeps the scene open until leave. Calls of it must not nest.
func (s *scene) enter() error {
	s.inUse.RLock()
	if s.index == nil {
		s.leave()
		return errClosedScene
	}
	return nil
}

func (s *scene) leave() { s.inUse.RUnlock() }

// index holds a scene's entries by Gaussian and then by horizontal band, so a
// row of cells is one range of a Gaussian's entries. Bands only narrow the
// search: the exact centres decide.
type index struct {
	patchCount, bands int
	top, bandsPerUnit float64
	firsts            []int32   // each Gaussian's first entry, and the total
	starts            []int32   // for each Gaussian, its bands' first entries and its total, counted from its own first
	xs, ys            []float32 // each Gaussian's centres, followed by a vector that no cell holds
	patch             []int32
	weight            []float32 // empty under hard assignment
	points            []float32 // every patch, projected, in padded rows
	z                 []float32 // every entry, standardised, if rows are short; otherwise each call makes its own
}

// unsortedEntries is a scene's entries before sorting.
type unsortedEntries struct {
	centres []backend.Point
	entries [][]entry // for each task
	cursors []int32
}

func (v *vocabulary) Scene(src backend.Source, a backend.Assignment) (backend.Scene, error) {
	p, d := v.openPatches(src), v.unsorted.take()
	defer v.closePatches(p)
	defer v.unsorted.put(d)
	d.centres = p.appendCentres(d.centres[:0])
	s := &scene{vocabulary: v, index: v.indexes.take()}
	s.points = resize(s.points, roundUp(p.count, kernel.RowGroup)*v.stride)
	d.entries = resize(d.entries, ceilDiv(p.count, taskRows))
	v.inSpans(p.count, taskRows, func(first, count int) {
		w := v.workspaces.take()
		defer v.workspaces.put(w)
		entries := slices.Grow(d.entries[first/taskRows][:0], count)
		for at := first; at < first+count; at += tileRows {
			n := min(tileRows, first+count-at)
			v.logDensities(s.points[at*v.stride:], w, p, at, n)
			entries = v.assign(entries, w, a, at, n)
		}
		d.entries[first/taskRows] = entries
	})
	s.chooseBands(d.centres)
	s.count(d)
	s.place(d, a.Soft)
	if s.z = s.z[:0]; !a.Soft && s.stride <= keptStride {
		s.standardizeAll()
	}
	return s, nil
}

// keptStride is the longest row of which a second copy is worth its memory. A cascade
// has such rows, and makes many calls on a few windows each.
const keptStride = 32

func (s *scene) standardizeAll() {
	s.z = resize(s.z, len(s.patch)*s.stride+backend.VoteDims) // a dense search reads rows that far
	clear(s.z[len(s.patch)*s.stride:])
	s.threads.For(s.components, func(k int) {
		mean, scale := s.gaussian(k)
		s.kernels.Standardize(s.z[int(s.firsts[k])*s.stride:], s.points, s.patch[s.firsts[k]:s.firsts[k+1]], mean, scale)
	})
}

func (s *scene) chooseBands(centres []backend.Point) {
	top, bottom := float32(math.MaxFloat32), float32(-math.MaxFloat32)
	for _, c := range centres {
		if c.Y < top {
			top = c.Y
		}
		if c.Y > bottom {
			bottom = c.Y
		}
	}
	s.patchCount, s.bands = len(centres), min(len(centres)/s.components+1, maxBands)
	s.top, s.bandsPerUnit = float64(top), float64(s.bands)/(float64(bottom)-float64(top))
}

// band never falls as y rises.
func (x *index) band(y float32) int {
	switch at := (float64(y) - x.top) * x.bandsPerUnit; {
	case at >= float64(x.bands):
		return x.bands - 1
	case at > 0:
		return int(at)
	default:
		return 0
	}
}

func (s *scene) startsOf(k int) []int32 { return s.starts[k*(s.bands+1):][:s.bands+1] }

func (s *scene) count(d *unsortedEntries) {
	s.starts, s.firsts = zeroed(s.starts, s.components*(s.bands+1)), zeroed(s.firsts, s.components+1)
	for _, entries := range d.entries {
		for _, e := range entries {
			s.starts[int(e.gaussian)*(s.bands+1)+s.band(d.centres[e.patch].Y)+1]++
		}
	}
	for k := range s.components {
		runningSum(s.startsOf(k))
		s.firsts[k+1] = s.firsts[k] + s.startsOf(k)[s.bands]
	}
}

func runningSum(counts []int32) {
	var sum int32
	for i, n := range counts {
		sum += n
		counts[i] = sum
	}
}

func (s *scene) place(d *unsortedEntries, soft bool) {
	total := int(s.firsts[s.components])
	s.xs, s.ys = resize(s.xs, total+s.components*kernel.Lanes), resize(s.ys, total+s.components*kernel.Lanes)
	s.patch, s.weight = resize(s.patch, total), s.weight[:0]
	if soft {
		s.weight = resize(s.weight, total)
	}
	d.cursors = append(d.cursors[:0], s.starts...)
	for _, entries := range d.entries {
		for _, e := range entries {
			k, centre := int(e.gaussian), d.centres[e.patch]
			cursor := &d.cursors[k*(s.bands+1)+s.band(centre.Y)]
			at := int(s.firsts[k] + *cursor)
			*cursor++
			s.patch[at], s.xs[at+k*kernel.Lanes], s.ys[at+k*kernel.Lanes] = e.patch, centre.X, centre.Y
			if soft {
				s.weight[at] = e.weight
			}
		}
	}
	for k, end := range s.firsts[1:] {
		for i := range kernel.Lanes {
			s.ys[int(end)+k*kernel.Lanes+i] = float32(math.Inf(1))
		}
	}
}

func (s *scene) Entries() (backend.Entries, error) {
	if err := s.enter(); err != nil {
		return backend.Entries{}, err
	}
	defer s.leave()
	n := len(s.patch)
	out := backend.Entries{
		Patch: make([]int32, n), Gaussian: make([]int32, n), Weight: make([]float32, n), Z: backend.NewMatrix(n, s.dims),
	}
	cursors := make([]int32, s.patchCount+1)
	for _, patch := range s.patch {
		cursors[patch+1]++
	}
	runningSum(cursors)
	var z []float32
	for k := range s.components {
		first, end := int(s.firsts[k]), int(s.firsts[k+1])
		if len(s.z) > 0 {
			z = s.z[first*s.stride:]
		} else {
			mean, scale := s.gaussian(k)
			z = resize(z, (end-first)*s.stride)
			s.kernels.Standardize(z, s.points, s.patch[first:end], mean, scale)
		}
		for i := first; i < end; i++ {
			at := int(cursors[s.patch[i]])
			cursors[s.patch[i]]++
			out.Patch[at], out.Gaussian[at], out.Weight[at] = s.patch[i], int32(k), 1
			if len(s.weight) > 0 {
				out.Weight[at] = s.weight[i]
			}
			copy(out.Z.Row(at), z[(i-first)*s.stride:])
		}
	}
	return out, nil
}

func (s *scene) Close() error {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	if s.index != nil {
		s.indexes.put(s.index)
		s.index = nil
	}
	return nil
}
