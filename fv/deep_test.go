package fv

import (
	"bytes"
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/feature/network"
	"github.com/fishervec/fishervec/internal/format/npyfile"
)

func openTiny(t *testing.T, name string) *Network {
	n, err := OpenNetwork(fixture.Own(t, "reference", name))
	require.NoError(t, err)
	return n
}

func TestADeepEmbedderCarriesItsNetwork(t *testing.T) {
	dev, tiny := autoDevice(t, 1), openTiny(t, "tiny-dinov2")
	inputs := Images(rectangles(1, 90, 70), rectangles(2, 30, 20), rectangles(3, 40, 90))
	c := Config{Network: tiny, Components: 2, Iterations: 3, Features: Features{MaxSide: 56}}
	e := kept(t)(Learn(t.Context(), dev, inputs, c))
	saved := savedBytes(t, e)
	assert.True(t, bytes.Equal(saved, savedBytes(t, kept(t)(Learn(t.Context(), autoDevice(t, 3), inputs, c)))))
	assert.Equal(t, Features{Descriptor: NetworkTokens, MaxSide: 56}, e.Config().Features)

	vector := embedOne(t, e, inputs[0])
	require.Len(t, vector, 2*(1+2*32)+1+2*32)
	class := blas32.Vector{N: 1 + 2*32, Inc: 1, Data: vector[2*(1+2*32):]}
	assert.InDelta(t, 0.5, blas32.DDot(class, class), 1e-6, "the class token's share")
	assert.Equal(t, vector, embedOne(t, kept(t)(ParseEmbedder(dev, "e", saved)), inputs[0]))
	for _, size := range []image.Point{{1, 1}, {1, 900}} {
		assert.Len(t, embedOne(t, e, Input{Image: image.NewGray(image.Rectangle{Max: size})}), len(vector))
	}

	weights, err := network.WeightsOf(tiny)
	require.NoError(t, err)
	completed := kept(t)(embedderOn(dev, weights, smallVocabulary, baseVocabulary, string(saved)))
	assert.Equal(t, vector, embedOne(t, completed, inputs[0]))
	_, err = DeepEmbedder(dev, tiny)
	assert.Equal(t, errNoVocabulary, err)
	_, err = DeepEmbedder(dev, nil)
	assert.ErrorIs(t, err, ErrNil)
	_, err = NewVocabulary(dev, e.Vocabulary())
	assert.ErrorContains(t, err, `descriptor "network"`)
}

func TestWhatANetworkCannotObeyIsRefused(t *testing.T) {
	tiny := openTiny(t, "tiny-dinov2")
	for want, c := range map[string]Config{
		"needs a Network":     {Features: Features{Descriptor: NetworkTokens}},
		"is nil":              {Network: &Network{}},
		"not compact":         {Network: tiny, Compact: true},
		"no other descriptor": {Network: tiny, Features: Features{Descriptor: DenseSIFT}},
		"one scale":           {Network: tiny, Features: Features{Scales: 2}},
		"longest side":        {Network: tiny, Features: Features{MaxSide: FullSize}},
		"PCA's dimension":     {Network: tiny, PCADims: 33},
	} {
		assert.ErrorContains(t, c.Validate(), want)
	}
	_, err := FetchNetwork(t.Context(), "giant", FetchOptions{Cache: t.TempDir()})
	assert.ErrorContains(t, err, "want small or base")
}

// requireRecorded allows for 8 bits on one device, and 16 or 32 on another.
func requireRecorded(t *testing.T, e *Embedder, name string) {
	f, err := npyfile.Open(fixture.Own(t, "v3", name))
	require.NoError(t, err)
	defer f.Close()
	want, err := f.ReadAll()
	require.NoError(t, err)
	cosine, err := Cosine.Between(want, embedOne(t, e, Input{Path: fixture.Own(t, "v3", "trained-on.jpg")}))
	require.NoError(t, err)
	require.Greater(t, cosine, 0.99)
}

func TestAStoredDeepEmbedderGivesItsVector(t *testing.T) {
	e := kept(t)(LoadEmbedder(autoDevice(t, 1), fixture.Own(t, "v3", "deep-embedder.safetensors")))
	requireRecorded(t, e, "deep-embedder.npy")
}

func TestTheBuiltInDeepEmbedderGivesItsVector(t *testing.T) {
	fixture.MayDownload(t)
	small, err := FetchNetwork(t.Context(), "", FetchOptions{})
	require.NoError(t, err)
	requireRecorded(t, kept(t)(DeepEmbedder(autoDevice(t, 0), small)), "built-in-deep.npy")
}
