package main

import (
	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	hogCells     = 12 // as in package kernel
	lumaRowBytes = 64
)

// sumGradients takes a row's twelve cells as two overlapping runs of eight.
func (g *generator) sumGradients() {
	ones := g.splat(0x00010001)
	g.function("sumGradients", "(sums *[4][144]int32, lumas *[26][32]int16)",
		"for each sample {",
		"\td := min(|dx|, |dy|)",
		"\tsums[0][cell] += |dx| - d; sums[1][cell] += |dy| - d; sums[2 + sign(dx^dy)][cell] += d",
		"}")
	sums, lumas, row := array("sums"), array("lumas"), zero()
	g.repeat(row, operand.U32(hogCells), func() {
		for _, cell := range []int{0, hogCells - ymmLanes} {
			var steps [2][4]reg.VecVirtual
			for y := range steps {
				sample := func(right, down int) operand.Mem { return lumas.Offset((y+down)*lumaRowBytes + 4*cell + 2*right) }
				dx, dy := apply(x86.VPSUBW, load(sample(2, 1)), sample(0, 1)), apply(x86.VPSUBW, load(sample(1, 2)), sample(1, 0))
				across, down, leftward := x86.YMM(), x86.YMM(), apply(x86.VPSRAW, apply(x86.VXORPS, dx, dy), operand.U8(15))
				x86.VPABSW(dx, across)
				x86.VPABSW(dy, down)
				diagonal := apply(x86.VPMINSW, across, down)
				steps[y] = [4]reg.VecVirtual{
					apply(x86.VPSUBW, across, diagonal), apply(x86.VPSUBW, down, diagonal),
					apply(x86.VANDNPS, leftward, diagonal), apply(x86.VANDPS, leftward, diagonal),
				}
			}
			for o := range steps[0] {
				pairs := apply(x86.VPMADDWD, apply(x86.VPADDW, steps[0][o], steps[1][o]), ones)
				x86.VMOVUPS(pairs, sums.Offset(4*(o*hogCells*hogCells+cell)))
			}
		}
		advance(sums.Base, 4*hogCells)
		advance(lumas.Base, 2*lumaRowBytes)
		x86.INCQ(row)
	})
	finish()
}

func (g *generator) rootCells() {
	slope, offset, one := g.scalar(0.6), g.scalar(0.5), g.scalar(1)
	g.function("rootCells", "(cells []int8, sums []int32, length, inverseMean, scale float32)",
		"for i, sum := range sums { cells[i] = int8(scale * min(0.6*√(length*sum*inverseMean) - 0.5, 1)) }")
	cells, sums, i := pointer("cells"), pointer("sums"), zero()
	step, inverseMean, scale := broadcast(address("length")), broadcast(address("inverseMean")), broadcast(address("scale"))
	g.repeat(i, length("sums"), func() {
		v, upper := x86.YMM(), x86.XMM()
		x86.VCVTDQ2PS(element(sums, i), v)
		x86.VSQRTPS(apply(x86.VMULPS, apply(x86.VMULPS, v, step), inverseMean), v)
		clipped := apply(x86.VMINPS, apply(x86.VSUBPS, apply(x86.VMULPS, v, slope), offset), one)
		x86.VCVTTPS2DQ(apply(x86.VMULPS, clipped, scale), v)
		x86.VEXTRACTI128(operand.U8(1), v, upper)
		x86.VPACKSSDW(upper, v.AsX(), upper)
		x86.VPACKSSWB(upper, upper, upper)
		x86.VMOVQ(upper, plus(cells, i))
		advance(i, ymmLanes)
	})
	finish()
}
