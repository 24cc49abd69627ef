package fv

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/gpu"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/feature"
)

// Target names the hardware to use: "auto", "cpu", "cuda", or "cuda:" and a list such as "0,2".
type Target string

const (
	// Auto is the first GPU that works, and otherwise the CPU. So is the empty Target.
	Auto Target = "auto"
	// CPU is the processor, with the widest vector instructions that it has.
	CPU Target = "cpu"
)

// ErrTarget is wrapped by the error for a Target that is not well formed.
var ErrTarget = errors.New("want auto, cpu, cuda or cuda:N[,N...]")

var (
	// ErrClosed is wrapped by the error for using a device, model, scene or scorer after its Close, or after its device's.
	ErrClosed = feature.ErrClosed
	// ErrDevice is wrapped by the error for work that a device did not do, because it failed, ran out of memory
	// or was closed. It ends a batch, where an image that cannot be used is passed over.
	ErrDevice = feature.ErrDevice
	// ErrNil is wrapped by the error for a nil device, image, dataset, scorer, stream or callback.
	ErrNil = feature.ErrNil
)

// CUDA names GPUs by their place among those that CUDA_VISIBLE_DEVICES leaves
// visible; none means all that work. Photos are spread over them. It never falls
// back to the CPU, and needs a program built with -tags cuda.
func CUDA(cards ...int) Target {
	target, separator := "cuda", ":"
	for _, card := range cards {
		target, separator = target+separator+strconv.Itoa(card), ","
	}
	return Target(target)
}

func (t Target) isAuto() bool { return t == Auto || t == "" }

func (t Target) cards() ([]int, error) {
	if t == CUDA() || t == CPU || t.isAuto() {
		return nil, nil
	}
	list, isCUDA := strings.CutPrefix(string(t), "cuda:")
	var cards []int
	for field := range strings.SplitSeq(list, ",") {
		card, err := strconv.Atoi(field)
		if !isCUDA || err != nil || card < 0 || slices.Contains(cards, card) {
			return nil, fmt.Errorf("device %q: %w", string(t), ErrTarget)
		}
		cards = append(cards, card)
	}
	return cards, nil
}

// DeviceConfig says what a Device may use. The zero value is the default.
type DeviceConfig struct {
	Target    Target
	Threads   int   // on the host; 0 is every core
	GPUMemory int64 // the most bytes to hold on each card; 0 chooses from what is free
}

// Device is the hardware that models run on. Close its models before it.
type Device struct {
	handle
	core     *feature.Device
	fallback error
	warnings *[]error // a pointer keeps the type comparable
}

type handle = feature.Handle

func newDevice(b backend.Device, pool *parallel.Pool, fallback error) *Device {
	core := feature.NewDevice(b, pool)
	return &Device{handle: core.Handle(), core: core, fallback: fallback, warnings: new([]error)}
}

// Open opens the target with the default configuration.
func Open(target Target) (*Device, error) { return OpenWith(DeviceConfig{Target: target}) }

// OpenWith opens a device. A card's first use compares its results with the CPU's, and
// a pass is remembered in the user's cache.
func OpenWith(c DeviceConfig) (*Device, error) {
	options, err := c.gpuOptions()
	if err != nil {
		return nil, err
	}
	pool := parallel.NewPool(c.Threads)
	host := openCPU(pool)
	if c.Target == CPU {
		return newDevice(host, pool, nil), nil
	}
	var warnings []error
	options.Reference, options.First = host, c.Target.isAuto()
	options.OnWarning = func(err error) { warnings = append(warnings, err) }
	cards, err := gpu.Open(options)
	if err != nil && c.Target.isAuto() {
		return newDevice(host, pool, err), nil
	}
	defer host.Close()
	if err != nil {
		return nil, fmt.Errorf("device %s: %w", c.Target, err)
	}
	d := newDevice(cards, pool, nil)
	*d.warnings = warnings
	return d, nil
}

func (c DeviceConfig) gpuOptions() (backend.GPUOptions, error) {
	if c.Threads < 0 || c.GPUMemory < 0 {
		return backend.GPUOptions{}, errors.New("threads and GPU memory cannot be negative")
	}
	cards, err := c.Target.cards()
	return backend.GPUOptions{Cards: cards, Memory: c.GPUMemory}, err
}

func openCPU(pool *parallel.Pool) backend.Device {
	return cpu.Open(backend.CPUOptions{Set: isa.Best(), Pool: pool})
}

// GPUs describes each visible card, in the order that [CUDA] counts them, or says why there is none.
func GPUs() ([]string, error) { return gpu.Cards() }

// String describes the hardware that was chosen.
func (d *Device) String() string { return d.core.Name() }

// Fallback is why [Auto] chose the CPU. It is nil in every other case.
func (d *Device) Fallback() error { return d.fallback }

// Warnings names the cards that were left out, and the kernels that failed their check and were replaced.
func (d *Device) Warnings() []error { return slices.Clone(*d.warnings) }

// Threads is the number of host threads that a call may use.
func (d *Device) Threads() int { return d.core.Pool().Threads() }

// Close frees the device.
func (d *Device) Close() error { return d.core.Close() }

// Progress says that Done of a Stage's Total steps are finished. A stage starts
// with Done 0, and one that converges may end before Total. Callbacks that
// take it are called one at a time.
type Progress = progress.Progress
