//go:build cuda && cgo && linux && amd64

package gpu

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"sync"

	"gorgonia.org/cu"

	"github.com/fishervec/fishervec/gpu/internal/driver"
)

//go:embed kernels/*.ptx
var ptxFiles embed.FS

var kernelsDigest = sync.OnceValue(func() []byte {
	digest := sha256.New()
	names, _ := fs.Glob(ptxFiles, "kernels/*.ptx")
	for _, name := range names {
		ptx, _ := ptxFiles.ReadFile(name)
		digest.Write(ptx)
	}
	return digest.Sum(nil)
})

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

// program is the kernels, compiled by the driver for one card.
type program struct {
	modules []cu.Module
	kernels map[string]kernel
}

var (
	entryPattern  = regexp.MustCompile(`\.entry (\w+)`)
	targetPattern = regexp.MustCompile(`\.target sm_(\d+)`)
)

// load leaves out the modules that need more than that compute capability.
func (p *program) load(capability int) error {
	p.kernels = map[string]kernel{}
	names, err := fs.Glob(ptxFiles, "kernels/*.ptx")
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := p.loadFile(name, capability); err != nil {
			return fmt.Errorf("loading %s: %w", name, driver.Explain(err))
		}
	}
	return nil
}

func (p *program) loadFile(name string, capability int) error {
	ptx, err := ptxFiles.ReadFile(name)
	if err != nil {
		return err
	}
	if target, err := strconv.Atoi(string(targetPattern.FindSubmatch(ptx)[1])); err != nil || target > capability {
		return err
	}
	module, err := cu.LoadData(string(ptx))
	if err != nil {
		return err
	}
	p.modules = append(p.modules, module)
	for _, entry := range entryPattern.FindAllSubmatch(ptx, -1) {
		var k kernel
		if k.function, err = module.Function(string(entry[1])); err != nil {
			return err
		}
		if k.blockSize, err = k.function.Attribute(cu.FnMaxThreadsPerBlock); err != nil {
			return err
		}
		p.kernels[string(entry[1])] = k
	}
	return nil
}

func (p *program) unload() error {
	var errs []error
	for _, module := range p.modules {
		errs = append(errs, driver.Explain(module.Unload()))
	}
	return errors.Join(errs...)
}

func divideUp(n, step int) int { return (n + step - 1) / step }
func roundUp(n, step int) int  { return divideUp(n, step) * step }
