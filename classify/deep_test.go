package classify

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/imagefile"
)

func smallDeep(t *testing.T) Config {
	tiny, err := fv.OpenNetwork(fixture.Own(t, "reference", "tuned-dinov2"))
	require.NoError(t, err)
	return Config{Network: tiny, Components: 2, MaxSide: side}
}

func TestADeepClassifierCarriesItsNetwork(t *testing.T) {
	dev, config, examples := device(t, 1), smallDeep(t), painted(t, 1, 10)
	var saved, again bytes.Buffer
	require.NoError(t, kept(t)(Train(t.Context(), dev, examples, config)).Write(&saved))
	require.NoError(t, kept(t)(Train(t.Context(), device(t, 3), examples, config)).Write(&again))
	assert.True(t, bytes.Equal(saved.Bytes(), again.Bytes()), "the thread count changes nothing")

	c := kept(t)(Read(dev, &saved))
	e, err := c.Evaluate(t.Context(), painted(t, 2, 4), EvalConfig{})
	require.NoError(t, err)
	assert.Equal(t, 1.0, e.Accuracy)

	explained, err := c.Explain(t.Context(), stripes("rising", rand.New(rand.NewPCG(3, 0))), "")
	require.NoError(t, err)
	assert.EqualValues(t, side, explained.Patches[0].Box.Width(), "the class token is of the whole image")
	sum := explained.Bias
	for _, patch := range explained.Patches {
		sum += patch.Contribution
	}
	assert.InDelta(t, explained.Logit, sum, 1e-3)

	config.Scales = 2
	assert.ErrorContains(t, config.Validate(), "one scale")
	assert.ErrorContains(t, Config{Network: config.Network, PCADims: 17}.Validate(), "PCA's dimension")
	assert.ErrorIs(t, Config{Network: &fv.Network{}}.Validate(), fv.ErrNil)
}

func TestAPoorDefaultAdvisesDeep(t *testing.T) {
	warnings := func(config Config, examples []Example) (all string) {
		config.OnWarning = func(err error) { all += err.Error() }
		kept(t)(Train(t.Context(), device(t, 1), examples, config))
		return all
	}
	examples := painted(t, 1, 11)
	assert.NotContains(t, warnings(small, examples), "deep")
	for i := range examples {
		examples[i].Class = []string{"heads", "tails"}[i/4%2]
	}
	assert.Contains(t, warnings(small, examples), "--preset deep")
	assert.NotContains(t, warnings(smallDeep(t), examples), "deep")
}

func TestAStoredDeepClassifierGivesItsScores(t *testing.T) {
	c := kept(t)(Load(device(t, 1), fixture.Own(t, "v3", "deep-classifier.safetensors")))
	img, err := imagefile.OpenReduced(fixture.Own(t, "v3", "panorama.jpg"), c.decodedSide())
	require.NoError(t, err)
	got, err := c.Classify(t.Context(), img)
	require.NoError(t, err)
	line, err := os.ReadFile(fixture.Own(t, "v3", "deep-classifier.jsonl"))
	require.NoError(t, err)
	var want Result
	require.NoError(t, json.Unmarshal(line, &want))
	require.Len(t, got, len(want.Classes))
	for i, p := range want.Classes {
		assert.Equal(t, p.Class, got[i].Class)
		assert.InDelta(t, p.Score, got[i].Score, 0.01)
	}
}
