package dataset_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
)

// refresh finds two dogs in each image that it may label, and returns those images.
func refresh(t *testing.T, set *dataset.Set, out string, format dataset.LabelFormat, images ...string) []string {
	t.Helper()
	w, err := dataset.NewLabelRefresher(set, out, format, images, []string{"dog"})
	require.NoError(t, err)
	second := dog
	second.Box.X0++
	for _, image := range w.Unlabelled() {
		require.NoError(t, w.Write(resultFor(image, dog, second)))
	}
	require.NoError(t, w.Close())
	return w.Unlabelled()
}

func opened(t *testing.T, path string) (set *dataset.Set, prelabelled []string) {
	t.Helper()
	set, err := dataset.Open(path, dataset.Options{})
	require.NoError(t, err)
	for _, im := range set.Images {
		if im.Prelabelled {
			prelabelled = append(prelabelled, im.ID)
		}
	}
	return set, prelabelled
}

func edit(t *testing.T, file string) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, append(text, '\n'), 0o666))
}

func TestOnlyUnchangedPrelabelsAreRefreshed(t *testing.T) {
	const a, b, c, d = "pics/a.jpg", "pics/b.jpg", "pics/c.jpg", "pics/d.jpg"
	for format, ending := range map[dataset.LabelFormat]string{dataset.YOLO: ".txt", dataset.VOCXML: ".xml"} {
		for _, out := range []string{".", "pics", "new", "../elsewhere"} {
			t.Run(fmt.Sprint(format, "/", out), func(t *testing.T) {
				t.Chdir(files{}.with(a, b, c, d).write(t))
				prelabel(t, out, format, a, b, c)
				dir := map[bool]string{true: "pics", false: out}[out == "."]
				edit(t, filepath.Join(dir, "a"+ending))
				set, prelabelled := opened(t, out)
				require.Equal(t, []string{"b", "c"}, prelabelled)

				require.Equal(t, []string{d, b}, refresh(t, set, out, format, a, d, b, "./"+b, b))
				require.Equal(t, map[string]string{a: "dog", b: "dogdog", c: "dog", d: "dogdog"}, classesIn(t, out, "all"))
				_, prelabelled = opened(t, out)
				require.Equal(t, []string{"b", "c", "d"}, prelabelled)
				require.Empty(t, prelabel(t, out, format, a, b, c, d), "only a refresh replaces them")

				w, err := dataset.NewLabelRefresher(nil, out, format, []string{c}, []string{"dog"})
				require.NoError(t, err)
				edit(t, filepath.Join(dir, "c"+ending))
				require.ErrorIs(t, w.Write(resultFor(c)), fs.ErrExist, "it was corrected while the detector ran")
				require.Equal(t, "dog", classesIn(t, out, "all")[c])
			})
		}
	}
}

func TestACOCOFileIsRefreshedWholeOrNotAtAll(t *testing.T) {
	const a, b, c = "pics/a.jpg", "pics/b.jpg", "pics/c.jpg"
	for _, out := range []string{"found.json", "../elsewhere/found.json"} {
		t.Chdir(files{}.with(a, b, c).write(t))
		prelabel(t, out, dataset.COCODataset, a, b)
		set, prelabelled := opened(t, out)
		require.Equal(t, []string{"a", "b"}, prelabelled)
		_, err := dataset.NewLabelRefresher(set, out, dataset.COCODataset, []string{a}, []string{"dog"})
		require.ErrorContains(t, err, "b.jpg; name all its images")

		require.Equal(t, []string{a, b, c}, refresh(t, set, out, dataset.COCODataset, a, b, c))
		require.Equal(t, map[string]string{a: "dogdog", b: "dogdog", c: "dogdog"}, classesIn(t, out, "all"))
		edit(t, out)
		_, prelabelled = opened(t, out)
		require.Empty(t, prelabelled)
		require.Empty(t, refresh(t, nil, out, dataset.COCODataset, a, b, c))
	}
}
