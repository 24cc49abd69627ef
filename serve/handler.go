package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/imagefile"
)

// Handler answers requests. It is safe for concurrent use.
type Handler struct {
	config      Config
	endpoints   map[string]endpoint // by path
	description document

	places  *semaphore.Weighted // for the requests whose bodies are in memory
	turns   *semaphore.Weighted // for those whose pixels are
	warning sync.Mutex
}

// New returns a handler for models that are on the device. It works on one request for each of the device's threads.
func New(dev *fv.Device, c Config) (*Handler, error) {
	if _, err := feature.DeviceOf(dev); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	h, threads := &Handler{config: c.withDefaults()}, int64(dev.Threads())
	h.places, h.turns = semaphore.NewWeighted(threads+int64(h.config.Queue)), semaphore.NewWeighted(threads)
	h.endpoints = h.listEndpoints()
	h.description = h.describe()
	return h, nil
}

const healthPath, descriptionPath = "/health", "/openapi.json"

type health struct {
	Status string `json:"status"`
}

type failure struct {
	Error string `json:"error"`
}

// ServeHTTP answers one request, always in JSON.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	deadline := time.Now().Add(h.config.Timeout)
	// A writer with no connection, such as a recorder, has no deadlines and needs none.
	control := http.NewResponseController(w)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline.Add(h.config.Timeout))
	ctx, cancel := context.WithDeadline(r.Context(), deadline)
	defer cancel()

	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if err := h.route(ctx, w, r); err != nil {
		h.decline(w, r, err)
	}
}

func (h *Handler) route(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	path := r.URL.Path
	if err := h.config.admit(r); err != nil && path != healthPath {
		return err
	}
	e, isEndpoint := h.endpoints[path]
	isGet := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case path == healthPath && isGet:
		reply(w, health{"ok"})
	case path == descriptionPath && isGet:
		reply(w, h.description)
	case path == healthPath || path == descriptionPath:
		w.Header().Set("Allow", "GET, HEAD")
		return refuse(http.StatusMethodNotAllowed, "%s takes GET", path)
	case !isEndpoint:
		return refuse(http.StatusNotFound, "there is no such path; %s lists them", descriptionPath)
	case e.absent != nil:
		return e.absent
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "POST")
		return refuse(http.StatusMethodNotAllowed, "%s takes POST", path)
	default:
		return h.answer(ctx, w, r, e)
	}
	return nil
}

// answer takes a place before it reads the body, so that a slow upload keeps no thread idle.
func (h *Handler) answer(ctx context.Context, w http.ResponseWriter, r *http.Request, e endpoint) error {
	if r.ContentLength > h.config.MaxBody {
		return &http.MaxBytesError{Limit: h.config.MaxBody}
	}
	if !h.places.TryAcquire(1) {
		return refuse(http.StatusServiceUnavailable, "the queue of %d requests is full", h.config.Queue)
	}
	defer h.places.Release(1)
	q, err := readRequest(r, http.MaxBytesReader(w, r.Body, h.config.MaxBody), e)
	if err != nil {
		return err
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // Its passing would spoil the connection for the next.
	return e.answer(ctx, w, q)
}

// inTurn does the work on a request's image, if that is within the limit, when a thread is free.
func (h *Handler) inTurn(ctx context.Context, q *request, work func() error) error {
	if err := h.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer h.turns.Release(1)
	if q.vector != nil {
		return work()
	}
	size, err := imagefile.DeclaredSize(q.image)
	if err != nil {
		return &imagefile.Error{Path: q.name, Cause: err}
	}
	if limit := min(h.config.MaxPixels, imagefile.MaxPixels); float64(size.X)*float64(size.Y) > float64(limit) {
		return refuse(http.StatusRequestEntityTooLarge, "%s: %d×%d pixels is over the limit of %d",
			q.name, size.X, size.Y, limit)
	}
	return work()
}

// reply ignores a client that has gone.
func reply[T any](w http.ResponseWriter, answer T) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(answer)
}

// refusal is an error with its status.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

func (r refusal) Unwrap() error { return r.error }

// explain gives an error its status. One that is of no known kind is the server's.
func (h *Handler) explain(err error) refusal {
	_, isTooLong := errors.AsType[*http.MaxBytesError](err)
	_, isOfImage := errors.AsType[*imagefile.Error](err)
	refused, isRefused := errors.AsType[refusal](err)
	switch {
	case isTooLong:
		cause := fmt.Errorf("the body is over the limit of %d bytes", h.config.MaxBody)
		return refusal{http.StatusRequestEntityTooLarge, cause}
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded):
		return refusal{http.StatusServiceUnavailable, fmt.Errorf("the request took over the limit of %v", h.config.Timeout)}
	case errors.Is(err, context.Canceled):
		return refusal{http.StatusServiceUnavailable, err}
	case errors.Is(err, fv.ErrDevice) || errors.Is(err, fv.ErrClosed) || imagefile.IsReadFailure(err):
	case isRefused:
		return refused
	case isOfImage || errors.Is(err, fv.ErrNoDescriptors):
		return refusal{http.StatusUnprocessableEntity, err}
	case errors.Is(err, index.ErrInvalid) || errors.Is(err, errors.ErrUnsupported):
		return refusal{http.StatusBadRequest, err}
	}
	return refusal{http.StatusInternalServerError, err}
}

func (h *Handler) decline(w http.ResponseWriter, r *http.Request, err error) {
	refused := h.explain(err)
	switch refused.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		h.warn(fmt.Errorf("%s: %w", r.URL.Path, err))
	}
	w.WriteHeader(refused.status)
	reply(w, failure{refused.Error()})
}

func (h *Handler) warn(err error) {
	h.warning.Lock()
	defer h.warning.Unlock()
	if h.config.OnWarning != nil {
		h.config.OnWarning(err)
	}
}
