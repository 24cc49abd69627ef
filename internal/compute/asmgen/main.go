// Command asmgen generates package kernel's assembly. Each kernel is written
// once, for vectors of either width, and equals the portable function of the
// same name. This is a module of its own so that importers do not depend on avo.
package main

import "github.com/mmcloughlin/avo/build"

// vnni ends the names of the kernels that need AVX-512 VNNI.
const vnni = "VNNI"

func main() {
	build.ConstraintExpr("amd64,!purego")
	data := newTables()
	for _, g := range []*generator{{tables: data, suffix: "AVX2", lanes: 8}, {tables: data, suffix: "AVX512", lanes: 16}} {
		g.blend()
		g.gradients()
		g.describe()
		g.standardize()
		g.project()
		g.logDensities()
		g.largest()
		g.softmax()
		g.atLeast()
		g.flagRows()
		g.moments()
		g.split()
		g.occupied()
		g.pool()
		g.squares()
		g.signedRoots()
		g.score()
		g.unitRows()
		g.addVotes()
		g.cellNorms()
		g.addCells()
		g.convolve()
		g.convolveDown()
		g.markPeaks()
		g.polarRow()
		g.vote()
		g.dotQuantized()
		g.axpyQuantized()
		g.multiplyFloats()
		g.multiplyShorts()
		g.toShorts()
		g.layerNorm()
		g.gelu()
		g.powers()
		if g.wide() {
			g.toBytes()
			continue
		}
		g.spread()
		g.double()
		g.tally()
		g.distances()
		g.intersect()
		g.interpolate()
		g.overlapsAny()
		g.products()
		g.differences()
		g.byteProducts()
		g.squareQuantized()
		g.toRGBA("toRGBA", "x", 1)
		g.toRGBA("pairsToRGBA", "x/2", 2)
		g.addRow()
		g.combine()
		g.luma()
		g.colourBins()
		g.sumRow()
		g.sumGradients()
		g.rootCells()
		for _, side := range []int{8, 4, 2} {
			g.inverseDCT(side)
		}
	}
	g := &generator{tables: data, suffix: vnni, lanes: 16}
	g.multiplyShorts()
	g.multiplyBytes()
	build.Generate()
}
