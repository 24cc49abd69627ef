package feature

import (
	"errors"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Scene is one image's patches, quantised once and held on the device.
type Scene struct {
	lifetime
	places     // of a scene from a [Bank]
	vocabulary *Vocabulary
	loaded     backend.Scene
}

// Scene quantises patches.
func (v *Vocabulary) Scene(src backend.Source, a backend.Assignment) (*Scene, error) {
	loaded, err := whileOpen(&v.lifetime, func() (backend.Scene, error) { return v.loaded.Scene(src, a) })
	if err != nil {
		return nil, err
	}
	return &Scene{lifetime: lifetime{owner: &v.lifetime}, vocabulary: v, loaded: loaded}, nil
}

// Score returns a row for each window and a column for each model, without building the windows' vectors.
func (s *Scene) Score(w backend.Windows, scorer *Scorer) (backend.Matrix, error) {
	scores, err := Scores([]*Scene{s}, []*Scorer{scorer}, w)
	if err != nil {
		return backend.Matrix{}, err
	}
	return scores[0], nil
}

// Scores is Score for each of a photo's channels, in one call of their device.
func Scores(scenes []*Scene, scorers []*Scorer, w backend.Windows) ([]backend.Matrix, error) {
	var requests []backend.ScoreRequest
	var open []*lifetime
	for i, s := range scenes {
		if scorers[i].vocabulary != s.vocabulary {
			return nil, errors.New("the scorer and the scene come from different vocabularies")
		}
		requests = append(requests, backend.ScoreRequest{Scene: s.loaded, Models: scorers[i].loaded})
		open = append(open, &scorers[i].lifetime, &s.lifetime)
	}
	return whileAllOpen(open, func() ([]backend.Matrix, error) {
		return backend.Scores(scenes[0].vocabulary.device.backend, requests, w)
	})
}

// Encode returns each window's vector.
func (s *Scene) Encode(w backend.Windows, p Pooling) ([]backend.Vector, error) {
	return whileOpen(&s.lifetime, func() ([]backend.Vector, error) { return s.loaded.Encode(w, p.Normalization()) })
}

// Components is the vocabulary's K.
func (s *Scene) Components() int { return s.vocabulary.Components() }

// Entries copies the quantised patches to the host.
func (s *Scene) Entries() (backend.Entries, error) { return whileOpen(&s.lifetime, s.loaded.Entries) }

// Close frees the scene.
func (s *Scene) Close() error { return s.end(s.loaded) }
