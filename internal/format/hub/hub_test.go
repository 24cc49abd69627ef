package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const address = "/mirror/maker/model/resolve/abc/weights.bin"

func content() []byte { return bytes.Repeat([]byte("weights "), 250_000) }

func pinned() File {
	sum := sha256.Sum256(content())
	return File{
		Repository: "maker/model", Revision: "abc", Name: "weights.bin",
		SHA256: hex.EncodeToString(sum[:]), Size: int64(len(content())), Licence: "MIT",
	}
}

func sound(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content()) }

// serve returns a client of a server that answers so, by way of the environment, and the count of its requests.
func serve(t *testing.T, answer http.HandlerFunc) (Client, *atomic.Int32) {
	requests, mux := new(atomic.Int32), http.NewServeMux()
	mux.Handle("GET "+address, http.RedirectHandler("/storage", http.StatusFound))
	mux.HandleFunc("GET /storage", func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		answer(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", strings.Replace(server.URL, "//", "//user:secret@", 1)+"/mirror/")
	t.Setenv("HF_HUB_OFFLINE", "0")
	c, err := FromEnvironment(t.TempDir())
	require.NoError(t, err)
	return c, requests
}

func cachedPath(c Client) string {
	return filepath.Join(c.Cache, "maker", "model", "abc", "weights.bin")
}

// requireFiles passes over the empty lock.
func requireFiles(t *testing.T, c Client, want ...string) {
	t.Helper()
	var files []string
	require.NoError(t, filepath.WalkDir(c.Cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".lock" {
			files = append(files, path)
		}
		return err
	}))
	require.Equal(t, want, files)
}

func requireFetched(t *testing.T, c Client) {
	t.Helper()
	path, err := c.Fetch(t.Context(), pinned())
	require.NoError(t, err)
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(content(), got))
	requireFiles(t, c, cachedPath(c))
}

func TestAFileIsFetchedOnce(t *testing.T) {
	c, requests := serve(t, sound)
	var notes []string
	var progress [2]int64
	c.OnNote = func(note string) { notes = append(notes, note) }
	c.OnProgress = func(done, total int64) { progress = [2]int64{done, total} }
	requireFetched(t, c)
	requireFetched(t, c)
	assert.EqualValues(t, 1, requests.Load())
	require.Len(t, notes, 1)
	assert.Regexp(t, `^fetching maker/model from 127\.0\.0\.1:\d+: 2 MB, under the MIT licence$`, notes[0])
	assert.Equal(t, [2]int64{2e6, 2e6}, progress)
}

func TestFiftyJobsShareOneDownload(t *testing.T) {
	const jobs = 50
	var started, finished sync.WaitGroup
	started.Add(jobs)
	c, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		started.Wait()
		sound(w, r)
	})
	for range jobs {
		own := c
		begin := sync.OnceFunc(started.Done)
		own.OnNote = func(string) { begin() }
		finished.Go(func() {
			_, err := own.Fetch(t.Context(), pinned())
			assert.NoError(t, err)
		})
	}
	finished.Wait()
	requireFetched(t, c)
	assert.EqualValues(t, 1, requests.Load())
}

func TestABadDownloadLeavesNoFile(t *testing.T) {
	half := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content()[:1e6]) }
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"short": {half, "cut off: it has 1000000 of 2000000 bytes"},
		"dropped": {func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(content())))
			half(w, r)
		}, "cut off"},
		"altered": {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bytes.ToUpper(content())) }, "SHA-256"},
		"endless": {func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				sound(w, r)
			}
		}, "SHA-256"},
		"missing": {http.NotFound, "answered 404 Not Found"},
		"silent":  {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "sent nothing for"},
		"stalled": {func(w http.ResponseWriter, r *http.Request) {
			half(w, r)
			<-r.Context().Done()
		}, "sent nothing for"},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := serve(t, c.answer)
			if c.want == "sent nothing for" {
				client.Patience = 50 * time.Millisecond
			}
			_, err := client.Fetch(t.Context(), pinned())
			require.ErrorContains(t, err, c.want)
			assert.ErrorContains(t, err, address+" to "+cachedPath(client))
			assert.NotContains(t, err.Error(), "secret")
			requireFiles(t, client)
		})
	}
}

func TestACancelledDownloadLeavesNoFile(t *testing.T) {
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(content()[:1e6])
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	c.OnProgress = func(_, _ int64) { cancel() }
	_, err := c.Fetch(ctx, pinned())
	require.Equal(t, context.Canceled, err)
	requireFiles(t, c)
}

func TestOfflineSaysWhatToCopyWhere(t *testing.T) {
	online, requests := serve(t, sound)
	t.Setenv("HF_HUB_OFFLINE", "true")
	offline, err := FromEnvironment(online.Cache)
	require.NoError(t, err)
	_, err = offline.Fetch(t.Context(), pinned())
	require.ErrorContains(t, err, "it is not in the cache, and HF_HUB_OFFLINE is set")
	require.ErrorContains(t, err, address+" to "+cachedPath(offline))

	require.NoError(t, os.MkdirAll(filepath.Dir(cachedPath(offline)), 0o700))
	require.NoError(t, os.WriteFile(cachedPath(offline), content(), 0o600))
	requireFetched(t, offline)

	require.NoError(t, os.WriteFile(cachedPath(offline), bytes.ToUpper(content()), 0o600))
	_, err = offline.Fetch(t.Context(), pinned())
	require.ErrorContains(t, err, "the cached file is not the published one")
	require.Zero(t, requests.Load())
	requireFetched(t, online)
}
