//go:build !purego

package kernel

import "github.com/fishervec/fishervec/internal/compute/isa"

// accelerate replaces the portable kernels with those of t.Set.
func (t *Table) accelerate() {
	if t.Set < isa.NEON {
		return
	}
	t.Panel = 16
	t.Blend, t.Gradients, t.Spread, t.Describe = blendNEON, gradientsNEON, spreadNEON, describeNEON
	t.Standardize, t.Project, t.LogDensities, t.Largest = standardizeNEON, projectNEON, logDensitiesNEON, largestNEON
	t.Softmax, t.AtLeast, t.FlagRows, t.Moments = softmaxNEON, atLeastNEON, flagRowsNEON, momentsNEON
	t.Split, t.Occupied, t.Pool = splitNEON, occupiedNEON, poolNEON
	t.Squares, t.SignedRoots, t.Score = squaresNEON, signedRootsNEON, scoreNEON
	t.UnitRows, t.AddVotes, t.CellNorms, t.AddCells = unitRowsNEON, addVotesNEON, cellNormsNEON, addCellsNEON
	t.Double, t.Convolve, t.ConvolveDown = doubleWithNEON, convolveWithNEON, convolveDownNEON
	t.MarkPeaks, t.PolarRow, t.Tally, t.Vote = markPeaksNEON, polarRowWithNEON, tallyNEON, voteNEON
	t.Distances, t.Intersect, t.Interpolate, t.OverlapsAny = distancesWithNEON, intersectNEON, interpolateNEON, overlapsAnyNEON
	t.Products, t.Differences, t.ByteProducts = productsNEON, differencesNEON, byteProductsNEON
	t.DotQuantized, t.SquareQuantized, t.AxpyQuantized = dotQuantizedWithNEON, squareQuantizedWithNEON, axpyQuantizedWithNEON
	t.ToRGBA, t.AddRow, t.Combine, t.Luma = toRGBAWithNEON, addRowWithNEON, combineWithNEON, lumaWithNEON
	t.ColourBins, t.InverseDCT = colourBinsWithNEON, inverseDCTWithNEON
	t.MultiplyFloats, t.LayerNorm, t.Gelu, t.Powers = multiplyFloatsNEON, layerNormNEON, geluNEON, powersNEON
}

// The functions below give a generated kernel the shapes that it takes, and the rest to the portable one.

func doubleWithNEON(dst, near, far []float32) {
	n := len(dst) &^ 7
	doubleNEON(dst[:n], near, far)
	double(dst[n:], near[n/2:], far[n/2:])
}

func convolveWithNEON(dst, src []float32, taps []Tap) {
	n := len(dst) &^ 3
	convolveNEON(dst[:n], src, taps)
	convolve(dst[n:], src[n:], taps)
}

func polarRowWithNEON(magnitude, angle, above, row, below []float32, perRow float32) {
	n, series := len(magnitude)&^7, arctangent()
	polarRowNEON(magnitude[:n], angle, above, row, below, perRow, &series)
	polarRow(magnitude[n:], angle[n:], above[n:], row[n:], below[n:], perRow)
}

func distancesWithNEON(dst []uint16, a, b []Pixel) {
	n := len(dst) &^ 3
	distancesNEON(dst[:n], a[:n], b[:n])
	distances(dst[n:], a[n:], b[n:])
}

func dotQuantizedWithNEON(w []float32, blocks []int32, scales []float32, values []int8) float32 {
	if width := vectorWidth(w, blocks, values); width > 0 {
		return dotQuantizedNEON(w, blocks, scales, values, width)
	}
	return dotQuantized(w, blocks, scales, values)
}

func squareQuantizedWithNEON(values []int8) int {
	if n := len(values); n%16 == 0 && n <= MaxByteProducts {
		return int(squareQuantizedNEON(values))
	}
	return squareQuantized(values)
}

func axpyQuantizedWithNEON(w []float32, a float32, blocks []int32, scales []float32, values []int8) {
	if width := vectorWidth(w, blocks, values); width > 0 {
		axpyQuantizedNEON(w, blocks, scales, values, width, a)
		return
	}
	axpyQuantized(w, a, blocks, scales, values)
}

func toRGBAWithNEON(out, y, cb, cr []uint8, shift int) {
	n := len(y) &^ 7
	toRGBANEON(out[:4*n], y[:n], cb[:n>>shift], cr[:n>>shift], shift)
	toRGBA(out[4*n:], y[n:], cb[n>>shift:], cr[n>>shift:], shift)
}

func addRowWithNEON(sums []int32, row []uint8, weight int32) {
	n := len(row) &^ 15
	addRowNEON(sums[:n], row[:n], weight)
	addRow(sums[n:], row[n:], weight)
}

func combineWithNEON(out []uint8, sums, first []int32, weights []float64, taps int, scale float64) {
	if n := len(first); n > 0 {
		_ = sums[4*(int(first[n-1])+taps)-1] // first ascends, so this bounds them all
		combineNEON(out[:4*n], sums, first, weights[:n*taps], taps, scale)
	}
}

func lumaWithNEON(out []float32, row []uint8) {
	n := len(out) &^ 7
	lumaNEON(out[:n], row[:4*n])
	luma(out[n:], row[4*n:])
}

func colourBinsWithNEON(bins []ColourMoments, pixels []uint8, stride int) {
	if len(bins) > 0 {
		_ = pixels[(ColourBin-1)*stride+4*ColourBin*len(bins)-1]
		divisors := colourDivisors()
		colourBinsNEON(bins, pixels, stride, &divisors)
	}
}

func inverseDCTWithNEON(pixels []uint8, stride int, coefficients []int16, quant *[64]int32, side int) {
	_ = pixels[(side-1)*stride+len(coefficients)/64*side-1]
	switch side {
	case 8:
		inverseDCT8NEON(pixels, stride, coefficients, quant)
	case 4:
		inverseDCT4NEON(pixels, stride, coefficients, quant)
	default:
		inverseDCT2NEON(pixels, stride, coefficients, quant)
	}
}
