package backend

import "math"

// Half is an IEEE 754 number of 16 bits.
type Half uint16

const (
	halfSign     = 0x8000
	halfInfinity = 0x7c00
	halfShift    = 13 // the bits of a float32's fraction that it lacks
	halfUnit     = 0x1p-24
	halfRebias   = (127 - 15) << 23
)

// ToHalf rounds to the nearest, ties to even. What is too large, or not a number, becomes infinite.
func ToHalf(v float32) Half {
	bits := math.Float32bits(v)
	sign, size := Half(bits>>16)&halfSign, bits&^(1<<31)
	if small := math.Float32frombits(size); small < 0x1p-14 {
		return sign | Half(math.RoundToEven(float64(small)/halfUnit))
	}
	rounded := (size - halfRebias + 1<<(halfShift-1) - 1 + size>>halfShift&1) >> halfShift
	return sign | Half(min(rounded, halfInfinity))
}

// AllFinite says whether none is infinite or a NaN.
func AllFinite(halves []Half) bool {
	var carries Half // A full exponent, plus one, reaches the sign.
	for _, h := range halves {
		carries |= h&halfInfinity + 1<<10
	}
	return carries&halfSign == 0
}

// Float is the value of a finite number.
func (h Half) Float() float32 {
	size := uint32(h&^halfSign)<<halfShift + halfRebias
	if h&halfInfinity == 0 {
		size = math.Float32bits(float32(h&^halfSign) * halfUnit)
	}
	return math.Float32frombits(uint32(h&halfSign)<<16 | size)
}
