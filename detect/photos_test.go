package detect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/internal/compute/fixture"
)

// A third of the training photos, and photos that are not the test split.
func TestTheDefaultLearnsRealPedestrians(t *testing.T) {
	all := must(dataset.Open(fixture.Shared(t, "datasets", "pennfudan"), dataset.Options{Split: "trainval"}))
	var folds [3]dataset.Set
	for i, im := range all.Images {
		folds[i%3].Classes, folds[i%3].Images = all.Classes, append(folds[i%3].Images, im)
	}
	var chosen string
	d := mustTrain(t, openCPU(t, 0), &folds[0], detect.Config{Run: detect.Run{OnNote: func(note string) { chosen += note }}})
	e := must(d.Evaluate(t.Context(), &folds[1], detect.EvalConfig{Metric: detect.VOC12}))
	t.Logf("AP %.3f", e.MAP)
	require.Greater(t, e.MAP, 0.78)
	require.Contains(t, chosen, "rescoring is off, and mirroring is on")

	var windows [][]dataset.Box
	require.NoError(t, detect.ProposeAll(t.Context(), openCPU(t, 0), folds[1].Images, detect.ProposeConfig{Detector: d}, func(p detect.Proposals, err error) error {
		windows = append(windows, p.Boxes)
		return err
	}))
	q := must(detect.EvaluateProposals(&folds[1], windows))
	require.Greater(t, q.Recall, 0.9)
	require.Less(t, q.Boxes, 200.0)
}
