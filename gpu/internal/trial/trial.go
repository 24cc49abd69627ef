// Package trial holds seeded work for each family of the GPU's kernels, which any back end can
// run. A card is checked by comparing its results with the CPU's, and timed on the same work.
package trial

import (
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Kernels is a set of the kernels that have simpler twins.
type Kernels uint

// Each is one kernel, in all its widths.
const (
	ScoreSplit Kernels = 1 << iota
	PoolBlocks
	StagedMoments
	TensorDensities
	TensorNetwork
)

// Has reports whether the sets share a kernel.
func (k Kernels) Has(other Kernels) bool { return k&other != 0 }

// Names lists the set.
func (k Kernels) Names() []string {
	names := []string{}
	for i, name := range []string{"scoreSplit", "poolBlocks", "stagedMoments", "tensorDensities", "tensorNetwork"} {
		if k.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

// Trial is one operation and its input.
type Trial struct {
	Name      string
	Tolerance float64 // of Difference
	Twinned   Kernels // the kernel on trial, if it has a twin
	Cost      Cost

	load  loader
	exact loader // gives the right result, if load's is rough on the CPU too
}

// Cost is the least work that a trial needs. An operation is one float32 instruction, and bytes
// count the input and the output once. Tensor, unless 0, is the same work in 16-bit multiply-adds.
type Cost struct{ Operations, Tensor, Bytes int64 }

// Result is an operation's outputs. The numbers of each have one scale.
type Result [][]float32

// A loader puts on the device what an operation needs, and returns the operation.
type loader func(r *rig) func() (Result, error)

// rig is a device, and what must be closed on it.
type rig struct {
	backend.Device
	loaded []io.Closer
	err    error
}

func (r *rig) keep(c io.Closer, err error) {
	if r.err = errors.Join(r.err, err); err == nil {
		r.loaded = append(r.loaded, c)
	}
}

// Run returns the first run's result. With patience, it also returns the median time of the runs that follow.
func (t Trial) Run(d backend.Device, patience time.Duration) (first Result, each time.Duration, err error) {
	r := &rig{Device: d}
	run := t.load(r)
	defer func() {
		for _, c := range slices.Backward(r.loaded) {
			err = errors.Join(err, c.Close())
		}
	}()
	if r.err != nil {
		return nil, 0, r.err
	}
	if first, err = run(); err != nil || patience == 0 {
		return first, 0, err
	}
	const mostRuns = 21
	var times []time.Duration
	for spent := time.Duration(0); spent < patience && len(times) < mostRuns && err == nil; {
		start := time.Now()
		_, err = run()
		times = append(times, time.Since(start))
		spent += times[len(times)-1]
	}
	slices.Sort(times)
	return first, times[len(times)/2], err
}

// Expect is Run on the back end that is trusted.
func (t Trial) Expect(d backend.Device, patience time.Duration) (want Result, each time.Duration, err error) {
	if t.exact == nil {
		return t.Run(d, patience)
	}
	if patience > 0 {
		if _, each, err = t.Run(d, patience); err != nil {
			return nil, 0, err
		}
	}
	want, _, err = Trial{load: t.exact}.Run(d, 0)
	return want, each, err
}

// Unlike is the Difference of results that have other shapes, or numbers that are not finite.
const Unlike = math.MaxFloat32

// Difference is the largest error of a number, over its own size or its output's root mean square if that is more.
func Difference(want, got Result) (worst float64) {
	if !slices.EqualFunc(want, got, func(a, b []float32) bool { return len(a) == len(b) }) {
		return Unlike
	}
	for i, output := range want {
		squares := 0.0
		for _, w := range output {
			squares += float64(w) * float64(w)
		}
		scale := max(math.Sqrt(squares/float64(len(output))), 1e-20)
		for j, w := range output {
			miss := math.Abs(float64(got[i][j])-float64(w)) / max(scale, math.Abs(float64(w)))
			if math.IsNaN(miss) {
				return Unlike
			}
			worst = max(worst, miss)
		}
	}
	return min(worst, Unlike)
}
