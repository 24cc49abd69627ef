package detector

import (
	"errors"
	"image"

	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/geom"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// Scene is a tile whose patches are quantised.
type Scene struct {
	Tile       Tile
	Pixels     *image.RGBA // the tile's
	Channels   []*feature.Scene
	firstStage *dense.Search
	detector   *Detector
	keepsAll   bool // its windows are a caller's, who wants the score of each
}

// Scene quantises a tile.
func (d *Detector) Scene(t Tile) (s *Scene, err error) {
	s = &Scene{Tile: t, Pixels: t.Pixels(), detector: d}
	if s.Channels, err = d.bank.Scenes(s.Pixels, t.Sampling(), feature.Assignment(d.model.MinPosterior)); err != nil {
		return nil, err
	}
	return s, nil
}

// WithScene lends a tile's scene to use.
func (d *Detector) WithScene(t Tile, use func(*Scene) error) error {
	s, err := d.Scene(t)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// Close frees the scene.
func (s *Scene) Close() error { return feature.CloseScenes(s.Channels) }

// Encode returns the blocks of each box's vector, with none pruned and no dense features.
func (s *Scene) Encode(boxes []geom.Box) ([]svm.Example, error) {
	h, examples := &s.detector.model.Head, make([]svm.Example, len(boxes))
	for i, part := range h.Parts() {
		vectors, err := s.Channels[i].Encode(s.Tile.Windows(boxes), h.Pooling())
		if err != nil {
			return nil, err
		}
		for j, v := range vectors {
			examples[j].Append(v.Blocks, rewidth(v.Values, 2*part.Dims(), h.Width()), part.First)
		}
	}
	return examples, nil
}
