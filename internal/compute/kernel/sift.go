package kernel

import (
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// epsilon is float32's, which VLFeat adds to its divisors.
const epsilon = 0x1p-23

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

const signBit = 1 << 31

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ signBit) }

// timesSign is x, negated if of is negative. Signs here are too random to branch on.
func timesSign(x, of float32) float32 {
	return math.Float32frombits(math.Float32bits(x) ^ math.Float32bits(of)&signBit)
}

// blend sets dst, of any length, to a weighted sum of src's rows.
func blend(dst, src []float32, stride int, weights []float32) {
	clear(dst)
	for j, w := range weights {
		blas32.Saxpy(len(dst), w, src[j*stride:], 1, dst, 1)
	}
}

// gradients finds each pixel's gradient, with its direction in eighths of a
// turn, from -4 to 4, by VLFeat's cubic. Row starts one pixel to the left.
func gradients(turn, magnitude, above, row, below []float32, yScale float32) {
	for i := range turn {
		gx, gy := (row[i+2]-row[i])/2, (below[i]-above[i])*yScale
		across, up := abs(gx), abs(gy)+epsilon
		r := (across - up) / (across + up)
		fromVertical := 1 + (0.9675*4/math.Pi-0.1821*4/math.Pi*r*r)*r
		turn[i] = timesSign(2-timesSign(fromVertical, gx), gy)
		magnitude[i] = sqrt(gx*gx + gy*gy)
	}
}

// Tent weighs the pixels that feed a bin, along one axis.
func Tent() [2*backend.BinSize - 1]float32 {
	return [...]float32{1.0 / 3, 2.0 / 3, 1, 2.0 / 3, 1.0 / 3}
}

// spread sums one row of gradients into bins of eight orientations. Bin i takes pixels 3i to 3i+4.
func spread(bins, turn, magnitude []float32) {
	const n = backend.Orientations
	clear(bins)
	for i := range len(bins) / n {
		bin := (*[n]float32)(bins[i*n:])
		for j, w := range Tent() {
			t, m := turn[i*backend.BinSize+j]+n, w*magnitude[i*backend.BinSize+j]
			lower := uint(int32(t))
			upper := (t - float32(int32(t))) * m
			bin[lower%n] += m - upper
			bin[(lower+1)%n] += upper
		}
	}
}

// describe fills dst with the descriptors of patches that are step numbers apart, from four rows of bins.
func describe(dst, bins []float32, stride, step int, weights []float32, root bool) {
	const rowSize = backend.BinsASide * backend.Orientations
	for p := range len(dst) / backend.SIFTDims {
		d := dst[p*backend.SIFTDims:][:backend.SIFTDims]
		for j := range backend.BinsASide {
			for i, v := range bins[j*stride+p*step:][:rowSize] {
				d[j*rowSize+i] = v * weights[j*rowSize+i]
			}
		}
		length := sqrt(dot(d, d))
		if length < backend.MinContrast {
			clear(d)
			continue
		}
		// Clamping at a share of the length saves dividing by it. Floats
		// that are not negative are ordered as their bits are.
		limit := math.Float32bits(backend.SIFTClamp * (length + epsilon))
		for i, v := range d {
			d[i] = math.Float32frombits(min(math.Float32bits(abs(v)), limit))
		}
		if root {
			for i, v := range d {
				d[i] = sqrt(v)
			}
		}
		blas32.Sscal(len(d), 1/sqrt(dot(d, d)), d, 1)
	}
}
