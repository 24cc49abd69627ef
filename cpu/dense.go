package cpu

import (
	"errors"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/kernel"
)

// denseModels hold a VoteDims × VoteCells panel for each model and Gaussian, in the tables' units.
type denseModels struct {
	count  int
	panels []float32
}

const votePanel = backend.VoteDims * backend.VoteCells

func (d *device) LoadDenseModels(m backend.DenseModels) (backend.Models, error) {
	out := &denseModels{m.Weights.Rows, make([]float32, len(m.Weights.Data))}
	for model := range m.Weights.Rows {
		for i, w := range m.Weights.Row(model) {
			block, dim := i/backend.VoteDims, i%backend.VoteDims
			out.panels[(model*m.Components+block%m.Components)*votePanel+dim*backend.VoteCells+block/m.Components] = w * backend.VoteScale
		}
	}
	return out, nil
}

func (*denseModels) Close() error { return nil }

func (s *scene) Peaks(lattices []backend.Lattice, loaded backend.Models, floor float32, limit int) ([][]backend.Peak, error) {
	m, ok := loaded.(*denseModels)
	if !ok {
		return nil, errors.New("the models were loaded on another device")
	}
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	found := make([][][]backend.Peak, len(lattices))
	s.threads.For(len(lattices), func(i int) {
		t := s.voteTables.take()
		defer s.voteTables.put(t)
		found[i] = t.search(s, &lattices[i], i, m, floor, limit)
	})
	peaks := make([][]backend.Peak, m.count)
	for model := range peaks {
		for _, ofLattice := range found {
			peaks[model] = append(peaks[model], ofLattice[model]...)
		}
		best := make([]backend.Peak, 0, min(len(peaks[model]), limit))
		for _, i := range rankPeaks(peaks[model], limit) {
			best = append(best, peaks[model][i])
		}
		peaks[model] = best
	}
	return peaks, nil
}

// rankPeaks gives the indices of the BestPeaks, of peaks that are in order of place.
func rankPeaks(peaks []backend.Peak, limit int) []uint64 {
	scores := make([]float32, len(peaks))
	for i := range peaks {
		scores[i] = peaks[i].Score
	}
	return backend.Descending(scores)[:min(len(peaks), limit)]
}

// voteTables is the scratch memory for searching one lattice. A summed-area
// table has a first row and column of zeros, and room for kernels to read on past its end.
type voteTables struct {
	kernels      *kernel.Table
	lattice      *backend.Lattice
	pitch, plane int

	// The lattice's entries, by Gaussian.
	firsts    []int
	bins      []int32
	residuals []float32 // a·u

	entries, patches, squares, bursts []int32
	masses, z, votes                  []float32
	binned                            []int32 // one model's votes: bin, cell
	mass, cells                       []int32 // summed-area tables: one, and one for each cell
	norms                             []float32
	normsOf                           map[[2]int]int // where a cell shape's plane starts in norms
	scores                            []float32
	above                             []int32
}

func (t *voteTables) search(s *scene, l *backend.Lattice, index int, m *denseModels, floor float32, limit int) [][]backend.Peak {
	peaks := make([][]backend.Peak, m.count)
	if len(l.Slides) == 0 || limit == 0 {
		return peaks
	}
	t.kernels, t.lattice, t.pitch = s.kernels, l, l.Columns+1
	// An odd number of cache lines keeps the planes in different sets.
	t.plane = roundUp(t.pitch*(l.Rows+1)+2*kernel.Lanes, 2*kernel.Lanes) + kernel.Lanes
	t.norms, t.normsOf = t.norms[:0], map[[2]int]int{}
	t.gather(s)
	var least float32
	for i, slide := range l.Slides {
		if i == 0 || slide.Model != l.Slides[i-1].Model {
			t.tabulate(m.panels[slide.Model*s.components*votePanel:])
			least = floor
		}
		t.slide(slide)
		found := t.appendPeaks(peaks[slide.Model], backend.Peak{Lattice: index, Slide: i}, slide, least)
		if len(found) >= 2*limit {
			best := rankPeaks(found, limit)
			least = found[best[limit-1]].Score
			slices.Sort(best)
			for to, from := range best {
				found[to] = found[from]
			}
			found = found[:limit]
		}
		peaks[slide.Model] = found
	}
	return peaks
}

// gather finds each entry's bin and weighted residual, and the table of their masses.
func (t *voteTables) gather(s *scene) {
	l := t.lattice
	mask := make([]float32, backend.VoteDims)
	copy(mask[:backend.VoteDims-1], s.ones)
	t.bursts, t.mass = zeroed(t.bursts, ceilDiv(l.Columns, backend.BurstSide)*ceilDiv(l.Rows, backend.BurstSide)), zeroed(t.mass, t.plane)
	firstBand, endBand := s.band(l.Y), s.band(l.Y+float32(l.Rows+1)/l.BinsPerUnit)+1
	most := 0
	for k := range s.components {
		most += int(s.startsOf(k)[endBand] - s.startsOf(k)[firstBand])
	}
	// The last residuals are read to a whole group.
	t.firsts, t.bins, t.residuals = append(t.firsts[:0], 0), resize(t.bins, most), resize(t.residuals, (most+kernel.RowGroup)*backend.VoteDims)
	for k := range s.components {
		first, n := t.firsts[k], t.locate(s, k, firstBand, endBand)
		for i, square := range t.squares {
			t.masses[i] /= float32(math.Sqrt(float64(t.bursts[square])))
			t.mass[t.bins[first+i]] += int32(t.masses[i]*backend.VoteScale + 0.5)
		}
		for _, square := range t.squares {
			t.bursts[square] = 0
		}
		for at := 0; at < n; {
			z, rows := t.standardized(s, k, t.entries[at:])
			t.kernels.UnitRows(t.residuals[(first+at)*backend.VoteDims:], z, s.stride, t.masses[at:at+rows], mask, backend.VoteConstant)
			at += rows
		}
		t.firsts = append(t.firsts, first+n)
	}
	t.sumMasses()
}

// locate lists and counts a Gaussian's entries that lie in the lattice, and notes their bins.
func (t *voteTables) locate(s *scene, k, firstBand, endBand int) int {
	from, to := int(s.firsts[k]+s.startsOf(k)[firstBand]), int(s.firsts[k]+s.startsOf(k)[endBand])
	xs, ys := s.xs[from+k*kernel.Lanes:][:to-from], s.ys[from+k*kernel.Lanes:][:to-from]
	entries, squares := resize(t.entries, len(xs)), resize(t.squares, len(xs))
	bins, across, n := t.bins[t.firsts[k]:], ceilDiv(t.lattice.Columns, backend.BurstSide), 0
	for i, x := range xs {
		if column, row, inside := t.lattice.Bin(backend.Point{X: x, Y: ys[i]}); inside {
			square := int(uint(row)/backend.BurstSide)*across + int(uint(column)/backend.BurstSide)
			t.bursts[square]++
			entries[n], squares[n], bins[n] = int32(from+i), int32(square), int32((row+1)*t.pitch+column+1)
			n++
		}
	}
	t.entries, t.squares, t.masses = entries[:n], squares[:n], resize(t.masses, n)
	for i, e := range t.entries {
		if t.masses[i] = 1; len(s.weight) > 0 {
			t.masses[i] = s.weight[e]
		}
	}
	return n
}

// standardized returns the rows of some first entries, the last of which can be read to VoteDims.
func (t *voteTables) standardized(s *scene, k int, entries []int32) (z []float32, rows int) {
	if len(s.z) > 0 {
		for rows < len(entries) && entries[rows] == entries[0]+int32(rows) {
			rows++
		}
		return s.z[int(entries[0])*s.stride:], rows
	}
	rows, t.patches = min(tileRows, len(entries)), t.patches[:0]
	for _, e := range entries[:rows] {
		t.patches = append(t.patches, s.patch[e])
	}
	t.z = resize(t.z, rows*s.stride+backend.VoteDims)
	clear(t.z[rows*s.stride:])
	mean, scale := s.gaussian(k)
	t.kernels.Standardize(t.z, s.points, t.patches, mean, scale)
	return t.z, rows
}

// tabulate fills the cells' tables with one model's votes.
func (t *voteTables) tabulate(panels []float32) {
	t.binned = zeroed(t.binned, t.plane*backend.VoteCells)
	t.votes = resize(t.votes, tileRows*backend.VoteCells)
	for k, end := range t.firsts[1:] {
		for at := t.firsts[k]; at < end; at += tileRows {
			rows := min(tileRows, end-at)
			x := t.residuals[at*backend.VoteDims : (at+roundUp(rows, kernel.RowGroup))*backend.VoteDims]
			t.kernels.Project(t.votes, backend.VoteCells, x, backend.VoteDims, panels[k*votePanel:], backend.VoteCells, backend.VoteDims)
			t.kernels.AddVotes(t.binned, t.bins[at:at+rows], t.votes)
		}
	}
	t.cells = resize(t.cells, t.plane*backend.VoteCells)
	for c := range backend.VoteCells {
		clear(t.cells[c*t.plane:][:t.pitch])
	}
	for row := range t.lattice.Rows {
		t.kernels.SumRow(t.cells[row*t.pitch:], t.binned[(row+1)*t.pitch*backend.VoteCells:], t.plane, t.pitch)
	}
}

// sumMasses turns the masses into their summed-area table.
func (t *voteTables) sumMasses() {
	for row := range t.lattice.Rows {
		above, sums := t.mass[row*t.pitch:][:t.pitch], t.mass[(row+1)*t.pitch:][:t.pitch]
		var run int32
		for column, mass := range sums {
			run += mass
			sums[column] = above[column] + run
		}
	}
}

// slide scores a slide's windows, in rows of the tables' pitch. What lies between the rows means nothing.
func (t *voteTables) slide(s backend.Slide) {
	right, down := s.CellWidth, s.CellHeight*t.pitch
	start, known := t.normsOf[[2]int{right, down}]
	if !known {
		start = len(t.norms)
		if start+t.plane > cap(t.norms) { // Append would grow so large a slice by only a quarter at a time.
			t.norms = slices.Grow(t.norms, start+t.plane)
		}
		t.norms, t.normsOf[[2]int{right, down}] = t.norms[:start+t.plane], start
		places := roundUp(t.pitch*(t.lattice.Rows+1)-down-right+kernel.Lanes, kernel.Lanes)
		t.kernels.CellNorms(t.norms[start:][:places], t.mass, right, down, backend.MinMass*backend.VoteScale, float32(math.Pow(backend.VoteScale, -0.25)))
	}
	t.scores = zeroed(t.scores, padded((s.Rows-1)*t.pitch+s.Columns))
	for row := range backend.VoteGrid {
		at := s.Top*t.pitch + s.Left + row*down
		t.kernels.AddCells(t.scores, t.norms[start+at:], t.cells[row*backend.VoteGrid*t.plane+at:], t.plane, right, down)
	}
}

// appendPeaks appends those of the last slide that reach least.
func (t *voteTables) appendPeaks(peaks []backend.Peak, p backend.Peak, s backend.Slide, least float32) []backend.Peak {
	t.above = resize(t.above, len(t.scores))
	// The bias is added last, so the quick test leaves room for its rounding.
	for _, at := range t.above[:t.kernels.AtLeast(t.above, t.scores, least-s.Bias-1e-3)] {
		score := t.scores[at]
		column, row := int(uint32(at)%uint32(t.pitch)), int(uint32(at)/uint32(t.pitch))
		if column < s.Columns && row < s.Rows && score+s.Bias >= least && t.isPeak(s, column, row) {
			p.Left, p.Top, p.Score = s.Left+column, s.Top+row, score+s.Bias
			peaks = append(peaks, p)
		}
	}
	return peaks
}

func (t *voteTables) isPeak(s backend.Slide, column, row int) bool {
	at := row*t.pitch + column
	score := t.scores[at]
	if column > 0 && column < s.Columns-1 && row > 0 && row < s.Rows-1 {
		// Most places lose to a nearest neighbour, but which is hard to predict, so the four are tested at once.
		lead := func(other int) uint32 { return math.Float32bits(score - t.scores[other]) }
		if (lead(at-1)|lead(at+1)|lead(at-t.pitch)|lead(at+t.pitch))>>31 == 1 {
			return false
		}
	}
	for y := max(row-1, 0); y <= min(row+1, s.Rows-1); y++ {
		for other := y*t.pitch + max(column-1, 0); other <= y*t.pitch+min(column+1, s.Columns-1); other++ {
			if t.scores[other] > score || t.scores[other] == score && other < at {
				return false
			}
		}
	}
	return true
}
