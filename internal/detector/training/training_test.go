package training

import (
	"image"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/detector/stored"

	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature"
)

// The solvers must see the vector that the back end scores: through storage, quantisation and pruning.
func TestStoredExamplesScoreAsTheBackEndDoes(t *testing.T) {
	img, err := dataset.ReadImage(fixture.Own(t, "v1", "detector-scene.jpg"))
	require.NoError(t, err)
	dev := feature.NewDevice(cpu.Open(backend.CPUOptions{Set: isa.Best()}), nil)
	for _, name := range []string{"paper", "default", "pruned"} {
		for _, signedSqrt := range []bool{false, true} {
			m, err := stored.Open(fixture.Own(t, "v1", "detector-"+name+".safetensors"))
			require.NoError(t, err)
			m.SignedSqrt = signedSqrt
			d, err := detector.Load(dev, m)
			require.NoError(t, err)
			photo, err := detector.NewPhoto(img, m.Scale, 0)
			require.NoError(t, err)
			requireSolversSeeWhatIsScored(t, d, photo)
		}
	}
}

func requireSolversSeeWhatIsScored(t *testing.T, d *detector.Detector, photo detector.Photo) {
	m := d.Model()
	windows := []dataset.Box{{X1: 120, Y1: 90}, {X0: 20, Y0: 10, X1: 70, Y1: 80}, {X0: 60, Y0: 40, X1: 72, Y1: 55}}
	scene, err := d.Scene(m.Tiles(photo)[0])
	require.NoError(t, err)
	want, err := scene.Margins(windows)
	require.NoError(t, err)

	p := picker{}
	for _, w := range windows {
		p.labels = append(p.labels, label{Class: 0, Role: positive, Window: w},
			label{Class: 1, Role: negative, Window: w})
	}
	var out exampleFile
	path := filepath.Join(t.TempDir(), "0")
	require.NoError(t, p.encode(scene, &out))
	require.Len(t, out.examples.Held, len(windows))
	require.NoError(t, out.save(path))

	e := newExamples(&m.Head, &Plan{TemplateWeight: 1}, m.Classes[1], newCache(0))
	e.weights = nil // as the model has them folded in
	labels, err := readLabels(path, 1, positive|negative)
	require.NoError(t, err)
	e.add(labels)
	require.Equal(t, []float64{-1, -1, -1}, e.signs())
	for i := range windows {
		x, err := e.At(i)
		require.NoError(t, err)
		require.InDelta(t, want.Row(i)[1], e.class.Classifier.Dot(x), 5e-3, "window %d", i)
	}

	require.NoError(t, os.Truncate(path, e.stored[2].Offset+9))
	_, err = e.At(2)
	require.ErrorContains(t, err, path)
}

func TestOnlyWhatIsNotAnObjectIsMined(t *testing.T) {
	at := func(x float64) dataset.Box { return dataset.Box{X0: x, X1: x + 10, Y1: 10} }
	p := picker{plan: Paper(), quota: newQuota(Paper(), 1), view: view{objects: []objects{{
		{Box: at(0)}, {Box: at(20), Difficult: true}, {Box: dataset.Box{X0: 200, X1: 400, Y1: 100}, Crowd: true},
	}}}}
	var ranked []detector.Candidate
	for _, x := range []float64{1, 21, 250, 60, 61, 90, 120} {
		ranked = append(ranked, detector.Candidate{Window: at(x)})
	}
	p.mine(0, detector.Search{Windows: ranked, Moved: ranked})
	require.Equal(t, []label{{Role: negative, Window: at(60)}, {Role: negative, Window: at(90)}}, p.labels)
}

func TestOnlyOurOwnFoldersAreRemoved(t *testing.T) {
	dir := t.TempDir()
	theirs := filepath.Join(dir, "run-1", "notes.txt")
	require.NoError(t, os.MkdirAll(filepath.Dir(theirs), 0o700))
	require.NoError(t, os.WriteFile(theirs, nil, 0o600))
	require.NoError(t, claim(filepath.Join(dir, "run-2")))
	require.NoError(t, RemoveFolder(dir))
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Dir(theirs)}, left)
	require.FileExists(t, theirs)
}

func TestCopiesAreToldApartOnlyByAConsistentDifference(t *testing.T) {
	crops := []crop{{image: 0}, {image: 1}, {image: 2}, {image: 3}}
	require.InDelta(t, 1, shareToldApart(crops, [][]float32{{1, 1}, {2, -1}, {1, 0}, {3, 1}}), 0)
	require.InDelta(t, 0.5, shareToldApart(crops, [][]float32{{2, 0}, {-1, 0}, {-1, 0}, {2, 0}}), 0)
}

func TestTheBestThresholdIsHalfTheBestF1(t *testing.T) {
	h := heldOut{
		margins: []float64{-1, 2, 1, 0.5, 0}, right: []bool{false, true, true, false, true},
		demands: make([]float64, 6),
	}
	require.InDelta(t, 0.3, h.threshold(), 0) // 3 of 6 objects in 4 detections
}

func TestCloseUpsGoToEachClassInTurn(t *testing.T) {
	m := &detector.Model{Architecture: Default().Architecture}
	m.MaxSide = 200
	photo, err := detector.NewPhoto(image.NewGray(image.Rect(0, 0, 200, 100)), m.Scale, 0)
	require.NoError(t, err)
	at := func(x float64) dataset.Box { return dataset.Box{X0: x, Y0: 30, X1: x + 30, Y1: 60} }
	v := view{photo: photo, objects: []objects{
		{{Box: at(10)}, {Box: at(50)}, {Box: at(90)}}, {{Box: at(130)}},
		{{Box: at(160), Difficult: true}, {Box: dataset.Box{X1: 2, Y1: 2}}},
	}}
	taken := make([]int, len(v.objects))
	for _, c := range v.closeUps(m, Default(), 4, rand.New(rand.NewPCG(1, 1))) {
		taken[c.class]++
		_, overlap := c.objects[c.class].nearest(c.object)
		require.InDelta(t, 1, overlap, 1e-9)
	}
	require.Equal(t, []int{2, 2, 0}, taken)
}
