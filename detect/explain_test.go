package detect_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
)

func TestContributionsSumToTheLogOdds(t *testing.T) {
	dev := openCPU(t, 2)
	train, unseen := scenes(t, 6, 1)
	img, err := unseen.Images[0].Load()
	require.NoError(t, err)
	unusual := small(detect.PresetFast)
	unusual.Grid, unusual.SignedSqrt, unusual.MinPosterior, unusual.MaxSide = 3, true, 0.05, 90
	detectors := map[string]*detect.Detector{"fast": mustTrain(t, dev, train, small(detect.PresetFast)), "unusual": mustTrain(t, dev, train, unusual)}
	for _, kind := range []string{"v1/detector-paper", "v1/detector-default", "v1/detector-pruned", "v2/detector-rescored"} {
		detectors[kind], err = detect.Load(dev, "../testdata/"+kind+".safetensors")
		require.NoError(t, err)
		defer detectors[kind].Close()
	}
	for name, d := range detectors {
		for _, o := range []detect.Options{{Threshold: 1e-4}, {Windows: []dataset.Box{{X0: 30, Y0: 20, X1: 200, Y1: 70}}}} {
			found, err := d.DetectWith(t.Context(), img, o)
			require.NoError(t, err)
			explanations, err := d.Explain(t.Context(), img, o)
			require.NoError(t, err)
			require.NotEmpty(t, found, name)
			require.Len(t, explanations, len(found), name)
			for i, e := range explanations {
				require.Equal(t, found[i], e.Detection, name)
				require.Positive(t, e.Window.IoU(e.Box), name)
				sum := e.Bias
				for _, p := range e.Patches {
					sum += p.Contribution
					require.True(t, p.Box.Intersect(e.Window).Area() >= p.Box.Area()/16 || e.Window.Area() < 4*p.Box.Area(), name)
				}
				require.InDelta(t, math.Log(e.Score/(1-e.Score)), sum, 1e-3, name)
			}
		}
	}
}

func ExampleDetector_Explain() {
	dev := must(fv.Open(fv.Auto))
	defer dev.Close()
	detector := must(detect.Load(dev, "../testdata/v1/detector-default.safetensors"))
	defer detector.Close()

	img := must(dataset.ReadImage("../testdata/v1/detector-scene.jpg"))
	explanations := must(detector.Explain(context.Background(), img, detect.Options{Threshold: detect.DefaultThreshold}))
	best := explanations[0]
	logOdds := best.Bias
	for _, patch := range best.Patches {
		logOdds += patch.Contribution
	}
	fmt.Println("the parts make the score:", math.Abs(1/(1+math.Exp(-logOdds))-best.Score) < 1e-4)

	picture := detect.Heatmap(img, explanations) // for png.Encode
	fmt.Println("the picture holds the image:", img.Bounds().In(picture.Bounds()))
	// Output:
	// the parts make the score: true
	// the picture holds the image: true
}

func ExampleDetector_WriteReport() {
	path := generatedScenes()
	defer os.RemoveAll(path)
	dev := must(fv.Open(fv.Auto))
	defer dev.Close()
	detector := must(detect.Load(dev, "../testdata/v1/detector-paper.safetensors"))
	defer detector.Close()

	unseen, dir := must(dataset.Open(path, dataset.Options{Split: "test"})), filepath.Join(path, "report")
	must(detector.WriteReport(context.Background(), unseen, dir, detect.ReportConfig{}))
	for _, entry := range must(os.ReadDir(dir)) {
		fmt.Println(entry.Name())
	}
	// Output:
	// classes
	// index.html
	// report.json
}
