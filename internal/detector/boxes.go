package detector

import (
	"cmp"
	"math"
	"slices"

	"github.com/fishervec/fishervec/dataset"
)

// Offsets move a box: its centre in units of its sides, then the logarithms of its sides.
type Offsets [4]float64

// OffsetsTo returns the offsets that turn from into to.
func OffsetsTo(from, to dataset.Box) Offsets {
	return Offsets{
		(to.X0 + to.X1 - from.X0 - from.X1) / (2 * from.Width()),
		(to.Y0 + to.Y1 - from.Y0 - from.Y1) / (2 * from.Height()),
		math.Log(to.Width() / from.Width()),
		math.Log(to.Height() / from.Height()),
	}
}

// Move applies the offsets, each limited to ±1, and clips the box to bounds. One that would vanish stays as it is.
func (o Offsets) Move(b, bounds dataset.Box) dataset.Box {
	for i, v := range o {
		o[i] = min(max(v, -1), 1)
	}
	x, y := (b.X0+b.X1)/2+o[0]*b.Width(), (b.Y0+b.Y1)/2+o[1]*b.Height()
	w, h := b.Width()*math.Exp(o[2]), b.Height()*math.Exp(o[3])
	moved := dataset.Box{X0: x - w/2, Y0: y - h/2, X1: x + w/2, Y1: y + h/2}.Intersect(bounds)
	if moved.Width() >= 1 && moved.Height() >= 1 {
		return moved
	}
	return b
}

// Candidate is a scored window.
type Candidate struct {
	Window   dataset.Box // what was scored
	Box      dataset.Box // what is reported: Window, unless its neighbours voted
	Margin   float64
	Demotion float64 // what Margin lost for nesting with a better box
}

// Rank puts the best candidates first. Equal ones keep their order.
func Rank(candidates []Candidate) {
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return cmp.Compare(b.Margin, a.Margin) })
}

// Suppress returns at most limit of the ranked candidates, none overlapping a better one by more than overlap.
func Suppress(ranked []Candidate, overlap float64, limit int) []Candidate {
	var kept []Candidate
	for _, c := range ranked {
		if len(kept) == limit {
			break
		}
		if !slices.ContainsFunc(kept, func(better Candidate) bool { return overlaps(better.Window, c.Window, overlap) }) {
			kept = append(kept, c)
		}
	}
	return kept
}

// overlaps is IoU > least, with a quick way out for the many pairs that are apart.
func overlaps(a, b dataset.Box, least float64) bool {
	return a.X0 < b.X1 && b.X0 < a.X1 && a.Y0 < b.Y1 && b.Y0 < a.Y1 && a.IoU(b) > least
}

// voteSharpness makes a window whose margin is lower by 1 count e^-3 as much.
const voteSharpness = 3

// vote returns the weighted mean of the windows that overlap the winner's.
func vote(winner Candidate, voters []Candidate, overlap float64) dataset.Box {
	var sum dataset.Box
	total := 0.0
	for _, v := range voters {
		if !overlaps(winner.Window, v.Window, overlap) {
			continue
		}
		weight := math.Exp(voteSharpness * min(v.Margin-winner.Margin, 0))
		sum = dataset.Box{X0: sum.X0 + weight*v.Window.X0, Y0: sum.Y0 + weight*v.Window.Y0, X1: sum.X1 + weight*v.Window.X1, Y1: sum.Y1 + weight*v.Window.Y1}
		total += weight
	}
	if total == 0 {
		return winner.Window
	}
	return dataset.Box{X0: sum.X0 / total, Y0: sum.Y0 / total, X1: sum.X1 / total, Y1: sum.Y1 / total}
}

// demoteNested lowers the margins of boxes inside or around a better one, and
// ranks them again. Such a part or group has too small an IoU to be suppressed.
func demoteNested(winners []Candidate, penalty float64) {
	for i := range winners {
		for j := i + 1; j < len(winners); j++ {
			if winners[j].Margin > winners[i].Margin {
				winners[i], winners[j] = winners[j], winners[i]
			}
		}
		better := winners[i].Box
		for j := i + 1; j < len(winners); j++ {
			w := &winners[j]
			inside := better.Intersect(w.Box).Area() / min(better.Area(), w.Box.Area())
			if loss := penalty * inside * inside; loss > w.Demotion {
				w.Margin, w.Demotion = w.Margin+w.Demotion-loss, loss
			}
		}
	}
}
