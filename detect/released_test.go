package detect_test

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// Files of each format version must keep their results in every release. The
// tolerances allow for patches that another instruction set assigns differently.
func TestStoredDetectorsGiveTheirSavedOutput(t *testing.T) {
	dev, err := fv.Open(fv.Auto)
	require.NoError(t, err)
	defer dev.Close()
	t.Log("on", dev)
	for _, name := range []string{
		"v1/detector-paper", "v1/detector-default", "v1/detector-pruned",
		"v2/detector-default", "v2/detector-fixed", "v2/detector-pruned", "v2/detector-template", "v2/detector-rescored",
		"v3/detector-default", "v3/detector-paper", "v3/detector-deep",
	} {
		path := fixture.Own(t, name)
		text, err := os.ReadFile(path + ".jsonl")
		require.NoError(t, err)
		var want dataset.Result
		require.NoError(t, json.Unmarshal(text, &want))
		require.NotEmpty(t, want.Detections)

		scene := "v1/detector-scene.jpg"
		if strings.HasPrefix(name, "v3") {
			scene = "v3/panorama.jpg"
		}
		img, err := dataset.ReadImage(fixture.Own(t, scene))
		require.NoError(t, err)
		d, err := detect.Load(dev, path+".safetensors")
		require.NoError(t, err)
		found, err := d.Detect(t.Context(), img)
		require.NoError(t, err)
		require.Len(t, found, len(want.Detections), name)
		for _, list := range [][]dataset.Detection{want.Detections, found} { // A panorama's scores all but tie.
			slices.SortFunc(list, func(a, b dataset.Detection) int { return cmp.Compare(a.Box.X0, b.Box.X0) })
		}
		for i, w := range want.Detections {
			require.Equal(t, w.Class, found[i].Class, name)
			require.InDelta(t, w.Score, found[i].Score, 2e-3, name)
			require.Greater(t, w.Box.IoU(found[i].Box), 0.99, name)
		}
		require.NoError(t, d.Close())
	}
}

func TestStoredDetectorsKeepTheirRecordAndVersion(t *testing.T) {
	for name, version := range map[string]int{"v1/detector-paper": 1, "v2/detector-default": 2, "v3/detector-paper": 3, "v3/detector-default": 3} {
		stored, err := detect.Load(openCPU(t, 1), fixture.Own(t, name+".safetensors"))
		require.NoError(t, err)
		data := saved(t, stored)
		f, err := modelfile.Parse(name, data, modelfile.Detector)
		require.NoError(t, err)
		require.Equal(t, version, f.Version, name)
		again, err := detect.Parse(openCPU(t, 1), name, data)
		require.NoError(t, err)
		for _, d := range []*detect.Detector{stored, again} {
			seed, known := d.TrainingSeed()
			require.Equal(t, version == 3, known, name)
			require.Equal(t, known, seed == 3, name)
			require.Equal(t, known, d.WasTrainedOn(fixture.Own(t, "v3", "trained-on.jpg")), name)
			require.False(t, d.WasTrainedOn(fixture.Own(t, "v3", "panorama.jpg")), name)
			require.NoError(t, d.Close())
		}
	}
}
