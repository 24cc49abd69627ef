package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/compute/fixture"
)

func kept[T io.Closer](t *testing.T) func(T, error) T {
	return func(model T, err error) T {
		t.Helper()
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, model.Close()) })
		return model
	}
}

// newHandler serves one small model of each kind and an empty index, on one thread.
func newHandler(t *testing.T, c Config) *Handler {
	dev := kept[*fv.Device](t)(fv.OpenWith(fv.DeviceConfig{Target: fv.CPU, Threads: 1}))
	model := func(name string) string { return fixture.Own(t, name+".safetensors") }
	compact := kept[*fv.Embedder](t)(fv.LoadEmbedder(dev, model("v2/compact")))
	x, err := index.OpenOrCreate(t.Context(), dev, filepath.Join(t.TempDir(), "a.index"), compact, index.Monitor{})
	c.Indexes = map[string]*index.Index{"photos": kept[*index.Index](t)(x, err)}
	c.Embedders = map[string]*fv.Embedder{"dense": kept[*fv.Embedder](t)(fv.LoadEmbedder(dev, model("v1/embedder")))}
	c.Detectors = map[string]*detect.Detector{
		"shapes": kept[*detect.Detector](t)(detect.Load(dev, model("v1/detector-paper"))),
	}
	c.Classifiers = map[string]*classify.Classifier{
		"stripes": kept[*classify.Classifier](t)(classify.Load(dev, model("v2/classifier"))),
	}
	c.OnWarning = func(err error) { t.Errorf("a warning: %v", err) }
	h, err := New(dev, c)
	require.NoError(t, err)
	return h
}

// listening serves on a port of its own. stop returns what Serve did.
func listening(t *testing.T, h *Handler) (address string, stop func() error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- h.Serve(ctx, listener) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	t.Cleanup(func() { assert.NoError(t, stop()) })
	return listener.Addr().String(), stop
}

// noise is a PNG file of coarse noise, which has keypoints.
func noise(seed uint64, side int) string {
	random, img := rand.New(rand.NewPCG(seed, 0)), image.NewGray(image.Rect(0, 0, side, side))
	levels := make([]uint8, side*side)
	for i := range levels {
		levels[i] = uint8(random.IntN(256))
		img.Pix[i] = levels[i/side/6*side+i%side/6]
	}
	var file strings.Builder
	if err := png.Encode(&file, img); err != nil {
		panic(err)
	}
	return file.String()
}

// post is a request from a program on this machine. The headers are names and values in turn.
func post(target, body string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "http://localhost:8080"+target, strings.NewReader(body))
	r.RemoteAddr = "127.0.0.1:1234"
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func get(target string) *http.Request {
	r := post(target, "")
	r.Method = http.MethodGet
	return r
}

func postJSON(target, body string) *http.Request {
	return post(target, body, "Content-Type", "application/json")
}

// postForm takes names and values in turn. A name that starts with @ is a file's.
func postForm(target string, fields ...string) *http.Request {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(fields); i += 2 {
		if name, isFile := strings.CutPrefix(fields[i], "@"); isFile {
			file, _ := form.CreateFormFile("file", name)
			_, _ = io.WriteString(file, fields[i+1])
		} else {
			_ = form.WriteField(name, fields[i+1])
		}
	}
	_ = form.Close()
	return post(target, body.String(), "Content-Type", form.FormDataContentType())
}

// ask requires a status, and returns the answer.
func ask(t *testing.T, h *Handler, status int, r *http.Request) string {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	require.Equal(t, status, w.Code, "%s: %s", r.URL, w.Body)
	require.True(t, json.Valid(w.Body.Bytes()))
	require.Empty(t, w.Header().Get("Access-Control-Allow-Origin"))
	return w.Body.String()
}

func parsed[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}
