//go:build cuda && cgo && linux && amd64

// Package standin lets tests steer the stand-in driver: a libcuda.so.1, built
// from src/, that runs the kernels' PTX on the CPU. It is a test tool, and
// its timings mean nothing.
package standin

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

static void *findSwap(void) {
	void *library = dlopen("libcuda.so.1", RTLD_NOW);
	return library ? dlsym(library, "standinSwap") : NULL;
}

static long long swap(const char *name, long long value) {
	return ((long long (*)(const char *, long long))findSwap())(name, value);
}
*/
import "C"

import (
	"strconv"
	"testing"
	"unsafe"
)

// Setting names a knob or a counter.
type Setting string

// Knobs.
const (
	Cards           Setting = "cards"
	Memory          Setting = "memory"     // bytes on each card
	Capability      Setting = "capability" // 75 for 7.5
	Multiprocessors Setting = "multiprocessors"
	Order           Setting = "order"         // of blocks, warps and lanes
	GuardBefore     Setting = "guard-before"  // 1 puts the unmapped page before allocations, not after
	ContextError    Setting = "context-error" // the status with which creating a context fails
	Newer           Setting = "newer"         // is added to the driver's version
)

// Values of Order.
const (
	Forward = iota
	Reverse
	Random
)

// Faults. Setting one to n makes the nth such event from now fail.
const (
	Exhaust Setting = "exhaust" // an allocation finds no memory
	Refuse  Setting = "refuse"  // a launch, copy or module is refused
	Fault   Setting = "fault"   // queued work kills the context
)

// Counters.
const (
	Allocations Setting = "allocations"
	Peak        Setting = "peak"       // bytes on one card
	Downloaded  Setting = "downloaded" // bytes
	Copies      Setting = "copies"     // in any direction
	Fills       Setting = "fills"      // of memory with one value
	Spins       Setting = "spins"      // waits that would keep a core busy
	Sleeps      Setting = "sleeps"     // waits that would not
	Leaks       Setting = "leaks"      // objects alive when their context was released
	Contexts    Setting = "contexts"   // retained now
)

// On is Capability or ContextError for one card.
func (s Setting) On(card int) Setting { return s + Setting(" on "+strconv.Itoa(card)) }

// Wrong has a bit for each card on which the kernel writes wrong floats. FV_STANDIN_WRONG=KERNEL sets them all.
func Wrong(kernel string) Setting { return Setting("wrong " + kernel) }

// Crash has a bit for each card on which the kernel kills its context.
func Crash(kernel string) Setting { return Setting("crash " + kernel) }

// Launches counts the kernels that ran on a card.
func Launches(card int) Setting { return Setting("launches" + strconv.Itoa(card)) }

// LaunchesOf counts the runs of one kernel.
func LaunchesOf(kernel string) Setting { return Setting("launches of " + kernel) }

// Present reports whether the driver that this process finds is the stand-in.
func Present() bool { return C.findSwap() != nil }

// Require skips the test on any other driver.
func Require(t testing.TB) {
	t.Helper()
	if !Present() {
		t.Skip("needs the stand-in driver: make test-cuda")
	}
}

// Swap sets s and returns what it was.
func (s Setting) Swap(value int) int {
	name := C.CString(string(s))
	defer C.free(unsafe.Pointer(name))
	return int(C.swap(name, C.longlong(value)))
}

// Set sets s until the test ends.
func (s Setting) Set(t testing.TB, value int) {
	t.Helper()
	Require(t)
	old := s.Swap(value)
	t.Cleanup(func() { s.Swap(old) })
}
