package cpu

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fishervec/fishervec/internal/backend"
	"github.com/fishervec/fishervec/internal/parallel"
)

// pieceRows patches are summed in float32 registers before going into float64 totals.
const pieceRows = 512

// sums are one task's statistics.
type sums struct {
	patches       []int     // for each cell
	mass          []float64 // for each cell and Gaussian
	moments       []float64 // for each cell and Gaussian, padded Σγz and Σγz²
	logLikelihood float64
}

// summation is one call for statistics.
type summation struct {
	*vocabulary
	source     patches
	assignment backend.Assignment
	window     *backend.Windows // or nil
	centres    []backend.Point  // with a window
	likelihood bool
}

func (v *vocabulary) Statistics(src backend.Source, a backend.Assignment, window *backend.Windows) ([]backend.Statistics, error) {
	s := summation{vocabulary: v, source: v.openPatches(src), assignment: a, window: window}
	defer v.closePatches(s.source)
	if window != nil {
		s.centres = s.source.appendCentres(nil)
	}
	cells, _, err := s.run()
	return cells, err
}

func (s *summation) cells() int {
	if s.window == nil {
		return 1
	}
	return s.window.Grid * s.window.Grid
}

func (s *summation) run() (cells []backend.Statistics, logLikelihood float64, err error) {
	cells = make([]backend.Statistics, s.cells())
	for c := range cells {
		cells[c] = backend.NewStatistics(s.components, s.dims)
	}
	tasks := ceilDiv(s.source.count, taskRows)
	err = parallel.Ordered(context.Background(), s.threads, tasks, s.task, func(_ int, part *sums) error {
		defer s.partials.put(part)
		logLikelihood += part.logLikelihood
		for c := range cells {
			cell := &cells[c]
			cell.Patches += part.patches[c]
			for k, mass := range part.mass[c*s.components:][:s.components] {
				if mass > 0 {
					moments := part.moments[(c*s.components+k)*2*s.stride:]
					cell.Mass[k] += mass
					floats.Add(cell.First[k*s.dims:][:s.dims], moments[:s.dims])
					floats.Add(cell.Second[k*s.dims:][:s.dims], moments[s.stride:][:s.dims])
				}
			}
		}
		return nil
	})
	return cells, logLikelihood, err
}

func (s *summation) task(i int) *sums {
	w, part := s.workspaces.take(), s.partials.take()
	defer s.workspaces.put(w)
	part.patches = zeroed(part.patches, s.cells())
	part.mass = zeroed(part.mass, s.cells()*s.components)
	part.moments = resize(part.moments, len(part.mass)*2*s.stride) // cleared on first use
	part.logLikelihood = 0
	w.points = resize(w.points, pieceRows*s.stride)
	end := min((i+1)*taskRows, s.source.count)
	for first := i * taskRows; first < end; first += pieceRows {
		count := min(pieceRows, end-first)
		s.quantize(part, w, first, count)
		s.keepInCells(part, w, first, count)
		s.accumulate(part, w)
	}
	return part
}

// quantize fills w.points and w.entries with a piece, whose patches it numbers from zero.
func (s *summation) quantize(part *sums, w *workspace, first, count int) {
	w.entries = w.entries[:0]
	for at := 0; at < count; at += tileRows {
		n := min(tileRows, count-at)
		s.weigh(w.points[at*s.stride:], w, s.source, first+at, n)
		w.entries = s.assign(w.entries, w, s.assignment, at, n)
		if !s.likelihood {
			continue
		}
		if !s.assignment.Soft {
			s.share(w, n)
		}
		for row := range n {
			part.logLikelihood += w.logLikelihood(row)
		}
	}
}

// keepInCells drops the entries outside the window, and gives each cell its own run of Gaussians.
func (s *summation) keepInCells(part *sums, w *workspace, first, count int) {
	if s.window == nil {
		part.patches[0] += count
		return
	}
	var cellOf [pieceRows]int
	for i, centre := range s.centres[first:][:count] {
		if cellOf[i] = s.window.CellOf(0, centre); cellOf[i] >= 0 {
			part.patches[cellOf[i]]++
		}
	}
	w.entries = slices.DeleteFunc(w.entries, func(e entry) bool { return cellOf[e.patch] < 0 })
	for i, e := range w.entries {
		w.entries[i].gaussian += int32(cellOf[e.patch] * s.components)
	}
}

// accumulate sorts the entries by Gaussian, so that each one's sums stay in registers.
func (s *summation) accumulate(part *sums, w *workspace) {
	starts := zeroed(w.starts, len(part.mass)+1)
	rows, weights := resize(w.rows, len(w.entries)), resize(w.weights, len(w.entries))
	w.starts, w.rows, w.weights = starts, rows, weights
	for _, e := range w.entries {
		starts[e.gaussian+1]++
	}
	runningSum(starts)
	for _, e := range w.entries {
		at := starts[e.gaussian]
		rows[at], weights[at] = e.patch, e.weight
		starts[e.gaussian]++
	}
	from := int32(0)
	for g, to := range starts[:len(part.mass)] {
		if to == from {
			continue
		}
		moments := part.moments[g*2*s.stride:][:2*s.stride]
		mass := part.mass[g]
		if mass == 0 {
			clear(moments)
		}
		for _, weight := range weights[from:to] {
			mass += float64(weight)
		}
		part.mass[g] = mass
		mean, scale := s.gaussian(g % s.components)
		s.moments(moments, w.points, rows[from:to], weights[from:to], mean, scale)
		from = to
	}
}

func runningSum(counts []int32) {
	var sum int32
	for i, n := range counts {
		sum += n
		counts[i] = sum
	}
}

type samples struct {
	*device
	points backend.Matrix
}

func (d *device) LoadSamples(x backend.Matrix) (backend.Samples, error) {
	x.Data = slices.Clone(x.Data)
	return &samples{d, x}, nil
}

func (s *samples) Statistics(m backend.Mixture, a backend.Assignment) (backend.Statistics, float64, error) {
	sum := summation{
		vocabulary: s.packMixture(m), source: s.openPatches(backend.Source{Descriptors: s.points}),
		assignment: a, likelihood: true,
	}
	cells, logLikelihood, err := sum.run()
	return cells[0], logLikelihood, err
}

func (s *samples) Close() error { return nil }
