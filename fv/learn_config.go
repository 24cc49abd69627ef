package fv

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

// Config says how to learn an [Embedder]. The zero value is the default.
type Config struct {
	Features Features `json:"features"`
	Encoding Encoding `json:"encoding"`

	Components int  `json:"components"` // Gaussians, K; 0 is 256
	PCADims    int  `json:"pca_dims"`   // descriptors are reduced to this; 0 is no PCA
	Whiten     bool `json:"whiten"`     // give each of the PCA's dimensions unit variance

	// Compact makes vectors of at most 512 numbers for finding the same object or
	// picture, from keypoints and colours. The defaults are then KeypointRootSIFT
	// at 400 pixels, a whitening PCA to 64, 64 Gaussians and intra-normalised VLAD.
	Compact bool `json:"compact,omitempty"`

	// Network, unless nil, is the preset deep: a vector joins the Fisher vector of its tokens and its
	// class token. The defaults are then NetworkTokens at 336 pixels, a PCA to 128 and 8 Gaussians.
	Network *Network `json:"-"`

	// Samples is the most descriptors to learn from, and so bounds memory.
	// 0 is 200,000, or fewer where those would take over 256 MiB.
	Samples       int     `json:"samples,omitempty"`
	Iterations    int     `json:"iterations,omitempty"`     // the most steps of EM; 0 is 100
	Tolerance     float64 `json:"tolerance,omitempty"`      // a smaller gain in mean log-likelihood ends EM; 0 is 1e-3
	VarianceFloor float64 `json:"variance_floor,omitempty"` // added to every variance; 0 is 1e-6
	Restarts      int     `json:"restarts,omitempty"`       // runs of EM, of which the likeliest is kept; 0 is 1
	Seed          uint64  `json:"seed"`

	OnProgress func(Progress) `json:"-"`
	// OnSkip is told of each input that cannot be used, and learning goes on
	// without it. If OnSkip is nil, such an input is an error.
	OnSkip func(error) `json:"-"`
	// OnWarning is told if EM uses up its Iterations without converging.
	OnWarning func(error) `json:"-"`
}

// Validate returns the error that [Learn] would give for these settings, whatever its inputs.
func (c Config) Validate() error {
	_, err := c.resolve()
	return err
}

// resolve fills in the defaults, but for those that depend on the inputs.
func (c Config) resolve() (Config, error) {
	c, err := c.withDeepDefaults()
	if err != nil {
		return c, err
	}
	c = c.withCompactDefaults()
	c.Components = cmp.Or(c.Components, 256)
	c.Iterations = cmp.Or(c.Iterations, gmm.DefaultIterations)
	c.Tolerance = cmp.Or(c.Tolerance, gmm.DefaultTolerance)
	c.VarianceFloor = cmp.Or(c.VarianceFloor, gmm.DefaultVarianceFloor)
	c.Restarts = cmp.Or(c.Restarts, 1)
	if c.Whiten && c.PCADims == 0 {
		return c, errors.New("whitening needs a PCA; give its dimensions")
	}
	features, featuresErr := c.resolveFeatures()
	widest := backend.MaxInputDims
	if c.Features.Descriptor != "" && features.Descriptor != Custom && c.Network == nil {
		widest = features.channel(feature.Codebook{}).Input().Dims
	}
	var encodingErr error
	c.Encoding, encodingErr = c.Encoding.resolve()
	return c, cmp.Or(featuresErr, encodingErr,
		check.Range("the number of components", c.Components, 1, backend.MaxComponents),
		check.Range("the PCA's dimension", c.PCADims, 0, widest),
		check.Range("the number of samples", cmp.Or(c.Samples, c.Components), c.Components, maxSampleValues),
		check.Range("the number of iterations", c.Iterations, 1, 1_000_000),
		check.Range("the tolerance", c.Tolerance, 0, math.MaxFloat32),
		check.Range("the variance floor", c.VarianceFloor, 1e-12, 1e12),
		check.Range("the number of restarts", c.Restarts, 1, 1000),
		c.checkCompact(),
	)
}

// Descriptor is a kind of local descriptor.
type Descriptor string

const (
	// DenseSIFT is SIFT of unit length, every 3 pixels, at several scales.
	DenseSIFT Descriptor = "dense-sift"
	// DenseRootSIFT is the square root of DenseSIFT divided by its sum.
	DenseRootSIFT Descriptor = "dense-rootsift"
	// KeypointSIFT is SIFT from 0 to 255 at difference-of-Gaussian keypoints,
	// as scikit-image computes it. Unlike dense SIFT, it withstands rotation.
	KeypointSIFT Descriptor = "keypoint-sift"
	// KeypointRootSIFT is the square root of KeypointSIFT divided by its sum.
	KeypointRootSIFT Descriptor = "keypoint-rootsift"
	// OpenCVSIFT is KeypointSIFT with its numbers in the order of OpenCV's SIFT, for a vocabulary learnt on those.
	OpenCVSIFT Descriptor = "opencv-sift"
	// OpenCVRootSIFT is the square root of OpenCVSIFT divided by its sum.
	OpenCVRootSIFT Descriptor = "opencv-rootsift"
	// NetworkTokens are those of a [Config]'s Network. A smaller image is enlarged to MaxSide for it.
	NetworkTokens Descriptor = "network"
	// Custom descriptors are the caller's own, of any dimension. Their embedder takes no images.
	Custom Descriptor = "custom"
)

func (d Descriptor) dense() bool { return d == DenseSIFT || d == DenseRootSIFT }

func (d Descriptor) keypoints() bool { return d == KeypointSIFT || d == KeypointRootSIFT || d.openCV() }

func (d Descriptor) openCV() bool { return d == OpenCVSIFT || d == OpenCVRootSIFT }

// Features says how an image becomes descriptors.
type Features struct {
	// Descriptor, if empty, is DenseRootSIFT when learning from images and Custom when learning from descriptors.
	Descriptor Descriptor `json:"descriptor"`
	MaxSide    int        `json:"max_side"`       // a longer side is reduced to this; 0 is 500, and FullSize is none
	Scales     int        `json:"scales"`         // levels of dense SIFT, each 1.2 times smaller; 0 is 15
	Grey       Grey       `json:"grey,omitempty"` // for keypoints
}

func (f Features) resolve() (Features, error) {
	f.Descriptor = cmp.Or(f.Descriptor, DenseRootSIFT)
	f.MaxSide, f.Scales = cmp.Or(f.MaxSide, feature.DefaultMaxSide), cmp.Or(f.Scales, 15)
	var sideErr, greyErr error
	if f.MaxSide != FullSize {
		sideErr = check.Range("the longest side", f.MaxSide, 1, backend.MaxSide)
	}
	if f.Grey != Luma {
		greyErr = checkChoice("grey", f.Grey, ScikitImageGrey, PillowGrey)
		if !f.Descriptor.keypoints() {
			greyErr = fmt.Errorf("a way to make images grey is only for keypoints, not the descriptor %s", f.Descriptor)
		}
	}
	return f, cmp.Or(
		checkChoice("descriptor", f.Descriptor,
			DenseRootSIFT, DenseSIFT, KeypointRootSIFT, KeypointSIFT, OpenCVRootSIFT, OpenCVSIFT, Custom),
		sideErr, greyErr,
		check.Range("the number of scales", f.Scales, 1, backend.MaxScales),
	)
}

func (d Descriptor) root() bool {
	return d == DenseRootSIFT || d == KeypointRootSIFT || d == OpenCVRootSIFT
}

func checkChoice[T ~string](name string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; want one of %v", name, value, choices)
}
