package backend

import (
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/parallel"
)

// The largest shapes that a back end must take.
const (
	MaxInputDims  = 8192 // of a descriptor, before or without a projection
	MaxSceneDims  = 512  // D, for a Scene; statistics take MaxInputDims
	MaxComponents = 4096 // K
	MaxGrid       = 8    // R
	MaxScales     = 32
	MaxSide       = 4096      // of an Image
	MaxWindows    = 1_000_000 // in one call
)

// CPUOptions configures the CPU back end.
type CPUOptions struct {
	Set  isa.Set
	Pool *parallel.Pool
}

// GPUOptions configures the CUDA back end.
type GPUOptions struct {
	Cards  []int // ordinals among the visible cards; empty means all that work
	Memory int64 // the most bytes to hold on each card; 0 lets the back end choose
	// Baseline runs the simpler kernels that others have replaced, for benchmarks and tests to compare.
	Baseline bool
	// Reference, unless nil, is the back end whose results a card must match before its first use.
	Reference Device
	First     bool        // use only the first card that works
	OnWarning func(error) // is told of a card that is left out, or of a kernel; it may be nil
}

// Device is one back end. Close what it made before closing it.
type Device interface {
	// Name describes the hardware, such as "cpu (avx512)".
	Name() string
	// Describe returns the dense SIFT of the picked patches (ascending indices
	// into the image's Layout), or of all of them if picks is nil.
	Describe(img Image, picks []int32) (Matrix, error)
	// Project applies p to each row of x.
	Project(x Matrix, p Projection) (Matrix, error)
	LoadVocabulary(p *Projection, m Mixture) (Vocabulary, error)
	LoadSamples(x Matrix) (Samples, error)
	LoadModels(m LinearModels) (Models, error)
	LoadDenseModels(m DenseModels) (Models, error)
	LoadNetwork(t *Transformer, p Precision) (Network, error)
	Close() error
}

// Vocabulary is an optional projection and a mixture, held on the device.
type Vocabulary interface {
	// Posteriors returns, for descriptors x, all N×K posteriors and each row's log-likelihood.
	Posteriors(x Matrix) (posteriors Matrix, logLikelihood []float32, err error)
	// Statistics sums the source's patches into each cell of one window. A nil
	// window is a single cell that holds every patch, and needs no centres.
	// There is no root: the result has R×R elements, row by row.
	Statistics(src Source, a Assignment, window *Windows) ([]Statistics, error)
	// Scene quantises the source's patches and leaves them on the device.
	Scene(src Source, a Assignment) (Scene, error)
	Close() error
}

// Samples are points kept on the device between EM steps.
type Samples interface {
	// Statistics sums all the points under m, and their log-likelihoods under the whole mixture.
	Statistics(m Mixture, a Assignment) (s Statistics, logLikelihood float64, err error)
	Close() error
}

// Models are LinearModels or DenseModels, held on the device that loaded them.
type Models interface {
	Close() error
}

// Scene is one photo's quantised patches. A call that overlaps Close either
// gives its right result or fails, and a later one fails.
type Scene interface {
	// Entries copies the quantised patches to the host.
	Entries() (Entries, error)
	// Encode returns each window's normalised Fisher vector.
	Encode(w Windows, n Normalization) ([]Vector, error)
	// Score returns a windows × models matrix. The windows' grid is the models'.
	Score(w Windows, m Models) (Matrix, error)
	// Peaks returns, for each of the dense models, the BestPeaks of those that reach floor.
	Peaks(lattices []Lattice, m Models, floor float32, limit int) ([][]Peak, error)
	Close() error
}
