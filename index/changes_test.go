package index

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/indexfile"
)

func (s *library) create() *Index {
	x, err := OpenOrCreate(s.Context(), s.dev, "a.index", nil, Monitor{})
	require.NoError(s, err)
	s.Cleanup(func() { assert.NoError(s, x.Close()) })
	return x
}

func vectorOf(seed int) []float32 {
	random, vector := rand.New(rand.NewPCG(uint64(seed), 2)), make([]float32, 512)
	for i := range vector {
		vector[i] = float32(random.NormFloat64())
	}
	return vector
}

func namesOf(t testing.TB) func([]Match, error) []string {
	return func(matches []Match, err error) (names []string) {
		t.Helper()
		assert.NoError(t, err)
		for _, m := range matches {
			names = append(names, m.Image)
		}
		return names
	}
}

func TestAnOpenIndexActsAsAMap(t *testing.T) {
	s := newLibrary(t)
	x, ctx, names := s.create(), t.Context(), namesOf(t)
	require.Empty(t, names(x.SearchVector(ctx, vectorOf(0), SearchOptions{})))
	random, held, most := rand.New(rand.NewPCG(1, 1)), map[string]int{}, 0
	requireHeld := func(x *Index) {
		ids, err := x.IDs()
		require.NoError(t, err)
		require.ElementsMatch(t, slices.Collect(maps.Keys(held)), ids)
		for id, seed := range held {
			require.Equal(t, []string{id}, names(x.SearchVector(ctx, vectorOf(seed), SearchOptions{Top: 1})))
		}
	}
	const steps = 330
	for step := range steps {
		id := fmt.Sprint("../a/./", random.IntN(100))
		if _, isHeld := held[id]; step > steps/2 && step%4 > 0 {
			found, err := x.Remove(ctx, id)
			require.NoError(t, err)
			require.Equal(t, isHeld, found)
			delete(held, id)
		} else {
			require.NoError(t, x.AddVector(ctx, id, vectorOf(step)))
			held[id] = step
		}
		v := x.latest.Load()
		require.False(t, v.contents.IsBehind("a.index"), "its own commit must not cost it a reading of the file")
		require.Equal(t, len(held), v.rows)
		if most = max(most, v.rows); step%30 == 0 {
			requireHeld(x)
		}
	}
	require.Greater(t, most, indexfile.BlockRows(512), "the rows must grow past a block")
	require.Less(t, x.Len(), indexfile.BlockRows(512), "and shrink again")
	requireHeld(x)
	requireHeld(s.open("a.index"))
}

func TestIDsAndFilesShareAnIndex(t *testing.T) {
	s := newLibrary(t, "p/0.jpg", "p/1.jpg")
	x, ctx, names := s.create(), t.Context(), namesOf(t)
	s.save("mine.jpg", blobs(1, 96), 90)
	require.NoError(t, x.Add(ctx, "mine.jpg", fv.Input{Image: blobs(7, 96)}))
	require.Equal(t, Summary{Images: 3, Added: 2}, s.update(UpdateOptions{}, "p"), "an update does not wait for it")
	require.Equal(t, 3, x.Len())
	require.NoError(t, x.Add(ctx, "another", fv.Input{Path: "p/1.jpg"}))

	query := fv.Input{Image: blobs(7, 96)}
	require.Equal(t, []string{"mine.jpg"}, names(x.Search(ctx, query, SearchOptions{Top: 1})), "an id is not a path")
	files := SearchOptions{Filter: func(image string) bool { return strings.HasPrefix(image, "p") }}
	require.Len(t, names(x.Search(ctx, query, files)), 2)
	matches, err := x.Search(ctx, fv.Input{Path: "p/1.jpg"}, SearchOptions{Rerank: true})
	require.NoError(t, err)
	for _, m := range matches {
		require.True(t, m.Inliers == 0 || !m.hasID, "%s was read as a file", m.Image)
	}
	require.Positive(t, matches[0].Inliers)
	isAnother := func(image string) bool { return image == "another" }
	_, err = x.Search(ctx, query, SearchOptions{Rerank: true, Filter: isAnother})
	require.ErrorIs(t, err, errors.ErrUnsupported)
	groups, err := x.Duplicates(ctx, Monitor{})
	require.NoError(t, err)
	require.Empty(t, groups)

	for _, want := range []Summary{{Images: 4, Added: 4}, {Images: 4, Unchanged: 4}} {
		summary, err := Update(ctx, s.dev, "merged.index", []string{"a.index"}, UpdateOptions{})
		require.NoError(t, err)
		require.Equal(t, want, summary)
	}
	for id, want := range map[string]bool{"p/0.jpg": true, "p/9.jpg": false, "": false, "\x00another": false} {
		found, err := x.Remove(ctx, id)
		require.NoError(t, err)
		require.Equal(t, want, found, id)
	}
	require.FileExists(t, "p/0.jpg")
	require.Equal(t, Summary{Images: 4, Added: 1, Unchanged: 1}, s.update(UpdateOptions{DropMissing: true}, "p"))

	c, err := NewCollection(ctx, s.dev, x.Embedder(), []string{"p", "mine.jpg"}, Monitor{})
	require.NoError(t, err)
	require.Len(t, names(c.Search(ctx, query, files)), 2)
}

func TestWhatAnIndexRefuses(t *testing.T) {
	otherModel := fixture.Own(t, "v2", "compact.safetensors")
	s := newLibrary(t, "p/0.jpg")
	x, ctx := s.create(), t.Context()
	for _, id := range []string{"", "a\nb", "\xff", strings.Repeat("a", maxIDBytes+1)} {
		require.ErrorIs(t, x.AddVector(ctx, id, vectorOf(1)), ErrInvalid)
	}
	for _, odd := range []float64{0, math.NaN(), math.Inf(-1)} {
		require.ErrorIs(t, x.AddVector(ctx, "a", append(make([]float32, 511), float32(odd))), ErrInvalid)
	}
	_, err := x.SearchVector(ctx, vectorOf(1)[1:], SearchOptions{})
	require.ErrorIs(t, err, ErrInvalid)
	require.ErrorContains(t, x.Add(ctx, "upload", fv.Input{Data: []byte("text")}), "upload: not an image")
	require.Zero(t, x.Len())

	_, err = OpenOrCreate(ctx, s.dev, "p/0.jpg", nil, Monitor{})
	require.ErrorIs(t, err, os.ErrExist)
	other, err := fv.LoadEmbedder(s.dev, otherModel)
	require.NoError(t, err)
	defer other.Close()
	_, err = OpenOrCreate(ctx, s.dev, "a.index", other, Monitor{})
	require.ErrorContains(t, err, "another model")

	mapped, err := OpenMapped(ctx, s.dev, "a.index", Monitor{})
	require.NoError(t, err)
	require.ErrorIs(t, mapped.AddVector(ctx, "a", vectorOf(1)), errors.ErrUnsupported)
	require.NoError(t, mapped.Close())

	require.NoError(t, x.AddVector(ctx, "a", vectorOf(1)))
	require.NoError(t, os.Remove("a.index"))
	_, err = Update(ctx, s.dev, "a.index", []string{"p"}, UpdateOptions{Embedder: other})
	require.NoError(t, err)
	require.ErrorContains(t, x.AddVector(ctx, "b", vectorOf(2)), "another model")
	require.Equal(t, []string{"a"}, namesOf(t)(x.SearchVector(ctx, vectorOf(1), SearchOptions{})))
	require.NoError(t, x.Close())
	require.ErrorIs(t, x.AddVector(ctx, "b", vectorOf(2)), fv.ErrClosed)
}

func TestEachFinishedAddIsSeenByEveryone(t *testing.T) {
	s := newLibrary(t)
	indexes, names := []*Index{s.create(), s.create()}, namesOf(t)
	var writers sync.WaitGroup
	for writer := range 3 {
		writers.Go(func() {
			for seed := 10 * writer; seed < 10*writer+10; seed++ {
				assert.NoError(t, indexes[writer%2].AddVector(t.Context(), fmt.Sprint(seed), vectorOf(seed)))
				for _, x := range indexes {
					found := names(x.SearchVector(t.Context(), vectorOf(seed), SearchOptions{Top: 1}))
					assert.Equal(t, []string{fmt.Sprint(seed)}, found)
				}
			}
		})
	}
	writers.Wait()
	require.Equal(t, 30, s.open("a.index").Len())
}

func TestAddsAndSearchesDoNotWaitForEachOther(t *testing.T) {
	s := newLibrary(t)
	x, names := s.create(), namesOf(t)
	require.NoError(t, x.AddVector(t.Context(), "first", vectorOf(1)))
	adding := func(string) bool { return x.AddVector(t.Context(), "during a search", vectorOf(2)) == nil }
	require.Equal(t, []string{"first"}, names(x.SearchVector(t.Context(), vectorOf(2), SearchOptions{Filter: adding})))
	require.NoError(t, x.commit(t.Context(), func(*indexfile.Writer) []indexfile.Change {
		require.Len(t, names(x.SearchVector(t.Context(), vectorOf(1), SearchOptions{})), 2, "while the file is locked")
		return nil
	}))
}

func TestAnAddThatReturnedSurvivesAKill(t *testing.T) {
	const role = "FV_TEST_ADDS_TO"
	if path := os.Getenv(role); path != "" {
		x, err := Open(t.Context(), device(t), path, Monitor{})
		for seed := x.Len(); err == nil && seed < 10_000; seed++ {
			if err = x.AddVector(context.Background(), fmt.Sprint(seed), vectorOf(seed)); err == nil {
				fmt.Println(seed)
			}
		}
		t.Fatal(err)
	}
	program, err := os.Executable()
	require.NoError(t, err)
	s := newLibrary(t)
	require.NoError(t, s.create().Close())
	var returned []string
	for _, adds := range []int{1, 7, 70} {
		child := exec.CommandContext(t.Context(), program, "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), role+"=a.index")
		out, err := child.StdoutPipe()
		require.NoError(t, errors.Join(err, child.Start()))
		for lines := bufio.NewScanner(out); lines.Scan(); {
			returned = append(returned, lines.Text())
			if adds--; adds == 0 {
				require.NoError(t, child.Process.Kill())
			}
		}
		require.Error(t, child.Wait())
		require.LessOrEqual(t, adds, 0)
		ids, err := s.open("a.index").IDs()
		require.NoError(t, err)
		require.Subset(t, ids, returned)
	}
}

func TestAnAddToALargeIndexCostsOneSmallCommit(t *testing.T) {
	if testing.Short() {
		t.Skip("writes 100,000 rows")
	}
	const rows, adds = 100_000, 20
	s := newLibrary(t)
	x := s.create()
	changes := make([]indexfile.Change, rows)
	for i, vector := 0, toBytes(vectorOf(0)); i < rows; i++ {
		changes[i] = indexfile.Change{Image: indexfile.Image{ID: fmt.Sprintf("%06d", i)}, Vector: vector}
	}
	_, err := indexfile.Commit(t.Context(), "a.index", x.latest.Load().contents.Model, changes, nil)
	require.NoError(t, err)
	require.Equal(t, rows, x.Len())

	// A commit allocates every page that it writes, so this bounds the writing too.
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for seed := 1; seed <= adds; seed++ {
		require.NoError(t, x.AddVector(t.Context(), fmt.Sprint("new ", seed), vectorOf(seed)))
		require.Equal(t, rows+seed, x.Len())
	}
	runtime.ReadMemStats(&after)
	bytes, objects := (after.TotalAlloc-before.TotalAlloc)/adds, (after.Mallocs-before.Mallocs)/adds
	t.Logf("an add allocates %d kB in %d objects", bytes/1000, objects)
	require.Less(t, bytes, uint64(rows*512/50))
	require.Less(t, objects, uint64(rows/50))

	rare := SearchOptions{Filter: func(id string) bool { return id == "012345" || id == "new 3" }}
	require.Equal(t, []string{"new 3", "012345"}, namesOf(t)(x.SearchVector(t.Context(), vectorOf(3), rare)))
}
