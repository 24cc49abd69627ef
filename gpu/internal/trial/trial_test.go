package trial

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/parallel"
)

func TestDifference(t *testing.T) {
	want := Result{{3, -4, 0, 0}, {}, {1000}}
	require.Zero(t, Difference(want, want))
	require.InDelta(t, 0.25, Difference(want, Result{{3, -5, 0, 0}, {}, {1000}}), 1e-9, "of a large number")
	require.InDelta(t, 0.4, Difference(want, Result{{3, -4, 1, 0}, {}, {1000}}), 1e-9, "of its own output's scale")
	for _, last := range [][]float32{{}, {float32(math.NaN())}, {float32(math.Inf(1))}} {
		require.InEpsilon(t, Unlike, Difference(want, Result{want[0], want[1], last}), 1e-9)
	}
}

// A trial that rounding could tip would fail sound cards. Instruction sets round differently too.
func TestRoundingTipsNoTrial(t *testing.T) {
	on := func(set isa.Set) backend.Device {
		return cpu.Open(backend.CPUOptions{Set: set, Pool: parallel.NewPool(1)})
	}
	for _, trial := range Small().Trials() {
		want, _, err := trial.Expect(on(0), 0)
		require.NoError(t, err)
		got, _, err := trial.Expect(on(isa.Best()), 0)
		require.NoError(t, err)
		require.NotEmpty(t, want[0], trial.Name)
		require.Less(t, Difference(want, got), trial.Tolerance/10, trial.Name)
	}
}
