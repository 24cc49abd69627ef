// Package kernel holds every inner loop that has a vector form, in one table.
//
// A kernel is defined by the portable function of its name. An instruction set
// starts from the portable table and replaces the kernels that it has, in
// table_GOARCH.go; ../asmgen generates those. They check no bounds.
package kernel

import "github.com/fishervec/fishervec/internal/compute/isa"

//go:generate go run -C ../asmgen . -out ../kernel/kernels_amd64.s -stubs ../kernel/stubs_amd64.go -pkg kernel

// Lanes is the widest vector, in floats. Callers pad rows with zeros to a
// multiple of it, so that kernels need no code for a row's tail.
const Lanes = 16

// Table is the kernels of one instruction set.
type Table struct {
	Set   isa.Set
	Panel int // the most columns that Project and LogDensities take at a time

	// Dense SIFT (sift.go).
	Blend     func(dst, src []float32, stride int, weights []float32)
	Gradients func(turn, magnitude, above, row, below []float32, yScale float32)
	Spread    func(bins, turn, magnitude []float32)
	Describe  func(dst, bins []float32, stride, step int, weights []float32, root bool)

	// Projection, posteriors and statistics (mixture.go).
	Standardize  func(dst, x []float32, rows []int32, mean, scale []float32)
	Project      func(dst []float32, dstStride int, x []float32, xStride int, panel []float32, width, dims int)
	LogDensities func(dst []float32, dstStride int, x []float32, xStride int, panel []float32, width, dims int, ahead []float32)
	Largest      func(best []int32, logs []float32, width int)
	Softmax      func(peaks, totals, logs []float32, width int)
	AtLeast      func(found []int32, values []float32, threshold float32) int
	FlagRows     func(flags []uint32, values []float32, threshold float32)
	Moments      func(sums, mass, x, posteriors, means []float32, dims int, flags []uint32, rows uint64)

	// Pooling and scoring windows (pool.go).
	Split       func(ends, members []int32, xs, ys []float32, starts, bands []int32, edges []float32)
	Occupied    func(slots, stops, ends []int32) uint64
	Pool        func(blocks, roots, z, weights []float32, members, slots, stops []int32, ones []float32, firstScale, secondScale float32, start int32)
	Squares     func(energies, blocks []float32, size int)
	SignedRoots func(energies, blocks []float32, size int)
	Score       func(scores []float32, stride int, slots []int32, scales, blocks, weights []float32)

	// Dense search (dense.go). CellNorms and AddCells take whole vectors.
	UnitRows  func(dst, z []float32, stride int, masses, mask []float32, last float32)
	AddVotes  func(table, bins []int32, votes []float32)
	SumRow    func(tables, votes []int32, plane, pitch int)
	CellNorms func(dst []float32, table []int32, right, down int, least, scale float32)
	AddCells  func(scores, norms []float32, tables []int32, plane, right, down int)

	// Keypoint SIFT (keypoint.go). Every set gives the same bits.
	Double       func(dst, near, far []float32)
	Convolve     func(dst, src []float32, taps []Tap)
	ConvolveDown func(dst []float32, dstStride int, src []float32, stride int, taps []Tap)
	MarkPeaks    func(marks []uint8, lower, upper []float32, width int, threshold float32)
	PolarRow     func(magnitude, angle, above, row, below []float32, perRow float32)
	Tally        func(votes *AngleVotes, magnitude, angle, weights []float32, runs []Run)
	Vote         func(sums *CornerSums, magnitude, angle, weights []float32, runs []Run, frame *PatchFrame)

	// Selective search (selective.go). Every set gives the same bits.
	Distances   func(dst []uint16, a, b []Pixel)
	Intersect   func(a, b *Histogram) (color, texture int32)
	Interpolate func(dst, a, b *Histogram, share int16)
	OverlapsAny func(groups []BoxGroup, probe *[5]float32, factor float32) bool

	// Comparing two vectors (compare.go).
	Products     func(x, y []float32) (xy, yy float64)
	Differences  func(x, y []float32) (absolute, squared float64)
	ByteProducts func(x, y []int8) (xy, yy int32)

	// Linear solvers (quantized.go).
	DotQuantized    func(w []float32, blocks []int32, scales []float32, values []int8) float32
	SquareQuantized func(values []int8) int
	AxpyQuantized   func(w []float32, a float32, blocks []int32, scales []float32, values []int8)

	// Converting and resampling rows of pixels (pixels.go). Every set gives the same bits.
	ToRGBA  func(out, y, cb, cr []uint8, shift int)
	AddRow  func(sums []int32, row []uint8, weight int32)
	Combine func(out []uint8, sums, first []int32, weights []float64, taps int, scale float64)
	Luma    func(out []float32, row []uint8)

	// Colour patches (colour.go). Every set gives the same bits.
	ColourBins func(bins []ColourMoments, pixels []uint8, stride int)

	// Windows' templates (hog.go). Every set gives the same bits.
	SumGradients func(sums *GradientSums, lumas *Lumas)
	RootCells    func(cells []int8, sums []int32, length, inverseMean, scale float32)

	// JPEG (dct.go). Every set gives the same bits.
	InverseDCT func(pixels []uint8, stride int, coefficients []int16, quant *[64]int32, side int)

	// A network's strips (network.go).
	FastestBits    int // of the fastest of the three products: 32, 16 or 8
	MultiplyFloats Product[float32]
	MultiplyShorts Product[int32]
	MultiplyBytes  Product[int32]
	ToShorts       func(dst []Words, ranges *Ranges, x []Row)
	ToBytes        func(dst []Words, ranges *Ranges, x []Row)
	LayerNorm      func(dst, x []Row, gain, bias []float32, epsilon float32)
	Gelu           func(x []Row)
	Powers         func(shares *Row, x []Row)
}

// Best returns the fastest kernels that run here. Keep the result: each call makes a table.
func Best() *Table { return For(isa.Best()) }

// For returns a set's kernels. A set that this processor lacks is lowered to the best that it has.
func For(set isa.Set) *Table {
	t := portable()
	t.Set = min(set, isa.Best())
	t.accelerate()
	return t
}

func portable() *Table {
	return &Table{
		Panel: 64, // gonum starts goroutines of its own beyond 64 × 64
		Blend: blend, Gradients: gradients, Spread: spread, Describe: describe,
		Standardize: standardize, Project: project, LogDensities: logDensities, Largest: largest,
		Softmax: softmax, AtLeast: atLeast, FlagRows: flagRows, Moments: moments,
		Split: split, Occupied: occupied, Pool: pool,
		Squares: squares, SignedRoots: signedRoots, Score: score,
		UnitRows: unitRows, AddVotes: addVotes, SumRow: sumRow, CellNorms: cellNorms, AddCells: addCells,
		Double: double, Convolve: convolve, ConvolveDown: convolveDown,
		MarkPeaks: markPeaks, PolarRow: polarRow, Tally: tally, Vote: vote,
		Distances: distances, Intersect: intersect, Interpolate: interpolate, OverlapsAny: overlapsAny,
		Products: products, Differences: differences, ByteProducts: byteProducts,
		DotQuantized: dotQuantized, SquareQuantized: squareQuantized, AxpyQuantized: axpyQuantized,
		ToRGBA: toRGBA, AddRow: addRow, Combine: combine, Luma: luma,
		ColourBins: colourBins, SumGradients: sumGradients, RootCells: rootCells, InverseDCT: inverseDCT,
		FastestBits: 32, MultiplyFloats: multiplyFloats,
		MultiplyShorts: multiplyWords(dotShorts), MultiplyBytes: multiplyWords(dotBytes),
		ToShorts: toShorts, ToBytes: toBytes, LayerNorm: layerNorm, Gelu: gelu, Powers: powers,
	}
}
