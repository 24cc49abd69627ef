package index

import (
	"context"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/npyfile"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// library is a working folder, and the index "a.index" in it.
type library struct {
	*testing.T
	dev      *fv.Device
	warnings []error
}

func device(t testing.TB) *fv.Device {
	dev, err := fv.OpenWith(fv.DeviceConfig{Threads: 2})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dev.Close()) })
	return dev
}

func newLibrary(t *testing.T, photos ...string) *library {
	t.Chdir(t.TempDir())
	s := &library{T: t, dev: device(t)}
	for i, path := range photos {
		s.save(path, blobs(i, 96), 90)
	}
	return s
}

// blobs is noise enlarged eightfold, which has keypoints all over.
func blobs(seed, side int) *image.RGBA {
	random, noise := rand.New(rand.NewPCG(uint64(seed), 1)), image.NewRGBA(image.Rect(0, 0, side/8, side*3/32))
	for i := range noise.Pix {
		noise.Pix[i] = uint8(random.IntN(256) | i%4/3*255)
	}
	size := noise.Rect.Size().Mul(8)
	return raster.Resample(noise, size, image.Rectangle{Max: size})
}

func (s *library) save(path string, img image.Image, quality int) {
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o777))
	file, err := os.Create(path)
	require.NoError(s, err)
	defer file.Close()
	require.NoError(s, jpeg.Encode(file, img, &jpeg.Options{Quality: quality}))
}

func (s *library) update(o UpdateOptions, sources ...string) Summary {
	s.Helper()
	s.warnings, o.OnWarning = nil, func(err error) { s.warnings = append(s.warnings, err) }
	summary, err := Update(s.Context(), s.dev, "a.index", sources, o)
	require.NoError(s, err)
	return summary
}

func (s *library) open(path string) *Index {
	x, err := Open(s.Context(), s.dev, path, Monitor{})
	require.NoError(s, err)
	s.Cleanup(func() { assert.NoError(s, x.Close()) })
	return x
}

func TestAnUpdateFollowsTheFiles(t *testing.T) {
	s := newLibrary(t, "p/0.jpg", "p/1.jpg", "p/2.jpg", "p/3.jpg", "p/old/4.jpg", "q/5.jpg")
	whole, err := filepath.Abs("p")
	require.NoError(t, err)
	assert.Equal(t, Summary{Images: 6, Added: 6}, s.update(UpdateOptions{}, "p", "q", "./p/0.jpg"))
	if whole, err = filepath.EvalSymlinks(whole); assert.NoError(t, err) {
		assert.Equal(t, Summary{Images: 6, Unchanged: 5}, s.update(UpdateOptions{}, whole))
	}

	s.save("p/0.jpg", blobs(10, 96), 90)
	require.NoError(t, os.Chtimes("p/0.jpg", time.Time{}, time.Unix(1e9, 0)))
	s.save("p/new.jpg", blobs(11, 96), 90)
	require.NoError(t, os.WriteFile("p/1.jpg", []byte("no longer an image"), 0o666))
	for _, path := range []string{"p/2.jpg", "p/old", "q"} {
		require.NoError(t, os.RemoveAll(path))
	}
	assert.Equal(t, Summary{Images: 4, Added: 1, Refreshed: 1, Unchanged: 1, Dropped: 3, Skipped: 1}, s.update(UpdateOptions{}, "p"), "q was not named")

	t.Chdir("p")
	x := s.open("../a.index")
	matches, err := x.Search(t.Context(), fv.Input{Image: blobs(10, 96)}, SearchOptions{Top: 1, Rerank: true})
	require.NoError(t, err)
	assert.Equal(t, "0.jpg", matches[0].Image)
	assert.Greater(t, matches[0].Score, 1.2)
	require.NoError(t, x.Close())
	_, err = x.Search(t.Context(), fv.Input{Path: "0.jpg"}, SearchOptions{})
	assert.ErrorIs(t, err, fv.ErrClosed)
}

func TestAnUnmountedFolderKeepsItsImages(t *testing.T) {
	s := newLibrary(t, "p/0.jpg", "p/disk/a/1.jpg", "p/disk/b/2.jpg")
	s.update(UpdateOptions{}, "p")
	kept := func(why string) {
		summary := s.update(UpdateOptions{}, "p")
		assert.Equal(t, 3, summary.Images, why)
		assert.ErrorContains(t, s.warnings[len(s.warnings)-1], "perhaps unmounted", why)
	}
	require.NoError(t, os.Rename("p", "away"))
	kept("the source is missing")
	require.NoError(t, os.Mkdir("p", 0o777))
	kept("the source is an empty mount point")
	require.NoError(t, os.Rename("away/0.jpg", "p/0.jpg"))
	if runtime.GOOS != "windows" {
		require.NoError(t, os.Symlink("nowhere", "p/disk"))
		kept("a link is broken")
		require.NoError(t, os.Remove("p/disk"))
	}
	require.NoError(t, os.Mkdir("p/disk", 0o777))
	kept("an empty mount point inside")
	assert.Equal(t, Summary{Images: 1, Unchanged: 1, Dropped: 2}, s.update(UpdateOptions{DropMissing: true}, "p"))
}

func TestAStoppedUpdateGoesOn(t *testing.T) {
	s := newLibrary(t, "p/0.jpg", "p/1.jpg", "p/2.jpg", "p/3.jpg")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := Update(ctx, s.dev, "a.index", []string{"p"}, UpdateOptions{Monitor: Monitor{OnProgress: func(p fv.Progress) {
		if p.Done == 2 {
			stop()
		}
	}}})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, Summary{Images: 4, Added: 2, Unchanged: 2}, s.update(UpdateOptions{}, "p"))
}

func TestWritersAtTheSameTimeLoseNothing(t *testing.T) {
	s := newLibrary(t, "p/0.jpg", "p/1.jpg", "p/2.jpg")
	failures := make(chan error)
	for shard := range 3 {
		go func() {
			_, err := Update(t.Context(), s.dev, "a.index", []string{"p"}, UpdateOptions{Shard: shard, Shards: 3})
			failures <- err
		}()
	}
	for range 3 {
		require.NoError(t, <-failures)
	}
	assert.Equal(t, Summary{Images: 3, Unchanged: 3}, s.update(UpdateOptions{}, "p"))
}

func TestModelsAreNotMixed(t *testing.T) {
	path := fixture.Own(t, "v2", "compact.safetensors")
	s := newLibrary(t, "p/0.jpg")
	s.update(UpdateOptions{}, "p")
	other, err := fv.LoadEmbedder(s.dev, path)
	require.NoError(t, err)
	defer other.Close()
	_, err = Update(t.Context(), s.dev, "a.index", []string{"p"}, UpdateOptions{Embedder: other})
	assert.ErrorContains(t, err, "a.index: it was made with another model")
	_, err = Update(t.Context(), s.dev, "b.index", []string{"a.index"}, UpdateOptions{Embedder: other})
	assert.ErrorContains(t, err, "cannot be merged")
}

// randomIndex is in memory, and has no images.
func randomIndex(t testing.TB, rows, dims, blockRows int) *view {
	empty, err := newIndex(device(t))
	require.NoError(t, err)
	x := &view{tools: empty.tools}
	random, vectors := rand.New(rand.NewPCG(1, 1)), make([]int8, rows*dims)
	for i := range vectors {
		vectors[i] = int8(random.IntN(255) - 127)
	}
	x.rows, x.dims, x.blockRows, x.blocks = rows, dims, blockRows, slices.Collect(slices.Chunk(vectors, blockRows*dims))
	return x
}

func TestScansAcrossBlocksAreExact(t *testing.T) {
	x := randomIndex(t, 2*blocksPerTask+77, 70, 2)
	all := fv.Matrix{Rows: x.rows, Cols: x.dims, Data: make([]float32, x.rows*x.dims)}
	for row := range x.rows {
		toUnit(all.Row(row), x.vector(row))
	}
	for _, row := range []int{0, 2*blocksPerTask - 1, 2 * blocksPerTask, x.rows - 1} {
		want, err := fv.Cosine.Rank(all.Row(row), all)
		require.NoError(t, err)
		closest, err := x.closest(t.Context(), x.vector(row), 17, nil)
		require.NoError(t, err)
		require.Len(t, closest, 17)
		for i, item := range closest {
			assert.Equal(t, want[i].Index, item.Index)
			assert.InDelta(t, want[i].Score, item.Score, 1e-6)
		}
	}
}

func TestAQuerysFigures(t *testing.T) {
	var ranking []Match
	for _, name := range []string{"a/query", "b/1", "a/2", "b/3", "a/4"} {
		ranking = append(ranking, Match{Image: name})
	}
	var e Evaluation
	e.add("a/query", ranking)
	assert.Equal(t, Evaluation{MAP: (1.0/2 + 2.0/4) / 2, Top1: 0, NS: 2}, e)
}

// The files in testdata/v2 are never regenerated.
func TestStoredIndexesAndVectorsStillMatch(t *testing.T) {
	s := &library{T: t, dev: device(t)}
	query := fv.Input{Path: fixture.Own(t, "v1", "detector-scene.jpg")}
	matches, err := s.open(fixture.Own(t, "v2", "images.index")).Search(t.Context(), query, SearchOptions{})
	require.NoError(t, err)
	require.Len(t, matches, 2)
	assert.Equal(t, "detector-scene.jpg", filepath.Base(matches[0].Image))
	assert.InDelta(t, 1, matches[0].Score, 1e-3)

	e, err := DefaultEmbedder(s.dev)
	require.NoError(t, err)
	defer e.Close()
	f, err := npyfile.Open(fixture.Own(t, "v2", "built-in-compact.npy"))
	require.NoError(t, err)
	defer f.Close()
	want, err := f.ReadAll()
	require.NoError(t, err)
	got, err := e.EmbedAll(t.Context(), []fv.Input{query})
	require.NoError(t, err)
	assert.InDeltaSlice(t, want, got.Data, 1e-3)
}

func TestRealObjectsAreFoundAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("embeds 24 photos")
	}
	dir := fixture.Shared(t, "datasets", "ukbench")
	photos, err := imagefile.List([]string{dir})
	require.NoError(t, err)
	x, err := Build(t.Context(), device(t), photos[:24], Monitor{})
	require.NoError(t, err)
	defer x.Close()
	e, err := x.Evaluate(t.Context(), dir, EvalOptions{})
	require.NoError(t, err)
	assert.Equal(t, 24, e.Queries)
	assert.Greater(t, e.NS, 3.8)
}
