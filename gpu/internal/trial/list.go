package trial

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/colour"
)

// Size is how much work the trials are.
type Size struct {
	width, height, patches, components int
	grid, windows, classes             int
	samples, sampleDims, emComponents  int
	trunk                              backend.TransformerShape
	blocks, pictures                   int
	tokens                             image.Point
}

// Small is just enough for several chunks, tiles and groups of each kind, and for ragged ends.
func Small() Size {
	return Size{
		width: 72, height: 64, patches: 1100, components: 4, grid: 2, windows: 5, classes: 6,
		samples: 1100, sampleDims: 20, emComponents: 67,
		trunk:  backend.TransformerShape{Patch: 2, Side: 3, Dims: 96, Heads: 2, Hidden: 72, Epsilon: 1e-6},
		blocks: 1, pictures: 2, tokens: image.Pt(11, 6),
	}
}

// Full is a VOC photo under the paper's settings, a large EM step, and the small DINOv2 at 448 × 336 pixels.
func Full() Size {
	return Size{
		width: 500, height: 375, patches: 64_000, components: 64, grid: 4, windows: 1500, classes: 20,
		samples: 1_000_000, sampleDims: 64, emComponents: 256,
		trunk:  backend.TransformerShape{Patch: 14, Side: 37, Dims: 384, Heads: 6, Hidden: 1536, Epsilon: 1e-6},
		blocks: 12, pictures: 4, tokens: image.Pt(32, 24),
	}
}

const (
	tolerance = 2e-3
	// A half has 11 bits, and a token is rounded to them several times in each block.
	halfTolerance = 5e-2
	usualDims     = 64
	word          = 4
)

// Trials lists them so that each relies only on the kernels of those before it.
func (s Size) Trials() []Trial {
	in := inputs{s, rand.New(rand.NewPCG(1, 2))}
	all := []Trial{in.sift(), in.posteriors(), in.statistics(), in.colour(), in.entries(), in.dense()}
	for _, dims := range []int{usualDims, 100, 140} { // one for each width of the pooling kernels
		scene, classes := in.scene(dims, dims == 100), []int{in.classes}
		if dims == usualDims {
			classes = append(classes, 1)
		}
		all = append(all, in.encode(scene))
		for _, count := range classes {
			all = append(all, in.score(scene, count, backend.Intra), in.score(scene, count, backend.SignedSqrt))
		}
	}
	// Tensor cores are not used for a mixture as small as the first.
	all = append(all, in.step(in.components/2, StagedMoments), in.step(in.emComponents, TensorDensities))
	return append(all, in.network()...)
}

func cost(operations, words int) Cost {
	return Cost{Operations: int64(operations), Bytes: word * int64(words)}
}

func floats[T int32 | float64](values ...T) []float32 {
	out := make([]float32, len(values))
	for i, v := range values {
		out[i] = float32(v)
	}
	return out
}

func sums(s backend.Statistics) Result {
	return Result{{float32(s.Patches)}, floats(s.Mass...), floats(s.First...), floats(s.Second...)}
}

func everyPosterior() backend.Assignment {
	return backend.Assignment{Soft: true, MinPosterior: backend.NegligiblePosterior}
}

func (in inputs) sift() Trial {
	img := in.image()
	numbers := img.Layout(img.Width, img.Height).Patches * backend.SIFTDims
	return Trial{
		Name: "dense SIFT", Tolerance: tolerance, Cost: cost(6*numbers, len(img.Pix)+numbers),
		load: func(r *rig) func() (Result, error) {
			return func() (Result, error) {
				descriptors, err := r.Describe(img, nil)
				return Result{descriptors.Data}, err
			}
		},
	}
}

func (in inputs) posteriors() Trial {
	p, m := in.projection(usualDims), in.mixture(in.components, usualDims, 1)
	x := in.uniform(in.patches/4, backend.SIFTDims, 0.07, 0.05)
	return Trial{
		Name: "project and assign", Tolerance: tolerance,
		Cost: cost(x.Rows*usualDims*(x.Cols+3*in.components), x.Rows*(x.Cols+in.components)),
		load: func(r *rig) func() (Result, error) {
			v, err := r.LoadVocabulary(&p, m)
			r.keep(v, err)
			return func() (Result, error) {
				posteriors, logLikelihoods, err := v.Posteriors(x)
				return Result{posteriors.Data, logLikelihoods}, err
			}
		},
	}
}

func (in inputs) statistics() Trial {
	p, m, mosaic := in.projection(usualDims), in.mixture(in.components, usualDims, 1), in.mosaic()
	window := backend.Windows{Grid: 2}
	window.Add(0, 0, float64(in.width), float64(in.height))
	return Trial{
		Name: "colour bins to statistics", Tolerance: tolerance,
		Cost: cost(mosaic.Patches*usualDims*(backend.SIFTDims+3*in.components), mosaic.Patches*backend.BinDims),
		load: func(r *rig) func() (Result, error) {
			v, err := r.LoadVocabulary(&p, m)
			r.keep(v, err)
			return func() (out Result, _ error) {
				cells, err := v.Statistics(backend.Source{Mosaic: mosaic}, everyPosterior(), &window)
				for _, cell := range cells {
					out = append(out, sums(cell)...)
				}
				return out, err
			}
		},
	}
}

// colour has one Gaussian, so that no patch is nearly tied between two.
func (in inputs) colour() Trial {
	pixels := in.pixels(image.Pt(in.width, in.height))
	p, m := in.projection(usualDims), in.mixture(1, usualDims, 1)
	grey := backend.Image{Width: in.width, Height: in.height, Colour: pixels, Sampling: backend.Sampling{Scales: 1, Factor: 2}}
	return Trial{
		Name: "pixels to colour and grey", Tolerance: tolerance,
		Cost: cost(100*in.width*in.height, in.width*in.height),
		load: func(r *rig) func() (Result, error) {
			v, err := r.LoadVocabulary(&p, m)
			r.keep(v, err)
			return func() (out Result, _ error) {
				mosaic := colour.Patches(pixels, feature.Layers{Count: 3, Factor: math.Sqrt2})
				for _, src := range []backend.Source{{Mosaic: mosaic}, {Image: &grey}} {
					whole, err := v.Statistics(src, backend.Assignment{}, nil)
					if err != nil {
						return nil, err
					}
					out = append(out, sums(whole[0])...)
				}
				return out, nil
			}
		},
	}
}

func (in inputs) entries() Trial {
	s := in.scene(usualDims, true)
	return Trial{
		Name: "make and read a scene", Tolerance: tolerance,
		Cost: cost(3*in.patches*usualDims*in.components, 3*in.patches*usualDims),
		load: func(r *rig) func() (Result, error) {
			v, err := r.LoadVocabulary(nil, s.mixture)
			r.keep(v, err)
			return func() (Result, error) {
				scene, err := v.Scene(s.source, s.assignment)
				if err != nil {
					return nil, err
				}
				defer scene.Close()
				e, err := scene.Entries()
				return Result{floats(e.Patch...), floats(e.Gaussian...), e.Weight, e.Z.Data}, err
			}
		},
	}
}

func (in inputs) dense() Trial {
	const limit, compared = 30, 4 // Lower peaks lie so close that rounding could reorder them.
	s, lattices := in.scene(usualDims, false), []backend.Lattice{in.lattice(4), in.lattice(8)}
	weights := in.uniform(in.classes, backend.VoteCells*in.components*backend.VoteDims, 0, 1)
	return Trial{
		Name: fmt.Sprintf("dense search, %d classes", in.classes), Tolerance: tolerance,
		Cost: cost(in.patches*in.classes*backend.VoteCells*backend.VoteDims, in.patches*backend.VoteDims),
		load: func(r *rig) func() (Result, error) {
			scene := s.load(r)
			models, err := r.LoadDenseModels(backend.DenseModels{Components: in.components, Weights: weights})
			r.keep(models, err)
			return func() (out Result, _ error) {
				peaks, err := scene.Peaks(lattices, models, -math.MaxFloat32, limit)
				for _, own := range peaks {
					out = append(out, []float32{float32(len(own))})
					for _, p := range own[:min(compared, len(own))] {
						out = append(out, []float32{p.Score}, []float32{float32(p.Left), float32(p.Top)})
					}
				}
				return out, err
			}
		},
	}
}

func (in inputs) encode(s scene) Trial {
	windows, dims := s.windows, s.mixture.Means.Cols
	windows.Edges = windows.Edges[:min(20, windows.Len())*2*(in.grid+1)]
	return Trial{
		Name: fmt.Sprintf("encode %d windows, D=%d", windows.Len(), dims), Tolerance: tolerance, Twinned: PoolBlocks,
		Cost: cost(2*dims*in.patches, dims*in.patches),
		load: func(r *rig) func() (Result, error) {
			scene := s.load(r)
			return func() (out Result, _ error) {
				vectors, err := scene.Encode(windows, backend.Intra)
				for _, v := range vectors {
					out = append(out, floats(v.Blocks...), v.Values)
				}
				return out, err
			}
		},
	}
}

func (in inputs) score(s scene, classes int, n backend.Normalization) Trial {
	dims := s.mixture.Means.Cols
	m := backend.LinearModels{
		Grid: in.grid, Components: in.components, Dims: dims, Normalization: n,
		Weights: in.uniform(classes, backend.Regions(in.grid)*in.components*2*dims, 0, 1), Bias: in.vector(classes, 0, 1),
	}
	t := Trial{
		Name: fmt.Sprintf("score %d × %d, D=%d", in.windows, classes, dims), Tolerance: tolerance,
		Cost: cost(2*dims*(s.visits+in.windows*in.components*classes), dims*in.patches+len(m.Weights.Data)),
		load: func(r *rig) func() (Result, error) {
			scene := s.load(r)
			models, err := r.LoadModels(m)
			r.keep(models, err)
			return func() (Result, error) {
				scores, err := scene.Score(s.windows, models)
				return Result{scores.Data}, err
			}
		},
	}
	if n == backend.SignedSqrt {
		t.Name += ", signed root"
	} else if dims == usualDims {
		t.Twinned = ScoreSplit
	}
	return t
}

func (in inputs) step(components int, twinned Kernels) Trial {
	// At this reach a point has a share in some of the Gaussians, as a descriptor does.
	m := in.mixture(components, in.sampleDims, 4.5)
	m.Means.Row(1)[0] += 30 // too far out for the tensor cores
	x := in.points(in.samples, m)
	t := Trial{
		Name: fmt.Sprintf("EM step, %d × %d, K=%d", x.Rows, x.Cols, components), Tolerance: tolerance, Twinned: twinned,
		Cost: cost(3*len(x.Data)*components, len(x.Data)),
		load: func(r *rig) func() (Result, error) {
			samples, err := r.LoadSamples(x)
			r.keep(samples, err)
			return func() (Result, error) {
				s, logLikelihood, err := samples.Statistics(m, everyPosterior())
				return append(sums(s), floats(logLikelihood)), err
			}
		},
	}
	if twinned == TensorDensities {
		t.Cost.Tensor = 4 * t.Cost.Operations // six products in TF32, which takes twice as long as halves
	}
	return t
}

func (in inputs) network() []Trial {
	trunk, pictures := in.transformer(), make([]*image.RGBA, in.pictures)
	for i := range pictures {
		pictures[i] = in.pixels(in.tokens.Mul(trunk.Patch))
	}
	at := func(precision backend.Precision) loader {
		return func(r *rig) func() (Result, error) {
			network, err := r.LoadNetwork(trunk, precision)
			r.keep(network, err)
			return func() (out Result, _ error) {
				tokens, err := network.Tokens(pictures, []backend.Tap{{Block: in.blocks, Unit: true}})
				for _, tapped := range tokens {
					out = append(out, tapped[0].Data)
				}
				return out, err
			}
		}
	}
	tokens, weights := 1+in.tokens.X*in.tokens.Y, in.blocks*trunk.Dims*(4*trunk.Dims+2*trunk.Hidden)
	plain := cost(in.pictures*tokens*(weights+in.blocks*2*tokens*trunk.Dims), weights/2)
	name, fast := fmt.Sprintf("network, %d × %d tokens", in.pictures, tokens), plain
	fast.Tensor = plain.Operations
	return []Trial{
		{Name: name + ", float32", Tolerance: tolerance, Cost: plain, load: at(backend.Float32)},
		{
			Name: name, Tolerance: halfTolerance, Twinned: TensorNetwork, Cost: fast,
			load: at(backend.Fast), exact: at(backend.Float32),
		},
	}
}
