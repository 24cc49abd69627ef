//go:build linux

package main

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fishervec/fishervec/bench/internal/must"
)

// timing is how both sides are timed: the best of several runs, fewer once the budget is spent.
type timing struct {
	repeats int
	budget  time.Duration
}

// processorTime is the whole process's. Unlike the wall clock, it leaves out what a host takes from a virtual machine.
func processorTime() time.Duration {
	var t unix.Timespec
	must.Do(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t))
	return time.Duration(t.Nano())
}

// best returns seconds of processor time.
func (t timing) best(run func()) float64 {
	var spent time.Duration
	var times []time.Duration
	for len(times) < t.repeats && spent < t.budget {
		start := processorTime()
		run()
		times = append(times, processorTime()-start)
		spent += times[len(times)-1]
	}
	return slices.Min(times).Seconds()
}
