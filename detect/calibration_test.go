package detect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/internal/compute/fixture"
)

func TestAHandfulOfImagesGivesUsableThresholds(t *testing.T) {
	// Four are what a hold-out leaves of five.
	train, unseen := scenes(t, 4, 9)
	for _, preset := range []detect.Preset{detect.PresetFast, detect.PresetPaper} {
		a, err := mustTrain(t, openCPU(t, 0), train, small(preset)).Analyze(t.Context(), unseen, detect.AnalysisConfig{})
		require.NoError(t, err)
		for name, class := range a.Classes {
			requireNearBestF1(t, class, string(preset)+" "+name)
		}
	}
}

func TestAFoldWithFewOfAClassDoesNotSilenceIt(t *testing.T) {
	set, err := dataset.Open(fixture.Shared(t, "datasets", "bccd"), dataset.Options{Split: "all"})
	require.NoError(t, err)
	train, unseen := &dataset.Set{Classes: set.Classes}, &dataset.Set{Classes: set.Classes}
	for _, im := range set.Images {
		switch im.ID[len(im.ID)-3:] {
		case "053", "126", "148", "242", "267", "270", "294", "342", "364", "368":
			train.Images = append(train.Images, im)
		default: // A photo has one white cell, and F1 over a dozen would turn on a single detection.
			unseen.Images = append(unseen.Images, im)
		}
	}
	require.Len(t, train.Images, 10)
	a, err := mustTrain(t, openCPU(t, 0), train, detect.Config{Preset: detect.PresetFast}).Analyze(t.Context(), unseen, detect.AnalysisConfig{})
	require.NoError(t, err)
	requireNearBestF1(t, a.Classes["RBC"], "RBC")
	requireNearBestF1(t, a.Classes["WBC"], "WBC")
}

func requireNearBestF1(t *testing.T, c detect.ClassAnalysis, name string) {
	t.Helper()
	f1 := 2 * c.Recall * float64(c.Objects) / float64(c.Objects+c.Detections)
	t.Logf("%s: F1 %.2f of %.2f", name, f1, c.BestF1)
	require.Greater(t, f1, 0.75*c.BestF1, name)
}
