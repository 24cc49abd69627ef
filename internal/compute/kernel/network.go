package kernel

import "math"

// A network's tokens go through the kernels in strips. A strip has a row for each
// number of a token, and a token in each lane. So norms, softmaxes and a token's
// own scale need no sums across a vector, and a product broadcasts its weights.
const (
	Strip       = 32 // tokens
	OutputGroup = 8  // a product makes so many rows at a time

	// ShortLevels bounds what ToShorts gives. The products of 128 such pairs fit in 32 bits.
	ShortLevels = 4095
	byteLevels  = 255

	leastStep  = 1e-30 // of a token whose numbers are all equal
	leastPower = -64   // of 2, which keeps products clear of subnormal numbers
)

type (
	// Row is one number of each token of a strip.
	Row = [Strip]float32
	// Words is two or four consecutive numbers of each token, as integers, the first in the low bits.
	Words = [Strip]int32
	// Ranges says what the numbers u of each token stand for: Low + Step·u.
	Ranges = struct{ Step, Low Row }
	// Terms finish one output of a product. Its weights w stand for Scale·w, and those total Sum.
	Terms = struct{ Scale, Sum, Bias float32 }
)

// A Product sets dst to W·x + bias, or adds that. The weights hold, for each group of
// outputs and then each of x's rows, those outputs' words. It takes at least one of each.
type Product[T float32 | int32] func(
	dst []Row, x [][Strip]T, ranges *Ranges, weights [][OutputGroup]T, terms []Terms, add bool)

func conclude(dst []Row, token int, sums [OutputGroup]float32, ranges *Ranges, terms []Terms, add bool) {
	for i, t := range terms[:OutputGroup] {
		v := sums[i]*ranges.Step[token]*t.Scale + ranges.Low[token]*t.Sum + t.Bias
		if add {
			v += dst[i][token]
		}
		dst[i][token] = v
	}
}

func multiplyFloats(dst, x []Row, ranges *Ranges, weights [][OutputGroup]float32, terms []Terms, add bool) {
	for first := 0; first < len(dst); first += OutputGroup {
		group := weights[first/OutputGroup*len(x):][:len(x)]
		for token := range Strip {
			var s0, s1, s2, s3, s4, s5, s6, s7 float32
			for k := range group {
				w, v := &group[k], x[k][token]
				s0, s1, s2, s3 = s0+w[0]*v, s1+w[1]*v, s2+w[2]*v, s3+w[3]*v
				s4, s5, s6, s7 = s4+w[4]*v, s5+w[5]*v, s6+w[6]*v, s7+w[7]*v
			}
			conclude(dst[first:], token, [...]float32{s0, s1, s2, s3, s4, s5, s6, s7}, ranges, terms[first:], add)
		}
	}
}

func multiplyWords(dot func(x, w int32) int32) Product[int32] {
	return func(dst []Row, x []Words, ranges *Ranges, weights [][OutputGroup]int32, terms []Terms, add bool) {
		for first := 0; first < len(dst); first += OutputGroup {
			for token := range Strip {
				var sums [OutputGroup]float32
				for i := range sums {
					var sum int32
					for k := range x {
						sum += dot(x[k][token], weights[first/OutputGroup*len(x)+k][i])
					}
					sums[i] = float32(sum)
				}
				conclude(dst[first:], token, sums, ranges, terms[first:], add)
			}
		}
	}
}

// dotShorts takes signed halves of both words.
func dotShorts(x, w int32) int32 { return int32(int16(x))*int32(int16(w)) + (x>>16)*(w>>16) }

// dotBytes takes unsigned bytes of x, and signed ones of w.
func dotBytes(x, w int32) (sum int32) {
	for shift := 0; shift < 32; shift += 8 {
		sum += int32(uint8(x>>shift)) * int32(int8(w>>shift))
	}
	return sum
}

// toShorts rounds each token to ±ShortLevels, with a Low of 0.
func toShorts(dst []Words, ranges *Ranges, x []Row) {
	for token := range Strip {
		least, most := bounds(x, token)
		ranges.Low[token], ranges.Step[token] = 0, max(max(-least, most)*(1.0/ShortLevels), leastStep)
	}
	pack(dst, ranges, x, 16)
}

// toBytes rounds each token to the levels 0 to 255, from its least number to its greatest.
func toBytes(dst []Words, ranges *Ranges, x []Row) {
	for token := range Strip {
		least, most := bounds(x, token)
		ranges.Low[token], ranges.Step[token] = least, max((most-least)*(1.0/byteLevels), leastStep)
	}
	pack(dst, ranges, x, 8)
}

func bounds(x []Row, token int) (least, most float32) {
	least, most = x[0][token], x[0][token]
	for k := range x {
		least, most = min(least, x[k][token]), max(most, x[k][token])
	}
	return least, most
}

func pack(dst []Words, ranges *Ranges, x []Row, bits int) {
	clear(dst)
	for k := range x {
		for token, v := range &x[k] {
			level := int32(math.RoundToEven(float64((v - ranges.Low[token]) * (1 / ranges.Step[token]))))
			dst[k*bits/32][token] |= level & (1<<bits - 1) << (k * bits % 32)
		}
	}
}

// layerNorm gives each token a mean of 0 and a variance of 1, then each row its gain and bias.
func layerNorm(dst, x []Row, gain, bias []float32, epsilon float32) {
	for token := range Strip {
		var mean, variance float32
		for k := range x {
			mean += x[k][token]
		}
		mean /= float32(len(x))
		for k := range x {
			variance += (x[k][token] - mean) * (x[k][token] - mean)
		}
		scale := float32(1 / math.Sqrt(float64(variance/float32(len(x))+epsilon)))
		for k := range x {
			dst[k][token] = (x[k][token]-mean)*scale*gain[k] + bias[k]
		}
	}
}

// gelu replaces each u by u·Φ(u). Generated code errs by under 1e-6.
func gelu(x []Row) {
	for k := range x {
		for token, u := range &x[k] {
			x[k][token] = u * float32(1+math.Erf(float64(u)/math.Sqrt2)) / 2
		}
	}
}

// powers is a softmax in base 2, but for its last step. It replaces each u by
// 2^(u − its token's greatest), and leaves 1 over their total in shares.
func powers(shares *Row, x []Row) {
	for token := range Strip {
		_, most := bounds(x, token)
		var total float32
		for k := range x {
			x[k][token] = float32(math.Exp(float64(max(x[k][token]-most, leastPower)) * math.Ln2))
			total += x[k][token]
		}
		shares[token] = 1 / total
	}
}
