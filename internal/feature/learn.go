package feature

import (
	"context"
	"fmt"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/learn/gmm"
	"github.com/fishervec/fishervec/internal/learn/pca"
)

// Learning says how to fit a codebook.
type Learning struct {
	PCADims int // 0 for no PCA
	Whiten  bool
	Mixture gmm.Options
}

// Learn fits a codebook to a sample of descriptors.
func (d *Device) Learn(ctx context.Context, samples backend.Matrix, l Learning) (c Codebook, err error) {
	if samples.Rows < l.Mixture.Components {
		return c, fmt.Errorf("too few descriptors: %d components need at least as many, and the inputs give %d",
			l.Mixture.Components, samples.Rows)
	}
	if l.PCADims > 0 {
		p, err := pca.Fit(ctx, samples, l.PCADims, l.Whiten, d.pool)
		if err != nil {
			return c, err
		}
		if samples, err = d.Project(samples, p); err != nil {
			return c, err
		}
		c.Projection = &p
	}
	if c.Mixture, err = gmm.Fit(ctx, sampleLoader{d}, samples, l.Mixture); err != nil {
		return c, err
	}
	return c, modelfile.CheckVocabulary(c.Projection, c.Mixture)
}

// Learn fits a channel's codebook, with that channel's D and K in place of l's, and loads it.
func (b *Bank) Learn(ctx context.Context, channel int, samples backend.Matrix, l Learning) (err error) {
	c := &b.Channels[channel]
	l.PCADims, l.Mixture.Components = c.PCADims, c.Components
	if c.Codebook, err = b.device.Learn(ctx, samples, l); err == nil {
		err = b.loadCodebook(channel)
	}
	return err
}

// sampleLoader guards each step of EM apart, as progress callbacks run between them and may call anything.
type sampleLoader struct{ device *Device }

func (l sampleLoader) LoadSamples(x backend.Matrix) (backend.Samples, error) {
	return whileOpen(&l.device.lifetime, func() (backend.Samples, error) {
		loaded, err := l.device.backend.LoadSamples(x)
		return guardedSamples{loaded, l.device}, err
	})
}

type guardedSamples struct {
	backend.Samples
	device *Device
}

func (g guardedSamples) Statistics(m backend.Mixture, a backend.Assignment) (backend.Statistics, float64, error) {
	var logLikelihood float64
	s, err := whileOpen(&g.device.lifetime, func() (s backend.Statistics, err error) {
		s, logLikelihood, err = g.Samples.Statistics(m, a)
		return s, err
	})
	return s, logLikelihood, err
}
