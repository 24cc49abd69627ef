package classify

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/colour"
	"github.com/fishervec/fishervec/internal/feature/network"
)

// withDeepDefaults takes a configuration that has a network.
func (c Config) withDeepDefaults() Config {
	if weights, err := network.WeightsOf(c.Network); err == nil {
		c.PCADims = cmp.Or(c.PCADims, min(128, weights.Dims))
	}
	c.Components, c.MaxSide = cmp.Or(c.Components, 16), cmp.Or(c.MaxSide, 224)
	return c
}

func (c Config) checkDeep() error {
	weights, err := network.WeightsOf(c.Network)
	switch {
	case err != nil:
		return err
	case c.Scales != 0:
		return errors.New("a network sees an image at one scale, so it has no number of scales")
	}
	return check.Range("the PCA's dimension", c.PCADims, 2, min(weights.Dims, backend.MaxSceneDims))
}

// deepChannels are the last block's tokens, those of the middle block, which know
// more of texture, the class token, and colour. They all come from one run but the last.
func (c Config) deepChannels(weights *network.Weights) feature.Channels {
	last, middle := weights.Blocks(), (weights.Blocks()+1)/2
	t := weights.Tokens(middle, last)
	tokens := func(name string, block int, weight float64) feature.Channel {
		return feature.Channel{
			Name:       name,
			Descriptor: t,
			Output:     t.Output(block),
			PCADims:    c.PCADims,
			Components: c.Components,
			Weight:     weight,
		}
	}
	return feature.Channels{
		tokens("tokens", last, 1), tokens("middle", middle, 0.5),
		{Name: "class", Descriptor: t, Output: t.ClassOutput(), Components: 1, Weight: 0.5},
		{Name: colourChannel, Descriptor: colour.Moments{}, PCADims: 32, Components: 2 * c.Components, Weight: 0.5},
	}
}

// tokensOf returns the network of a deep classifier's channels.
func tokensOf(channels feature.Channels) (t network.Tokens, isDeep bool) {
	t, isDeep = channels[0].Descriptor.(network.Tokens)
	return t, isDeep
}

// An accuracy under poorAccuracy, on enough images to tell, is one that a network would most likely raise.
const poorAccuracy, enoughHeldOut = 0.85, 40

func (t *training) adviseDeep(chosen trial) {
	if t.Network == nil && chosen.accuracy < poorAccuracy && len(chosen.losses) >= enoughHeldOut {
		t.monitor.Warn(fmt.Errorf("the held-out accuracy is only %.2f; "+
			"--preset deep, which uses a pretrained network, is likely to do better", chosen.accuracy))
	}
}
