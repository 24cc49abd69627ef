package serve

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"slices"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/format/input"
)

// endpoint is a path that takes POST. Both its requests and its description are read from this.
type endpoint struct {
	summary                 string
	options                 []option
	takesImage, takesVector bool
	result                  reflect.Type
	answer                  func(context.Context, http.ResponseWriter, *request) error
	absent                  error // why this server does not offer it
}

// newEndpoint takes an image, and works with one of the models, which an error calls kind.
func newEndpoint[Model, Result any](
	summary, kind string, models map[string]*Model,
	work func(context.Context, *Model, *request) (Result, error), options ...option,
) endpoint {
	e := endpoint{summary: summary, takesImage: true, result: reflect.TypeFor[Result]()}
	e.options = append([]option{modelOption(models)}, options...)
	e.answer = func(ctx context.Context, w http.ResponseWriter, q *request) error {
		result, err := work(ctx, chosen(models, q), q)
		if err == nil {
			reply(w, result)
		}
		return err
	}
	if len(models) == 0 {
		e.absent = refuse(http.StatusNotFound, "this server has no %s", kind)
	}
	return e
}

func (h *Handler) listEndpoints() map[string]endpoint {
	c, name, id := h.config, nameOption(), idOption("the caller's name for the image")
	id.required = true
	search := newEndpoint("Rank an index's images by their likeness to one", "index", c.Indexes, h.search,
		append(searchOptions(), name)...)
	add := newEndpoint("Add an image to an index, or replace the one with its id", "index", c.Indexes, h.add, id)
	remove := newEndpoint("Remove an image from an index", "index", c.Indexes, h.remove, id)
	search.takesVector, add.takesVector, remove.takesImage = true, true, false
	if !c.Writable {
		readOnly := refuse(http.StatusForbidden, "this server changes no index; fv serve does with --writable")
		add.absent, remove.absent = readOnly, readOnly
	}
	return map[string]endpoint{
		"/detect": newEndpoint("Find objects in an image", "detector", c.Detectors, h.detect,
			append(detectionOptions(), name)...),
		"/classify": newEndpoint("Say which class an image is of", "classifier", c.Classifiers, h.classify,
			append(classOptions(), name)...),
		"/embed":  newEndpoint("Turn an image into one vector", "embedder", c.Embedders, h.embed, name),
		"/search": search, "/add": add, "/remove": remove,
	}
}

func (h *Handler) detect(ctx context.Context, d *detect.Detector, q *request) (result dataset.Result, err error) {
	if err := q.detection.Validate(d); err != nil {
		return result, refusal{http.StatusBadRequest, err}
	}
	err = h.inTurn(ctx, q, func() error {
		sources, config := slices.Values([]input.Source{q.source()}), detect.StreamConfig{Options: q.detection}
		return d.DetectStream(ctx, sources, config, func(r detect.StreamResult, unreadable error) error {
			result = r.Result
			return unreadable
		})
	})
	result.Detections = append([]dataset.Detection{}, result.Detections...) // never null
	return result, err
}

func (h *Handler) classify(
	ctx context.Context, c *classify.Classifier, q *request,
) (result classify.Result, err error) {
	if q.familiarity != nil {
		if c, err = c.WithThreshold(*q.familiarity); err != nil {
			return result, err
		}
	}
	err = h.inTurn(ctx, q, func() error {
		return c.ClassifyEach(ctx, slices.Values([]input.Source{q.source()}), func(r classify.Result, unusable error) error {
			result = r
			return unusable
		})
	})
	result.Classes = result.Classes[:min(cmp.Or(q.top, len(result.Classes)), len(result.Classes))]
	return result, err
}

// vectorOf is the request's own vector, or that of its image.
func (q *request) vectorOf(ctx context.Context, e *fv.Embedder) (vector []float32, err error) {
	if q.vector != nil {
		return q.vector, nil
	}
	err = e.EmbedEach(ctx, []fv.Input{q.input()}, func(_ int, v []float32, unusable error) error {
		if vector = v; unusable != nil {
			return refusal{http.StatusUnprocessableEntity, unusable}
		}
		return nil
	})
	return vector, err
}

func (h *Handler) embed(ctx context.Context, e *fv.Embedder, q *request) (result embedding, err error) {
	result.Image = q.name
	err = h.inTurn(ctx, q, func() (err error) {
		result.Vector, err = q.vectorOf(ctx, e)
		return err
	})
	return result, err
}

type ranking struct {
	Query   string        `json:"query"`
	Metric  fv.Metric     `json:"metric"`
	Matches []index.Match `json:"matches"`
}

func (h *Handler) search(ctx context.Context, x *index.Index, q *request) (ranking, error) {
	result := ranking{Query: q.name, Metric: fv.Cosine}
	o := index.SearchOptions{Top: q.top, Rerank: q.rerank, Filter: q.filter(), Monitor: index.Monitor{OnWarning: h.warn}}
	err := h.inTurn(ctx, q, func() (err error) {
		if q.rerank && q.vector == nil {
			result.Matches, err = x.Search(ctx, q.input(), o)
			return err
		}
		vector, err := q.vectorOf(ctx, x.Embedder())
		if err == nil {
			result.Matches, err = x.SearchVector(ctx, vector, o)
		}
		return err
	})
	return result, err
}

type addition struct {
	ID string `json:"id"`
}

// add commits after its turn, so that a slow disk or a held lock keeps no thread from searching.
func (h *Handler) add(ctx context.Context, x *index.Index, q *request) (addition, error) {
	embedded, err := h.embed(ctx, x.Embedder(), q)
	if err == nil {
		err = x.AddVector(ctx, q.ids[0], embedded.Vector)
	}
	return addition{q.ids[0]}, err
}

type removal struct {
	ID    string `json:"id"`
	Found bool   `json:"found"`
}

func (h *Handler) remove(ctx context.Context, x *index.Index, q *request) (removal, error) {
	found, err := x.Remove(ctx, q.ids[0])
	return removal{q.ids[0], found}, err
}
