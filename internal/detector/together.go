package detector

import (
	"context"
	"slices"
	"sort"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/geom"
)

// scored is a window, its margin for each class and then, unless it is moved no further, its Offsets.
type scored struct {
	window geom.Box
	scores []float32
}

// searchTogether is Search for classes that share their regressors. A window is pooled once for all of them, and is
// moved if it is good for any, so neither the windows nor the calls to the device grow with the classes.
func (s *Scene) searchTogether(ctx context.Context, windows []geom.Box) ([]Search, error) {
	d, r, classes := s.detector, s.detector.model.Regression, len(s.detector.model.Classes)
	given, best, err := s.scoreRanked(windows, d.shared)
	if err != nil {
		return nil, err
	}
	var all []scored
	for _, i := range distinct(best, r.Overlap, len(best)) {
		all = append(all, given[i])
	}
	moving, settled := all[:min(len(all), s.quota(best))], []scored(nil)
	for step := 1; step <= r.Steps; step++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var boxes []geom.Box
		for i, w := range moving {
			if i >= r.Least && float64(slices.Max(w.scores[:classes])) < r.MinMargin {
				settled = append(settled, moving[i:]...)
				break
			}
			v := w.scores[classes:]
			offsets := Offsets{float64(v[0]), float64(v[1]), float64(v[2]), float64(v[3])}
			boxes = append(boxes, offsets.Move(w.window, s.Tile.Bounds()))
		}
		models := d.shared
		if step == r.Steps {
			models = d.classifiers
		}
		if moving, _, err = s.scoreRanked(boxes, models); err != nil {
			return nil, err
		}
		all = append(all, moving...)
	}
	settled = append(settled, moving...)
	searches := make([]Search, classes)
	d.device.Pool().For(classes, func(class int) {
		of := func(windows []scored) []Candidate { return s.candidatesOf(windows, class) }
		searches[class] = Search{of(given), of(settled), of(all)}
	})
	return searches, nil
}

// scoreRanked orders boxes by their greatest margin. It also returns them as candidates that have it.
func (s *Scene) scoreRanked(boxes []geom.Box, models scorer) (ranked []scored, best []Candidate, err error) {
	scores, err := s.score(boxes, models)
	if err != nil {
		return nil, nil, err
	}
	greatest := make([]float32, len(boxes))
	for i := range greatest {
		greatest[i] = slices.Max(scores.Row(i)[:len(s.detector.model.Classes)])
	}
	for _, i := range backend.Descending(greatest) {
		ranked = append(ranked, scored{boxes[i], scores.Row(int(i))})
		best = append(best, Candidate{Window: boxes[i], Margin: float64(greatest[i])})
	}
	return ranked, best, nil
}

// quota is how many of a tile's ranked windows may be moved.
func (s *Scene) quota(best []Candidate) int {
	r := s.detector.model.Regression
	likely := sort.Search(len(best), func(i int) bool { return best[i].Margin < r.Crowd.Margin })
	return max(r.usual(s.Tile), r.Crowd.PerObject*len(distinct(best[:likely], r.Crowd.Overlap, likely)))
}

// candidatesOf ranks the windows for one class, and leaves out those that are hopeless for it.
func (s *Scene) candidatesOf(windows []scored, class int) (ranked []Candidate) {
	r, margins := s.detector.model.Regression, make([]float32, len(windows))
	for i, w := range windows {
		margins[i] = w.scores[class]
	}
	for place, i := range backend.Descending(margins) {
		c := Candidate{Window: windows[i].window, Box: windows[i].window, Margin: float64(margins[i])}
		if place >= r.Least && c.Margin < r.CandidateMargin && !s.keepsAll {
			break
		}
		ranked = append(ranked, c)
	}
	return ranked
}
