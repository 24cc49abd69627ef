package detect_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
)

func TestImagesInMemoryTrainWhatTheirFilesDo(t *testing.T) {
	set, _ := scenes(t, 6, 1)
	set.Images = append(set.Images, set.Images[0]) // a copy, which must share a fold with its original
	dev, c := openCPU(t, 1), small("")
	want := mustTrain(t, dev, set, c)

	encoded, decoded, files := &dataset.Set{}, &dataset.Set{}, fstest.MapFS{}
	for i, im := range set.Images {
		data, err := os.ReadFile(im.Path)
		require.NoError(t, err)
		pixels, err := im.Load()
		require.NoError(t, err)
		content := dataset.FromBytes(data)
		if name := filepath.Base(im.Path); i%2 == 1 {
			files[name], content = &fstest.MapFile{Data: data}, dataset.FromFS(files, name)
		}
		encoded.Images = append(encoded.Images, dataset.Image{Content: content, Objects: im.Objects})
		decoded.Images = append(decoded.Images, dataset.Image{Content: dataset.FromImage(pixels), Objects: im.Objects})
	}
	require.Equal(t, set.Originals(), encoded.Originals())
	require.Equal(t, set.Originals(), decoded.Originals())
	require.Len(t, dataset.Merge(encoded, decoded).Images, 2*len(set.Images))
	require.True(t, bytes.Equal(saved(t, want), saved(t, mustTrain(t, dev, encoded, c))), "the models differ")
	require.Empty(t, encoded.Classes, "the caller's set is left alone")

	var warnings []string
	c.OnWarning = func(err error) { warnings = append(warnings, err.Error()) }
	decoded.Images = append(decoded.Images,
		dataset.Image{Content: dataset.FromImage(nil)}, dataset.Image{Content: dataset.FromFS(files, "gone.jpg")})
	got := mustTrain(t, dev, decoded, c)
	require.Equal(t, want.Classes(), got.Classes())
	require.Contains(t, warnings, "left out: image 7: the file is empty")
	require.Contains(t, warnings, "left out: open gone.jpg: file does not exist")

	decoded.Images = decoded.Images[:len(set.Images)]
	e, err := got.Evaluate(t.Context(), decoded, detect.EvalConfig{})
	require.NoError(t, err)
	require.Equal(t, len(set.Images), *e.TrainedOn)
	require.Greater(t, e.MAP, 0.5)
}
