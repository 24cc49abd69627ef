package fv

import (
	"context"
	"errors"
	"fmt"

	"github.com/fishervec/fishervec/gpu"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/parallel"
)

// CheckConfig says how to check GPUs. The zero value checks every visible card at full size.
type CheckConfig struct {
	DeviceConfig
	Small      bool // use the small inputs of a card's first use, whose times say little
	OnProgress func(Progress)
}

// CardReport is what a check found of one card. Its Failure is empty if the card passed.
type CardReport = backend.CardReport

// OperationReport compares one operation's result and time on a card with the CPU's.
type OperationReport = backend.OperationReport

// CheckGPUs runs each operation on each of the target's cards and on the CPU, and compares their results
// and times. [Open] then follows what it found. A card that fails is reported, and is no error.
func CheckGPUs(ctx context.Context, c CheckConfig) ([]CardReport, error) {
	if c.Target == CPU {
		return nil, errors.New("a check needs cards to compare with the CPU")
	}
	options, err := c.gpuOptions()
	if err != nil {
		return nil, err
	}
	options.Reference = openCPU(parallel.NewPool(c.Threads))
	defer options.Reference.Close()
	return gpu.Check(ctx, options, c.Small, func(card, done, total int) {
		if c.OnProgress != nil {
			c.OnProgress(Progress{Stage: fmt.Sprint("checking ", CUDA(card)), Done: done, Total: total})
		}
	})
}
