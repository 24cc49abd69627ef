package detector

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/fishervec/fishervec/dataset"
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
func (s *Scene) Search(ctx context.Context, windows []dataset.Box) ([]Search, error) {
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

// Ranking returns each class's final candidates in a photo, best first, among the given windows or, if those are nil, its own.
func (d *Detector) Ranking(ctx context.Context, p Photo, given []dataset.Box) ([][]Candidate, error) {
	pool, tiles, ranked := d.device.Pool(), d.model.Tiles(p), make([][]Candidate, len(d.model.Classes))
	proposed := sync.OnceValue(func() []dataset.Box { return d.model.Windows(p, p.Propose(d.model.Recipe, pool)) })
	for index, tile := range tiles {
		windows := tile.Own(given)
		if given != nil && len(windows) == 0 {
			continue
		}
		var scene *Scene
		err := ctx.Err()
		if err != nil {
			return nil, err
		}
		// Proposing needs no scene, so it runs meanwhile.
		pool.For(2, func(i int) {
			if i == 1 {
				scene, err = d.Scene(tile)
			} else if given == nil {
				proposed()
			}
		})
		if err != nil {
			return nil, err
		}
		if given == nil {
			windows, _, err = scene.Candidates(proposed())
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
	Overlap         float64  // stands in for the recipe's Suppression
	Classes         []string // nil for all
}

func (f Filter) passes(c *Class, score float64) bool {
	if f.ClassThresholds {
		f.Threshold = c.DefaultThreshold()
	}
	return score >= f.Threshold && (f.Classes == nil || slices.Contains(f.Classes, c.Name))
}

// Found is a detection, and the window that it came from.
type Found struct {
	dataset.Detection // in the original image
	ClassIndex        int
	Candidate         Candidate // in the photo
}

// Suppress turns each class's ranked candidates in a photo into its detections: by voting, rescoring, and demotion.
// Of the filter it takes only the overlap, and a limit that is higher than the recipe's.
func (d *Detector) Suppress(ctx context.Context, p Photo, ranked [][]Candidate, f Filter) ([][]Candidate, error) {
	r, kept := d.model.Recipe, make([][]Candidate, len(ranked))
	r.Suppression = cmp.Or(f.Overlap, r.Suppression)
	for class := range kept {
		kept[class] = r.Vote(ranked[class], max(f.Limit, r.MaxDetections()))
	}
	if r.Rescoring > 0 {
		if err := d.rescore(ctx, p, kept); err != nil {
			return nil, err
		}
	}
	r.demote(kept)
	return kept, nil
}

// Find returns the detections that pass the filter, best first, among the given windows or, if those are nil, the photo's own.
func (d *Detector) Find(ctx context.Context, p Photo, windows []dataset.Box, f Filter) ([]Found, error) {
	ranked, err := d.Ranking(ctx, p, windows)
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
				found = append(found, Found{dataset.Detection{Class: class.Name, Score: score, Box: p.Enlarge(c.Box)}, i, c})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Found) int { return cmp.Compare(b.Score, a.Score) })
	return found[:min(len(found), cmp.Or(f.Limit, math.MaxInt))], nil
}

// Detect is Find without the windows that the detections came from.
func (d *Detector) Detect(ctx context.Context, p Photo, windows []dataset.Box, f Filter) ([]dataset.Detection, error) {
	found, err := d.Find(ctx, p, windows, f)
	if err != nil {
		return nil, err
	}
	detections := make([]dataset.Detection, len(found))
	for i := range found {
		detections[i] = found[i].Detection
	}
	return detections, nil
}
