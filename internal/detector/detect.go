package detector

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/geom"
)

// Search is one class's candidates in a tile, best first.
type Search struct {
	Windows []Candidate // as they were given
	Moved   []Candidate // the best of them after regression, or all of them if the class has none
	// Final also has those from before each step. Regression draws a box towards
	// its class's usual size, so for an unusual object an earlier one is better.
	Final []Candidate
}

// Search scores windows for each class, then regresses and rescores the best.
func (s *Scene) Search(ctx context.Context, windows []geom.Box) ([]Search, error) {
	if len(s.detector.shared.rows) > 0 {
		return s.searchTogether(ctx, windows)
	}
	margins, err := s.Margins(windows)
	if err != nil {
		return nil, err
	}
	searches := make([]Search, margins.Cols)
	s.detector.device.Pool().For(len(searches), func(class int) {
		ranked := rankColumn(windows, margins, class)
		searches[class] = Search{ranked, ranked, ranked}
	})
	return searches, s.regress(ctx, searches)
}

// Query says which windows Ranking scores. The zero value is the photo's own.
type Query struct {
	Given    []geom.Box // unless nil, these alone
	Proposed []geom.Box // unless nil, what Propose would return
	// Inspect, unless nil, sees each scene and its windows before they are scored.
	Inspect func(*Scene, []geom.Box) error
}

// Ranking returns each class's final candidates in a photo, best first.
func (d *Detector) Ranking(ctx context.Context, p Photo, q Query) ([][]Candidate, error) {
	pool, tiles, ranked := d.device.Pool(), d.model.Tiles(p), make([][]Candidate, len(d.model.Classes))
	for index, tile := range tiles {
		windows := tile.Own(q.Given)
		if q.Given != nil && len(windows) == 0 {
			continue
		}
		var scene *Scene
		err := ctx.Err()
		if err != nil {
			return nil, err
		}
		pool.For(2, func(i int) {
			if i == 1 {
				scene, err = d.Scene(tile)
			} else if index == 0 && q.Given == nil && q.Proposed == nil {
				q.Proposed = d.model.Propose(p, pool)
			}
		})
		if err != nil {
			return nil, err
		}
		if scene.keepsAll = q.Given != nil; !scene.keepsAll {
			windows, err = scene.Candidates(q.Proposed)
		}
		if err == nil && q.Inspect != nil {
			err = q.Inspect(scene, windows)
		}
		var searches []Search
		if err == nil {
			searches, err = scene.Search(ctx, windows)
		}
		if err := errors.Join(err, scene.Close()); err != nil {
			return nil, err
		}
		Merge(ranked, searches, index)
	}
	for _, candidates := range ranked {
		if len(tiles) > 1 {
			Rank(candidates)
		}
	}
	return ranked, nil
}

// Merge appends a tile's final candidates to each class's.
func Merge(classes [][]Candidate, searches []Search, tile int) {
	for class, search := range searches {
		for _, c := range search.Final {
			c.Tile = tile
			classes[class] = append(classes[class], c)
		}
	}
}

// Filter chooses among a photo's detections. The zero value keeps them all.
type Filter struct {
	Threshold       float64
	ClassThresholds bool     // each class's own threshold stands in for Threshold
	Limit           int      // the most detections of all classes together
	Overlap         float64  // stands in for the architecture's Suppression.Overlap
	Classes         []string // nil for all
}

func (f Filter) passes(c *Class, score float64) bool {
	if f.ClassThresholds {
		f.Threshold = c.DefaultThreshold()
	}
	return score >= f.Threshold && (f.Classes == nil || slices.Contains(f.Classes, c.Name))
}

// Detection is an object in the original image.
type Detection struct {
	Class string
	Score float64
	Box   geom.Box
}

// Found is a detection, and the window that it came from.
type Found struct {
	Detection
	ClassIndex int
	Candidate  Candidate // in the photo
}

// Suppress turns each class's ranked candidates in a photo into its detections: by voting, rescoring, and demotion.
// Of the filter it takes only the overlap, and a limit that is higher than the architecture's.
func (d *Detector) Suppress(ctx context.Context, p Photo, ranked [][]Candidate, f Filter) ([][]Candidate, error) {
	s, kept := d.model.Suppression, make([][]Candidate, len(ranked))
	s.Overlap, s.MaxDetections = cmp.Or(f.Overlap, s.Overlap), max(f.Limit, s.Limit())
	for class := range kept {
		kept[class] = s.Vote(ranked[class])
	}
	if d.model.Rescoring.Weight > 0 {
		if err := d.rescore(ctx, p, kept); err != nil {
			return nil, err
		}
	}
	s.demote(kept)
	return kept, nil
}

// Find returns the detections that pass the filter, best first.
// They are among the given windows or, if those are nil, the photo's own.
func (d *Detector) Find(ctx context.Context, p Photo, windows []geom.Box, f Filter) ([]Found, error) {
	ranked, err := d.Ranking(ctx, p, Query{Given: windows})
	if err != nil {
		return nil, err
	}
	classes, err := d.Suppress(ctx, p, ranked, f)
	if err != nil {
		return nil, err
	}
	var found []Found
	for i, kept := range classes {
		class := &d.model.Classes[i]
		for _, c := range kept {
			if score := class.Probability(c.Margin); f.passes(class, score) {
				found = append(found, Found{Detection{class.Name, score, p.Enlarge(c.Box)}, i, c})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Found) int { return cmp.Compare(b.Score, a.Score) })
	return found[:min(len(found), cmp.Or(f.Limit, math.MaxInt))], nil
}
