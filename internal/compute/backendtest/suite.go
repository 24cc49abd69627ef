// Package backendtest holds a plain float64 version of each operation of a
// back end, and the one suite that holds every back end to it.
package backendtest

import (
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Run checks every operation of dev. It closes all that it makes, but not dev.
// Under -short it leaves out the large shapes.
func Run(t *testing.T, dev backend.Device) {
	t.Run("Describe", func(t *testing.T) { testDescribe(t, dev) })
	for _, s := range shapes {
		if testing.Short() && s.large() {
			continue
		}
		t.Run(s.String(), func(t *testing.T) {
			p := newProblem(s)
			vocabulary := load(t, dev, p.projection, p.mixture)
			if p.projection != nil {
				t.Run("Project", func(t *testing.T) { testProject(t, dev, p) })
			}
			t.Run("Posteriors", func(t *testing.T) { testPosteriors(t, vocabulary, p) })
			for _, name := range []string{"hard", "soft"} {
				t.Run("Statistics_"+name, func(t *testing.T) { testStatistics(t, vocabulary, p, assignments[name]) })
				if p.projection == nil {
					t.Run("Samples_"+name, func(t *testing.T) { testSamples(t, dev, p, assignments[name]) })
				}
				if s.models > 0 {
					t.Run("Scene_"+name, func(t *testing.T) { testScene(t, dev, vocabulary, p, assignments[name]) })
				}
			}
		})
	}
	t.Run("NarrowGaussians", func(t *testing.T) { testNarrowGaussians(t, dev) })
	t.Run("TiesAndZeroSums", func(t *testing.T) { testTiesAndZeroSums(t, dev) })
	t.Run("ImageScene", func(t *testing.T) { testImageScene(t, dev) })
	t.Run("Mosaic", func(t *testing.T) { testMosaic(t, dev) })
	t.Run("Together", func(t *testing.T) { testTogether(t, dev) })
	t.Run("DenseSearch", func(t *testing.T) { testDenseSearch(t, dev) })
	t.Run("Network", func(t *testing.T) { testNetwork(t, dev) })
	t.Run("Concurrent", func(t *testing.T) { testConcurrent(t, dev) })
	t.Run("CloseInFlight", func(t *testing.T) { testCloseInFlight(t, dev) })
	t.Run("Peers", func(t *testing.T) { testPeers(t, dev) })
}

func closeLater(t *testing.T, c io.Closer) {
	t.Cleanup(func() { require.NoError(t, c.Close()) })
}

func load(t *testing.T, dev backend.Device, p *backend.Projection, m backend.Mixture) backend.Vocabulary {
	t.Helper()
	v, err := dev.LoadVocabulary(p, m)
	require.NoError(t, err)
	closeLater(t, v)
	return v
}

// requireClose allows an error of tolerance, relative for values over 1. A NaN never passes.
func requireClose[F float32 | float64](t *testing.T, want []float64, got []F, tolerance float64, what string, index int) {
	t.Helper()
	require.Len(t, got, len(want), "%s %d", what, index)
	for i, w := range want {
		if within := math.Abs(float64(got[i])-w) <= tolerance*max(1, math.Abs(w)); !within {
			t.Fatalf("%s %d, element %d: got %g, want %g within %g", what, index, i, got[i], w, tolerance)
		}
	}
}

func requireShape(t *testing.T, m backend.Matrix, rows, cols int) {
	t.Helper()
	require.Equal(t, [3]int{rows, cols, rows * cols}, [3]int{m.Rows, m.Cols, len(m.Data)}, "rows, columns and length")
}
