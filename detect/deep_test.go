package detect_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
)

// The tiny network is random, but its tokens still tell a drawn shape from the ground, as the first stage needs.
func TestADeepDetectorDoesWhatTheDefaultDoes(t *testing.T) {
	network := must(fv.OpenNetwork(fixture.Own(t, "reference", "tiny-dinov2")))
	train, unseen := scenes(t, 15, 6)
	dev, c := openCPU(t, 0), detect.Config{Network: network, Components: 2, PCADims: 16, Rounds: 1}
	whole := mustTrain(t, dev, train, c)
	require.Greater(t, meanAP(t, whole, unseen), 0.7)

	t.Run("its settings train another", func(t *testing.T) {
		got := whole.Config()
		require.Equal(t, []int{2, 16}, []int{got.Components, got.PCADims})
		require.Equal(t, detect.PresetDeep, got.Preset)
		require.NoError(t, got.Validate())
	})
	t.Run("its file holds the network", func(t *testing.T) {
		again := must(detect.Parse(dev, "again", saved(t, whole)))
		defer again.Close()
		img := must(unseen.Images[0].Load())
		require.Equal(t, must(whole.Detect(t.Context(), img)), must(again.Detect(t.Context(), img)))
	})
	t.Run("shards give the same bytes", func(t *testing.T) {
		c.WorkDir = filepath.Join(t.TempDir(), "work")
		job := must(detect.NewJob(t.Context(), openCPU(t, 1), train, c))
		require.NoError(t, job.Prepare(t.Context()))
		var d *detect.Detector
		for d == nil {
			require.NoError(t, job.Shard(t.Context(), 1, 2))
			require.NoError(t, job.Shard(t.Context(), 0, 2))
			d = must(job.Solve(t.Context()))
		}
		defer d.Close()
		require.Equal(t, saved(t, whole), saved(t, d))
	})
	t.Run("it is pruned", func(t *testing.T) {
		pruned := must(whole.Prune(t.Context(), train, 0.5, detect.Run{}))
		defer pruned.Close()
		require.Less(t, len(saved(t, pruned)), len(saved(t, whole)))
		require.Greater(t, meanAP(t, pruned, unseen), 0.7)
	})
}

func TestANetworkGoesWithTheDeepPresetAlone(t *testing.T) {
	network := must(fv.OpenNetwork(fixture.Own(t, "reference", "tiny-dinov2")))
	require.ErrorContains(t, detect.Config{Preset: detect.PresetDeep}.Validate(), "the network")
	require.ErrorContains(t, detect.Config{Preset: detect.PresetFast, Network: network}.Validate(), "takes no network")
}
