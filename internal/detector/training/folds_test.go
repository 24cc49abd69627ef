package training

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature"
)

// labelledJob plans a training on images that each have so many objects of each class.
func labelledJob(t *testing.T, plan *Plan, images int, objects ...int) *Job {
	set := &dataset.Set{Classes: []string{"a", "b", "c"}[:len(objects)], Images: make([]dataset.Image, images)}
	for i := range set.Images {
		for class, n := range objects {
			object := dataset.Object{Class: set.Classes[class], Box: dataset.Box{X1: 9, Y1: 9}}
			set.Images[i].Objects = append(set.Images[i].Objects, slices.Repeat([]dataset.Object{object}, n)...)
		}
	}
	j, err := New(feature.NewDevice(cpu.Open(backend.CPUOptions{Set: isa.Best()}), nil), set, Options{Plan: plan})
	require.NoError(t, err)
	j.folder = &folder{run: t.TempDir()}
	return j
}

func TestFoldsAreAddedUntilTheyHoldEnoughToCalibrateOn(t *testing.T) {
	for _, c := range []struct {
		images, folds, held int
		objects             []int
	}{
		{100, 1, 20, []int{2}}, {100, 2, 40, []int{1}}, {100, 1, 20, []int{3, 3, 1}}, {50, 3, 30, []int{3, 1}},
		{50, 2, 20, []int{3}}, {50, 1, 10, []int{15}}, {14, 5, 14, []int{1}}, {5, 5, 5, []int{9}}, {4, 4, 4, []int{9}},
		{1, 1, 0, []int{9}},
	} {
		j := labelledJob(t, Default(), c.images, c.objects...)
		require.Len(t, j.folds, c.folds, "%+v", c)
		var validated []int
		for index, s := range j.stages {
			if s.kind == validationPass {
				validated = append(validated, j.share(index, 0, 1)...)
			}
		}
		require.Len(t, validated, c.held, "%+v", c)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(validated))), len(validated),
			"no image is in two folds")
	}
	require.Len(t, labelledJob(t, Paper(), 100, 2).folds, 1)
}

func TestFoldsAreAddedForObjectsInFewOfManyImages(t *testing.T) {
	for name, c := range map[string]struct {
		objects   []int
		kept      int // of the last class's
		leastHeld int
	}{"mostly backgrounds": {[]int{1}, 8, 8}, "a rare class": {[]int{2, 2, 1}, 15, 10}} {
		j := labelledJob(t, Default(), 100, c.objects...)
		for i := c.kept; i < len(j.images); i++ {
			j.images[i].Objects = j.images[i].Objects[:len(j.images[i].Objects)-1]
		}
		folds := j.drawFolds()
		_, held := j.tally(func(image int) bool { return inAny(folds, image) })
		require.GreaterOrEqual(t, slices.Min(held), c.leastHeld, name)
	}
}

func TestCopiesShareAFoldAndAreValidatedOnce(t *testing.T) {
	const pictures = 10
	planned := labelledJob(t, Default(), 3*pictures, 2)
	for i := range planned.images {
		planned.images[i].Path = filepath.Join(t.TempDir(), "image")
		require.NoError(t, os.WriteFile(planned.images[i].Path, []byte{byte(i % pictures)}, 0o600))
	}
	j, err := New(planned.device, &dataset.Set{Classes: planned.classes, Images: planned.images}, planned.Options)
	require.NoError(t, err)
	require.Len(t, j.folds, fifths)
	for _, f := range j.folds {
		require.Equal(t, slices.Repeat(f[:pictures], 3), f)
	}
	require.Len(t, j.share(j.Passes(), 0, 1), pictures/fifths)
}

// fillPasses writes every pass's files, with the labels that each stage and image is given.
func fillPasses(t *testing.T, j *Job, labels func(index, image int) []label) {
	for index := 1; index <= j.Passes(); index++ {
		for _, image := range j.share(index, 0, 1) {
			out := exampleFile{labels: labels(index, image)}
			require.NoError(t, out.save(j.folder.examples(j.stages[index], image)))
		}
	}
}

func TestAFoldIsValidatedByAModelOfAllOtherImages(t *testing.T) {
	j := labelledJob(t, Default(), 10, 2)
	fillPasses(t, j, func(index, image int) []label {
		if index > 1 {
			return nil
		}
		return []label{{Role: positive, Overlap: float64(image)}}
	})
	for index := j.Passes() - fifths + 1; index <= j.Passes(); index++ {
		learnt, err := solver{Job: j, index: index - 1, stage: j.stages[index-1]}.list(t.Context(), 0, positive)
		require.NoError(t, err)
		images := j.share(index, 0, 1)
		require.Len(t, images, 2)
		for _, l := range learnt {
			images = append(images, int(l.Overlap))
		}
		require.ElementsMatch(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, images)
	}
}

func TestCalibrationPoolsEachFoldOnce(t *testing.T) {
	// One class is common enough for regularisation to be compared, and the others rare enough for two folds.
	j := labelledJob(t, Default(), 100, 8, 1, 1)
	usual, stronger, second := j.Passes()-2, j.Passes()-1, j.Passes()
	require.True(t, j.stages[usual].regularises)
	fillPasses(t, j, func(index, _ int) []label {
		labels := []label{{Role: heldOutObject, Target: [4]float64{float64(index)}}}
		if index == stronger {
			return append(labels, label{Role: rightDetection})
		}
		return append(labels, label{Role: wrongDetection})
	})
	validations, err := j.validations(t.Context(), j.Passes())
	require.NoError(t, err)
	require.Equal(t, []int{stronger, second}, validations)

	class := detector.Class{Locator: detector.Locator{Survivors: 3 * float64(stronger)}}
	s := solver{Job: j, plan: j.Plan, validations: validations}
	require.NoError(t, s.calibrate(t.Context(), nil, 0, &class))
	require.NoError(t, s.trimSurvivors(t.Context(), nil, &class.Locator))
	require.InDelta(t, 0.5, class.Probability(0), 0.01, "half of the two folds' detections are right")
	require.InDelta(t, 0.33, class.Threshold, 0)
	require.InDelta(t, survivorSlack*stronger, class.Survivors, 0, "only the first fold sets these")
}
