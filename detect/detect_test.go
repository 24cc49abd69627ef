package detect_test

import (
	"context"
	"image"
	"image/draw"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/report/synthetic"
)

func openCPU(t *testing.T, threads int) *fv.Device {
	dev, err := fv.OpenWith(fv.DeviceConfig{Target: fv.CPU, Threads: threads})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dev.Close()) })
	return dev
}

func scenes(t *testing.T, trainval, test int) (train, unseen *dataset.Set) {
	dir := t.TempDir()
	require.NoError(t, synthetic.Write(dir, trainval, test, 120, 1))
	train, err := dataset.Open(dir, dataset.Options{Split: "trainval"})
	require.NoError(t, err)
	unseen, err = dataset.Open(dir, dataset.Options{Split: "test"})
	require.NoError(t, err)
	return train, unseen
}

func small(preset detect.Preset) detect.Config {
	return detect.Config{Preset: preset, Components: 8, PCADims: 16, Rounds: 1}
}

func mustTrain(t *testing.T, dev *fv.Device, set *dataset.Set, c detect.Config) *detect.Detector {
	d, err := detect.Train(t.Context(), dev, set, c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return d
}

func saved(t *testing.T, d *detect.Detector) []byte {
	path := filepath.Join(t.TempDir(), "model.safetensors")
	require.NoError(t, d.Save(path))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func meanAP(t *testing.T, d *detect.Detector, set *dataset.Set) float64 {
	e, err := d.Evaluate(t.Context(), set, detect.EvalConfig{})
	require.NoError(t, err)
	require.Len(t, e.AP, 3)
	t.Logf("mAP %.3f", e.MAP)
	return e.MAP
}

func TestEverySettingLearnsUnseenScenes(t *testing.T) {
	train, unseen := scenes(t, 20, 9)
	for name, c := range map[string]detect.Config{
		"default":   small(""),
		"paper":     small(detect.PresetPaper),
		"odd sizes": {Preset: detect.PresetFast, Components: 7, PCADims: 13, Grid: 3, Scales: 4, Rounds: 1},
		"soft, ssr": {Preset: detect.PresetFast, Components: 8, PCADims: 16, Rounds: 1, SignedSqrt: true, MinPosterior: 0.05},
	} {
		t.Run(name, func(t *testing.T) {
			require.Greater(t, meanAP(t, mustTrain(t, openCPU(t, 0), train, c), unseen), 0.85)
		})
	}
}

func TestPruningShrinksTheModelAndKeepsItWorking(t *testing.T) {
	train, unseen := scenes(t, 20, 9)
	dev := openCPU(t, 0)
	// At the preset's own sizes, since templates are not pruned and would be much of a small model.
	whole := mustTrain(t, dev, train, detect.Config{Preset: detect.PresetFast, Rounds: 1})
	pruned, err := whole.Prune(t.Context(), train, 0.5, detect.Run{})
	require.NoError(t, err)
	defer pruned.Close()
	require.Less(t, len(saved(t, pruned)), len(saved(t, whole))*6/10)
	require.Greater(t, meanAP(t, pruned, unseen), 0.8)
	require.Equal(t, whole.Vocabulary(), pruned.Vocabulary())

	for _, keep := range []float64{0, 1.5, math.NaN()} {
		_, err = whole.Prune(t.Context(), train, keep, detect.Run{})
		require.ErrorContains(t, err, "share to keep")
	}
}

func TestDetecting(t *testing.T) {
	train, unseen := scenes(t, 15, 3)
	dev := openCPU(t, 0)
	d := mustTrain(t, dev, train, small(""))
	img, err := unseen.Images[0].Load()
	require.NoError(t, err)
	all, err := d.DetectWith(t.Context(), img, detect.Options{})
	require.NoError(t, err)

	t.Run("the threshold cuts the same list", func(t *testing.T) {
		likely, err := d.Detect(t.Context(), img)
		require.NoError(t, err)
		require.NotEmpty(t, likely)
		require.Equal(t, slices.DeleteFunc(slices.Clone(all), func(f dataset.Detection) bool { return f.Score < d.Thresholds()[f.Class] }), likely)
		require.Less(t, len(likely), len(all))
	})
	t.Run("a saved detector is the same one", func(t *testing.T) {
		again, err := detect.Parse(dev, "again", saved(t, d))
		require.NoError(t, err)
		defer again.Close()
		found, err := again.DetectWith(t.Context(), img, detect.Options{})
		require.NoError(t, err)
		require.Equal(t, all, found)
	})
	t.Run("a sub-image counts from its corner", func(t *testing.T) {
		canvas, place := image.NewRGBA(image.Rect(-50, -50, 300, 300)), img.Bounds().Add(image.Pt(33, -17))
		draw.Draw(canvas, place, img, image.Point{}, draw.Src)
		plain := image.NewRGBA(img.Bounds())
		draw.Draw(plain, plain.Rect, img, image.Point{}, draw.Src)
		want, err := d.DetectWith(t.Context(), plain, detect.Options{})
		require.NoError(t, err)
		found, err := d.DetectWith(t.Context(), canvas.SubImage(place), detect.Options{})
		require.NoError(t, err)
		require.Equal(t, want, found)
	})
	t.Run("the caller's windows", func(t *testing.T) {
		object := unseen.Images[0].Objects[0]
		found, err := d.DetectWith(t.Context(), img, detect.Options{Windows: []dataset.Box{object.Box, {X0: math.NaN()}, {X0: 500, X1: 600, Y1: 9}}})
		require.NoError(t, err)
		require.Len(t, found, len(d.Classes()))
		require.Equal(t, object.Class, found[0].Class)
		found, err = d.DetectWith(t.Context(), img, detect.Options{Windows: []dataset.Box{}})
		require.NoError(t, err)
		require.Empty(t, found)
	})
	t.Run("odd images", func(t *testing.T) {
		for _, size := range []image.Point{{1, 1}, {9, 9}, {2000, 3}, {60, 60}} {
			found, err := d.DetectWith(t.Context(), image.NewGray(image.Rectangle{Max: size}), detect.Options{})
			require.NoError(t, err)
			for _, f := range found {
				require.True(t, f.Score >= 0 && f.Score <= 1, "score %v", f.Score)
				require.Equal(t, f.Box, f.Box.Intersect(dataset.Box{X1: float64(size.X), Y1: float64(size.Y)}))
			}
		}
		_, err := d.Detect(t.Context(), image.NewGray(image.Rectangle{}))
		require.ErrorContains(t, err, "no pixels")
	})
	t.Run("an unreadable image counts as missed", func(t *testing.T) {
		lost := dataset.Set{Classes: unseen.Classes, Images: slices.Clone(unseen.Images)}
		for i := range lost.Images {
			lost.Images[i].Path += ".gone"
		}
		var warnings []error
		e, err := d.Evaluate(t.Context(), &lost, detect.EvalConfig{OnWarning: func(err error) { warnings = append(warnings, err) }})
		require.NoError(t, err)
		require.Zero(t, e.MAP)
		require.Len(t, warnings, 3)
		require.ErrorContains(t, warnings[0], lost.Images[0].Path)
	})
	t.Run("cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := d.Detect(ctx, img)
		require.ErrorIs(t, err, context.Canceled)
	})
}

// Each class of that file has its own first stage and regressors, which training no longer makes.
func TestAReleasedDetectorIsPruned(t *testing.T) {
	train, unseen := scenes(t, 15, 6)
	old := must(detect.Load(openCPU(t, 0), fixture.Own(t, "v2", "detector-default.safetensors")))
	defer old.Close()
	pruned := must(old.Prune(t.Context(), train, 0.5, detect.Run{}))
	defer pruned.Close()
	require.Equal(t, old.Vocabulary(), pruned.Vocabulary())
	require.Greater(t, meanAP(t, pruned, unseen), 0.8)
}
