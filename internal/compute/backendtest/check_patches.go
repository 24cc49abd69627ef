package backendtest

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

func testDescribe(t *testing.T, dev backend.Device) {
	for _, img := range []backend.Image{
		newImage(1, 1, backend.Sampling{Scales: 3, Factor: 1.2}),
		newImage(9, 40, backend.Sampling{Scales: 3, Factor: 1.2}),
		newImage(10, 10, backend.Sampling{Scales: 3, Factor: 1.2}),
		newImage(211, 13, backend.Sampling{Scales: 2, Factor: 1.2}),
		newImage(12, 140, backend.Sampling{Scales: 1, Factor: 1.2, Root: true}),
		newImage(83, 62, backend.Sampling{Scales: 15, Factor: 1.2}),
		newImage(64, 75, backend.Sampling{Scales: 4, Factor: 2.5, Root: true}),
		newImage(58, 41, backend.Sampling{Scales: 6, Factor: 1.3, Root: true, Staggered: true}),
	} {
		t.Run(fmt.Sprintf("%dx%d", img.Width, img.Height), func(t *testing.T) {
			want, contrast := describe(img)
			got, err := dev.Describe(img, nil)
			require.NoError(t, err)
			requireShape(t, got, len(want), backend.SIFTDims)
			picks, picked := []int32{}, []float32{}
			for i := range want {
				requireDescriptor(t, want[i], widen(got.Row(i)), contrast[i], img.Root, i)
				if i%7 == 3 {
					picks, picked = append(picks, int32(i)), append(picked, got.Row(i)...)
				}
			}
			some, err := dev.Describe(img, picks)
			require.NoError(t, err)
			requireShape(t, some, len(picks), backend.SIFTDims)
			requireClose(t, widen(picked), some.Data, 0, "picks", 0)
		})
	}
}

func requireDescriptor(t *testing.T, want, got []float64, contrast float64, root bool, patch int) {
	t.Helper()
	tolerance := 0.0
	if contrast > backend.MinContrast/2 {
		// Normalising divides the pixels' rounding error by the contrast.
		tolerance = 2e-5 + 4e-6/contrast
	}
	if math.Abs(contrast/backend.MinContrast-1) < 0.1 && length(got) == 0 {
		return
	}
	if root { // A square root magnifies errors near zero without bound, so undo it.
		for i := range want {
			want[i], got[i] = want[i]*want[i], got[i]*math.Abs(got[i])
		}
	}
	requireClose(t, want, got, tolerance, "patch", patch)
}

func testProject(t *testing.T, dev backend.Device, p *problem) {
	got, err := dev.Project(p.source.Descriptors, *p.projection)
	require.NoError(t, err)
	requireShape(t, got, p.patches, p.d)
	for i, want := range p.points {
		requireClose(t, want, got.Row(i), 3e-5, "row", i)
	}
}

func testPosteriors(t *testing.T, v backend.Vocabulary, p *problem) {
	got, logLikelihood, err := v.Posteriors(p.source.Descriptors)
	require.NoError(t, err)
	requireShape(t, got, p.patches, p.k)
	require.Len(t, logLikelihood, p.patches)
	for i, x := range p.points {
		want, l := posteriors(p.mixture, x)
		requireClose(t, want, got.Row(i), p.tolerance(), "posteriors of row", i)
		requireClose(t, []float64{l}, logLikelihood[i:i+1], 1e-5, "log-likelihood of row", i)
	}
}

// tolerance is that of a posterior, whose logarithm is a float32 sum of D terms.
func (p *problem) tolerance() float64 { return 1e-4 * max(1, float64(p.d)/128) }

// requireStatistics compares sums as means over each Gaussian's patches.
func requireStatistics(t *testing.T, want, got backend.Statistics, tolerance float64) {
	t.Helper()
	require.Equal(t, want.Patches, got.Patches)
	requireClose(t, want.Mass, got.Mass, tolerance, "mass", 0)
	require.Len(t, got.First, len(want.First))
	require.Len(t, got.Second, len(want.Second))
	d := len(want.First) / len(want.Mass)
	for k, mass := range want.Mass {
		scaled := 4 * tolerance * math.Sqrt(max(1, mass))
		requireClose(t, want.First[k*d:][:d], got.First[k*d:][:d], scaled, "first moment of Gaussian", k)
		requireClose(t, want.Second[k*d:][:d], got.Second[k*d:][:d], scaled, "second moment of Gaussian", k)
	}
}

func everywhere(int) bool { return true }

func testStatistics(t *testing.T, v backend.Vocabulary, p *problem, a backend.Assignment) {
	entries, _ := quantize(p.mixture, p.points, a)
	whole, err := v.Statistics(backend.Source{Descriptors: p.source.Descriptors}, a, nil)
	require.NoError(t, err)
	require.Len(t, whole, 1)
	requireStatistics(t, statistics(p.mixture, entries, p.patches, everywhere), whole[0], p.tolerance())

	window := backend.Windows{Grid: p.grid}
	window.Add(12, -6, areaWidth-12, areaHeight-12)
	cells, err := v.Statistics(p.source, a, &window)
	require.NoError(t, err)
	require.Len(t, cells, p.grid*p.grid)
	for cell, got := range cells {
		inside := func(patch int) bool { return window.CellOf(0, p.source.Centres[patch]) == cell }
		requireStatistics(t, statistics(p.mixture, entries, p.patches, inside), got, p.tolerance())
	}
}

func testSamples(t *testing.T, dev backend.Device, p *problem, a backend.Assignment) {
	samples, err := dev.LoadSamples(p.source.Descriptors)
	require.NoError(t, err)
	closeLater(t, samples)
	entries, want := quantize(p.mixture, p.points, a)
	got, logLikelihood, err := samples.Statistics(p.mixture, a)
	require.NoError(t, err)
	requireStatistics(t, statistics(p.mixture, entries, p.patches, everywhere), got, p.tolerance())
	requireClose(t, []float64{want}, []float64{logLikelihood}, 1e-5, "log-likelihood", 0)

	again, _, err := samples.Statistics(p.mixture, a)
	require.NoError(t, err)
	require.Equal(t, got, again, "a second step on the same samples")
}

// testNarrowGaussians has means 2,000 deviations from zero and from each
// other, where expanding (x − μ)² in float32 leaves no correct digit.
func testNarrowGaussians(t *testing.T, dev backend.Device) {
	m := backend.Mixture{
		Weights:   []float32{0.3, 0.3, 0.4},
		Means:     backend.Matrix{Rows: 3, Cols: 2, Data: []float32{200, 7, 200.1, 7.1, 0, 255}},
		Variances: backend.Matrix{Rows: 3, Cols: 2, Data: []float32{0.01, 0.02, 0.02, 0.01, 1e-6, 4}},
	}
	x := backend.Matrix{Rows: 4, Cols: 2, Data: []float32{200.05, 7.02, 199.9, 7.1, 200.2, 6.95, 0, 250}}
	got, logLikelihood, err := load(t, dev, nil, m).Posteriors(x)
	require.NoError(t, err)
	for i := range x.Rows {
		want, l := posteriors(m, widen(x.Row(i)))
		requireClose(t, want, got.Row(i), 5e-4, "posteriors of row", i)
		requireClose(t, []float64{l}, logLikelihood[i:i+1], 5e-4, "log-likelihood of row", i)
	}
}
