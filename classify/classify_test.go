package classify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

const side = 48

var small = Config{Components: 4, PCADims: 8, MaxSide: side}

func device(t *testing.T, threads int) *fv.Device {
	dev, err := fv.OpenWith(fv.DeviceConfig{Threads: threads})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dev.Close()) })
	return dev
}

// stripes paints one of four classes. Two differ only in hue, and two are each other's mirror images.
func stripes(class string, random *rand.Rand) *image.RGBA {
	slope := map[string]float64{"rising": 1, "falling": -1}[class]
	tint := map[string][2]float64{"red": {59, -30}, "green": {-59, 30}}[class] // of equal brightness
	img, phase := image.NewRGBA(image.Rect(0, 0, side, side)), 7*random.Float64()
	for i := range side * side {
		x, y := i%side, i/side
		grey := 128 + 40*math.Sin(phase+(float64(y)+slope*float64(x))/2) + 30*(random.Float64()-0.5)
		img.SetRGBA(x, y, color.RGBA{uint8(grey + tint[0]), uint8(grey + tint[1]), uint8(grey), 255})
	}
	return img
}

func painted(t *testing.T, seed uint64, each int) (examples []Example) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 0))
	for i := range 4 * each {
		class := []string{"rising", "falling", "red", "green"}[i%4]
		e := Example{Path: filepath.Join(dir, fmt.Sprint(i, ".png")), Class: class}
		var file bytes.Buffer
		require.NoError(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, stripes(e.Class, random)))
		require.NoError(t, os.WriteFile(e.Path, file.Bytes(), 0o666))
		examples = append(examples, e)
	}
	return examples
}

func kept(t *testing.T) func(*Classifier, error) *Classifier {
	return func(c *Classifier, err error) *Classifier {
		t.Helper()
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, c.Close()) })
		return c
	}
}

func TestTrainingFindsWhatTellsClassesApart(t *testing.T) {
	examples, dev := painted(t, 1, 10), device(t, 1)
	c := kept(t)(Train(t.Context(), dev, examples, small))
	assert.Positive(t, c.Settings().Balance.Handed)
	assert.Positive(t, c.Settings().Balance.Colour)
	var saved, again bytes.Buffer
	require.NoError(t, c.Write(&saved))
	require.NoError(t, kept(t)(Train(t.Context(), device(t, 3), examples, small)).Write(&again))
	assert.True(t, bytes.Equal(saved.Bytes(), again.Bytes()), "the thread count changes nothing")

	c = kept(t)(Read(dev, &saved))
	var warnings []error
	e, err := c.Evaluate(t.Context(), append(painted(t, 2, 4), Example{Path: examples[0].Path, Class: "other"}),
		EvalConfig{OnWarning: func(err error) { warnings = append(warnings, err) }})
	require.NoError(t, err)
	assert.Equal(t, []string{"falling", "green", "red", "rising", "other"}, e.Classes)
	assert.Equal(t, [][]int{{4, 0, 0, 0, 0}, {0, 4, 0, 0, 0}, {0, 0, 4, 0, 0}, {0, 0, 0, 4, 0}, {0, 0, 0, 1, 0}}, e.Confusion)
	assert.InDeltaSlice(t, []float64{16.0 / 17, 0.8, 1}, []float64{e.Accuracy, e.MeanAccuracy, float64(e.TrainedOn)}, 1e-9)
	assert.Len(t, warnings, 2)

	img := stripes("rising", rand.New(rand.NewPCG(3, 0)))
	predictions, err := c.Classify(t.Context(), img)
	require.NoError(t, err)
	var exponentials []float64
	for _, p := range predictions {
		explained, err := c.Explain(t.Context(), img, p.Class)
		require.NoError(t, err)
		sum := explained.Bias
		for _, patch := range explained.Patches {
			sum += patch.Contribution
		}
		assert.InDelta(t, explained.Logit, sum, 1e-3)
		exponentials = append(exponentials, math.Exp(sum))
		assert.InEpsilon(t, p.Score/predictions[0].Score, math.Exp(sum)/exponentials[0], 1e-2)
	}

	_, err = c.Classify(t.Context(), image.NewGray(image.Rect(0, 0, 500, 1)))
	assert.ErrorIs(t, err, fv.ErrNoDescriptors)
	_, err = c.Classify(t.Context(), nil)
	assert.ErrorIs(t, err, fv.ErrNil)
	require.NoError(t, c.Close())
	_, err = c.Classify(t.Context(), img)
	assert.ErrorIs(t, err, fv.ErrClosed)
}

func TestALargeSetIsCalibratedOnImagesHeldOut(t *testing.T) {
	core, err := feature.DeviceOf(device(t, 2))
	require.NoError(t, err)
	tr := newTraining(core, small)
	tr.sampleSize = 40
	c := kept(t)(tr.run(t.Context(), painted(t, 1, 20)))
	assert.Equal(t, 8, c.Settings().HeldOut)
	assert.Equal(t, 1.0, c.Settings().HeldOutAccuracy)
}

func TestTrainingRefuses(t *testing.T) {
	dev, examples := device(t, 1), painted(t, 1, 1)
	skipping := small
	skipping.OnSkip = func(error) {}
	for want, c := range map[string]struct {
		examples []Example
		config   Config
	}{
		"two or more classes":   {examples[:1], small},
		"gone.png":              {append(examples[:2:2], Example{Path: "gone.png", Class: "rising"}), small},
		`the class "lost"`:      {append(examples[:2:2], Example{Path: "gone.png", Class: "lost"}), skipping},
		"MiB of memory, and 80": {examples, Config{Memory: 80 << 20}},
		"the cost":              {examples, Config{C: math.NaN()}},
	} {
		_, err := Train(t.Context(), dev, c.examples, c.config)
		assert.ErrorContains(t, err, want)
	}
}

func TestOpenFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{
		"split/Train/cafe\u0301/deep/1.jpg", "split/Train/dog/2.jpg", "split/Train/3.jpg", "split/Train/dog/notes.txt", "split/Train/.cache/4.jpg", "split/val/dog/5.jpg",
		"flat/train/1.jpg", "flat/car/2.jpg",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, nil, 0o666))
	}
	for asked, want := range map[[2]string]string{
		{"split", "train"}: "Train [café dog] 1", {"split", "test"}: "val [dog] 0", {"split", "all"}: "all [dog café dog] 1",
		{"flat", "train"}: " [car train] 0", {"flat", "test"}: " [car train] 0",
		{"split", "other"}: `no split "other"`, {"flat", "val"}: `no split "val"`, {"flat/car", "all"}: "a folder of images for each class",
	} {
		f, err := OpenFolder(asked[0], asked[1])
		var classes []string
		for _, e := range f.Examples {
			classes = append(classes, e.Class)
		}
		if err != nil {
			assert.ErrorContains(t, err, want)
		} else {
			assert.Equal(t, want, fmt.Sprint(f.Split, " ", classes, " ", len(f.Strays)))
		}
	}
}

// The files in testdata/v2 are never regenerated.
func TestAStoredClassifierGivesWhatItGave(t *testing.T) {
	dev, path := device(t, 1), fixture.Own(t, "v2", "classifier.safetensors")
	line, err := os.ReadFile(fixture.Own(t, "v2", "classifier.jsonl"))
	require.NoError(t, err)
	var want Result
	require.NoError(t, json.Unmarshal(line, &want))
	img, err := imagefile.Open(fixture.Own(t, "v1", "detector-scene.jpg"))
	require.NoError(t, err)
	got, err := kept(t)(Load(dev, path)).Classify(t.Context(), img)
	require.NoError(t, err)
	for i, p := range want.Classes {
		assert.Equal(t, p.Class, got[i].Class)
		assert.InDelta(t, p.Score, got[i].Score, 1e-3)
	}

	for want, change := range map[string][2]string{
		`unknown field "dither"`: {`"seed"`, `"dither"`},
		`"weights"`:              {`"classes":[`, `"classes":["more",`},
		"longest side":           {`"max_side":`, `"max_side":-`},
	} {
		f, err := modelfile.Open(path, modelfile.Classifier)
		require.NoError(t, err)
		f.Settings = bytes.Replace(f.Settings, []byte(change[0]), []byte(change[1]), 1)
		var changed bytes.Buffer
		require.NoError(t, f.Write(&changed))
		_, err = Read(dev, &changed)
		assert.ErrorContains(t, err, want)
	}
}
