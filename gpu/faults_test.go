//go:build cuda && cgo && linux && amd64

package gpu

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorgonia.org/cu"

	"github.com/fishervec/fishervec/gpu/internal/driver"
	"github.com/fishervec/fishervec/gpu/internal/standin"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

// atEveryPoint injects the fault at the first event of a run, then at the second, and so on to the end.
func atEveryPoint(t *testing.T, fault standin.Setting, run func()) {
	fault.Set(t, 0)
	for point := 1; ; point++ {
		fault.Swap(point)
		if run(); fault.Swap(0) > 0 {
			require.Greater(t, point, 5, "the fault was hardly injected")
			return
		}
	}
}

func wasInjected(fault standin.Setting) bool {
	left := fault.Swap(0)
	fault.Swap(left)
	return left == 0
}

func TestAFailedAllocationIsRetried(t *testing.T) {
	standin.Require(t)
	j := newJob(tinyJob)
	want, d := referenceResult(t, j), openExact(t)
	atEveryPoint(t, standin.Exhaust, func() { requireSameFromAll(t, d, j, 1, want) })
}

func TestARefusedLaunchOrCopyFailsOnlyItsCall(t *testing.T) {
	standin.Require(t)
	j := newJob(tinyJob)
	want, d := referenceResult(t, j), open(t, backend.GPUOptions{})
	requireSameFromAll(t, d, j, 1, want) // loads the modules
	atEveryPoint(t, standin.Refuse, func() {
		if _, err := j.run(d); wasInjected(standin.Refuse) {
			require.ErrorContains(t, err, "cuda:0 (stand-in): ")
			require.ErrorContains(t, err, "too few resources (CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)")
		}
	})
	requireSameFromAll(t, d, j, 1, want)
}

func TestACardThatDiesGivesAnError(t *testing.T) {
	standin.Require(t)
	j := newJob(tinyJob)
	atEveryPoint(t, standin.Fault, func() {
		d, err := Open(backend.GPUOptions{})
		require.NoError(t, err)
		_, err = j.run(d)
		closing := d.Close()
		if wasInjected(standin.Fault) {
			require.ErrorContains(t, err, "cuda:0 (stand-in): the card failed")
			require.ErrorContains(t, closing, "CUDA_ERROR_ECC_UNCORRECTABLE")
			require.ErrorIs(t, err, cu.EccUncorrectable)
			require.NotContains(t, errors.Join(err, closing).Error(), cu.EccUncorrectable.Error(), "a status that the driver did not describe")
		}
		require.Zero(t, d.(*device).cards[0].pool.held)
		requireNoLeak(t)
	})
}

func TestPinningOnADeadCardNamesTheFault(t *testing.T) {
	standin.Require(t)
	d, err := Open(backend.GPUOptions{})
	require.NoError(t, err)
	standin.Fault.Set(t, 1)
	_, err = newJob(tinyJob).run(d)
	require.Error(t, err)
	err = d.(*device).cards[0].inContext(func() error {
		_, err := driver.AllocPinned(16)
		return err
	})
	require.EqualError(t, err, "cuda:0 (stand-in): pinning 16 bytes of host memory: a memory error (CUDA_ERROR_ECC_UNCORRECTABLE)")
	require.Error(t, d.Close())
	requireNoLeak(t)
}

func TestSeveralCardsShareTheWork(t *testing.T) {
	standin.Cards.Set(t, 4)
	j := newJob(tinyJob)
	want, d := referenceResult(t, j), open(t, backend.GPUOptions{Cards: []int{3, 0, 2, 3}})
	require.Equal(t, "cuda:0 (stand-in), cuda:2 (stand-in), cuda:3 (stand-in)", d.Name())
	for card := range 4 {
		standin.Launches(card).Swap(0)
	}
	requireSameFromAll(t, d, j, 1, want)
	for card := range 4 {
		require.Equal(t, card != 1, standin.Launches(card).Swap(0) > 0, "whether card %d ran kernels", card)
	}
	requireSameFromAll(t, d, j, 12, want)
}

func TestSeveralCardsNeverGiveAWrongResultWhenOneDies(t *testing.T) {
	standin.Cards.Set(t, 3)
	j := newJob(tinyJob)
	want := referenceResult(t, j)
	for point := 1; point < 900; point += 149 {
		d, err := Open(backend.GPUOptions{})
		require.NoError(t, err)
		standin.Fault.Set(t, point)
		var callers sync.WaitGroup
		var failures atomic.Int32
		for range 8 {
			callers.Go(func() {
				if got, err := j.run(d); err != nil {
					failures.Add(1)
					assert.Regexp(t, `^cuda:[012] \(stand-in\): .*CUDA_ERROR_ECC_UNCORRECTABLE`, err.Error())
				} else {
					assert.True(t, reflect.DeepEqual(want, got), "the result changed")
				}
			})
		}
		callers.Wait()
		require.Positive(t, failures.Load())
		require.Error(t, d.Close())
		requireNoLeak(t)
	}
}
