package detector

import (
	"errors"
	"image"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// Scene is a tile whose patches are quantised.
type Scene struct {
	Tile      Tile
	Pixels    *image.RGBA // the tile's
	Channels  []*feature.Scene
	Lattices  []backend.Lattice // of a cascade's first stage
	detector  *Detector
	templates templateCache
}

// Scene quantises a tile.
func (d *Detector) Scene(t Tile) (*Scene, error) {
	r, s := d.model.Recipe, &Scene{Tile: t, Pixels: t.Pixels(), detector: d}
	s.templates.known = map[dataset.Box]Template{}
	for channel, vocabulary := range d.vocabularies {
		scene, err := vocabulary.Scene(t.Extractor(channel).Patches(s.Pixels, nil), feature.Assignment(r.MinPosterior))
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.Channels = append(s.Channels, scene)
	}
	if d.firstStage != nil {
		s.Lattices = d.model.Lattices(t)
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
func (s *Scene) Close() (err error) {
	for _, scene := range s.Channels {
		err = errors.Join(err, scene.Close())
	}
	return err
}

// Encode returns the blocks of each box's vector, with none pruned and no dense features.
func (s *Scene) Encode(boxes []dataset.Box) ([]svm.Example, error) {
	r := s.detector.model.Recipe
	examples := make([]svm.Example, len(boxes))
	for i, channel := range r.Channels() {
		vectors, err := s.Channels[i].Encode(s.Tile.Windows(boxes), r.Pooling())
		if err != nil {
			return nil, err
		}
		for j, v := range vectors {
			examples[j].Append(v.Blocks, v.Values, channel.First)
		}
	}
	return examples, nil
}

// EncodeFirstStage is Encode for places in the lattices, as the first stage sees them.
func (s *Scene) EncodeFirstStage(places []backend.Peak) ([]svm.Example, error) {
	if len(places) == 0 {
		return nil, nil
	}
	entries, err := s.Channels[0].Entries()
	if err != nil {
		return nil, err
	}
	centres := s.Tile.Extractor(0).Sampling().Layout(s.Tile.part.Dx(), s.Tile.part.Dy()).Centres()
	examples, encoders := make([]svm.Example, len(places)), make([]*feature.DenseEncoder, len(s.Lattices))
	for i, p := range places {
		l := &s.Lattices[p.Lattice]
		if encoders[p.Lattice] == nil {
			encoders[p.Lattice] = feature.NewDenseEncoder(l, entries, centres, s.detector.model.Recipe.Components)
		}
		v := encoders[p.Lattice].Encode(l.Slides[p.Slide], p.Left, p.Top)
		examples[i].Append(v.Blocks, v.Values, 0)
	}
	return examples, nil
}
