package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/fixture"
)

// newDeepAlbum has a tiny network in "tiny", an empty cache, and a hub that has nothing.
func newDeepAlbum(t *testing.T) (a album, requests *atomic.Int32) {
	tiny := fixture.Own(t, "reference", "tiny-dinov2")
	a, requests = newAlbum(t), new(atomic.Int32)
	require.NoError(t, os.CopyFS("tiny", os.DirFS(tiny)))
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.NotFound(w, r)
	}))
	t.Cleanup(hub.Close)
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_OFFLINE", "")
	for _, cache := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(cache, t.TempDir())
	}
	return a, requests
}

func TestDeepModelsRunWithoutTheirNetworksFolder(t *testing.T) {
	a, requests := newDeepAlbum(t)
	a.sortIntoKinds()
	a.fv(0, "learn --preset deep --network tiny --max-side 112 --components 2 photos --out e")
	a.fv(0, "train --task classify --preset deep --network tiny --max-side 56 --components 2 --data kinds --out c")
	require.NoError(t, os.RemoveAll("tiny"))

	a.fv(0, "classify --model c --draw drawn --heatmap", a.photos[0])
	a.fv(0, "embed --model e photos --out rows.npy")
	a.fv(0, "index --model e photos --out photos.index")
	for _, in := range []string{"photos.index", "photos.index --rerank", "rows.npy --model e"} {
		assert.Equal(t, filepath.Base(a.photos[3]), filepath.Base(a.search(a.photos[3] + " --in " + in)[0].Image), in)
	}
	_, errs := a.fv(1, "index --preset default photos --out photos.index")
	assert.Contains(t, errs, "another model")
	assert.Zero(t, requests.Load())
}

func TestTheNetworksFlagsAreObeyedOrRefused(t *testing.T) {
	a, requests := newDeepAlbum(t)
	a.sortIntoKinds()
	const classifier, tiny = "train --task classify --data kinds ", " --preset deep --network tiny"
	for line, why := range map[string]string{
		"embed photos --out x.npy --network tiny":                      "--network needs --preset deep",
		"index photos --out x --preset default --network base":         "--network needs --preset deep",
		"learn photos --out x --network tiny":                          "--network needs --preset deep",
		classifier + "--out x --network tiny":                          "--network needs --preset deep",
		classifier + "--out x --preset fast":                           "want default or deep",
		classifier + "--out x --scales 3" + tiny:                       "one scale",
		classifier + "--overwrite --out tiny/model.safetensors" + tiny: "input",
		"learn photos --overwrite --out tiny/model.safetensors" + tiny: "input",
		"train --data set --out x --network tiny":                      "--network needs --preset deep",
		"embed photos --out x.npy --preset deep --compact":             "none of the others",
		"index photos --out x --preset deep --model e":                 "none of the others",
		"learn photos --out x --preset deep --descriptor dense-sift":   "none of the others",
		"index photos --out x" + tiny:                                  "fv learn --preset deep",
		"embed photos --out x.npy --preset deep --network large":       "a network is a folder",
	} {
		requireRefused(t, line, why)
	}
	assert.Zero(t, requests.Load())

	_, errs := a.fv(1, "embed photos --out x.npy --preset deep")
	assert.Regexp(t, `fetching facebook/dinov2-small from 127.0.0.1:\d+: 88 MB, under the Apache 2.0 licence`, errs)
	assert.Contains(t, errs, "404 Not Found")
	t.Setenv("HF_HUB_OFFLINE", "1")
	_, errs = a.fv(1, "index photos --out x --preset deep --network base")
	assert.Regexp(t, `HF_HUB_OFFLINE is set; .*copy http.*/facebook/dinov2-base/resolve/.* to .*model.safetensors`,
		errs)
	assert.EqualValues(t, 1, requests.Load())
}
