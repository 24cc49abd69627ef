//go:build cuda && cgo && linux && amd64

package gpu

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/gpu/internal/standin"
	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/parallel"
)

// checked returns options that check each card, with an empty cache, and the warnings that they gather.
func checked(t *testing.T) (backend.GPUOptions, *[]string) {
	standin.Require(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Cleanup(func() { requireNoLeak(t) })
	warnings := new([]string)
	return backend.GPUOptions{
		Reference: cpu.Open(backend.CPUOptions{Set: isa.Best(), Pool: parallel.NewPool(1)}),
		OnWarning: func(err error) { *warnings = append(*warnings, err.Error()) },
	}, warnings
}

// opening opens and closes a device, and reports whether card 0 was checked.
func opening(t *testing.T, options backend.GPUOptions) (d *device, ran bool) {
	t.Helper()
	standin.Launches(0).Swap(0)
	opened, err := Open(options)
	require.NoError(t, err)
	require.NoError(t, opened.Close())
	return opened.(*device), standin.Launches(0).Swap(0) > 0
}

func TestTheCheckRunsEveryKernelButTheTwins(t *testing.T) {
	options, warnings := checked(t)
	standin.Multiprocessors.Set(t, 132)
	kernels := slices.Collect(maps.Keys(newProgram()))
	for _, kernel := range kernels {
		standin.LaunchesOf(kernel).Swap(0)
	}
	for _, capability := range []int{75, 90} {
		standin.Capability.Set(t, capability)
		opening(t, options)
	}
	require.Empty(t, *warnings)
	idle := slices.DeleteFunc(kernels, func(kernel string) bool { return standin.LaunchesOf(kernel).Swap(0) > 0 })
	require.ElementsMatch(t, []string{"encode64", "scoreIntra64x1", "scoreIntra64x20"}, idle)
}

func TestTheCheckSplitsWindows(t *testing.T) {
	standin.Require(t)
	d := open(t, backend.GPUOptions{Cards: []int{0}})
	for _, tr := range trial.Small().Trials() {
		if tr.Twinned.Has(trial.ScoreSplit | trial.PoolBlocks) {
			d.cards[0].splits.Store(0)
			_, _, err := tr.Run(d, 0)
			require.NoError(t, err)
			require.Positive(t, d.cards[0].splits.Load(), tr.Name)
		}
	}
}

func TestAPassIsRememberedForItsDriverAndCard(t *testing.T) {
	options, _ := checked(t)
	requireChecked := func(want bool, why string) {
		_, ran := opening(t, options)
		require.Equal(t, want, ran, why)
	}
	requireChecked(true, "at first")
	requireChecked(false, "again")
	files, err := filepath.Glob(filepath.Join(os.Getenv("XDG_CACHE_HOME"), "fishervec", "cards", "*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	require.NoError(t, os.WriteFile(files[0], nil, 0o666))
	requireChecked(true, "with a broken file")

	standin.Wrong("describe").Set(t, 1) // so that a check ends at once
	for name, change := range map[string]func(t *testing.T){
		"driver":   func(t *testing.T) { standin.Newer.Set(t, 10) },
		"model":    func(t *testing.T) { standin.Capability.Set(t, 89) },
		"no cache": func(t *testing.T) { t.Setenv("XDG_CACHE_HOME", files[0]) },
	} {
		t.Run(name, func(t *testing.T) {
			change(t)
			_, err := Open(options)
			require.ErrorIs(t, err, errWrong)
		})
	}
	requireChecked(false, "as before")
}

func TestAWrongKernelGivesWayToItsTwin(t *testing.T) {
	options, warnings := checked(t)
	planted := []string{"poolBlocks64", "stagedMoments", "tensorDensities", "tensorAttention"}
	for _, kernel := range planted {
		standin.Wrong(kernel).Set(t, 1)
	}
	standin.Crash("scoreSplit64x1").Set(t, 1)
	opening(t, options)

	standin.Launches(0).Swap(0)
	d := open(t, options)
	require.Zero(t, standin.Launches(0).Swap(0), "the twins are remembered")
	require.Len(t, *warnings, 2, "each opening warns")
	require.Contains(t, (*warnings)[1], "scoreSplit, poolBlocks, stagedMoments, tensorDensities, tensorNetwork")
	for _, tr := range trial.Small().Trials() {
		if tr.Twinned != 0 {
			want, _, err := tr.Expect(options.Reference, 0)
			require.NoError(t, err)
			got, _, err := tr.Run(d, 0)
			require.NoError(t, err)
			require.Less(t, trial.Difference(want, got), tr.Tolerance, tr.Name)
		}
	}
}

func TestAWrongKernelWithNoSoundTwinFailsItsCard(t *testing.T) {
	for want, kernels := range map[string][]string{
		"dense SIFT":             {"histograms"},
		"project and assign":     {"project"},
		"colour bins":            {"moments"},
		"dense search":           {"scoreWindows"},
		"encode 5 windows, D=64": {"poolBlocks64", "encode64"},
	} {
		t.Run(want, func(t *testing.T) {
			options, _ := checked(t)
			for _, kernel := range kernels {
				standin.Wrong(kernel).Set(t, 1)
			}
			_, err := Open(options)
			require.ErrorIs(t, err, errWrong)
			require.ErrorContains(t, err, `cuda:0 (stand-in) failed the check of "`+want)
			require.NoDirExists(t, filepath.Join(os.Getenv("XDG_CACHE_HOME"), "fishervec"))
		})
	}
}

func TestABadCardDoesNotStopTheOthers(t *testing.T) {
	options, warnings := checked(t)
	standin.Cards.Set(t, 5)
	standin.Capability.On(0).Set(t, 61)
	standin.ContextError.On(1).Set(t, 46)
	standin.Wrong("describe").Set(t, 1<<3)
	for range 2 { // Card 2's pass must not vouch for card 3.
		*warnings = nil
		d, _ := opening(t, options)
		require.Equal(t, "cuda:2 (stand-in), cuda:4 (stand-in)", d.Name())
		require.Len(t, *warnings, 3)
		for i, why := range []string{"compute capability 6.1", "the card is busy", "cuda:3 (stand-in) failed the check"} {
			require.Contains(t, (*warnings)[i], why)
		}
	}
	options.First = true
	d, _ := opening(t, options)
	require.Equal(t, "cuda:2 (stand-in)", d.Name())

	options.First, options.Cards = false, []int{2, 3}
	_, err := Open(options)
	require.ErrorIs(t, err, errWrong, "a card that was named")
}

func TestOpenFollowsTheLastCheck(t *testing.T) {
	options, _ := checked(t)
	check := func() backend.CardReport {
		reports, err := Check(t.Context(), options, true, func(_, _, _ int) {})
		require.NoError(t, err)
		require.Len(t, reports, 1)
		return reports[0]
	}
	standin.Wrong("describe").Set(t, 1)
	report := check()
	require.Contains(t, report.Failure, "dense SIFT")
	require.Greater(t, report.Operations[0].Difference, report.Operations[0].Tolerance)

	standin.Wrong("describe").Swap(0)
	_, err := Open(options)
	require.ErrorContains(t, err, "fv devices --check")

	report = check()
	require.Empty(t, report.Failure)
	require.Empty(t, report.Replaced)
	for i, tr := range trial.Small().Trials() {
		o := report.Operations[i]
		require.Less(t, o.Difference, o.Tolerance/10, "%s leaves a real card too little room", o.Name)
		require.Positive(t, min(o.Card, o.CPU, o.Floor), o.Name)
		require.Equal(t, tr.Twinned != 0, o.Twin > 0, o.Name)
	}
	_, ran := opening(t, options)
	require.False(t, ran)
}

func TestRatesAreAnH100s(t *testing.T) {
	standin.Multiprocessors.Set(t, 132)
	requireCard(t)
	info, err := inspect(0)
	require.NoError(t, err)
	for _, second := range []trial.Cost{{Operations: 33.5e12}, {Bytes: 3.35e12}, {Operations: 1e15, Tensor: 535e12}} {
		require.InEpsilon(t, 1, info.rates().seconds(second), 0.01)
	}
}
