package main

import (
	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const quantizedParameters = "w []float32, blocks []int32, scales []float32, values []int8, width int"

// eachBlock walks the blocks, two vectors at a time. Register 0 holds the block's scale, and step sees a vector of
// values as floats, and their weights.
func (g *generator) eachBlock(begin func(), step func(half int, values op, weights operand.Mem), end func()) {
	w, values, blocks, scales := pointer("w"), pointer("values"), pointer("blocks"), pointer("scales")
	width, i := integer("width"), zero()
	g.repeat(i, length("blocks"), func() {
		row, column := index(element(blocks, i)), zero()
		x86.IMULQ(width, row)
		x86.LEAQ(element(w, row), row)
		x86.VBROADCASTSS(element(scales, i), g.v(0))
		begin()
		g.repeat(column, width, func() {
			x86.PREFETCHT0(plus(values, column).Offset(1024))
			for half := range 2 {
				x86.VPMOVSXBD(plus(values, column).Offset(half*g.lanes), g.v(1))
				x86.VCVTDQ2PS(g.v(1), g.v(1))
				step(half, g.v(1), element(row, column).Offset(g.bytes(half)))
			}
			advance(column, 2*g.lanes)
		})
		end()
		x86.ADDQ(width, values)
		x86.INCQ(i)
	})
}

const eachQuantized = "// For at least one block, and a width of whole pairs of vectors; for each i and j < width:"

func (g *generator) dotQuantized() {
	g.function("dotQuantized", "("+quantizedParameters+") float32", eachQuantized,
		"sum += scales[i] * float32(values[i*width+j]) * w[blocks[i]*width+j]")
	const total, sums = 2, 3
	g.clear(total, 1)
	g.eachBlock(func() { g.clear(sums, 2) }, func(half int, values op, weights operand.Mem) {
		x86.VFMADD231PS(weights, values, g.v(sums+half))
	}, func() {
		x86.VADDPS(g.v(sums), g.v(sums+1), g.v(sums))
		x86.VFMADD231PS(g.v(0), g.v(sums), g.v(total))
	})
	g.reduce(x86.VADDPS, g.v(total), g.v(0))
	x86.VZEROUPPER()
	x86.Store(xmm(total).(reg.Register), x86.ReturnIndex(0))
	x86.RET()
}

func (g *generator) axpyQuantized() {
	g.function("axpyQuantized", "("+quantizedParameters+", a float32)", eachQuantized,
		"w[blocks[i]*width+j] += a * scales[i] * float32(values[i*width+j])")
	a, factor := g.v(2), g.v(0)
	x86.VBROADCASTSS(address("a"), a)
	g.eachBlock(func() { x86.VMULPS(a, factor, factor) }, func(_ int, values op, weights operand.Mem) {
		x86.VFMADD213PS(weights, factor, values)
		x86.VMOVUPS(values, weights)
	}, func() {})
	finish()
}

func (g *generator) squareQuantized() {
	g.function("squareQuantized", "(values []int8) int32", "for _, v := range values { sum += v * v } // 16 at a time")
	values, i, sum, v := pointer("values"), zero(), g.v(0), g.v(1)
	g.clear(0, 1)
	g.repeat(i, length("values"), func() {
		x86.VPMOVSXBW(plus(values, i), v)
		x86.VPMADDWD(v, v, v)
		x86.VPADDD(v, sum, sum)
		advance(i, 16)
	})
	g.reduce(x86.VPADDD, sum, v)
	total := x86.GP32()
	x86.VMOVD(xmm(0), total)
	x86.Store(total, x86.ReturnIndex(0))
	finish()
}
