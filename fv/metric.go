package fv

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Metric compares embeddings. The empty Metric is Cosine.
type Metric string

const (
	// Cosine is a similarity, from -1 to 1: larger is closer. It is 0 for a vector of zeros.
	Cosine Metric = "cosine"
	// Euclidean is a distance: smaller is closer.
	Euclidean Metric = "euclidean"
	// Manhattan is the L1 distance: smaller is closer.
	Manhattan Metric = "l1"
)

func (m Metric) check() error {
	return checkChoice("metric", cmp.Or(m, Cosine), Cosine, Euclidean, Manhattan)
}

// Between compares two vectors.
func (m Metric) Between(a, b []float32) (float64, error) {
	if err := m.check(); err != nil {
		return 0, err
	}
	if len(a) != len(b) {
		return 0, fmt.Errorf("cannot compare vectors of %d and %d numbers", len(a), len(b))
	}
	var score float64
	switch m {
	case Euclidean:
		for i, x := range a {
			difference := float64(x) - float64(b[i])
			score += difference * difference
		}
		score = math.Sqrt(score)
	case Manhattan:
		for i, x := range a {
			score += math.Abs(float64(x) - float64(b[i]))
		}
	default:
		var aa, bb float64
		for i := range a {
			x, y := float64(a[i]), float64(b[i])
			score, aa, bb = score+x*y, aa+x*x, bb+y*y
		}
		if aa*bb != 0 {
			score = max(-1, min(1, score/math.Sqrt(aa*bb)))
		}
	}
	if math.IsNaN(score) || math.IsInf(score, 0) {
		return 0, errors.New("a vector holds a value that is not finite")
	}
	return score, nil
}

// Table compares each row of a with each row of b, and has a's rows and a column for each of b's.
func (m Metric) Table(a, b Matrix) (Matrix, error) {
	if err := cmp.Or(a.checkFilled(), b.checkFilled()); err != nil {
		return Matrix{}, err
	}
	table := Matrix{Rows: a.Rows, Cols: b.Rows, Data: make([]float32, a.Rows*b.Rows)}
	for i := range a.Rows {
		for j := range b.Rows {
			score, err := m.Between(a.Row(i), b.Row(j))
			if err != nil {
				return Matrix{}, fmt.Errorf("rows %d and %d: %w", i, j, err)
			}
			table.Row(i)[j] = float32(score)
		}
	}
	return table, nil
}

// Match is a candidate's place in its list, and its score against a query.
type Match struct {
	Index int
	Score float64
}

// Rank compares query with every row of candidates, and returns them closest first.
func (m Metric) Rank(query []float32, candidates Matrix) ([]Match, error) {
	if err := candidates.checkFilled(); err != nil {
		return nil, err
	}
	matches := make([]Match, candidates.Rows)
	for i := range matches {
		score, err := m.Between(query, candidates.Row(i))
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
		matches[i] = Match{i, score}
	}
	m.Sort(matches)
	return matches, nil
}

// Sort puts the closest first, and equals in the order of their indices.
func (m Metric) Sort(matches []Match) {
	sign := 1
	if cmp.Or(m, Cosine) == Cosine {
		sign = -1
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Or(sign*cmp.Compare(a.Score, b.Score), a.Index-b.Index) })
}

func (m Matrix) checkFilled() error {
	if m.Rows < 0 || m.Cols < 0 || len(m.Data) != m.Rows*m.Cols {
		return fmt.Errorf("%d values do not fill a matrix of %d×%d", len(m.Data), m.Rows, m.Cols)
	}
	return nil
}
