package classify

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
)

// zipped is a file system whose files can only be read from their start.
func zipped(t *testing.T, dir string) *zip.Reader {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	require.NoError(t, w.AddFS(os.DirFS(dir)))
	require.NoError(t, w.Close())
	r, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	require.NoError(t, err)
	return r
}

func TestImagesInMemoryTrainWhatTheirFilesDo(t *testing.T) {
	examples, dev := painted(t, 1, 3), device(t, 1)
	want, files := kept(t)(Train(t.Context(), dev, examples, small)), zipped(t, filepath.Dir(examples[0].Path))
	var inMemory []Example
	for i, e := range examples {
		data, err := os.ReadFile(e.Path)
		require.NoError(t, err)
		pixels, err := dataset.ReadImage(e.Path)
		require.NoError(t, err)
		forms := []*dataset.Content{
			dataset.FromBytes(data), dataset.FromImage(pixels), dataset.FromFS(files, filepath.Base(e.Path)),
		}
		inMemory = append(inMemory, Example{Class: e.Class, Content: forms[i%3]})
	}
	got := kept(t)(Train(t.Context(), dev, inMemory, small))
	require.Equal(t, want.weights, got.weights)

	e, err := got.Evaluate(t.Context(), inMemory, EvalConfig{})
	require.NoError(t, err)
	require.Equal(t, len(examples), e.TrainedOn)
	e, err = got.Evaluate(t.Context(), examples, EvalConfig{})
	require.NoError(t, err)
	require.Equal(t, len(examples)*2/3, e.TrainedOn, "pixels are not the file that they came from")

	// A name is never opened, even if a file has it.
	bad := Example{Path: examples[0].Path, Class: "red", Content: dataset.FromBytes(nil)}
	_, err = got.Evaluate(t.Context(), []Example{bad}, EvalConfig{})
	require.EqualError(t, err, bad.Path+": the file is empty")
	_, err = Train(t.Context(), dev, append(inMemory, Example{Class: "red", Content: dataset.FromImage(nil)}), small)
	require.ErrorContains(t, err, "example 12: ")
}
