package main

import (
	"math"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These equal packages backend's and kernel's.
const (
	epsilon     = 0x1p-23
	minContrast = 1e-4
	siftClamp   = 0.2
	siftDims    = 128
)

func (g *generator) blend() {
	g.function("blend", "(dst, src []float32, stride int, weights []float32)",
		"for i := range dst { dst[i] = Σⱼ weights[j] * src[j*stride+i] }")
	dst, src, stride := pointer("dst"), pointer("src"), inBytes(integer("stride"))
	weights, weightsEnd, i := pointer("weights"), end("weights"), zero()
	step := func(floats int, sum, weight op, multiplyAdd func(...op), store func(...op)) {
		limit := length("dst")
		x86.SUBQ(operand.U32(floats-1), limit)
		g.while(i, limit, func() {
			g.clear(0, 1)
			w, row := clone(weights), clone(src)
			g.repeat(w, weightsEnd, func() {
				x86.VBROADCASTSS(at(w, 0), weight)
				multiplyAdd(element(row, i), weight, sum)
				x86.ADDQ(stride, row)
				advance(w, 4)
			})
			store(sum, element(dst, i))
			advance(i, floats)
		})
	}
	step(g.lanes, g.v(0), g.v(1), x86.VFMADD231PS, x86.VMOVUPS)
	step(1, xmm(0), xmm(1), x86.VFMADD231SS, x86.VMOVSS)
	finish()
}

func (g *generator) gradients() {
	g.function("gradients", "(turn, magnitude, above, row, below []float32, yScale float32)",
		"for i := range turn {",
		"\tgx, gy := (row[i+2]-row[i])/2, (below[i]-above[i])*yScale",
		"\tturn[i], magnitude[i] = cubicAtan2(gy, gx)*4/π, hypot(gx, gy)",
		"}")
	turn, magnitude, above, row, below := pointer("turn"), pointer("magnitude"), pointer("above"), pointer("row"), pointer("below")
	gx, gy, across, up, r, t, yScale, two := g.v(0), g.v(1), g.v(2), g.v(3), g.v(4), g.v(5), g.v(6), g.v(7)
	half, one, tiny, abs, sign := g.constant(0.5), g.constant(1), g.constant(epsilon), g.word(absMask), g.word(signBit)
	linear, cubic := g.constant(0.9675*4/math.Pi), g.constant(-0.1821*4/math.Pi)
	x86.VBROADCASTSS(address("yScale"), yScale)
	x86.VBROADCASTSS(g.scalar(2), two)
	g.sweep(inBytes(length("turn")), 1, func(i reg.Register) {
		x86.VMOVUPS(plus(row, i).Offset(8), gx)
		x86.VSUBPS(plus(row, i), gx, gx)
		x86.VMULPS(half, gx, gx)
		x86.VMOVUPS(plus(below, i), gy)
		x86.VSUBPS(plus(above, i), gy, gy)
		x86.VMULPS(yScale, gy, gy)

		x86.VMULPS(gx, gx, t)
		x86.VFMADD231PS(gy, gy, t)
		x86.VSQRTPS(t, t)
		x86.VMOVUPS(t, plus(magnitude, i))

		x86.VANDPS(abs, gx, across)
		x86.VANDPS(abs, gy, up)
		x86.VADDPS(tiny, up, up)
		x86.VSUBPS(up, across, r)
		x86.VADDPS(up, across, t)
		x86.VDIVPS(t, r, r)
		x86.VMULPS(cubic, r, t)
		x86.VFMADD213PS(linear, r, t)
		x86.VFMADD213PS(one, r, t)
		x86.VANDPS(sign, gx, gx)
		x86.VXORPS(gx, t, t)
		x86.VSUBPS(t, two, t)
		x86.VANDPS(sign, gy, gy)
		x86.VXORPS(gy, t, t)
		x86.VMOVUPS(t, plus(turn, i))
	})
	finish()
}

func (g *generator) spread() {
	g.function("spread", "(bins, turn, magnitude []float32)",
		"bins[8*i+o] = Σⱼ tent[j] * magnitude[3*i+j] * max(0, 1-distanceRound8(turn[3*i+j], o))")
	var directions []uint32
	for _, o := range []float32{0, 1, 2, 3, 4, -3, -2, -1} {
		directions = append(directions, math.Float32bits(o))
	}
	bins, binsEnd, turn, magnitude := pointer("bins"), end("bins"), pointer("turn"), pointer("magnitude")
	sum, left, right, t := g.v(0), g.v(1), g.v(2), g.v(3)
	orientations, abs, four, three, third, twoThirds, nothing := g.v(4), g.v(5), g.v(6), g.v(7), g.v(8), g.v(9), g.v(10)
	x86.VMOVUPS(table("orientations", directions...), orientations)
	x86.VMOVUPS(g.word(absMask), abs)
	x86.VMOVUPS(g.constant(4), four)
	x86.VMOVUPS(g.constant(3), three)
	x86.VMOVUPS(g.constant(1.0/3), third)
	x86.VMOVUPS(g.constant(2.0/3), twoThirds)
	g.clear(10, 1)
	// For d from 0 to 8, 1 − min(d, 8−d) is |d − 4| − 3.
	pixel := func(j int, v op) {
		x86.VBROADCASTSS(at(turn, 4*j), v)
		for _, from := range []op{orientations, four} {
			x86.VSUBPS(from, v, v)
			x86.VANDPS(abs, v, v)
		}
		x86.VSUBPS(three, v, v)
		x86.VMAXPS(nothing, v, v)
		x86.VBROADCASTSS(at(magnitude, 4*j), t)
		x86.VMULPS(t, v, v)
	}
	pixel(0, left)
	pixel(1, right)
	g.repeat(bins, binsEnd, func() {
		pixel(2, sum)
		x86.VFMADD231PS(third, left, sum)
		x86.VFMADD231PS(twoThirds, right, sum)
		pixel(3, left)
		pixel(4, right)
		x86.VFMADD231PS(twoThirds, left, sum)
		x86.VFMADD231PS(third, right, sum)
		x86.VMOVUPS(sum, at(bins, 0))
		advance(turn, 12)
		advance(magnitude, 12)
		advance(bins, 32)
	})
	finish()
}

func (g *generator) describe() {
	g.function("describe", "(dst, bins []float32, stride, step int, weights []float32, root bool)",
		"for each d of 128 in dst {",
		"\td[32*j+i] = bins[j*stride+i] * weights[32*j+i]; bins = bins[step:]",
		"\tif ‖d‖ < MinContrast { d = 0; continue }",
		"\td = min(d, SIFTClamp*(‖d‖+epsilon)); if root { d = √d }; d /= ‖d‖",
		"}")
	dst, dstEnd, bins, weights := pointer("dst"), end("dst"), pointer("bins"), pointer("weights")
	row, step, root := fourRows(inBytes(integer("stride"))), inBytes(integer("step")), integer("root")
	vectors := siftDims / g.lanes
	const sums, scratch, factor, keep, value = 0, 2, 3, 4, 5
	// AVX-512 holds a descriptor in registers, and AVX2 where it will end up.
	held := func(i int) op {
		if g.wide() {
			return g.v(16 + i)
		}
		return at(dst, g.bytes(i))
	}
	// pass replaces each vector, and leaves the descriptor's length in the first sum.
	pass := func(replace func(i int, v op)) {
		g.clear(sums, 2)
		for i := range vectors {
			v := held(i)
			if !g.wide() {
				v = g.v(value)
			}
			replace(i, v)
			x86.VFMADD231PS(v, v, g.v(sums+i%2))
			if !g.wide() {
				x86.VMOVUPS(v, held(i))
			}
		}
		x86.VADDPS(g.v(sums+1), g.v(sums), g.v(sums))
		g.reduce(x86.VADDPS, g.v(sums), g.v(scratch))
		x86.VSQRTSS(xmm(sums), xmm(sums), xmm(sums))
	}
	run := func(takeRoots bool) {
		g.repeat(dst, dstEnd, func() {
			pass(func(i int, v op) {
				x86.VMOVUPS(row(bins, i/(vectors/4)).Offset(g.bytes(i%(vectors/4))), v)
				x86.VMULPS(at(weights, g.bytes(i)), v, v)
			})
			x86.VCMPSS(greaterOrEqual, g.scalar(minContrast), xmm(sums), xmm(keep))
			x86.VADDSS(g.scalar(epsilon), xmm(sums), xmm(factor))
			x86.VMULSS(g.scalar(siftClamp), xmm(factor), xmm(factor))
			x86.VBROADCASTSS(xmm(factor), g.v(factor))
			pass(func(i int, v op) {
				x86.VMINPS(held(i), g.v(factor), v)
				if takeRoots {
					x86.VSQRTPS(v, v)
				}
			})
			x86.VMOVSS(g.scalar(1), xmm(factor))
			x86.VDIVSS(xmm(sums), xmm(factor), xmm(factor))
			x86.VANDPS(xmm(keep), xmm(factor), xmm(factor))
			x86.VBROADCASTSS(xmm(factor), g.v(factor))
			for i := range vectors {
				x86.VMULPS(held(i), g.v(factor), g.v(value))
				x86.VMOVUPS(g.v(value), at(dst, g.bytes(i)))
			}
			x86.ADDQ(step, bins)
			advance(dst, 4*siftDims)
		})
		finish()
	}
	g.unlessZero(root, func() { run(true) })
	run(false)
}
