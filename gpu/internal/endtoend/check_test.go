//go:build cuda && cgo && linux && amd64

package endtoend_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/gpu/internal/standin"
)

func TestAWrongCardLeavesAutoTheCPUAndFailsCUDA(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	standin.Wrong("describe").Set(t, 1)
	const why = `cuda:0 (stand-in) failed the check of "dense SIFT"`
	_, err := fv.Open(fv.CUDA())
	require.ErrorContains(t, err, why)
	dev, err := fv.Open(fv.Auto)
	require.NoError(t, err)
	require.Contains(t, dev.String(), "cpu")
	require.ErrorContains(t, dev.Fallback(), why)
	require.NoError(t, dev.Close())

	standin.Cards.Set(t, 3)
	dev, err = fv.Open(fv.Auto)
	require.NoError(t, err)
	require.Equal(t, "cuda:1 (stand-in)", dev.String())
	require.NoError(t, dev.Fallback())
	require.Len(t, dev.Warnings(), 1)
	require.ErrorContains(t, dev.Warnings()[0], why)
	require.NoError(t, dev.Close())
}
