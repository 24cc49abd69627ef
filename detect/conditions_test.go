package detect_test

import (
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// changed shows a set's scenes at a share of their size, in a frame of the same size, and multiplies their light.
func changed(set *dataset.Set, size, light float64) *dataset.Set {
	out := &dataset.Set{Classes: set.Classes}
	for _, im := range set.Images {
		small := image.Pt(int(size*float64(im.Width)), int(size*float64(im.Height)))
		pixels := raster.Resample(must(im.Load()), small, image.Rectangle{Max: small})
		pixels = raster.Extend(pixels, image.Rect(0, 0, im.Width, im.Height))
		raster.Gain(pixels, light)
		objects := slices.Clone(im.Objects)
		for i, o := range objects {
			objects[i].Box = dataset.Box{X0: size * o.Box.X0, Y0: size * o.Box.Y0, X1: size * o.Box.X1, Y1: size * o.Box.Y1}
		}
		out.Images = append(out.Images, dataset.Image{Content: dataset.FromImage(pixels), Objects: objects})
	}
	return out
}

func TestADetectorHoldsUpInTheDarkAndAtTheSizesAskedFor(t *testing.T) {
	train, unseen := scenes(t, 20, 9)
	dev, c := openCPU(t, 0), small("")
	usual := mustTrain(t, dev, train, c)
	recall := func(set *dataset.Set) (sum float64) {
		for _, class := range must(usual.Analyze(t.Context(), set, detect.AnalysisConfig{})).Classes {
			sum += class.Recall
		}
		return sum
	}
	require.Greater(t, recall(unseen), 2.0)
	require.GreaterOrEqual(t, recall(changed(unseen, 1, 0.3)), 0.9*recall(unseen))

	c.Sizes = [2]float64{0.2, 1}
	wide := mustTrain(t, dev, train, c)
	require.Equal(t, c.Sizes, wide.Config().Sizes)
	far := changed(unseen, 0.22, 1)
	require.Greater(t, meanAP(t, wide, far), meanAP(t, usual, far)+0.1)
}

func TestSizesMustHoldTheLabelledOnes(t *testing.T) {
	for _, sizes := range [][2]float64{{1.2, 2}, {0.5, 0.9}, {0, 2}, {0.01, 1}, {1, 100}} {
		require.ErrorContains(t, detect.Config{Sizes: sizes}.Validate(), "size", sizes)
	}
	require.Error(t, detect.Config{Preset: detect.PresetPaper, Sizes: [2]float64{1, 1}}.Validate())
	require.NoError(t, detect.Config{Sizes: [2]float64{1, 1}}.Validate())
}

func TestNegativesAreAdvisedUntilThereAreSome(t *testing.T) {
	set, unseen := scenes(t, 3, 1)
	advice := func() string { return strings.Join(must(detect.Advise(set, detect.Config{})), "\n") }
	require.Contains(t, advice(), "--negatives")
	for _, labelled := range []string{set.Images[0].Path, unseen.Images[0].Path} {
		require.ErrorContains(t, set.AddNegatives([]string{labelled}, nil), labelled)
	}
	require.ErrorContains(t, set.AddNegatives([]string{"absent"}, nil), "absent")
	require.ErrorContains(t, set.AddNegatives([]string{t.TempDir()}, nil), "no images")
	require.Len(t, set.Images, 3)

	other, _ := scenes(t, 2, 1) // Its files have the set's names.
	files := []string{other.Images[0].Path, other.Images[1].Path}
	require.NoError(t, set.AddNegatives(files, nil))
	require.NoError(t, set.AddNegatives(files, nil))
	ids := map[string]bool{}
	for _, im := range set.Images {
		ids[im.ID] = true
	}
	require.Len(t, ids, 5)
	require.Len(t, set.Images, 5)
	require.NotContains(t, advice(), "--negatives")
}
