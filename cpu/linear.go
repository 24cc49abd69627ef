package cpu

import (
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/kernel"
)

// linear is a network's matrix, laid out for the product of so many bits.
type linear struct {
	bits   int
	floats [][kernel.OutputGroup]float32
	words  [][kernel.OutputGroup]int32
	terms  []kernel.Terms
}

// packLinear rounds each row of l on its own scale. An output is multiplied by its factor.
func packLinear(l backend.Linear, bits int, factor func(output int) float32) linear {
	row := make([]float32, l.Inputs())
	depth := len(row) * bits / 32
	packed := linear{bits: bits, terms: make([]kernel.Terms, len(l.Bias))}
	if size := len(l.Bias) / kernel.OutputGroup * depth; bits == 32 {
		packed.floats = make([][kernel.OutputGroup]float32, size)
	} else {
		packed.words = make([][kernel.OutputGroup]int32, size)
	}
	for output, bias := range l.Bias {
		l.Row(row, output)
		first, place := output/kernel.OutputGroup*depth, output%kernel.OutputGroup
		scale, sum := float32(1), float32(0)
		switch bits {
		case 32:
			for k, w := range row {
				packed.floats[first+k][place] = w
			}
		case 16:
			scale = packShorts(packed.words[first:][:depth], place, row)
		default:
			scale, sum = packBytes(packed.words[first:][:depth], place, row)
		}
		f := factor(output)
		packed.terms[output] = kernel.Terms{Scale: scale * f, Sum: sum * f, Bias: bias * f}
	}
	return packed
}

// leastScale stands for that of a row of zeros.
const leastScale = 1e-30

// greatestSize compares bits, which order sizes as floats do, in fewer instructions.
func greatestSize(row []float32) float32 {
	var greatest uint32
	for _, w := range row {
		greatest = max(greatest, math.Float32bits(w)&math.MaxInt32)
	}
	return math.Float32frombits(greatest)
}

// nearest rounds a number under 2²² in size: adding 1.5·2²³ leaves it in the low bits.
func nearest(v float32) int32 {
	const rounder = 0x1.8p23
	return int32(math.Float32bits(v+rounder) - math.Float32bits(rounder))
}

// packShorts takes the finest scale at which no sum of products can pass 32 bits.
func packShorts(words [][kernel.OutputGroup]int32, place int, row []float32) (scale float32) {
	var length float32
	for _, w := range row {
		length += math.Float32frombits(math.Float32bits(w) & math.MaxInt32)
	}
	room := float32(math.MaxInt32/kernel.ShortLevels - len(row)) // less what rounding may add
	scale = max(greatestSize(row)/math.MaxInt16, length/room, leastScale)
	per := 1 / scale
	for k := range words {
		words[k][place] = nearest(row[2*k]*per)&0xffff | nearest(row[2*k+1]*per)<<16
	}
	return scale
}

// packBytes also returns the sum of the rounded weights.
func packBytes(words [][kernel.OutputGroup]int32, place int, row []float32) (scale, sum float32) {
	scale = max(greatestSize(row)/math.MaxInt8, leastScale)
	per, total := 1/scale, int32(0)
	for k := range words {
		w := (*[4]float32)(row[4*k:])
		a, b, c, d := nearest(w[0]*per), nearest(w[1]*per), nearest(w[2]*per), nearest(w[3]*per)
		words[k][place] = a&0xff | b&0xff<<8 | c&0xff<<16 | d<<24
		total += a + b + c + d
	}
	return scale, scale * float32(total)
}

// operand is a strip as a product takes it.
type operand struct {
	floats []kernel.Row
	words  []kernel.Words
	ranges kernel.Ranges
}

// set rounds x to so many bits. At 32 it keeps x itself.
func (o *operand) set(k *kernel.Table, x []kernel.Row, bits int) {
	if bits == 32 {
		o.floats, o.ranges = x, kernel.Ranges{}
		for token := range o.ranges.Step {
			o.ranges.Step[token] = 1
		}
		return
	}
	if o.words = resize(o.words, len(x)*bits/32); bits == 16 {
		k.ToShorts(o.words, &o.ranges, x)
	} else {
		k.ToBytes(o.words, &o.ranges, x)
	}
}

// multiply sets dst to l's first outputs for an operand of as many bits, or adds them.
func (l *linear) multiply(k *kernel.Table, dst []kernel.Row, x *operand, add bool) {
	switch l.bits {
	case 32:
		k.MultiplyFloats(dst, x.floats, &x.ranges, l.floats, l.terms, add)
	case 16:
		k.MultiplyShorts(dst, x.words, &x.ranges, l.words, l.terms, add)
	default:
		k.MultiplyBytes(dst, x.words, &x.ranges, l.words, l.terms, add)
	}
}
