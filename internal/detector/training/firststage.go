package training

import (
	"cmp"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector"
)

const (
	// A place in a lattice is a positive from this overlap, and a negative under that.
	firstPositiveOverlap, firstNegativeOverlap = 0.55, 0.3
	randomPlaces                               = 60
	// Each object gets this many windows round it, with offsets of this deviation, for the second stage's first examples.
	scatteredWindows, scatterDeviation = 12, 0.25
)

// firstStagePicker chooses the places in a scene's lattices that a cascade's first stage learns from.
type firstStagePicker struct {
	*picker
	scene  *detector.Scene
	places []backend.Peak
	uses   [][]label // of each place
}

func (p *firstStagePicker) slide(place backend.Peak) (*backend.Lattice, backend.Slide) {
	l := &p.scene.Lattices[place.Lattice]
	return l, l.Slides[place.Slide]
}

func (p *firstStagePicker) window(place backend.Peak) dataset.Box {
	l, s := p.slide(place)
	return p.tile.WindowAt(l, s, place.Left, place.Top).Intersect(p.photo.Bounds())
}

func (p *firstStagePicker) pick(place backend.Peak, r role, classes ...int) {
	var uses []label
	for _, class := range classes {
		uses = append(uses, label{Class: int32(class), Role: r, Shape: p.tile.SlideShape(p.slide(place))})
	}
	p.places, p.uses = append(p.places, place), append(p.uses, uses)
}

// backgroundOf lists the classes that a window is no object of.
func (p *firstStagePicker) backgroundOf(window dataset.Box) (classes []int) {
	for class, all := range p.objects {
		if _, overlap := all.nearest(window); overlap < firstNegativeOverlap {
			classes = append(classes, class)
		}
	}
	return classes
}

// seed picks the objects and random background. It returns windows for the second stage to begin with.
func (p *firstStagePicker) seed() (windows []dataset.Box) {
	var slides []backend.Peak
	for i, l := range p.scene.Lattices {
		for j := range l.Slides {
			slides = append(slides, backend.Peak{Lattice: i, Slide: j})
		}
	}
	if len(slides) == 0 {
		return nil
	}
	p.pickObjects()
	negatives := p.quota.random
	for range randomPlaces {
		place := slides[p.random.IntN(len(slides))]
		_, s := p.slide(place)
		place.Left, place.Top = s.Left+p.random.IntN(s.Columns), s.Top+p.random.IntN(s.Rows)
		if window := p.window(place); window.Area() >= 1 {
			if classes := p.backgroundOf(window); negatives > 0 && len(classes) > 0 {
				p.pick(place, firstNegative, classes...)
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
	for class := range p.objects {
		for _, o := range firstOf(p.examples(class), p.quota.positives) {
			var best backend.Peak
			most := 0.0
			for i, l := range p.scene.Lattices {
				for j, s := range l.Slides {
					if s.Model != class {
						continue
					}
					place := backend.Peak{Lattice: i, Slide: j}
					place.Left, place.Top = p.tile.NearestPlace(p.scene.Lattices, i, s, o.Box)
					if overlap := p.window(place).IoU(o.Box); overlap > most {
						best, most = place, overlap
					}
				}
			}
			if most >= firstPositiveOverlap {
				p.pick(best, firstPositive, class)
			}
		}
	}
}

// mine picks the objects in this view, and the hardest negatives of all classes together.
func (p *firstStagePicker) mine(survivors [][]detector.Survivor) {
	p.pickObjects()
	var hard []backend.Peak
	for class, ranked := range survivors {
		var wrong []detector.Candidate
		places := map[dataset.Box]backend.Peak{}
		for _, s := range ranked {
			if _, overlap := p.objects[class].nearest(s.Window); s.Score > -1 && overlap < firstNegativeOverlap {
				wrong, places[s.Window] = append(wrong, detector.Candidate{Window: s.Window}), s.Peak
			}
		}
		for _, c := range detector.NMS(wrong, distinctOverlap, p.quota.mined) {
			hard = append(hard, places[c.Window])
		}
	}
	slices.SortStableFunc(hard, func(a, b backend.Peak) int { return cmp.Compare(b.Score, a.Score) })
	for _, place := range firstOf(hard, sharedBy*p.quota.mined) {
		// Classes that look alike share their background, but the first stage need not tell them apart.
		classes := p.backgroundOf(p.window(place))
		if _, s := p.slide(place); len(classes) < len(p.objects) {
			classes = []int{s.Model}
		}
		p.pick(place, firstNegative, classes...)
	}
}

func (p *firstStagePicker) encode(out *exampleFile) error {
	encoded, err := p.scene.EncodeFirstStage(p.places)
	for i, x := range encoded {
		out.add(x, nil, p.uses[i])
	}
	return err
}

func firstOf[T any](items []T, n int) []T { return items[:min(n, len(items))] }
