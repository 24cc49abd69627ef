package detector

import (
	"image"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/detector/selective"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/geom"
)

// source finds candidates: the windows that get a Fisher vector.
type source interface {
	// propose looks at a whole photo. It needs no scene, so it may run while the first is made.
	propose(Photo, *parallel.Pool) []geom.Box
	// candidates returns a scene's windows, given what was proposed.
	candidates(s *Scene, proposed []geom.Box) ([]geom.Box, error)
}

func (a *Architecture) sources() (all []source) {
	if a.Selective.Used() {
		all = append(all, selectiveSource{a.Selective})
	}
	if a.Dense.Used() {
		all = append(all, denseSource{})
	}
	return all
}

// Propose returns the candidates that need no scene, the most promising first.
func (a *Architecture) Propose(p Photo, pool *parallel.Pool) (proposed []geom.Box) {
	for _, source := range a.sources() {
		proposed = append(proposed, source.propose(p, pool)...)
	}
	return proposed
}

// Candidates returns the tile's windows, given the photo's from Propose.
func (s *Scene) Candidates(proposed []geom.Box) (windows []geom.Box, err error) {
	for _, source := range s.detector.model.sources() {
		found, err := source.candidates(s, proposed)
		if err != nil {
			return nil, err
		}
		windows = append(windows, found...)
	}
	return windows, nil
}

type selectiveSource struct{ selective.Settings }

func (s selectiveSource) propose(p Photo, pool *parallel.Pool) (boxes []geom.Box) {
	if s.Proposals > 0 {
		var pixels *image.RGBA
		if s.Side > 0 {
			pixels = raster.Fit(p.source, int(float64(s.Side)*p.scale.photos(p.original)))
		} else {
			pixels = p.Pixels()
		}
		var parts []image.Rectangle
		if p.scale.IsPanorama(p.original) {
			parts = p.scale.panoramaParts(pixels.Rect.Size())
		}
		for _, found := range s.Search(pixels, parts, pool) {
			boxes = append(boxes, rescale(geom.BoxOf(found), pixels.Rect.Size(), p.Size))
		}
	}
	return append(boxes, s.Slide(p.Size, p.zoom)...)
}

func (selectiveSource) candidates(s *Scene, proposed []geom.Box) ([]geom.Box, error) {
	return s.Tile.Own(proposed), nil
}

type denseSource struct{}

func (denseSource) propose(Photo, *parallel.Pool) []geom.Box { return nil }

func (denseSource) candidates(s *Scene, _ []geom.Box) ([]geom.Box, error) {
	return s.FirstStage().Run(s.detector.firstStage)
}

func (d *Detector) loadFirstStage() (err error) {
	m := d.model
	weights := backend.Matrix{Rows: len(m.Locators()), Cols: m.FirstStageShape().Blocks * backend.VoteDims}
	for _, l := range m.Locators() {
		weights.Data = append(weights.Data, l.FirstStage.Blocks...)
	}
	if d.firstStage, err = d.bank.Vocabularies[m.firstStageChannel()].DenseScorer(weights); err == nil {
		d.loaded = append(d.loaded, d.firstStage)
	}
	return err
}

// FirstStage is the dense search of the scene, or nil if the model has none. It is not safe for concurrent use.
func (s *Scene) FirstStage() *dense.Search {
	m := s.detector.model
	if s.firstStage != nil || !m.Dense.Used() {
		return s.firstStage
	}
	locators := m.Locators()
	targets := make([]dense.Target, len(locators))
	for i, c := range m.Classes {
		t := &targets[min(i, len(targets)-1)]
		t.Spans, t.Survivors = append(t.Spans, s.Tile.Photo.span(c.Span)), locators[min(i, len(targets)-1)].Survivors
	}
	bias := func(target int, window geom.Box) (sum float32) {
		l := locators[target]
		for f, v := range l.DenseFeatures(&m.Head, s.Tile.Photo.Nominal(window)) {
			sum += v * l.FirstStage.Dense[f]
		}
		return sum
	}
	s.firstStage = m.Dense.Lay(s.Tile, s.Channels[m.firstStageChannel()], m.Padding, targets, bias)
	return s.firstStage
}

// Own returns those of a photo's windows that the tile holds.
func (t Tile) Own(windows []geom.Box) []geom.Box {
	return slices.DeleteFunc(slices.Clone(windows), func(w geom.Box) bool { return !t.Holds(w) })
}
