package detector

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/geom"
)

func searchTogether(t *testing.T, change func(*Regression)) (scene *Scene, windows []geom.Box, searches []Search) {
	d, photo := storedDetector(t, "v3", "default")
	change(&d.model.Regression)
	scene, err := d.Scene(d.model.Tiles(photo)[0])
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, scene.Close()) })
	windows, err = scene.Candidates(nil)
	require.NoError(t, err)
	searches, err = scene.Search(t.Context(), windows)
	require.NoError(t, err)
	return scene, windows, searches
}

func TestEveryClassScoresTheSameMovedWindows(t *testing.T) {
	scene, given, searches := searchTogether(t, func(r *Regression) { r.CandidateMargin = math.Inf(-1) })
	windowsOf := func(candidates []Candidate) (windows []geom.Box) {
		for _, c := range candidates {
			windows = append(windows, c.Window)
		}
		return windows
	}
	require.NotSubset(t, given, windowsOf(searches[0].Moved))
	for class, s := range searches {
		require.ElementsMatch(t, windowsOf(searches[0].Final), windowsOf(s.Final))
		require.Subset(t, s.Final, s.Moved)
		margins, err := scene.Margins(windowsOf(s.Final))
		require.NoError(t, err)
		for i, c := range s.Final {
			require.InDelta(t, margins.Row(i)[class], c.Margin, 1e-4)
			require.LessOrEqual(t, c.Margin, s.Final[max(i-1, 0)].Margin)
		}
	}
}

func TestHopelessWindowsStopEarly(t *testing.T) {
	const least = 3
	stopAt := func(margin float64) (moved int) {
		_, given, searches := searchTogether(t, func(r *Regression) {
			r.Least, r.MinMargin, r.CandidateMargin = least, margin, math.Inf(-1)
		})
		isGiven := func(c Candidate) bool { return slices.Contains(given, c.Window) }
		return len(slices.DeleteFunc(searches[0].Final, isGiven))
	}
	require.Equal(t, 2*least, stopAt(math.Inf(1)), "the least, at each of two steps")
	require.Greater(t, stopAt(math.Inf(-1)), 4*least)

	_, _, searches := searchTogether(t, func(r *Regression) { r.Least, r.CandidateMargin = 0, 0 })
	all := slices.Concat(searches[0].Final, searches[1].Final, searches[2].Final)
	require.NotEmpty(t, all)
	require.False(t, slices.ContainsFunc(all, func(c Candidate) bool { return c.Margin < 0 }))
}

func TestOneSearchHasNoShapeThatIsFarFromEveryClass(t *testing.T) {
	thin := dense.Span{Sides: [2]float64{30, 40}, Aspects: [2]float64{0.2, 0.25}}
	wide := dense.Span{Sides: [2]float64{90, 110}, Aspects: [2]float64{3, 4}}
	m := cascade(Fixed, wide)
	tile := m.Tiles(blank(t, m, 600, 400))[0]
	noBias := func(int, geom.Box) float32 { return 0 }
	search := m.Dense.Lay(tile, nil, m.Padding, []dense.Target{{Spans: []dense.Span{thin, wide}}}, noBias)
	var smallAndThin, largeAndWide int
	for _, place := range search.Slides() {
		switch w := search.FirstWindow(place); {
		case ShapeOf(w).Side() < 60 && w.Width() < w.Height():
			smallAndThin++
		case ShapeOf(w).Side() > 60 && w.Width() > w.Height():
			largeAndWide++
		default:
			t.Errorf("a window of %v", ShapeOf(w))
		}
	}
	require.Positive(t, min(smallAndThin, largeAndWide))
}
