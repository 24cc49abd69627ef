package backend

import "errors"

// SceneRequest is one channel of a photo.
type SceneRequest struct {
	Vocabulary Vocabulary
	Source     Source
}

// ScoreRequest is one channel's scene and models.
type ScoreRequest struct {
	Scene  Scene
	Models Models
}

// Batcher is a Device that the host has to wait for, and that takes all of a photo's channels in one wait.
// Its results are those of the single calls, bit for bit.
type Batcher interface {
	Scenes(requests []SceneRequest, a Assignment) ([]Scene, error)
	Scores(requests []ScoreRequest, w Windows) ([]Matrix, error)
}

// ErrApart is a Batcher's answer to requests that have to be made one by one.
var ErrApart = errors.New("the requests do not fit on one card together")

// Scenes is Vocabulary.Scene for each request.
func Scenes(d Device, requests []SceneRequest, a Assignment) (scenes []Scene, err error) {
	if b, ok := d.(Batcher); ok && len(requests) > 1 {
		if scenes, err = b.Scenes(requests, a); !errors.Is(err, ErrApart) {
			return scenes, err
		}
	}
	for _, r := range requests {
		scene, err := r.Vocabulary.Scene(r.Source, a)
		if err != nil {
			for _, made := range scenes {
				err = errors.Join(err, made.Close())
			}
			return nil, err
		}
		scenes = append(scenes, scene)
	}
	return scenes, nil
}

// Scores is Scene.Score for each request.
func Scores(d Device, requests []ScoreRequest, w Windows) (scores []Matrix, err error) {
	if b, ok := d.(Batcher); ok && len(requests) > 1 {
		if scores, err = b.Scores(requests, w); !errors.Is(err, ErrApart) {
			return scores, err
		}
	}
	scores = make([]Matrix, len(requests))
	for i, r := range requests {
		if scores[i], err = r.Scene.Score(w, r.Models); err != nil {
			return nil, err
		}
	}
	return scores, nil
}
