package main

import (
	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These equal package kernel's.
const (
	voteDims   = 32
	votesABin  = 16
	tinyEnergy = 1e-30
)

func (g *generator) unitRows() {
	g.function("unitRows", "(dst, z []float32, stride int, masses, mask []float32, last float32)",
		"for i, mass := range masses { dst[i] = z[i][:32] * mask; dst[i] *= mass / ‖dst[i]‖; dst[i][31] = last * mass }")
	dst, z, masses, mask, stride := pointer("dst"), pointer("z"), pointer("masses"), pointer("mask"), inBytes(integer("stride"))
	n := voteDims / g.lanes
	energy, mass, tiny := g.v(n), g.v(n+1), g.constant(tinyEnergy)
	g.each(length("masses"), func(i reg.Register) {
		g.clear(n, 1)
		for j := range n {
			x86.VMOVUPS(at(z, g.bytes(j)), g.v(j))
			x86.VMULPS(at(mask, g.bytes(j)), g.v(j), g.v(j))
			x86.VFMADD231PS(g.v(j), g.v(j), energy)
		}
		g.reduce(x86.VADDPS, energy, mass)
		x86.VADDPS(tiny, energy, energy)
		x86.VBROADCASTSS(element(masses, i), mass)
		x86.VSQRTSS(xmm(n), xmm(n), xmm(n))
		x86.VDIVSS(xmm(n), xmm(n+1), xmm(n))
		x86.VBROADCASTSS(xmm(n), energy)
		for j := range n {
			x86.VMULPS(energy, g.v(j), g.v(j))
			x86.VMOVUPS(g.v(j), at(dst, g.bytes(j)))
		}
		x86.VMULSS(address("last"), xmm(n+1), xmm(n+1))
		x86.VMOVSS(xmm(n+1), at(dst, 4*(voteDims-1)))
		advance(dst, 4*voteDims)
		x86.ADDQ(stride, z)
	})
	finish()
}

func (g *generator) addVotes() {
	g.function("addVotes", "(table, bins []int32, votes []float32)",
		"for i, bin := range bins { table[bin][c] += roundToEven(votes[i][c]) }")
	table, bins, votes := pointer("table"), pointer("bins"), pointer("votes")
	g.each(length("bins"), func(i reg.Register) {
		row := index(element(bins, i))
		x86.IMUL3Q(operand.U32(4*votesABin), row, row)
		for j := range votesABin / g.lanes {
			x86.VCVTPS2DQ(at(votes, g.bytes(j)), g.v(j))
			x86.VPADDD(plus(table, row).Offset(g.bytes(j)), g.v(j), g.v(j))
			x86.VMOVUPS(g.v(j), plus(table, row).Offset(g.bytes(j)))
		}
		advance(votes, 4*votesABin)
	})
	finish()
}

// sumRow runs along eight bins with a lane for each of eight cells, and transposes those sums into the cells' planes.
func (g *generator) sumRow() {
	g.function("sumRow", "(tables, votes []int32, plane, pitch int)",
		"for column := range pitch {",
		"\tfor c := range 16 { run[c] += votes[16*column+c]; tables[c*plane+pitch+column] = tables[c*plane+column] + run[c] }",
		"}")
	plane, pitch := inBytes(integer("plane")), inBytes(integer("pitch"))
	tables := pointer("tables")
	for half := range votesABin / ymmLanes {
		votes, run := slice("votes").Offset(half*ymmBytes), x86.YMM()
		x86.VPXOR(run, run, run)
		g.sweep(pitch, 1, func(offset reg.Register) {
			var v [ymmLanes]reg.VecVirtual
			last := run
			for i := range v {
				v[i] = apply(x86.VPADDD, last, votes.Offset(4*votesABin*i))
				last = v[i]
			}
			x86.VMOVUPS(last, run)
			table := clone(tables)
			x86.ADDQ(offset, table)
			for _, sums := range transposeLines(v[:]) {
				x86.VMOVUPS(apply(x86.VPADDD, sums, at(table, 0)), plus(table, pitch))
				x86.ADDQ(plane, table)
			}
			advance(votes.Base, 4*votesABin*ymmLanes)
		})
		x86.LEAQ(operand.Mem{Base: tables, Index: plane, Scale: ymmLanes}, tables)
	}
	finish()
}

// boxSum leaves as floats in v the sums of the boxes whose top left corners start at top.
func boxSum(v op, top, right, down, diagonal reg.Register) {
	x86.VMOVUPS(plus(top, diagonal), v)
	x86.VPSUBD(plus(top, down), v, v)
	x86.VPSUBD(plus(top, right), v, v)
	x86.VPADDD(at(top, 0), v, v)
	x86.VCVTDQ2PS(v, v)
}

// boxCorners loads the arguments right and down as bytes, with their sum.
func boxCorners() (right, down, diagonal reg.Register) {
	right, down = inBytes(integer("right")), inBytes(integer("down"))
	diagonal = clone(right)
	x86.ADDQ(down, diagonal)
	return right, down, diagonal
}

func (g *generator) cellNorms() {
	g.function("cellNorms", "(dst []float32, table []int32, right, down int, least, scale float32)",
		"for i := range dst { dst[i] = scale * pow(max(boxSum(table, i, right, down), least), -0.75) }")
	dst, table := pointer("dst"), pointer("table")
	right, down, diagonal := boxCorners()
	v, root, least, scale := g.v(0), g.v(1), g.v(2), g.v(3)
	x86.VBROADCASTSS(address("least"), least)
	x86.VBROADCASTSS(address("scale"), scale)
	g.sweep(inBytes(length("dst")), 1, func(offset reg.Register) {
		boxSum(v, table, right, down, diagonal)
		x86.VMAXPS(least, v, v)
		x86.VSQRTPS(v, v)
		x86.VSQRTPS(v, root)
		x86.VMULPS(root, v, v)
		x86.VDIVPS(v, scale, v)
		x86.VMOVUPS(v, plus(dst, offset))
		advance(table, g.bytes(1))
	})
	finish()
}

func (g *generator) addCells() {
	g.function("addCells", "(scores, norms []float32, tables []int32, plane, right, down int)",
		"for i := range scores { scores[i] += Σ c<4: norms[i+c*right] * boxSum(tables[c*plane:], i+c*right, right, down) }")
	scores, norms, tables, next := pointer("scores"), pointer("norms"), pointer("tables"), inBytes(integer("plane"))
	right, down, diagonal := boxCorners()
	x86.ADDQ(right, next)
	norm, sum, v := fourRows(right), g.v(0), g.v(1)
	g.sweep(inBytes(length("scores")), 1, func(offset reg.Register) {
		x86.VMOVUPS(plus(scores, offset), sum)
		cell := clone(tables)
		for c := range 4 {
			boxSum(v, cell, right, down, diagonal)
			x86.VFMADD231PS(norm(norms, c), v, sum)
			x86.ADDQ(next, cell)
		}
		x86.VMOVUPS(sum, plus(scores, offset))
		advance(tables, g.bytes(1))
		advance(norms, g.bytes(1))
	})
	finish()
}
