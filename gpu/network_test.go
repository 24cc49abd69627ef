//go:build cuda && cgo && linux && amd64

package gpu

import (
	"fmt"
	"image"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/backendtest"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/dinov2"
	"github.com/fishervec/fishervec/internal/format/hub"
)

func TestATinyNetworkEqualsTransformers(t *testing.T) {
	trunk, err := dinov2.Open(fixture.Own(t, "reference", "tiny-dinov2"))
	require.NoError(t, err)
	outputs := fixture.Own(t, "reference", "tiny-dinov2.safetensors")
	backendtest.CheckTransformers(t, openExact(t), trunk, outputs, image.Pt(98, 42), 1)
}

// At one token of this picture, transformers' own rounding takes up all of the 1e-3.
func TestTheSmallModelEqualsFloat64(t *testing.T) {
	outputs, small := fixture.Shared(t, "reference", "dinov2.safetensors"), dinov2.Published()["small"]
	fixture.MayDownload(t)
	client, err := hub.FromEnvironment("")
	require.NoError(t, err)
	trunk, err := small.Fetch(t.Context(), client)
	require.NoError(t, err)
	backendtest.CheckFloat64(t, openExact(t), trunk, outputs, image.Pt(154, 98), 6)
}

func TestTokensAreTheSameInLittleMemory(t *testing.T) {
	shape := backend.TransformerShape{Patch: 2, Side: 2, Dims: 8, Heads: 1, Hidden: 8, Epsilon: 1e-6}
	trunk := backendtest.RandomTransformer(shape, 1)
	pictures := slices.Repeat([]*image.RGBA{backendtest.RandomPicture(image.Pt(5, 6), 2)}, 8)
	tokens := func(memory int64) (out [][]backend.Matrix) {
		t.Run(fmt.Sprint(memory), func(t *testing.T) {
			dev := open(t, backend.GPUOptions{Cards: []int{0}, Memory: memory})
			network, err := dev.LoadNetwork(trunk, backend.Fast)
			require.NoError(t, err)
			defer network.Close()
			out, err = network.Tokens(pictures, []backend.Tap{{Block: 1}})
			require.NoError(t, err)
		})
		return out
	}

	require.Equal(t, tokens(0), tokens(256<<10), "the batch alone would take 310 kB")
}
