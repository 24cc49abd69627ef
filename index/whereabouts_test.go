package index

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
	"golang.org/x/image/bmp"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/filemark"
)

// saveAlike gives every picture one size and one time, as an archive of scans may.
func (s *library) saveAlike(path string, seed int) {
	var file bytes.Buffer
	require.NoError(s, bmp.Encode(&file, blobs(seed, 96)))
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(s, os.WriteFile(path, file.Bytes(), 0o666))
	require.NoError(s, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
}

func (s *library) move(from, to string) {
	require.NoError(s, os.MkdirAll(filepath.Dir(to), 0o777))
	require.NoError(s, os.Rename(from, to))
}

func (s *library) swap(a, b string) {
	s.move(a, "between")
	s.move(b, a)
	s.move("between", b)
}

func (s *library) copy(from, to string) {
	data, err := os.ReadFile(from)
	require.NoError(s, err)
	require.NoError(s, os.MkdirAll(filepath.Dir(to), 0o777))
	require.NoError(s, os.WriteFile(to, data, 0o666))
}

// find returns all that an index answers for a picture, best first.
func (s *library) find(index string, seed int) (paths []string) {
	s.Helper()
	x := s.open(index)
	defer x.Close()
	s.warnings = nil
	matches, err := x.Search(s.Context(), fv.Input{Image: blobs(seed, 96)}, SearchOptions{Monitor: Monitor{OnWarning: func(err error) { s.warnings = append(s.warnings, err) }}})
	require.NoError(s, err)
	for _, m := range matches {
		paths = append(paths, filepath.ToSlash(m.Image))
	}
	return paths
}

// toFormat1 rewrites "a.index" as the first release would have written it.
func (s *library) toFormat1() {
	db, err := bbolt.Open("a.index", 0, nil)
	require.NoError(s, err)
	defer db.Close()
	require.NoError(s, db.Update(func(tx *bbolt.Tx) error {
		about, images := tx.Bucket([]byte("about")), tx.Bucket([]byte("images"))
		var header map[string]json.RawMessage
		require.NoError(s, json.Unmarshal(about.Get([]byte("header")), &header))
		header["format_version"] = json.RawMessage("1")
		records := map[string][]byte{}
		require.NoError(s, images.ForEach(func(row, record []byte) error {
			records[string(row)] = slices.Concat(record[:16], record[filemark.VersionBytes+4:len(record)-4])
			return nil
		}))
		for row, record := range records {
			require.NoError(s, images.Put([]byte(row), record))
		}
		text, err := json.Marshal(header)
		return cmp.Or(err, about.Put([]byte("header"), text), about.Delete([]byte("checksum")))
	}))
}

func inBothFormats(t *testing.T, test func(s *library)) {
	for _, format := range []int{1, 2} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			s := newLibrary(t)
			for seed, path := range []string{"p/a/0.bmp", "p/a/1.bmp", "p/b/0.bmp"} {
				s.saveAlike(path, seed)
			}
			if s.update(UpdateOptions{}, "p"); format == 1 {
				s.toFormat1()
			}
			test(s)
		})
	}
}

func TestFilesThatSwapNamesAreFollowed(t *testing.T) {
	inBothFormats(t, func(s *library) {
		s.swap("p/a/0.bmp", "p/a/1.bmp")
		assert.Equal(s, "p/a/1.bmp", s.find("a.index", 0)[0], "before an update")
		x := s.open("a.index")
		_, err := x.Evaluate(s.Context(), "p", EvalOptions{})
		assert.ErrorContains(s, err, "0.bmp: not the picture that was indexed")
		require.NoError(s, x.Close())
		assert.GreaterOrEqual(s, s.update(UpdateOptions{}, "p").Refreshed, 2)
		assert.Equal(s, "p/a/1.bmp", s.find("a.index", 0)[0])
		assert.Equal(s, Summary{Images: 3, Unchanged: 3}, s.update(UpdateOptions{}, "p"))
	})
}

func TestFoldersThatSwapNamesAreFollowed(t *testing.T) {
	inBothFormats(t, func(s *library) {
		s.swap("p/a", "p/b")
		assert.Equal(s, "p/a/0.bmp", s.find("a.index", 2)[0])
		assert.Equal(s, "p/b/1.bmp", s.find("a.index", 1)[0])
		assert.Empty(s, s.warnings)
		assert.Equal(s, Summary{Images: 3, Added: 1, Refreshed: 2, Dropped: 1}, s.update(UpdateOptions{}, "p"))
	})
}

func TestARenamedFolderLeavesNoRowBehind(t *testing.T) {
	inBothFormats(t, func(s *library) {
		s.move("p", "q")
		assert.Equal(s, "q/b/0.bmp", s.find("a.index", 2)[0], "before an update")
		assert.Equal(s, Summary{Images: 3, Added: 3, Dropped: 3}, s.update(UpdateOptions{}, "q"))
		assert.ElementsMatch(s, []string{"q/a/0.bmp", "q/a/1.bmp", "q/b/0.bmp"}, s.find("a.index", 2))
	})
}

func TestAFileIsFollowedIntoTheNextFolder(t *testing.T) {
	inBothFormats(t, func(s *library) {
		at := "p/a/1.bmp"
		for _, next := range []string{"p/a/best/1.bmp", "p/b/1.bmp", "p/1.bmp"} {
			s.move(at, next)
			at = next
			assert.Equal(s, at, s.find("a.index", 1)[0])
		}
	})
}

func TestAPathToAnotherPictureIsNoAnswer(t *testing.T) {
	inBothFormats(t, func(s *library) {
		s.saveAlike("new", 9)
		s.move("new", "p/a/0.bmp")
		assert.ElementsMatch(s, []string{"p/a/1.bmp", "p/b/0.bmp"}, s.find("a.index", 0))
		require.Len(s, s.warnings, 1)
		assert.ErrorContains(s, s.warnings[0], "0.bmp: not the picture that was indexed")

		s.save("p/a/1.bmp", blobs(1, 96), 100)
		require.NoError(s, os.Remove("p/b/0.bmp"))
		assert.Equal(s, []string{"p/b/0.bmp"}, s.find("a.index", 2)[:1], "its disk may be away")
		assert.ErrorContains(s, s.warnings[len(s.warnings)-1], "not there now")
	})
}

func TestEditedTagsKeepAnImage(t *testing.T) {
	s := newLibrary(t, "p/0.jpg", "p/1.jpg")
	s.update(UpdateOptions{}, "p")
	data, err := os.ReadFile("p/0.jpg")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("p/0.jpg", slices.Concat(data[:2], []byte("\xff\xfe\x00\x06wren"), data[2:]), 0o666))
	assert.Equal(t, []string{"p/0.jpg", "p/1.jpg"}, s.find("a.index", 0))
	assert.Empty(t, s.warnings)
}

func TestAMovedIndexKnowsItsImagesByTheirBytes(t *testing.T) {
	inBothFormats(t, func(s *library) {
		s.saveAlike("two/p/a/0.bmp", 9)
		s.move("a.index", "two/a.index")
		assert.Equal(s, "p/a/0.bmp", s.find("two/a.index", 0)[0], "alone, to where a name recurs")

		s.move("two/a.index", "three/a.index")
		s.move("p/a", "three/p/a")
		assert.ElementsMatch(s, []string{"three/p/a/0.bmp", "three/p/a/1.bmp", "p/b/0.bmp"}, s.find("three/a.index", 0), "with some of them")
		assert.Empty(s, s.warnings)
	})
}

func TestACopyOnAnotherDiskDropsNoUnmountedImage(t *testing.T) {
	s := newLibrary(t, "disks/one/0.jpg")
	s.update(UpdateOptions{}, "disks/one")
	s.copy("disks/one/0.jpg", "backup/0.jpg")
	require.NoError(t, os.Remove("disks/one/0.jpg"))
	assert.Equal(t, Summary{Images: 2, Added: 1}, s.update(UpdateOptions{}, "backup"))
	assert.Empty(t, s.warnings)
}

func TestOneFileHasOneRow(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	s := newLibrary(t, "p/0.jpg", "p/1.jpg")
	require.NoError(t, os.Symlink("p", "latest"))
	require.NoError(t, os.Link("p/0.jpg", "hard.jpg"))
	assert.Equal(t, Summary{Images: 2, Added: 2}, s.update(UpdateOptions{}, "latest"))
	assert.Equal(t, Summary{Images: 2, Added: 2, Dropped: 2}, s.update(UpdateOptions{}, "p"))
	assert.Equal(t, Summary{Images: 2, Unchanged: 2}, s.update(UpdateOptions{}, "latest"))
	assert.Equal(t, Summary{Images: 2, Unchanged: 1}, s.update(UpdateOptions{}, "hard.jpg"))

	_, err := Update(t.Context(), s.dev, "b.index", []string{"latest"}, UpdateOptions{})
	require.NoError(t, err)
	s.update(UpdateOptions{}, "b.index")
	assert.Equal(t, []string{"p/0.jpg", "p/1.jpg"}, s.find("a.index", 0), "merged under both paths")
	assert.Equal(t, 2, s.update(UpdateOptions{}, "p").Images)
}

func TestARecycleBinLosesItsRowsUnlessItIsNamed(t *testing.T) {
	s := newLibrary(t, "p/0.jpg", "p/#recycle/1.jpg")
	for range 2 {
		assert.Equal(t, 1, s.update(UpdateOptions{}, "p/#recycle").Images)
	}
	assert.Equal(t, Summary{Images: 1, Added: 1, Dropped: 1}, s.update(UpdateOptions{}, "p"))
}

func TestAMergeKeepsTheRowOfTheFileThatIsThere(t *testing.T) {
	s := newLibrary(t)
	s.saveAlike("p/0.bmp", 0)
	s.update(UpdateOptions{}, "p")
	s.copy("a.index", "old.index")
	s.saveAlike("p/0.bmp", 1)
	_, err := Update(t.Context(), s.dev, "new.index", []string{"p"}, UpdateOptions{})
	require.NoError(t, err)
	assert.Equal(t, Summary{Images: 1, Refreshed: 1, Unchanged: 1}, s.update(UpdateOptions{}, "new.index", "old.index"))
	assert.Equal(t, []string{"p/0.bmp"}, s.find("a.index", 1))
}

func TestAnIndexReplacesOnlyAnEmptyFile(t *testing.T) {
	s := newLibrary(t, "p/0.jpg")
	require.NoError(t, os.WriteFile("a.index", nil, 0o666))
	assert.Equal(t, 1, s.update(UpdateOptions{}, "p").Images)
	whole, err := os.ReadFile("a.index")
	require.NoError(t, err)
	force := UpdateOptions{Monitor: Monitor{Overwrite: true}}
	for want, content := range map[string][]byte{"give --overwrite": []byte("notes"), "damaged": whole[:len(whole)/2]} {
		require.NoError(t, os.WriteFile("a.index", content, 0o666))
		_, err := Update(t.Context(), s.dev, "a.index", []string{"p"}, UpdateOptions{})
		assert.ErrorContains(t, err, want)
		_, err = Update(t.Context(), s.dev, "a.index", []string{"nothing"}, force)
		assert.ErrorContains(t, err, "no image was found")
		left, err := os.ReadFile("a.index")
		require.NoError(t, err)
		assert.Equal(t, content, left)
		assert.Equal(t, Summary{Images: 1, Added: 1}, s.update(force, "p"))
	}
	assert.Equal(t, Summary{Images: 1, Unchanged: 1}, s.update(force, "p"))
	_, err = Update(t.Context(), s.dev, "p/0.jpg", []string{"a.index"}, UpdateOptions{})
	assert.ErrorIs(t, err, fs.ErrExist)
	_, err = Update(t.Context(), s.dev, "p/0.jpg", []string{"p"}, force)
	assert.ErrorContains(t, err, "overwrite the input")
}

// The stored indexes are never regenerated.
func TestStoredIndexesFindTheirImagesAndGrow(t *testing.T) {
	images := []string{fixture.Own(t, "v1", "detector-scene.jpg"), fixture.Own(t, "v1", "embedder-input.png")}
	for _, stored := range []string{fixture.Own(t, "v2", "images.index"), fixture.Own(t, "index-v2", "images.index")} {
		s := newLibrary(t, "new.jpg")
		s.copy(stored, "a.index")
		for _, image := range images {
			s.copy(image, filepath.Base(image))
		}
		x := s.open("a.index")
		matches, err := x.Search(t.Context(), fv.Input{Path: images[0]}, SearchOptions{})
		require.NoError(t, cmp.Or(err, x.Close()))
		require.Len(t, matches, 2)
		assert.Equal(t, []string{"detector-scene.jpg", "embedder-input.png"}, []string{matches[0].Image, matches[1].Image})
		assert.InDelta(t, 1, matches[0].Score, 1e-3)
		assert.Equal(t, Summary{Images: 3, Added: 1}, s.update(UpdateOptions{}, "new.jpg"))
		assert.ElementsMatch(t, []string{"new.jpg", "detector-scene.jpg", "embedder-input.png"}, s.find("a.index", 0))
	}
}

func TestAnUpdateOfFormat1EmbedsNothingAgain(t *testing.T) {
	s := newLibrary(t, "p/0.jpg", "p/1.jpg")
	s.update(UpdateOptions{}, "p")
	s.toFormat1()
	assert.Equal(t, Summary{Images: 2, Unchanged: 2}, s.update(UpdateOptions{}, "p"))
	images, err := s.open("a.index").latest.Load().allImages()
	require.NoError(t, err)
	assert.True(t, images[0].HasMark() && images[1].HasMark())
}
