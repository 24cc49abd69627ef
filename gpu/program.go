//go:build cuda && cgo && linux && amd64

package gpu

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"sync"

	"gorgonia.org/cu"

	"github.com/fishervec/fishervec/gpu/internal/driver"
)

//go:embed kernels/*.ptx all:kernels/machine
var kernelFiles embed.FS

// Facts of the kernels that the host lays memory out by.
const (
	oldestCapability = 75
	warp             = 32
	slab             = 64   // dimensions that a warp covers at once
	chunk            = 1024 // rows that are summed or counted together
	tileRows         = 128
	tileColumns      = 64
	tileDepth        = 16 // a row's pitch is a multiple of this
	tileThreads      = 256
	stagedWarps      = 8 // in a block of stagedMoments
	stagedGaussians  = 64
)

type kernel struct {
	function  cu.Function
	blockSize int
}

// source is a module's PTX, and the kernels in it.
type source struct {
	name    string
	ptx     []byte
	digest  [sha256.Size]byte
	kernels []string
}

var sources = sync.OnceValue(func() (all []source) {
	names, _ := fs.Glob(kernelFiles, "kernels/*.ptx") // Embedded files cannot fail.
	entry := regexp.MustCompile(`\.entry (\w+)`)
	for _, name := range names {
		ptx, _ := kernelFiles.ReadFile(name)
		s := source{name: name, ptx: ptx, digest: sha256.Sum256(ptx)}
		for _, match := range entry.FindAllSubmatch(ptx, -1) {
			s.kernels = append(s.kernels, string(match[1]))
		}
		all = append(all, s)
	}
	return all
})

// machineCode returns what `make machine-code` compiled for such a card, or nil. Code runs on the later cards
// of its major version too. Its name holds the PTX's digest, so that stale code is never taken.
func (s source) machineCode(files fs.FS, capability int) []byte {
	for target := capability; target >= capability/10*10; target-- {
		if code, err := fs.ReadFile(files, fmt.Sprintf("kernels/machine/%x.sm_%d.cubin", s.digest, target)); err == nil {
			return code
		}
	}
	return nil
}

// module is a source on one card. It is loaded when a kernel of it is first needed.
type module struct {
	source
	mu      sync.Mutex
	loaded  cu.Module
	entries map[string]kernel // nil until then
}

// program finds a kernel's module by the kernel's name.
type program map[string]*module

func newProgram() program {
	p := program{}
	for _, s := range sources() {
		m := &module{source: s}
		for _, name := range s.kernels {
			p[name] = m
		}
	}
	return p
}

// kernel needs the card's context.
func (c *card) kernel(name string) (kernel, error) {
	m := c.program[name]
	if m == nil {
		return kernel{}, fmt.Errorf("there is no kernel %s", name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		if err := m.load(c.capability()); errors.Is(err, cu.OutOfMemory) {
			return kernel{}, fmt.Errorf("loading %s: %w", m.name, errOutOfMemory)
		} else if err != nil {
			return kernel{}, fmt.Errorf("loading %s: %w", m.name, driver.Explain(err))
		}
	}
	return m.entries[name], nil
}

// load has the driver compile the PTX, unless it takes our machine code.
func (m *module) load(capability int) (err error) {
	code := m.machineCode(kernelFiles, capability)
	if code != nil {
		m.loaded, err = cu.LoadData(string(code))
	}
	if code == nil || err != nil {
		if m.loaded, err = cu.LoadData(string(m.ptx)); err != nil {
			return err
		}
	}
	entries := map[string]kernel{}
	for _, name := range m.kernels {
		var k kernel
		if k.function, err = m.loaded.Function(name); err == nil {
			k.blockSize, err = k.function.Attribute(cu.FnMaxThreadsPerBlock)
		}
		if entries[name] = k; err != nil {
			_ = m.loaded.Unload()
			return err
		}
	}
	m.entries = entries
	return nil
}

func (p program) unload() error {
	var errs []error
	for _, m := range p {
		if m.entries != nil {
			m.entries, errs = nil, append(errs, driver.Explain(m.loaded.Unload()))
		}
	}
	return errors.Join(errs...)
}

func divideUp(n, step int) int { return (n + step - 1) / step }
func roundUp(n, step int) int  { return divideUp(n, step) * step }
