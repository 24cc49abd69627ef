//go:build cuda && cgo && linux && amd64

package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"gorgonia.org/cu"

	"github.com/fishervec/fishervec/gpu/internal/driver"
	"github.com/fishervec/fishervec/gpu/internal/trial"
)

type cardInfo struct {
	ordinal         int
	device          cu.Device
	model           string
	memory          int64
	major, minor    int
	multiprocessors int
}

func inspect(ordinal int) (cardInfo, error) {
	info := cardInfo{ordinal: ordinal}
	var errs [6]error
	info.device, errs[0] = cu.GetDevice(ordinal)
	info.model, errs[1] = info.device.Name()
	info.memory, errs[2] = info.device.TotalMem()
	info.major, errs[3] = info.device.Attribute(cu.ComputeCapabilityMajor)
	info.minor, errs[4] = info.device.Attribute(cu.ComputeCapabilityMinor)
	info.multiprocessors, errs[5] = info.device.Attribute(cu.MultiprocessorCount)
	if err := cmp.Or(errs[:]...); err != nil {
		return info, fmt.Errorf("inspecting cuda:%d: %w", ordinal, driver.Explain(err))
	}
	return info, nil
}

func (info cardInfo) String() string { return fmt.Sprintf("cuda:%d (%s)", info.ordinal, info.model) }

func (info cardInfo) describe() string {
	return fmt.Sprintf("%s, %d MiB, compute capability %d.%d", info.model, info.memory>>20, info.major, info.minor)
}

// capability is 75 for 7.5.
func (info cardInfo) capability() int { return info.major*10 + info.minor }

// card is one GPU in use.
type card struct {
	cardInfo
	context  cu.CUContext
	program  program
	pool     pool
	splits   atomic.Int64 // windows so far, by which tests know that they reach that path
	calls    atomic.Int32
	replaced trial.Kernels // by their twins
	// leastStaged is the fewest blocks that stagedMoments is used for: enough to fill the card.
	leastStaged int

	// Calls share this lock. One that runs out of memory takes it alone.
	access sync.RWMutex
	closed bool

	mu        sync.Mutex
	idle      []*stream
	residents map[*resident]struct{}
}

var errClosed = errors.New("used after Close")

func openCard(info cardInfo, memory int64, replaced trial.Kernels) (c *card, err error) {
	if info.capability() < oldestCapability {
		return nil, fmt.Errorf("%s has compute capability %d.%d, and 7.5 or later is needed", info, info.major, info.minor)
	}
	c = &card{cardInfo: info, program: newProgram(), replaced: replaced, residents: map[*resident]struct{}{}}
	c.leastStaged = 2 * info.multiprocessors
	if c.context, err = info.device.RetainPrimaryCtx(); err != nil {
		return nil, fmt.Errorf("%s: creating a context: %w", c, driver.Explain(err))
	}
	err = c.inContext(func() error {
		free, _, err := cu.MemInfo()
		if c.pool.limit = memory; memory <= 0 {
			c.pool.limit = free / 4 * 3
		}
		return driver.Explain(err)
	})
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// inContext runs f on a thread bound to the card, and names the card in its error.
func (c *card) inContext(f func() error) error {
	if err := withContext(c.context, f); err != nil {
		return fmt.Errorf("%s: %w", c, err)
	}
	return nil
}

// withContext leaves the thread's own context current afterwards: the program may use CUDA too.
func withContext(context cu.CUContext, f func() error) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	previous, err := cu.CurrentContext()
	if err == nil {
		err = cu.SetCurrentContext(context)
	}
	if err != nil {
		return fmt.Errorf("entering its context: %w", driver.Explain(err))
	}
	defer func() { err = errors.Join(err, driver.Explain(cu.SetCurrentContext(previous))) }()
	return f()
}

// batchBytes is the scratch memory that a call aims to use for one batch.
const batchBytes = 384 << 20

func (c *card) fullScratch() int { return int(min(batchBytes, c.pool.limit/4)) }

// run calls op, which queues work and may be called again from the start. When
// memory runs out it tries smaller batches, then waits to have the card alone,
// and then also moves everything that other callers hold to the host.
func (c *card) run(op func(w *work)) error {
	c.calls.Add(1)
	defer c.calls.Add(-1)
	full := c.fullScratch()
	var err error
	for _, plan := range []attempt{
		{scratch: full}, {scratch: full / 8},
		{scratch: full / 8, alone: true},
		{scratch: full / 8, alone: true, evict: true}, {scratch: full / 64, alone: true, evict: true}, {alone: true, evict: true},
	} {
		if err = c.try(plan, op); !errors.Is(err, errOutOfMemory) {
			break
		}
	}
	return err
}

type attempt struct {
	scratch      int
	alone, evict bool
}

func (c *card) try(plan attempt, op func(w *work)) error {
	lock := c.access.RLocker()
	if plan.alone {
		lock = &c.access
	}
	lock.Lock()
	defer lock.Unlock()
	if c.closed {
		return fmt.Errorf("%s: %w", c, errClosed)
	}
	return c.inContext(func() error {
		s, err := c.takeStream()
		if err != nil {
			return err
		}
		defer c.returnStream(s)
		w := &work{card: c, stream: s, scratch: plan.scratch}
		if plan.evict {
			w.evictAll()
		}
		w.scope(func() { op(w) })
		for _, r := range w.used {
			r.endUse()
		}
		if w.err != nil {
			for _, r := range w.made {
				r.release()
			}
		}
		return w.err
	})
}

// takeStream never waits: there are as many streams as concurrent calls.
func (c *card) takeStream() (*stream, error) {
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		defer c.mu.Unlock()
		s := c.idle[last]
		c.idle = c.idle[:last]
		return s, nil
	}
	c.mu.Unlock()
	return newStream()
}

func (c *card) returnStream(s *stream) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, s)
}

// close frees everything. After a fault the driver refuses, and releasing the context does it.
func (c *card) close() error {
	c.access.Lock()
	defer c.access.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	err := c.inContext(func() error {
		for _, r := range c.listResidents() {
			r.release()
		}
		errs := []error{c.pool.trim(), c.program.unload()}
		for _, s := range c.idle {
			errs = append(errs, s.destroy())
		}
		return errors.Join(errs...)
	})
	return errors.Join(err, driver.Explain(c.device.ReleasePrimaryCtx()))
}
