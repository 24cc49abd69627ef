package main

import (
	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/fishervec/fishervec/internal/compute/asmgen/series"
)

// These equal package kernel's.
const (
	stripBytes  = 4 * 32
	outputGroup = 8
	shortLevels = 4095
	byteLevels  = 255
	leastStep   = 1e-30
	leastPower  = -64

	rangesType = "*struct{ Step, Low [32]float32 }"
	termsBytes = 12
)

// weightsAhead is how far ahead a product asks for weights, which come from the last cache.
const weightsAhead = 2048

// product is the frame of the three products. With AVX-512 a step loads 2 vectors and
// 8 weights for 16 multiply-adds, so two multipliers never wait for two loads a cycle,
// nor for a latency of up to 8. AVX2 covers the same tile in four passes of 2 by 4.
func (g *generator) product(name, word, term string, multiplyAdd func(w, x, sum, scratch op)) {
	g.function(name, "(dst [][32]float32, x [][32]"+word+", ranges "+rangesType+", weights [][8]"+word+
		", terms []struct{ Scale, Sum, Bias float32 }, add bool)",
		"sum = Σₖ "+term,
		"dst[i][t] = sum*Step[t]*Scale[i] + Low[t]*Sum[i] + Bias[i], or += if add")
	outputs := g.lanes / 2
	dst, dstEnd, xEnd := pointer("dst"), stripEnd("dst"), stripEnd("x")
	group, terms, ranges, add := pointer("weights"), pointer("terms"), integer("ranges"), x86.GP64()
	x86.MOVBQZX(address("add"), add)
	spare := func(i int) op { return g.v(2*outputs + i) }
	g.repeat(dst, dstEnd, func() {
		weights := x86.GP64()
		for lane := 0; lane < stripBytes; lane += g.bytes(2) {
			for first := 0; first < outputGroup; first += outputs {
				g.clear(0, 2*outputs)
				x := pointer("x")
				x86.MOVQ(group, weights)
				g.repeat(x, xEnd, func() {
					x86.VMOVUPS(at(x, lane), spare(0))
					x86.VMOVUPS(at(x, lane+g.bytes(1)), spare(1))
					x86.PREFETCHT0(at(weights, weightsAhead))
					for i := range outputs {
						x86.VBROADCASTSS(at(weights, 4*(first+i)), spare(2))
						multiplyAdd(spare(2), spare(0), g.v(2*i), spare(3))
						multiplyAdd(spare(2), spare(1), g.v(2*i+1), spare(3))
					}
					advance(weights, 4*outputGroup)
					advance(x, stripBytes)
				})
				place := func(i int) operand.Mem { return at(dst, (first+i/2)*stripBytes+lane+g.bytes(i%2)) }
				for i := range 2 * outputs {
					sum, token, own := g.v(i), at(ranges, lane+g.bytes(i%2)), at(terms, (first+i/2)*termsBytes)
					if i%2 == 0 {
						for j := range 3 {
							x86.VBROADCASTSS(own.Offset(4*j), spare(j))
						}
					}
					if word == "int32" {
						x86.VCVTDQ2PS(sum, sum)
					}
					x86.VMULPS(token, sum, sum)
					x86.VFMADD213PS(spare(2), spare(0), sum)
					x86.VFMADD231PS(token.Offset(stripBytes), spare(1), sum)
				}
				g.unlessZero(add, func() {
					for i := range 2 * outputs {
						x86.VADDPS(place(i), g.v(i), g.v(i))
					}
				})
				for i := range 2 * outputs {
					x86.VMOVUPS(g.v(i), place(i))
				}
			}
		}
		x86.MOVQ(weights, group)
		advance(terms, outputGroup*termsBytes)
		advance(dst, outputGroup*stripBytes)
	})
	finish()
}

func (g *generator) multiplyFloats() {
	g.product("multiplyFloats", "float32", "x[k][t] * weights[i][k]",
		func(w, x, sum, _ op) { x86.VFMADD231PS(w, x, sum) })
}

func (g *generator) multiplyShorts() {
	g.product("multiplyShorts", "int32", "dotShorts(x[k][t], weights[i][k])", func(w, x, sum, scratch op) {
		if g.suffix == vnni {
			x86.VPDPWSSD(w, x, sum)
			return
		}
		x86.VPMADDWD(w, x, scratch)
		x86.VPADDD(scratch, sum, sum)
	})
}

func (g *generator) multiplyBytes() {
	g.product("multiplyBytes", "int32", "dotBytes(x[k][t], weights[i][k])",
		func(w, x, sum, _ op) { x86.VPDPBUSD(w, x, sum) })
}

// stripEnd is the address after a slice of a strip's rows.
func stripEnd(param string) reg.Register {
	r := length(param)
	x86.IMUL3Q(operand.U32(stripBytes), r, r)
	x86.ADDQ(pointer(param), r)
	return r
}

// across visits the vectors of a strip's row: at most four, so registers 0 to 7 hold two numbers for each token.
func (g *generator) across(body func(offset int, first, second op)) {
	for j := range stripBytes / g.bytes(1) {
		body(g.bytes(j), g.v(j), g.v(4+j))
	}
}

// down visits the rows of x, so many at a time.
func (g *generator) down(rows int, body func(row reg.Register)) {
	row := pointer("x")
	g.repeat(row, stripEnd("x"), func() {
		body(row)
		advance(row, rows*stripBytes)
	})
}

// toWords is the frame of rounding. span turns each token's least and greatest number into its low and its extent.
func (g *generator) toWords(name string, bits int, levels float32, span func(least, most op), loop string) {
	g.function(name, "(dst [][32]int32, ranges "+rangesType+", x [][32]float32)",
		loop, "dst[k][t] packs round((x[j][t] - Low[t]) / Step[t]) for consecutive j")
	dst, ranges, x, word, level := pointer("dst"), integer("ranges"), pointer("x"), g.v(8), g.v(9)
	perLevel, floor, one, mask := g.constant(1/levels), g.constant(leastStep), g.constant(1), g.word(1<<bits-1)
	g.across(func(offset int, least, most op) {
		x86.VMOVUPS(at(x, offset), least)
		x86.VMOVAPS(least, most)
	})
	g.down(1, func(row reg.Register) {
		g.across(func(offset int, least, most op) {
			x86.VMOVUPS(at(row, offset), level)
			x86.VMINPS(level, least, least)
			x86.VMAXPS(level, most, most)
		})
	})
	x86.VMOVUPS(one, word)
	g.across(func(offset int, low, step op) {
		span(low, step)
		x86.VMULPS(perLevel, step, step)
		x86.VMAXPS(floor, step, step)
		x86.VMOVUPS(step, at(ranges, offset))
		x86.VMOVUPS(low, at(ranges, stripBytes+offset))
		x86.VDIVPS(step, word, step)
	})
	g.down(32/bits, func(row reg.Register) {
		g.across(func(offset int, low, scale op) {
			for part := range 32 / bits {
				v := level
				if part == 0 {
					v = word
				}
				x86.VMOVUPS(at(row, part*stripBytes+offset), v)
				x86.VSUBPS(low, v, v)
				x86.VMULPS(scale, v, v)
				x86.VCVTPS2DQ(v, v)
				if part > 0 {
					x86.VPSLLD(operand.U8(part*bits), v, v)
					x86.VORPS(v, word, word)
				} else if bits == 16 { // Only shorts have a sign to cut off.
					x86.VANDPS(mask, word, word)
				}
			}
			x86.VMOVUPS(word, at(dst, offset))
		})
		advance(dst, stripBytes)
	})
	finish()
}

func (g *generator) toShorts() {
	g.toWords("toShorts", 16, shortLevels, func(least, most op) {
		g.clear(9, 1)
		x86.VSUBPS(least, g.v(9), least)
		x86.VMAXPS(least, most, most)
		x86.VMOVAPS(g.v(9), least)
	}, "Low[t], Step[t] = 0, max(maxₖ |x[k][t]| / ShortLevels, leastStep)")
}

func (g *generator) toBytes() {
	g.toWords("toBytes", 8, byteLevels, func(least, most op) { x86.VSUBPS(least, most, most) },
		"Low[t], Step[t] = minₖ x[k][t], max((maxₖ x[k][t] - Low[t]) / byteLevels, leastStep)")
}

func (g *generator) layerNorm() {
	g.function("layerNorm", "(dst, x [][32]float32, gain, bias []float32, epsilon float32)",
		"dst[k][t] = (x[k][t] - mean[t]) / √(variance[t] + epsilon) * gain[k] + bias[k]")
	dst, gains, biases := pointer("dst"), pointer("gain"), pointer("bias")
	v, count, gain, bias := g.v(8), g.v(9), g.v(10), g.v(11)
	g.clear(0, 12)
	x86.VCVTSI2SSQ(length("x"), xmm(9), xmm(9))
	x86.VBROADCASTSS(xmm(9), count)
	centre := func(from operand.Mem, mean op) {
		x86.VMOVUPS(from, v)
		x86.VSUBPS(mean, v, v)
	}
	g.down(1, func(row reg.Register) {
		g.across(func(offset int, sum, _ op) { x86.VADDPS(at(row, offset), sum, sum) })
	})
	g.across(func(_ int, sum, _ op) { x86.VDIVPS(count, sum, sum) })
	g.down(1, func(row reg.Register) {
		g.across(func(offset int, mean, squares op) {
			centre(at(row, offset), mean)
			x86.VFMADD231PS(v, v, squares)
		})
	})
	x86.VBROADCASTSS(address("epsilon"), bias)
	x86.VBROADCASTSS(g.scalar(1), v)
	g.across(func(_ int, _, scale op) {
		x86.VDIVPS(count, scale, scale)
		x86.VADDPS(bias, scale, scale)
		x86.VSQRTPS(scale, scale)
		x86.VDIVPS(scale, v, scale)
	})
	g.down(1, func(row reg.Register) {
		x86.VBROADCASTSS(at(gains, 0), gain)
		x86.VBROADCASTSS(at(biases, 0), bias)
		g.across(func(offset int, mean, scale op) {
			centre(at(row, offset), mean)
			x86.VMULPS(scale, v, v)
			x86.VFMADD213PS(bias, gain, v)
			x86.VMOVUPS(v, at(dst, offset))
		})
		advance(gains, 4)
		advance(biases, 4)
		advance(dst, stripBytes)
	})
	finish()
}

// polynomial hoists coefficients, the highest first, and returns their evaluation.
func (g *generator) polynomial(coefficients []float32) func(x, result op) {
	var terms []op
	for _, c := range coefficients {
		terms = append(terms, g.constant(c))
	}
	return func(x, result op) {
		x86.VMOVUPS(terms[0], result)
		for _, term := range terms[1:] {
			x86.VFMADD213PS(term, x, result)
		}
	}
}

// powerOfTwo returns 2ˣ in place, for x over −126, using registers 14 and 15.
// Adding 1.5·2²³ leaves the nearest whole number in the low bits.
func (g *generator) powerOfTwo() func(x op) {
	rounder, fraction := g.constant(0x1.8p23), g.polynomial(series.PowerOfTwo())
	rounded, rest := g.v(14), g.v(15)
	return func(x op) {
		x86.VADDPS(rounder, x, rounded)
		x86.VSUBPS(rounder, rounded, rest)
		x86.VSUBPS(rest, x, rest)
		fraction(rest, x)
		x86.VPSLLD(operand.U8(23), rounded, rounded)
		x86.VPADDD(rounded, x, x)
	}
}

func (g *generator) gelu() {
	g.function("gelu", "(x [][32]float32)", "x[k][t] = max(u, 0) - |u|·Φ(-|u|), for u = x[k][t]")
	power, logTail := g.powerOfTwo(), g.polynomial(series.LogTail())
	magnitude, limit := g.word(absMask), g.constant(series.TailLimit)
	zero, u, size, tail := g.v(0), g.v(1), g.v(2), g.v(3)
	g.clear(0, 1)
	g.down(1, func(row reg.Register) {
		g.across(func(offset int, _, _ op) {
			x86.VMOVUPS(at(row, offset), u)
			x86.VANDPS(magnitude, u, size)
			x86.VMINPS(limit, size, size)
			logTail(size, tail)
			power(tail)
			x86.VMAXPS(u, zero, u)
			x86.VFNMADD231PS(size, tail, u)
			x86.VMOVUPS(u, at(row, offset))
		})
	})
	finish()
}

func (g *generator) powers() {
	g.function("powers", "(shares *[32]float32, x [][32]float32)",
		"x[k][t] = 2^max(x[k][t] - maxₖ x[k][t], leastPower); shares[t] = 1 / Σₖ x[k][t]")
	power, floor, x, v := g.powerOfTwo(), g.constant(leastPower), pointer("x"), g.v(8)
	g.clear(4, 4)
	g.across(func(offset int, most, _ op) { x86.VMOVUPS(at(x, offset), most) })
	g.down(1, func(row reg.Register) {
		g.across(func(offset int, most, _ op) { x86.VMAXPS(at(row, offset), most, most) })
	})
	g.down(1, func(row reg.Register) {
		g.across(func(offset int, most, total op) {
			x86.VMOVUPS(at(row, offset), v)
			x86.VSUBPS(most, v, v)
			x86.VMAXPS(floor, v, v)
			power(v)
			x86.VADDPS(v, total, total)
			x86.VMOVUPS(v, at(row, offset))
		})
	})
	shares := integer("shares")
	x86.VBROADCASTSS(g.scalar(1), v)
	g.across(func(offset int, _, total op) {
		x86.VDIVPS(total, v, total)
		x86.VMOVUPS(total, at(shares, offset))
	})
	finish()
}
