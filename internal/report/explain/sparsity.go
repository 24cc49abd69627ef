package explain

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/report/evidence"
	"github.com/fishervec/fishervec/internal/report/figure"
)

// Pooling again on the host is slow, so it has a budget.
const (
	thinnedPhotos            = 500
	rescoredInPhoto          = 240 // by all classes together
	minRescored, maxRescored = 20, 60
)

func droppedShares() []float64 {
	return []float64{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95}
}

// thins reports whether an image is among the evenly spaced ones that patch sparsity is measured on.
func (j *job) thins(image int) bool { return image*thinnedPhotos%len(j.set.Images) < thinnedPhotos }

func (j *job) rescored() int {
	return cmp.Or(j.Rescored, min(max(rescoredInPhoto/len(j.model.Classes), minRescored), maxRescored))
}

// thinning is a shortlist of candidates, once for each of droppedShares.
type thinning [][]detector.Candidate

func newThinning(listed []detector.Candidate) (t thinning) {
	for range droppedShares() {
		t = append(t, slices.Clone(listed))
	}
	return t
}

// rescore gives a tile's candidates their margins without each share of their patches.
func (t thinning) rescore(read func() (*evidence.Patches, error), tile int, class *detector.Class) error {
	var places []int
	var windows []dataset.Box
	for i := 0; t != nil && i < len(t[0]); i++ {
		if t[0][i].Tile == tile {
			places, windows = append(places, i), append(windows, t[0][i].Window)
		}
	}
	if places == nil {
		return nil
	}
	patches, err := read()
	if err != nil {
		return err
	}
	for share, margins := range patches.Thin(class, windows, droppedShares()) {
		for i, place := range places {
			t[share][place].Margin = margins[i]
		}
	}
	return nil
}

// shortlist gives half its places to the best detections, which lie all over the
// photo, and the rest to the best windows that those suppressed.
func shortlist(candidates, kept []detector.Candidate, limit int) (listed []detector.Candidate) {
	seen := map[dataset.Box]bool{}
	for _, c := range slices.Concat(firstOf(kept, (limit+1)/2), candidates) {
		if len(listed) < limit && !seen[c.Window] {
			listed, seen[c.Window] = append(listed, detector.Candidate{Window: c.Window, Box: c.Window, Tile: c.Tile}), true
		}
	}
	return listed
}

func chartSize() image.Point { return image.Pt(500, 340) }

func (c *classJob) drawSparsity() error {
	if c.thinned[0].objects == 0 {
		if c.tally.objects > 0 {
			c.note("The %d photos that patch sparsity is measured on have no object of this class.", thinnedPhotos)
		}
		return nil
	}
	var points []figure.Point
	for i, share := range droppedShares() {
		ap := c.thinned[i].ap()
		c.out.PatchSparsity = append(c.out.PatchSparsity, SparsityPoint{share, ap})
		points = append(points, figure.Point{X: 100 * share, Y: ap})
	}
	x, y := figure.EvenAxis("patches dropped from each window (%)", 100), figure.EvenAxis("average precision", 1)
	chart := figure.Axes{X: x, Y: y, Size: chartSize()}.Lines(figure.Series{Points: points, Marked: true})
	at := func(share float64) float64 { return points[slices.Index(droppedShares(), share)].Y }
	return c.add("patch-sparsity", "Patch sparsity", chart, fmt.Sprintf(
		"AP when each window loses its patches of smallest absolute score, and is pooled and scored again: "+
			"%.3f with all, %.3f without 50%% and %.3f without 80%%. "+
			"Where the line is flat, the dropped patches did not matter. "+
			"It is measured on up to %d of the best windows in each of %d photos, so its start can differ from the class's AP.",
		at(0), at(0.5), at(0.8), c.rescored(), min(len(c.set.Images), thinnedPhotos)))
}
