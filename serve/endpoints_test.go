package serve

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/fixture"
)

func scene(t *testing.T) string {
	data, err := os.ReadFile(fixture.Own(t, "v1", "detector-scene.jpg"))
	require.NoError(t, err)
	return string(data)
}

func TestOptionsComeInTheURLOrTheForm(t *testing.T) {
	h, photo := newHandler(t, Config{}), scene(t)
	found := func(r *http.Request) []dataset.Detection {
		return parsed[dataset.Result](t, ask(t, h, 200, r)).Detections
	}
	usual, all := found(post("/detect", photo)), found(post("/detect?threshold=0", photo))
	require.NotEmpty(t, usual)
	require.Greater(t, len(all), len(usual))
	require.Equal(t, all[:2], found(postForm("/detect?threshold=0", "max-detections", "2", "@a.jpg", photo)))
	require.NotEqual(t, all, found(postForm("/detect", "image", photo, "threshold", "0", "nms-overlap", "0.01")))
	class := all[0].Class
	require.Equal(t, slices.DeleteFunc(all, func(d dataset.Detection) bool { return d.Class != class }),
		found(post("/detect?model=shapes&threshold=0&classes="+class, photo)))
	require.Contains(t, ask(t, h, 200, post("/detect?threshold=1", noise(1, 32))), `"detections":[]`)

	result := parsed[classify.Result](t, ask(t, h, 200, postForm("/classify", "@a.jpg", photo, "top", "1")))
	require.Equal(t, "a.jpg", result.Image)
	require.Len(t, result.Classes, 1)
}

func TestAnIndexIsFilledAndSearched(t *testing.T) {
	h := newHandler(t, Config{Writable: true})
	matches := func(r *http.Request) (names []string) {
		for _, m := range parsed[ranking](t, ask(t, h, 200, r)).Matches {
			names = append(names, m.Image)
		}
		return names
	}
	require.Contains(t, ask(t, h, 200, post("/search", noise(1, 64))), `"matches":[]`)
	vector := ask(t, h, 200, post("/embed?model=photos", noise(3, 64)))
	require.JSONEq(t, `{"id":"a/1"}`, ask(t, h, 200, post("/add?id=a/1", noise(1, 64))))
	ask(t, h, 200, postForm("/add", "id", "a/2", "@x.png", noise(2, 64)))
	ask(t, h, 200, postJSON("/add?id=b/3", vector))

	require.Equal(t, []string{"b/3"}, matches(post("/search?top=1", noise(3, 64))))
	require.Equal(t, ask(t, h, 200, post("/search", noise(3, 64))), ask(t, h, 200, postJSON("/search", vector)))
	require.Equal(t, []string{"a/2", "a/1"}, matches(post("/search?prefix=a/", noise(2, 64))))
	require.Equal(t, []string{"b/3", "a/1"}, matches(postJSON("/search?id=b/3&id=a/1&id=c", vector)))
	require.Contains(t, ask(t, h, 400, post("/search?rerank=true", noise(2, 64))), "have no file")

	require.JSONEq(t, `{"id":"b/3","found":true}`, ask(t, h, 200, post("/remove?id=b/3", "")))
	require.JSONEq(t, `{"id":"b/3","found":false}`, ask(t, h, 200, postForm("/remove", "id", "b/3")))
	require.NotContains(t, matches(postJSON("/search", vector)), "b/3")

	readOnly := newHandler(t, Config{})
	ask(t, readOnly, 403, post("/add?id=a", noise(1, 64)))
	ask(t, readOnly, 403, post("/remove?id=a", ""))
}

type badRequest struct {
	status int
	cause  string
	*http.Request
}

// badRequests are for a writable handler that takes 20,000 bytes and 10,000 pixels.
func badRequests() []badRequest {
	good, long := noise(1, 32), post("/detect", string(make([]byte, 20_001)))
	unsized, cut := post("/detect", string(make([]byte, 20_001))), post("/detect", "--b\r\n\r\nno end")
	unsized.ContentLength = -1
	cut.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	return []badRequest{
		{404, "no such path", post("/train", good)},
		{405, "takes POST", get("/detect")},
		{405, "takes GET", post("/health", "")},
		{400, "there is no image", post("/detect", "")},
		{400, "there is no image", postForm("/classify", "@empty.jpg", "")},
		{400, "several images", postForm("/detect", "@a.png", good, "@b.png", good)},
		{400, "reading the body", cut},
		{400, "no option", post("/detect?treshold=0.1", good)},
		{400, "query", post("/detect?a=%zz", good)},
		{400, "from 0 to 1", post("/detect?threshold=NaN", good)},
		{400, "more than once", postForm("/classify?top=1", "top", "2", "@a.png", good)},
		{400, "top is empty", post("/search?top=", good)},
		{400, "whole number", post("/search?top=99999999999", good)},
		{400, "no class", post("/detect?classes=unicorn", good)},
		{400, "want one of", post("/detect?model=stripes", good)},
		{400, "train it again", post("/classify?threshold=0.1", good)},
		{400, "give model", post("/embed", good)},
		{400, "give id", post("/add", good)},
		{400, "control characters", post("/add?id=a%0Ab", good)},
		{400, "takes no image", post("/remove?id=a", good)},
		{400, "takes no JSON", postJSON("/detect", `{"vector":[1]}`)},
		{400, "1 numbers", postJSON("/search", `{"vector":[1]}`)},
		{400, "unknown field", postJSON("/search", `{"vector":[1],"top":3}`)},
		{400, "without an image", postJSON("/search?rerank=1", `{"vector":[1]}`)},
		{413, "20000 bytes", long},
		{413, "20000 bytes", unsized},
		{413, "20000 bytes", postForm("/detect", "@a.png", good, "name", string(make([]byte, 20_000)))},
		{413, "101×100 pixels", post("/classify", "P5 101 100 255\n")},
		{413, "60000×60000 pixels", post("/search", "P5 60000 60000 255\n")},
		{422, "upload: not an image", post("/detect", "text")},
		{422, "JPEG XL", post("/detect", "\xff\x0a")},
		{422, "upload: the image is cut short", post("/detect", good[:len(good)/2])},
		{422, "upload: the image is cut short", post("/classify", good[:len(good)/2])},
		{422, "upload: the image is cut short", post("/add?id=a", good[:len(good)/2])},
		{422, "upload: the image is cut short", post("/search?rerank=true", good[:len(good)/2])},
		{422, "no descriptors", post("/embed?model=dense", "P5 1 1 255\na")},
	}
}

func TestABadRequestIsToldWhy(t *testing.T) {
	h := newHandler(t, Config{Writable: true, MaxBody: 20_000, MaxPixels: 10_000})
	for _, bad := range badRequests() {
		require.Contains(t, parsed[failure](t, ask(t, h, bad.status, bad.Request)).Error, bad.cause)
	}
	require.Zero(t, h.config.Indexes["photos"].Len())
}

func TestNothingThatARequestNamesIsOpened(t *testing.T) {
	h, path := newHandler(t, Config{Writable: true}), filepath.Join(t.TempDir(), "a.png")
	require.NoError(t, os.WriteFile(path, []byte(noise(1, 64)), 0o600))
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was fetched") }))
	defer site.Close()
	for _, name := range []string{path, "file://" + path, site.URL + "/a.png"} {
		escaped := url.QueryEscape(name)
		for _, target := range []string{"/detect?", "/classify?", "/embed?model=dense&", "/search?rerank=true&"} {
			ask(t, h, 400, post(target+"name="+escaped, ""))
			ask(t, h, 400, postForm(target, "@"+name, ""))
			ask(t, h, 422, postForm(target+"name="+escaped, "image", name))
		}
		ask(t, h, 400, post("/detect?model="+escaped, noise(1, 32)))
		ask(t, h, 400, post("/add?id="+escaped, ""))
		ask(t, h, 200, post("/add?id="+escaped, noise(2, 64)))
	}
	ask(t, h, 400, post("/search?rerank=true", noise(1, 64)))
	ask(t, h, 200, post("/remove?id="+url.QueryEscape(path), ""))
	require.FileExists(t, path)
}

// requireFits checks JSON against a schema.
func requireFits(t *testing.T, s schema, text json.RawMessage) {
	switch s.Type {
	case "object":
		fields := parsed[map[string]json.RawMessage](t, string(text))
		require.Subset(t, slices.Collect(maps.Keys(fields)), s.Required)
		for name, field := range fields {
			requireFits(t, s.Properties[name], field)
		}
	case "array":
		items := parsed[[]json.RawMessage](t, string(text))
		require.NotEmpty(t, items)
		requireFits(t, *s.Items, items[0])
	case "string":
		parsed[string](t, string(text))
	case "boolean":
		parsed[bool](t, string(text))
	case "integer":
		parsed[int](t, string(text))
	default:
		require.Equal(t, "number", s.Type, "%s", text)
		parsed[float64](t, string(text))
	}
}

func TestTheDescriptionFitsTheAnswers(t *testing.T) {
	h, photo := newHandler(t, Config{Writable: true}), scene(t)
	paths := parsed[document](t, ask(t, h, 200, get("/openapi.json"))).Paths
	requests := []*http.Request{
		post("/detect", photo), post("/classify", photo), post("/embed?model=dense", photo),
		post("/add?id=a", photo), post("/search", photo), post("/remove?id=a", ""),
	}
	require.Len(t, paths, len(requests)+1)
	for _, r := range requests {
		requireFits(t, paths[r.URL.Path]["post"].Responses["200"].Types["application/json"].Schema, []byte(ask(t, h, 200, r)))
	}
	require.Equal(t, []string{"dense", "photos"}, paths["/embed"]["post"].Parameters[0].Schema.Enum)
	require.NotContains(t, newHandler(t, Config{}).description.Paths, "/add")
}
