//go:build cuda && cgo && linux && amd64

package gpu

import (
	"math"

	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

// expansion is a mixture as kernels/tensor.cu takes it. With y = x − centre, m = μ − centre
// and p = 1/σ², a log-density is
//
//	logConstant − Σ p·m²/2 + Σ (p·m·y − p·y²/2)
//
// For a Gaussian that is R of its own deviations from the centre, and a point that is r from
// the Gaussian, the terms' sizes add up to at most S = (2R + r)²/2. In units of 2⁻²³·S the TF32
// parts lose 6, the rounding of the operands 2, the tensor cores' truncations 41, and the sum of
// up to eight runs of 16 dimensions and the constant 5. So the error is under 2⁻¹⁷·S, beside
// the rounding of the result.
type expansion struct {
	centre arg
	// coefficients are the fragments of p·m and −p/2, at coefficientAt.
	coefficients arg
	constants    arg // −∞ for the padding and for listed Gaussians
	// listed Gaussians are not expanded, because their error could be large.
	listed      arg
	listedCount int
}

const (
	// maxReach is the largest R that is expanded. Nearly all of a SIFT vocabulary is within it; flat patches are at hundreds.
	maxReach        = 16
	maxExpandedDims = 128
	// Precisions within this factor of 1 keep squares and coefficients in float32's range.
	maxPrecision = 1 << 60
	// A listed Gaussian costs several expanded ones, so no more than one in this many may be.
	listedShare = 8
)

// hasFastTF32 holds for A100, H100 and B200. Others' tensor cores take as long over one TF32
// product as float32 does, and an expansion needs six where subtracting needs three.
func (info cardInfo) hasFastTF32() bool {
	return info.capability() == 80 || info.capability() == 90 || info.capability() == 100
}

// expand returns nil if m gains nothing from tensor cores. logConstants are packMixture's.
func (w *work) expand(m backend.Mixture, logConstants []float32) *expansion {
	components, dims := m.Means.Rows, m.Means.Cols
	tensor := w.card.hasFastTF32() && !w.card.replaced.Has(trial.TensorDensities)
	if !tensor || components < tileColumns || dims > maxExpandedDims {
		return nil
	}
	l, centre := layOutMixture(components, dims), centreOf(m)
	coefficients, constants := make([]float32, 4*l.pitch*l.columns), make([]float32, l.columns)
	var listed []int32
	for k := range constants {
		constants[k] = float32(math.Inf(-1))
		if k >= components {
			continue
		}
		means := m.Means.Row(k)
		squaredReach, inRange := 0.0, true
		for dim, variance := range m.Variances.Row(k) {
			offset, precision := float64(means[dim])-float64(centre[dim]), 1/float64(variance)
			for power, value := range [2]float32{float32(precision * offset), float32(-precision / 2)} {
				at, high := coefficientAt(k, dim, power, l.columns), toTF32(value)
				coefficients[at], coefficients[at+2] = high, toTF32(value-high)
			}
			squaredReach += precision * offset * offset
			inRange = inRange && precision < maxPrecision && variance < maxPrecision
		}
		if inRange && squaredReach <= maxReach*maxReach {
			constants[k] = float32(float64(logConstants[k]) - squaredReach/2)
		} else {
			listed = append(listed, int32(k))
		}
	}
	if len(listed) > components/listedShare {
		return nil
	}
	return &expansion{w.send(bytesOf(centre)), w.send(bytesOf(coefficients)), w.send(bytesOf(constants)), w.send(bytesOf(listed)), len(listed)}
}

// coefficientAt places the high part of the coefficient of y (power 0) or y² (power 1); its low part is two on.
// They go by run of tileDepth dimensions, by eight Gaussians, by product and by lane, and a lane has two dimensions.
func coefficientAt(k, dim, power, columns int) int {
	const products = 4
	octet, product, lane := (dim/tileDepth*columns+k)/8, 2*power+dim%4/2, k%8*4+dim%tileDepth/4
	return ((octet*products+product)*warp+lane)*4 + dim%2
}

func toTF32(x float32) float32 { return math.Float32frombits((math.Float32bits(x) + 0x1000) &^ 0x1fff) }

// centreOf is the mixture's mean, padded to a pitch.
func centreOf(m backend.Mixture) []float32 {
	sums, total := make([]float64, m.Means.Cols), 0.0
	for k, weight := range m.Weights {
		total += float64(weight)
		for dim, mean := range m.Means.Row(k) {
			sums[dim] += float64(weight) * float64(mean)
		}
	}
	centre := make([]float32, pitchOf(len(sums)))
	for dim, sum := range sums {
		centre[dim] = float32(sum / total)
	}
	return centre
}
