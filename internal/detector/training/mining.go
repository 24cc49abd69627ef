package training

import (
	"cmp"
	"math"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
)

// mine picks the windows that the model gets most wrong.
func (p *picker) mine(class int, s detector.Search) {
	p.mineHardNegatives(class, s.Moved, p.quota.mined)
	if p.plan.Regression.Steps == 0 {
		return
	}
	p.mineHardNegatives(class, s.Windows, p.quota.mined/3)

	// Regression leaves boxes unlike any proposal, and its next step has to know them.
	var settled, withinMargin []dataset.Box
	for _, c := range detector.NMS(s.Moved, positiveOverlap, p.plan.Suppression.Limit()) {
		settled = append(settled, c.Window)
		if c.Margin < 1 {
			withinMargin = append(withinMargin, c.Window)
		}
	}
	p.pickWhere(class, regression, settled, regressionMined, p.plan.NegativeOverlap, positiveOverlap)
	slices.Reverse(withinMargin)
	p.pickWhere(class, positive, withinMargin, p.plan.HardPositives, positiveOverlap, math.Inf(1))
}

// mineHardNegatives picks the n best-scoring distinct false positives, of those that are not beyond the margin already.
func (p *picker) mineHardNegatives(class int, ranked []detector.Candidate, n int) {
	var wrong []detector.Candidate
	for _, c := range ranked {
		if c.Margin <= -1 {
			break
		}
		if p.isBackground(class, c.Window) {
			wrong = append(wrong, c)
		}
	}
	for _, c := range detector.NMS(wrong, distinctOverlap, n) {
		p.pick(class, negative, c.Window)
	}
}

func (p *picker) isHard(class int, window dataset.Box, margin float32) bool {
	return margin > -1 && p.isBackground(class, window)
}

// pickWrong makes a window a negative of every class that it is hard for.
func (p *picker) pickWrong(window dataset.Box, margins []float32) {
	for class, margin := range margins {
		if p.isHard(class, window, margin) {
			p.pick(class, negative, window)
		}
	}
}

// keepHardest bounds the hard negatives over all classes, and gives each
// to every class that it is hard for. It adds the objects that this view makes hard.
func (p *picker) keepHardest(scene *detector.Scene) error {
	var windows []dataset.Box
	p.labels = slices.DeleteFunc(p.labels, func(l label) bool {
		if l.Role&negative != 0 && !slices.Contains(windows, l.Window) {
			windows = append(windows, l.Window)
		}
		return l.Role&negative != 0
	})
	negatives := len(windows)
	var owners []int
	for class := range p.objects {
		for _, o := range firstOf(p.examples(class), 4*p.quota.positives) {
			windows, owners = append(windows, o.Box), append(owners, class)
		}
	}
	margins, err := scene.Margins(windows)
	if err != nil {
		return err
	}
	hardness, order := make([]float32, negatives), make([]int, negatives)
	for i := range order {
		order[i] = i
		for class, margin := range margins.Row(i) {
			if p.isHard(class, windows[i], margin) {
				hardness[i] = max(hardness[i], margin+1)
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(hardness[b], hardness[a]) })
	for _, i := range firstOf(order, sharedBy*p.quota.mined) {
		p.pickWrong(windows[i], margins.Row(i))
	}
	taken := make([]int, len(p.objects))
	for i, class := range owners {
		if margins.Row(negatives + i)[class] < 1 && taken[class] < p.quota.positives {
			p.pickObject(class, windows[negatives+i])
			taken[class]++
		}
	}
	return nil
}
