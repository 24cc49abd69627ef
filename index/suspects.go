package index

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/indexfile"
	"github.com/fishervec/fishervec/internal/learn/nearest"
)

// A copy is much closer than an image's other neighbours, whatever the kind and
// size of the library. So a pair is judged by its cosine distance over that of the
// last neighbour of either image.
const (
	neighbourCount = 16
	// Every pair under likelyRatio is checked. Up to doubtfulPairs more under maxRatio are too, which in a small library is all.
	likelyRatio, maxRatio = 0.6, 0.9
	doubtfulPairs         = 2000
	// Above sameCosine a pair is checked whatever its ratio, since all the neighbours may be copies.
	sameCosine = 0.98

	tileRows = 1024
)

// neighbours compares all pairs of rows, a tile at a time, and keeps each row's closest.
func (x *view) neighbours(ctx context.Context, m Monitor) ([]nearest.Top, error) {
	tops, bars := make([]nearest.Top, x.rows), slices.Repeat([]float32{-2}, x.rows)
	offer := func(row, other int, cosine float32) {
		tops[row].K = neighbourCount
		tops[row].Add(nearest.Item{Index: other, Score: float64(cosine)})
		bars[row] = float32(tops[row].Bar())
	}
	tiles := (x.rows + tileRows - 1) / tileRows
	step := m.stage("comparing", tiles*(tiles+1)/2)
	var upper, lower backend.Matrix
	for top := 0; top < x.rows; top += tileRows {
		upper = x.tile(top, upper)
		for left := top; left < x.rows; left += tileRows {
			lower = x.tile(left, lower)
			cosines, err := x.device.Products(upper, lower)
			if err := cmp.Or(err, context.Cause(ctx)); err != nil {
				return nil, err
			}
			for i := range cosines.Rows {
				row, skipped := top+i, max(0, top+i+1-left)
				for j, cosine := range cosines.Row(i)[skipped:] {
					other := left + skipped + j
					if cosine > bars[row] {
						offer(row, other, cosine)
					}
					if cosine > bars[other] {
						offer(other, row, cosine)
					}
				}
			}
			step()
		}
	}
	return tops, nil
}

// tile returns the rows from first on at unit length, in an earlier tile's memory.
func (x *view) tile(first int, earlier backend.Matrix) backend.Matrix {
	rows := min(tileRows, x.rows-first)
	tile := backend.Matrix{Rows: rows, Cols: x.dims, Data: slices.Grow(earlier.Data[:0], rows*x.dims)[:rows*x.dims]}
	for i := range rows {
		toUnit(tile.Row(i), x.vector(first+i))
	}
	return tile
}

type suspect struct {
	a, b  int
	ratio float64
}

// suspects returns the pairs to check. Those that share images come together, so that each is read about once.
func suspects(neighbours []nearest.Top) []suspect {
	reach := func(row int) float64 { return 1 - max(0, neighbours[row].Bar()) }
	var pairs []suspect
	for row := range neighbours {
		for _, item := range neighbours[row].Sorted() {
			ratio := 0.0
			if item.Score < sameCosine {
				ratio = (1 - item.Score) / max(reach(row), reach(item.Index))
			}
			if ratio < maxRatio {
				pairs = append(pairs, suspect{min(row, item.Index), max(row, item.Index), ratio})
			}
		}
	}
	slices.SortFunc(pairs, func(p, q suspect) int { return cmp.Or(cmp.Compare(p.ratio, q.ratio), p.a-q.a, p.b-q.b) })
	pairs = slices.Compact(pairs)
	likely, _ := slices.BinarySearchFunc(pairs, likelyRatio, func(p suspect, ratio float64) int { return cmp.Compare(p.ratio, ratio) })
	pairs = pairs[:min(len(pairs), likely+doubtfulPairs)]

	clusters := newSets(len(neighbours))
	for _, p := range pairs[:likely] {
		clusters.join(p.a, p.b)
	}
	slices.SortStableFunc(pairs, func(p, q suspect) int { return clusters.find(p.a) - clusters.find(q.a) })
	return pairs
}

// twins pairs the rows whose files have the same bytes. Neighbours may miss them,
// since different pictures can share a vector, as white drawings on a clear ground do.
func (x *view) twins(ctx context.Context, images []indexfile.Image) (pairs []suspect, err error) {
	sums, counts, vector := make([]uint32, x.rows), map[uint32]int{}, make([]byte, x.dims)
	for row := range sums {
		for i, v := range x.vector(row) {
			vector[i] = byte(v)
		}
		sums[row] = crc32.ChecksumIEEE(vector)
		counts[sums[row]]++
	}
	firsts := map[filemark.Mark]int{}
	for row, sum := range sums {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		} else if counts[sum] <= neighbourCount {
			continue
		}
		if mark, err := filemark.Of(images[row].Path); err != nil {
			continue // it is a suspect by its vector, and is reported as one
		} else if first, seen := firsts[mark]; seen {
			pairs = append(pairs, suspect{a: first, b: row})
		} else {
			firsts[mark] = row
		}
	}
	return pairs, nil
}

// sets is a union-find forest.
type sets []int

func newSets(n int) sets {
	s := make(sets, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func (s sets) find(i int) int {
	for ; s[i] != i; i = s[i] {
		s[i] = s[s[i]]
	}
	return i
}

func (s sets) join(a, b int) { s[s.find(a)] = s.find(b) }
