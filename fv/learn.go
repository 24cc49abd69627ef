package fv

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

// Learn fits an optional PCA and a Gaussian mixture to a sample of the inputs'
// descriptors. It holds only a few inputs at a time. The same inputs and seed
// give the same embedder.
func Learn(ctx context.Context, dev *Device, inputs []Input, c Config) (*Embedder, error) {
	return learn(ctx, dev, inputs, c, nil)
}

// learn takes valid channels in place of the one that the configuration names, unless they are nil.
func learn(ctx context.Context, dev *Device, inputs []Input, c Config, channels feature.Channels) (*Embedder, error) {
	c, err := c.resolve()
	if err != nil {
		return nil, err
	}
	device, err := feature.DeviceOf(dev)
	if err != nil {
		return nil, err
	}
	if channels == nil {
		channels = c.deepChannels()
	}
	monitor := progress.NewMonitor(c.OnProgress, c.OnWarning)
	s, err := newSampler(device, inputs, c, channels)
	if err != nil {
		return nil, err
	}
	defer s.bank.Close()
	sample, err := s.sample(ctx, monitor)
	if err != nil {
		return nil, err
	}
	c.Samples, c.Features.Descriptor = s.budget, s.descriptor()

	learning := feature.Learning{Whiten: c.Whiten, Mixture: gmm.Options{
		Iterations: c.Iterations, Restarts: c.Restarts, Tolerance: c.Tolerance, VarianceFloor: c.VarianceFloor,
		Seed:     c.Seed,
		Progress: func(done, total int) { monitor.Report("mixture", done, total) },
		OnNotConverged: func(iterations int) {
			monitor.Warn(fmt.Errorf("the mixture had not converged after %d steps of EM; "+
				"allow more iterations, or a larger tolerance", iterations))
		},
	}}
	for i, channel := range s.bank.Channels {
		x := sample[i]
		if _, err := c.Encoding.dims(channel.Components, cmp.Or(channel.PCADims, x.Cols)); err != nil && x.Rows > 0 {
			return nil, err
		}
		sample[i] = backend.Matrix{} // for the collector, once PCA has reduced it
		if err := s.bank.Learn(ctx, i, x, learning); err != nil {
			return nil, err
		}
	}
	e, err := newEmbedder(device, c, s.bank.Channels)
	if err != nil || !c.Compact {
		return e, err
	}
	return e.compacted(e.learnCompaction(ctx, s.usable, monitor))
}
