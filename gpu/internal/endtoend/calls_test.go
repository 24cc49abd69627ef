//go:build cuda && cgo && linux && amd64

package endtoend_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/gpu/internal/standin"
	"github.com/fishervec/fishervec/internal/builtin"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/report/synthetic"
)

// The driver's time goes by the call, and a card's callers share it.
func TestACascadeMakesFewCallsOfTheDriver(t *testing.T) {
	requireCallsWithin(t, builtin.Pedestrians(), map[standin.Setting]int{
		standin.Launches(0): 43, standin.Copies: 26, standin.Fills: 1, standin.Sleeps: 5, standin.Allocations: 0,
	})
}

func TestClassesAddNoWaitsButTheRescorers(t *testing.T) {
	threeClasses, err := os.ReadFile(fixture.Own(t, "v3", "detector-default.safetensors"))
	require.NoError(t, err)
	requireCallsWithin(t, threeClasses, map[standin.Setting]int{standin.Sleeps: 5 + 2, standin.Allocations: 0})
}

// requireCallsWithin counts the calls that a detector makes for one photo.
func requireCallsWithin(t *testing.T, model []byte, most map[standin.Setting]int) {
	t.Helper()
	standin.Require(t)
	dir := t.TempDir()
	require.NoError(t, synthetic.Write(dir, 1, 1, 200, 1))
	set, err := dataset.Open(dir, dataset.Options{Split: "trainval"})
	require.NoError(t, err)
	img, err := set.Images[0].Load()
	require.NoError(t, err)
	dev, err := fv.OpenWith(fv.DeviceConfig{Target: fv.CUDA(0), Threads: 1})
	require.NoError(t, err)
	defer func() { require.NoError(t, dev.Close()) }()
	detector, err := detect.Parse(dev, "the detector", model)
	require.NoError(t, err)
	defer func() { require.NoError(t, detector.Close()) }()

	for range 3 { // The first photos bring the models up, and fill the pool.
		for counter := range most {
			counter.Swap(0)
		}
		found, err := detector.DetectWith(t.Context(), img, detect.Options{MaxSide: 200})
		require.NoError(t, err)
		require.NotEmpty(t, found)
	}
	for counter, limit := range most {
		require.LessOrEqual(t, counter.Swap(0), limit, counter)
	}
}
