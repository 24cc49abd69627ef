package dense

import (
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector/boxindex"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/geom"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// Survivor is a window that the first stage passes on.
type Survivor struct {
	backend.Peak
	Window geom.Box
	earned int // the room that better ones made
}

// Run finds each target's Survivors, and returns their windows, each once.
func (s *Search) Run(models *feature.Scorer) (windows []geom.Box, err error) {
	set, quotas := s.settings, make([]int, len(s.targets))
	for i, c := range s.targets {
		quotas[i] = max(set.MinSurvivors, int(math.Ceil(c.Survivors*s.tile.Megapixels())))
	}
	s.Survivors = make([][]Survivor, len(quotas))
	limit := min(set.PeaksPerSurvivor*slices.Max(quotas)+max(set.SharedPeaks/len(quotas), set.MinPeaks), set.MaxPeaks)
	for enough := false; !enough; limit *= 4 {
		peaks, err := s.scene.Peaks(s.Lattices, models, set.MinMargin, limit)
		if err != nil {
			return nil, err
		}
		enough = true
		for target, ranked := range peaks {
			var filled bool
			s.Survivors[target], filled = s.distinct(ranked, quotas[target])
			enough = enough && (filled || len(ranked) < limit || float64(ranked[limit-1].Score) < set.Crowd.Margin)
		}
		enough = enough || limit >= set.MaxPeaks
	}
	listed := map[geom.Box]bool{}
	for _, survivor := range slices.Concat(s.Survivors...) {
		if !listed[survivor.Window] {
			windows, listed[survivor.Window] = append(windows, survivor.Window), true
		}
	}
	return windows, nil
}

// distinct is NMS on peaks, until their quota is filled.
func (s *Search) distinct(ranked []backend.Peak, quota int) (kept []Survivor, filled bool) {
	var taken, objects boxindex.Index
	crowd, earned := s.settings.Crowd, 0
	for _, p := range ranked {
		if len(kept) >= quota+earned {
			return kept, true
		}
		window, own := s.tile.Clip(s.Window(p))
		if !own || taken.Overlaps(window, s.settings.Overlap) {
			continue
		}
		taken.Add(window)
		likely := float64(p.Score) >= crowd.Margin && !objects.Overlaps(window, crowd.Overlap)
		if kept = append(kept, Survivor{p, window, earned}); likely {
			objects.Add(window)
			earned += crowd.PerObject
		}
	}
	return kept, false
}

// Demand is the Survivors that a target needs for its one at that rank to pass.
func (s *Search) Demand(target, rank int) float64 {
	needed := rank + 1 - s.Survivors[target][rank].earned
	if needed <= s.settings.MinSurvivors {
		return 0
	}
	return float64(needed) / s.tile.Megapixels()
}

// Encode returns the vectors that the first stage is linear in, for training it. They have no dense features.
func (s *Search) Encode(places []backend.Peak) ([]svm.Example, error) {
	entries, err := s.scene.Entries()
	if err != nil {
		return nil, err
	}
	centres, components := s.scene.Centres(), s.scene.Components()
	examples, encoders := make([]svm.Example, len(places)), make([]*feature.DenseEncoder, len(s.Lattices))
	for i, p := range places {
		if encoders[p.Lattice] == nil {
			encoders[p.Lattice] = feature.NewDenseEncoder(&s.Lattices[p.Lattice], entries, centres, components)
		}
		v := encoders[p.Lattice].Encode(s.Slide(p), p.Left, p.Top)
		examples[i].Append(v.Blocks, v.Values, 0)
	}
	return examples, nil
}
