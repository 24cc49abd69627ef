//go:build cuda && cgo && linux && amd64

package gpu

import (
	"errors"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// together runs op for several requests, which share a batch's scratch memory.
// It makes one attempt: the single calls know what to do when memory is short.
func together[T any](c *card, requests int, op func(w *work, request int) T) ([]T, error) {
	c.calls.Add(1)
	defer c.calls.Add(-1)
	results := make([]T, requests)
	err := c.try(attempt{scratch: c.fullScratch() / requests}, func(w *work) {
		for i := range results {
			results[i] = op(w, i)
		}
	})
	if errors.Is(err, errOutOfMemory) {
		return nil, backend.ErrApart
	} else if err != nil {
		return nil, err
	}
	return results, nil
}

func (d *device) Scenes(requests []backend.SceneRequest, a backend.Assignment) ([]backend.Scene, error) {
	if slices.ContainsFunc(requests, func(r backend.SceneRequest) bool {
		v, ok := r.Vocabulary.(*vocabulary)
		return !ok || v.device != d
	}) {
		return nil, backend.ErrApart
	}
	return together(d.pick(), len(requests), func(w *work, i int) backend.Scene {
		return requests[i].Vocabulary.(*vocabulary).scene(w, requests[i].Source, a)
	})
}

func (d *device) Scores(requests []backend.ScoreRequest, windows backend.Windows) ([]backend.Matrix, error) {
	scenes, loaded := make([]*scene, len(requests)), make([]*models, len(requests))
	for i, r := range requests {
		scenes[i], _ = r.Scene.(*scene)
		loaded[i], _ = r.Models.(*models)
		s, m := scenes[i], loaded[i]
		if s == nil || m == nil || m.device != d || s.card != scenes[0].card || !slices.Contains(d.cards, s.card) {
			return nil, backend.ErrApart
		}
		words := windows.Len() * s.scoreWords(windows, m)
		if windows.Len()*m.count == 0 || words*word > s.card.fullScratch()/len(requests) {
			return nil, backend.ErrApart
		}
	}
	return together(scenes[0].card, len(requests), func(w *work, i int) backend.Matrix {
		scores := backend.NewMatrix(windows.Len(), loaded[i].count)
		w.download(bytesOf(scores.Data), scenes[i].pooling(w, windows, 0, scores.Rows).score(loaded[i]))
		return scores
	})
}
