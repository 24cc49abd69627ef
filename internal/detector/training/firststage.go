package training

import (
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector/boxindex"
	"github.com/fishervec/fishervec/internal/detector/dense"
)

const (
	// A place in a lattice is a positive from this overlap, and a negative under that.
	firstPositiveOverlap, firstNegativeOverlap = 0.55, 0.3
	randomPlaces                               = 60
	// Each object gets this many windows round it, with offsets of this deviation, for the second stage to start on.
	scatteredWindows, scatterDeviation = 12, 0.25
)

// firstStagePicker chooses the places that a scene's dense search learns from.
type firstStagePicker struct {
	*picker
	search *dense.Search // nil without one, and then nothing is picked
	places []backend.Peak
	uses   []label // of each place
}

func (p *firstStagePicker) window(place backend.Peak) dataset.Box {
	return p.search.Window(place).Intersect(p.photo.Bounds())
}

func (p *firstStagePicker) pick(place backend.Peak, r role) {
	p.places = append(p.places, place)
	p.uses = append(p.uses, label{Class: anyClass, Role: r, Shape: p.photo.Nominal(p.search.FirstWindow(place))})
}

// isClear says whether a window is no object of any class.
func (p *firstStagePicker) isClear(window dataset.Box) bool {
	return !slices.ContainsFunc(p.objects, func(all objects) bool {
		_, overlap := all.nearest(window)
		return overlap >= firstNegativeOverlap
	})
}

// seed picks the objects and random background. It returns windows for the second stage to begin with.
func (p *firstStagePicker) seed() (windows []dataset.Box) {
	if p.search == nil {
		return nil
	}
	slides := p.search.Slides()
	if len(slides) == 0 {
		return nil
	}
	p.pickObjects()
	negatives := p.quota.first / 2
	for range randomPlaces {
		place := slides[p.random.IntN(len(slides))]
		s := p.search.Slide(place)
		place.Left, place.Top = s.Left+p.random.IntN(s.Columns), s.Top+p.random.IntN(s.Rows)
		if window := p.window(place); window.Area() >= 1 {
			if negatives > 0 && p.isClear(window) {
				p.pick(place, firstNegative)
				negatives--
			}
			windows = append(windows, window)
		}
	}
	for class := range p.objects {
		for _, o := range firstOf(p.examples(class), p.quota.positives) {
			for range scatteredWindows {
				windows = append(windows, p.perturb(o.Box, scatterDeviation))
			}
		}
	}
	return windows
}

// pickObjects picks the place that overlaps each object most.
func (p *firstStagePicker) pickObjects() {
	slides := p.search.Slides()
	for class := range p.objects {
		for _, o := range firstOf(p.examples(class), p.quota.positives) {
			var best backend.Peak
			most := 0.0
			for _, place := range slides {
				place = p.search.Nearest(place, o.Box)
				if overlap := p.window(place).IoU(o.Box); overlap > most {
					best, most = place, overlap
				}
			}
			if most >= firstPositiveOverlap {
				p.pick(best, firstPositive)
			}
		}
	}
}

// mine picks the objects in this view, and the hardest negatives.
func (p *firstStagePicker) mine() {
	if p.search == nil {
		return
	}
	p.pickObjects()
	var taken boxindex.Index
	wanted := p.quota.first
	for _, s := range p.search.Survivors[0] {
		if wanted > 0 && s.Score > -1 && p.isClear(s.Window) && !taken.Overlaps(s.Window, distinctOverlap) {
			p.pick(s.Peak, firstNegative)
			taken.Add(s.Window)
			wanted--
		}
	}
}

func (p *firstStagePicker) encode(out *exampleFile) error {
	if len(p.places) == 0 {
		return nil
	}
	encoded, err := p.search.Encode(p.places)
	for i, x := range encoded {
		out.add(x, nil, p.uses[i:i+1])
	}
	return err
}

func firstOf[T any](items []T, n int) []T { return items[:min(n, len(items))] }
