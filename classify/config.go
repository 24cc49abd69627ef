package classify

import (
	"cmp"
	"errors"
	"math"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/compute/memory"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/colour"
	"github.com/fishervec/fishervec/internal/feature/network"
	"github.com/fishervec/fishervec/internal/feature/sift"
)

// Config says how to train. The zero value is the default.
type Config struct {
	Components int     // K, the Gaussians of each vocabulary; 0 is 128
	PCADims    int     // D, the dimensions that PCA keeps of SIFT, and twice those of colour; 0 is 64
	MaxSide    int     // a longer side is reduced to this; 0 is 400
	Scales     int     // levels of dense SIFT, each √2 times smaller; 0 is 8
	C          float64 // the SVMs' cost of a mistake; 0 chooses it by validation

	// Network, unless nil, is the preset deep: its tokens take the place of SIFT. Components,
	// PCADims and MaxSide are then 16, 128 and 224 by default, and there are no Scales.
	Network *fv.Network

	// Seed decides every random choice. The same examples, settings and seed give
	// the same model on the same kind of hardware, at any thread count.
	Seed uint64
	// Memory is the most bytes to use; 0 is 3 GiB. It never changes the result. Give
	// debug.SetMemoryLimit the same, less a tenth, to hold the garbage collector to it.
	Memory int64
	// WorkDir is on the disk that holds the images' vectors meanwhile, in a file
	// without a name. If it is empty, that is the system's temporary folder.
	WorkDir string

	OnProgress func(fv.Progress)
	// OnSkip is told of each image that cannot be used, and training goes on
	// without it. If OnSkip is nil, such an image is an error.
	OnSkip func(error)
	// OnWarning is told of what may make the classifier worse.
	OnWarning func(error)
}

func (c Config) withDefaults() Config {
	if c.Memory = cmp.Or(c.Memory, memory.DefaultLimit); c.Network != nil {
		return c.withDeepDefaults()
	}
	c.Components, c.PCADims = cmp.Or(c.Components, 128), cmp.Or(c.PCADims, 64)
	c.MaxSide, c.Scales = cmp.Or(c.MaxSide, 400), cmp.Or(c.Scales, 8)
	return c
}

// Validate says which setting is out of range, before any image is read.
func (c Config) Validate() error {
	c = c.withDefaults()
	if c.Memory < 0 {
		return errors.New("the memory cannot be negative")
	}
	ofDescriptor := check.Range("the PCA's dimension", c.PCADims, 2, sift.Dims)
	if c.Network != nil {
		ofDescriptor = c.checkDeep()
	}
	return cmp.Or(c.check(),
		check.Range("the number of components", c.Components, 1, 1024),
		ofDescriptor,
		check.Range("the cost", cmp.Or(c.C, 1), 1e-6, 1e6))
}

// check covers what a model file holds too.
func (c Config) check() error {
	return cmp.Or(
		check.Range("the longest side", c.MaxSide, 32, 2048),
		check.Range("the number of scales", cmp.Or(c.Scales, 1), 1, backend.MaxScales))
}

const colourChannel = "colour"

// channels are those that a configuration stands for. Training chooses the weights of all but the first.
func (c Config) channels(colourWeight float64) feature.Channels {
	if weights, err := network.WeightsOf(c.Network); err == nil {
		return c.deepChannels(weights)
	}
	grey := sift.Dense{Scales: c.Scales, Factor: math.Sqrt2, Root: true}
	return feature.Channels{
		{Name: "sift", Descriptor: grey, PCADims: c.PCADims, Components: c.Components, Weight: 1},
		{
			Name: colourChannel, Descriptor: colour.Moments{},
			PCADims: c.PCADims / 2, Components: c.Components, Weight: colourWeight,
		},
	}
}
