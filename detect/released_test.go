package detect_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
)

// Files of each format version must keep their results in every release. The
// tolerances allow for patches that another instruction set assigns differently.
func TestStoredDetectorsGiveTheirSavedOutput(t *testing.T) {
	img, err := dataset.ReadImage(fixture.Own(t, "v1", "detector-scene.jpg"))
	require.NoError(t, err)
	dev, err := fv.Open(fv.Auto)
	require.NoError(t, err)
	defer dev.Close()
	t.Log("on", dev)
	for _, name := range []string{
		"v1/detector-paper", "v1/detector-default", "v1/detector-pruned",
		"v2/detector-default", "v2/detector-fixed", "v2/detector-pruned", "v2/detector-template", "v2/detector-rescored",
	} {
		path := fixture.Own(t, name)
		text, err := os.ReadFile(path + ".jsonl")
		require.NoError(t, err)
		var want dataset.Result
		require.NoError(t, json.Unmarshal(text, &want))
		require.NotEmpty(t, want.Detections)

		d, err := detect.Load(dev, path+".safetensors")
		require.NoError(t, err)
		found, err := d.Detect(t.Context(), img)
		require.NoError(t, err)
		require.Len(t, found, len(want.Detections), name)
		for i, w := range want.Detections {
			require.Equal(t, w.Class, found[i].Class, name)
			require.InDelta(t, w.Score, found[i].Score, 2e-3, name)
			require.Greater(t, w.Box.IoU(found[i].Box), 0.99, name)
		}
		require.NoError(t, d.Close())
	}
}
