package classify

import (
	"bytes"
	"encoding/json"
	"errors"
	"image"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// strangers are a black frame, a white one and noise.
func strangers() (examples []Example) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, level := range []func() uint8{
		func() uint8 { return 0 }, func() uint8 { return 255 }, func() uint8 { return uint8(random.Uint32()) },
	} {
		img := image.NewGray(image.Rect(0, 0, side, side))
		for i := range img.Pix {
			img.Pix[i] = level()
		}
		examples = append(examples, Example{Class: "other", Content: dataset.FromImage(img)})
	}
	return examples
}

func TestAnotherKindOfPictureIsNoneOfThese(t *testing.T) {
	dev, examples := device(t, 1), painted(t, 1, 10)
	trained := kept(t)(Train(t.Context(), dev, append(examples, examples...), small)) // A copy is no neighbour.
	var saved bytes.Buffer
	require.NoError(t, trained.Write(&saved))
	c := kept(t)(Read(dev, bytes.NewReader(saved.Bytes())))

	unseen := append(painted(t, 2, 15), strangers()...)
	e, err := c.Evaluate(t.Context(), unseen, EvalConfig{})
	require.NoError(t, err)
	require.Equal(t, 1.0, *e.NoneOfThese.Others)
	require.Less(t, e.NoneOfThese.Own, 0.15)
	before, err := trained.Evaluate(t.Context(), unseen, EvalConfig{})
	require.NoError(t, err)
	require.Equal(t, before, e)

	tuned, err := c.WithThreshold(e.NoneOfThese.FifthPercentile)
	require.NoError(t, err)
	e, err = tuned.Evaluate(t.Context(), unseen, EvalConfig{})
	require.NoError(t, err)
	require.Equal(t, 0.05, e.NoneOfThese.Own)

	img := stripes("red", rand.New(rand.NewPCG(3, 0)))
	r, err := c.Recognize(t.Context(), img)
	require.NoError(t, err)
	classes, err := c.Classify(t.Context(), img)
	require.NoError(t, err)
	require.Equal(t, classes, r.Classes)

	f, err := modelfile.Parse("c", saved.Bytes(), modelfile.Classifier)
	require.NoError(t, err)
	f.Settings = bytes.Replace(f.Settings, []byte(`"logit":`), []byte(`"logit":-`), 1)
	_, err = fromFile(dev, f, nil)
	require.ErrorContains(t, err, "familiarity")
}

func TestFamiliarityIsScaledToTheHeldOutImages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	draw := func(n int) (logits, distances []float64) {
		for range n {
			logits, distances = append(logits, 5+3*random.NormFloat64()), append(distances, 0.1*random.ExpFloat64())
		}
		return logits, distances
	}
	f, under := fitFamiliarity(draw(2000)), map[float64]float64{}
	logits, distances := draw(10_000)
	for _, threshold := range []float64{DefaultThreshold, 0.5} {
		for i := range logits {
			if f.of(logits[i], distances[i]) < threshold {
				under[threshold] += 1.0 / 10_000
			}
		}
		require.InEpsilon(t, threshold, under[threshold], 0.2)
	}
	alike := fitFamiliarity(make([]float64, 10), make([]float64, 10))
	require.Equal(t, 0.5, alike.of(0, 0))
}

func TestAClassifierWithoutFamiliarityRefusesNothing(t *testing.T) {
	dev, path := device(t, 1), fixture.Own(t, "v2", "classifier.safetensors")
	stored := kept(t)(Load(dev, path))
	for _, c := range []*Classifier{stored, kept(t)(Train(t.Context(), dev, painted(t, 1, 2), small))} {
		r, err := c.Recognize(t.Context(), image.NewGray(image.Rect(0, 0, side, side)))
		require.NoError(t, err)
		require.Equal(t, Result{Classes: r.Classes}, r)
		_, err = c.WithThreshold(0.1)
		require.ErrorIs(t, err, errors.ErrUnsupported)
	}
	var saved bytes.Buffer
	require.NoError(t, stored.Write(&saved))
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, saved.Bytes()), "it is saved as it was")
}

func TestTheReportShowsConfusionsAsPictures(t *testing.T) {
	const hostile = `<script>"red"`
	rename := func(examples []Example) []Example {
		for i := range examples {
			examples[i].Class = strings.Replace(examples[i].Class, "red", hostile, 1)
		}
		return examples
	}
	c, dir := kept(t)(Train(t.Context(), device(t, 1), rename(painted(t, 1, 10)), small)), t.TempDir()
	c, err := c.WithThreshold(0)
	require.NoError(t, err)
	examples := append(rename(painted(t, 2, 3)), strangers()...)
	examples[2].Class = "green"
	for range 2 { // It replaces its own.
		_, err := c.Evaluate(t.Context(), examples, EvalConfig{ReportDir: dir})
		require.NoError(t, err)
	}
	page, err := os.ReadFile(filepath.Join(dir, "index.html"))
	require.NoError(t, err)
	require.NotContains(t, string(page), "<script>")
	require.Contains(t, string(page), "<bdi>green</bdi> <span>taken for</span> <bdi>&lt;script&gt;")
	require.Equal(t, 1+2+3, strings.Count(string(page), `src="data:image/jpeg`), "a mistake, two beside it, three others")
	numbers, err := os.ReadFile(filepath.Join(dir, "report.json"))
	require.NoError(t, err)
	var report struct {
		Results []struct{ Image, Class string }
	}
	require.NoError(t, json.Unmarshal(numbers, &report))
	require.Len(t, report.Results, len(examples))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte("mine"), 0o600))
	_, err = c.Evaluate(t.Context(), examples, EvalConfig{ReportDir: dir})
	require.ErrorIs(t, err, os.ErrExist)
}
