//go:build !purego

package kernel

import "github.com/fishervec/fishervec/internal/compute/isa"

// accelerate replaces the portable kernels with those of t.Set.
func (t *Table) accelerate() {
	if t.Set >= isa.AVX2 {
		t.useAVX2()
	}
	if t.Set >= isa.AVX512 {
		t.useAVX512()
	}
}

func (t *Table) useAVX2() {
	t.Panel = 16
	t.Blend, t.Gradients, t.Spread, t.Describe = blendAVX2, gradientsAVX2, spreadAVX2, describeAVX2
	t.Standardize, t.Project, t.LogDensities, t.Largest = standardizeAVX2, projectAVX2, logDensitiesAVX2, largestAVX2
	t.Softmax, t.AtLeast, t.FlagRows, t.Moments = softmaxAVX2, atLeastAVX2, flagRowsAVX2, momentsAVX2
	t.Split, t.Occupied, t.Pool = splitAVX2, occupiedAVX2, poolAVX2
	t.Squares, t.SignedRoots, t.Score = squaresAVX2, signedRootsAVX2, scoreAVX2
	t.UnitRows, t.AddVotes, t.CellNorms, t.AddCells = unitRowsAVX2, addVotesAVX2, cellNormsAVX2, addCellsAVX2
	t.Double, t.Convolve, t.ConvolveDown = doubleWithAVX2, convolveWithAVX2, convolveDownAVX2
	t.MarkPeaks, t.PolarRow, t.Tally, t.Vote = markPeaksAVX2, polarRowWithAVX2, tallyAVX2, voteAVX2
	t.Distances, t.Intersect, t.Interpolate, t.OverlapsAny = distancesWithAVX2, intersectAVX2, interpolateAVX2, overlapsAnyAVX2
	t.Products, t.Differences = withRest(16, productsAVX2, products), withRest(16, differencesAVX2, differences)
	t.ByteProducts = withRest(64, byteProductsAVX2, byteProducts)
	t.DotQuantized, t.SquareQuantized, t.AxpyQuantized = dotQuantizedWithAVX2, squareQuantizedWithAVX2, axpyQuantizedWithAVX2
	t.ToRGBA, t.AddRow, t.Combine, t.Luma = toRGBAWithAVX2, addRowWithAVX2, combineWithAVX2, lumaWithAVX2
	t.SumRow, t.SumGradients, t.RootCells = sumRowAVX2, sumGradientsAVX2, rootCellsAVX2
	t.ColourBins, t.InverseDCT = colourBinsWithAVX2, inverseDCTWithAVX2
	t.FastestBits, t.MultiplyFloats, t.MultiplyShorts = 16, multiplyFloatsAVX2, multiplyShortsAVX2
	t.ToShorts, t.LayerNorm, t.Gelu, t.Powers = toShortsAVX2, layerNormAVX2, geluAVX2, powersAVX2
}

// useAVX512 leaves the kernels that gain nothing from width: selective search
// waits for union-find, and eight orientations fill no wider vector.
func (t *Table) useAVX512() {
	t.Panel = 64
	t.Blend, t.Gradients, t.Describe = blendAVX512, gradientsAVX512, describeAVX512
	t.Standardize, t.Project, t.LogDensities, t.Largest = standardizeAVX512, projectAVX512, logDensitiesAVX512, largestAVX512
	t.Softmax, t.AtLeast, t.FlagRows, t.Moments = softmaxAVX512, atLeastAVX512, flagRowsAVX512, momentsAVX512
	t.Split, t.Occupied, t.Pool = splitAVX512, occupiedAVX512, poolAVX512
	t.Squares, t.SignedRoots, t.Score = squaresAVX512, signedRootsAVX512, scoreAVX512
	t.UnitRows, t.AddVotes, t.CellNorms, t.AddCells = unitRowsAVX512, addVotesAVX512, cellNormsAVX512, addCellsAVX512
	t.DotQuantized, t.AxpyQuantized = dotQuantizedWithAVX512, axpyQuantizedWithAVX512
	t.Convolve, t.ConvolveDown = convolveWithAVX512, convolveDownAVX512
	t.MarkPeaks, t.PolarRow, t.Vote = markPeaksAVX512, polarRowWithAVX512, voteAVX512
	t.MultiplyFloats, t.MultiplyShorts = multiplyFloatsAVX512, multiplyShortsAVX512
	t.ToShorts, t.LayerNorm, t.Gelu, t.Powers = toShortsAVX512, layerNormAVX512, geluAVX512, powersAVX512
	if isa.HasVNNI() {
		t.FastestBits, t.MultiplyShorts = 8, multiplyShortsVNNI
		t.MultiplyBytes, t.ToBytes = multiplyBytesVNNI, toBytesAVX512
	}
}

// The functions below give a generated kernel the shapes that it takes, and the rest to a narrower one.

// convolveVectors is how many vectors the convolutions make at a time, and so the least that they take.
const convolveVectors = 4

func convolveWithAVX512(dst, src []float32, taps []Tap) {
	if len(dst) < convolveVectors*16 {
		convolveWithAVX2(dst, src, taps)
		return
	}
	convolveAVX512(dst, src, taps)
}

func convolveWithAVX2(dst, src []float32, taps []Tap) {
	if len(dst) < convolveVectors*8 {
		convolve(dst, src, taps)
		return
	}
	convolveAVX2(dst, src, taps)
}

func doubleWithAVX2(dst, near, far []float32) {
	if len(dst) < 2*8 {
		double(dst, near, far)
		return
	}
	doubleAVX2(dst, near, far)
}

func polarRowWithAVX512(magnitude, angle, above, row, below []float32, perRow float32) {
	if len(magnitude) < 4*16 {
		polarRowWithAVX2(magnitude, angle, above, row, below, perRow)
		return
	}
	series := arctangent()
	polarRowAVX512(magnitude, angle, above, row, below, perRow, &series)
}

func polarRowWithAVX2(magnitude, angle, above, row, below []float32, perRow float32) {
	if len(magnitude) < 2*8 {
		polarRow(magnitude, angle, above, row, below, perRow)
		return
	}
	series := arctangent()
	polarRowAVX2(magnitude, angle, above, row, below, perRow, &series)
}

func distancesWithAVX2(dst []uint16, a, b []Pixel) {
	whole := len(dst) &^ 7
	distancesAVX2(dst[:whole], a[:whole], b[:whole])
	distances(dst[whole:], a[whole:], b[whole:])
}

// withRest adds the sums over whole steps of two vectors to those over the rest.
func withRest[T float32 | int8, S float64 | int32](step int, steps, rest func(x, y []T) (S, S)) func(x, y []T) (S, S) {
	return func(x, y []T) (first, second S) {
		whole := len(x) &^ (step - 1)
		if whole > 0 {
			first, second = steps(x[:whole], y[:whole])
		}
		a, b := rest(x[whole:], y[whole:])
		return first + a, second + b
	}
}

func dotQuantizedWithAVX512(w []float32, blocks []int32, scales []float32, values []int8) float32 {
	if width := vectorWidth(w, blocks, values); width > 0 && width%32 == 0 {
		return dotQuantizedAVX512(w, blocks, scales, values, width)
	}
	return dotQuantizedWithAVX2(w, blocks, scales, values)
}

func axpyQuantizedWithAVX512(w []float32, a float32, blocks []int32, scales []float32, values []int8) {
	if width := vectorWidth(w, blocks, values); width > 0 && width%32 == 0 {
		axpyQuantizedAVX512(w, blocks, scales, values, width, a)
		return
	}
	axpyQuantizedWithAVX2(w, a, blocks, scales, values)
}

func dotQuantizedWithAVX2(w []float32, blocks []int32, scales []float32, values []int8) float32 {
	if width := vectorWidth(w, blocks, values); width > 0 {
		return dotQuantizedAVX2(w, blocks, scales, values, width)
	}
	return dotQuantized(w, blocks, scales, values)
}

func squareQuantizedWithAVX2(values []int8) int {
	// Up to 2¹⁶ squares fit in 32 bits.
	if n := len(values); n > 0 && n%16 == 0 && n <= 1<<16 {
		return int(squareQuantizedAVX2(values))
	}
	return squareQuantized(values)
}

func axpyQuantizedWithAVX2(w []float32, a float32, blocks []int32, scales []float32, values []int8) {
	if width := vectorWidth(w, blocks, values); width > 0 {
		axpyQuantizedAVX2(w, blocks, scales, values, width, a)
		return
	}
	axpyQuantized(w, a, blocks, scales, values)
}

func toRGBAWithAVX2(out, y, cb, cr []uint8, shift int) {
	n := len(y) &^ 7
	switch {
	case n == 0:
	case shift == 0:
		toRGBAAVX2(out[:4*n], y[:n], cb[:n], cr[:n])
	default:
		pairsToRGBAAVX2(out[:4*n], y[:n], cb[:n/2], cr[:n/2])
	}
	toRGBA(out[4*n:], y[n:], cb[n>>shift:], cr[n>>shift:], shift)
}

func addRowWithAVX2(sums []int32, row []uint8, weight int32) {
	n := len(row) &^ 31
	if n > 0 {
		addRowAVX2(sums[:n], row[:n], weight)
	}
	addRow(sums[n:], row[n:], weight)
}

func combineWithAVX2(out []uint8, sums, first []int32, weights []float64, taps int, scale float64) {
	n := len(first) &^ 1
	if n > 0 {
		_ = sums[4*(int(first[n-1])+taps)-1] // first ascends, so this bounds them all
		combineAVX2(out[:4*n], sums, first[:n], weights[:n*taps], taps, scale)
	}
	combine(out[4*n:], sums, first[n:], weights[n*taps:], taps, scale)
}

func lumaWithAVX2(out []float32, row []uint8) {
	n := len(out) &^ 7
	if n > 0 {
		lumaAVX2(out[:n], row[:4*n])
	}
	luma(out[n:], row[4*n:])
}

func colourBinsWithAVX2(bins []ColourMoments, pixels []uint8, stride int) {
	n, divisors := len(bins)&^1, colourDivisors()
	if n > 0 {
		_ = pixels[(ColourBin-1)*stride+4*ColourBin*n-1]
		colourBinsAVX2(bins[:n], pixels, stride, &divisors)
	}
	colourBins(bins[n:], pixels[4*ColourBin*n:], stride)
}

func inverseDCTWithAVX2(pixels []uint8, stride int, coefficients []int16, quant *[64]int32, side int) {
	_ = pixels[(side-1)*stride+len(coefficients)/64*side-1]
	switch side {
	case 8:
		inverseDCT8AVX2(pixels, stride, coefficients, quant)
	case 4:
		inverseDCT4AVX2(pixels, stride, coefficients, quant)
	default:
		inverseDCT2AVX2(pixels, stride, coefficients, quant)
	}
}
