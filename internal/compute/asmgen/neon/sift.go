package main

import "math"

// These equal packages backend's and kernel's.
const (
	epsilon     = 0x1p-23
	minContrast = 1e-4
	siftClamp   = 0.2
	siftDims    = 128
)

func blend(f *function) {
	f.begin("blend", "(dst, src []float32, stride int, weights []float32)",
		"for i := range dst { dst[i] = Σⱼ weights[j] * src[j*stride+i] }")
	dst, src, stride, left := f.pointer("dst"), f.pointer("src"), f.integer("stride").inBytes(), f.length("dst")
	weigh := func(n int, load func(row general) []vector) []vector {
		sums, row, weights := f.zeros(n), src.clone(), f.pointer("weights")
		f.repeat(f.length("weights"), 1, func() {
			weight := weights.nextPart(4)
			for i, v := range load(row) {
				fmlaBy(0).to(sums[i], v, weight)
			}
			row.add(stride)
		})
		return sums
	}
	for _, n := range []int{8, 1} {
		f.wholeSteps(left, n*lanes, func() {
			dst.put(weigh(n, func(row general) []vector { return row.load(0, n) })...)
			src.advance(n * vectorBytes)
		})
	}
	f.each(left, 1, func() {
		dst.putPart(4, weigh(1, func(row general) []vector { return []vector{row.float(0)} })[0])
		src.advance(4)
	})
}

// slopes takes the next four central differences; row starts one sample before the others.
func slopes(above, row, below general, xScale, yScale vector) (dx, dy vector) {
	right := row.at(8)
	dx = fmul.of(fsub.of(right, row.nextPart(vectorBytes)), xScale)
	return dx, fmul.of(fsub.of(below.nextPart(vectorBytes), above.nextPart(vectorBytes)), yScale)
}

func gradients(f *function) {
	f.begin("gradients", "(turn, magnitude, above, row, below []float32, yScale float32)",
		"for i := range turn {",
		"\tgx, gy := (row[i+2]-row[i])/2, (below[i]-above[i])*yScale",
		"\tturn[i], magnitude[i] = cubicAtan2(gy, gx)*4/π, hypot(gx, gy)",
		"}")
	turn, magnitude, above, row, below := f.pointer("turn"), f.pointer("magnitude"), f.pointer("above"), f.pointer("row"), f.pointer("below")
	yScale, half, one, two, tiny, sign := f.scalar("yScale"), f.constant(0.5), f.constant(1), f.constant(2), f.constant(epsilon), f.word(signBit)
	linear, cubic := f.constant(0.9675*4/math.Pi), f.constant(-0.1821*4/math.Pi)
	f.each(f.length("turn"), lanes, func() {
		gx, gy := slopes(above, row, below, half, yScale)
		square := fmul.of(gx, gx)
		fmla.to(square, gy, gy)
		magnitude.putPart(vectorBytes, fsqrt.of(square))

		across, up := fabs.of(gx), fadd.of(fabs.of(gy), tiny)
		r := fdiv.of(fsub.of(across, up), fadd.of(across, up))
		fromVertical := multiplyAdd(multiplyAdd(fmul.of(cubic, r), r, linear), r, one)
		turn.putPart(vectorBytes, timesSign(fsub.of(two, timesSign(fromVertical, gx, sign)), gy, sign))
	})
}

func spread(f *function) {
	f.begin("spread", "(bins, turn, magnitude []float32)",
		"bins[8*i+o] = Σⱼ tent[j] * magnitude[3*i+j] * max(0, 1-distanceRound8(turn[3*i+j], o))")
	bins, turn, magnitude := f.pointer("bins"), f.pointer("turn"), f.pointer("magnitude")
	orientations, thirds := f.floats(0, 1, 2, 3), f.floats(1.0/3, 2.0/3, 0, 0)
	zero, one, three, four := f.zero(), f.constant(1), f.constant(3), f.constant(4)
	// ||turn − o| − 4| is the distance from orientation o+4, and 4 less that from o.
	nextPixel := func(shares []vector) []vector {
		distance, mass := fabd.of(fabd.of(turn.nextRepeated(), orientations), four), magnitude.nextPart(4)
		for i, nearness := range []vector{fsub.of(distance, three), fsub.of(one, distance)} {
			fmulBy(0).to(shares[i], fmax.of(nearness, zero), mass)
		}
		return shares
	}
	left, right := nextPixel(f.vectors(2)), nextPixel(f.vectors(2))
	f.each(f.length("bins"), 2*lanes, func() {
		sums := nextPixel(f.vectors(2))
		weigh := func(shares []vector, numerator int) {
			for i, sum := range sums {
				fmlaBy(numerator-1).to(sum, shares[i], thirds)
			}
		}
		weigh(left, 1)
		weigh(right, 2)
		weigh(nextPixel(left), 2)
		weigh(nextPixel(right), 1)
		bins.put(sums...)
	})
}

func describe(f *function) {
	f.begin("describe", "(dst, bins []float32, stride, step int, weights []float32, root bool)",
		"for each d of 128 in dst {",
		"\td[32*j+i] = bins[j*stride+i] * weights[32*j+i]; bins = bins[step:]",
		"\tif ‖d‖ < MinContrast { d = 0; continue }",
		"\td = min(d, SIFTClamp*(‖d‖+epsilon)); if root { d = √d }; d /= ‖d‖",
		"}")
	dst, weights, rows := f.pointer("dst"), f.pointer("weights"), f.pointer("bins").rows(4, f.integer("stride").inBytes())
	step := f.integer("step").inBytes()
	least, tiny, clamp, one := f.constant(minContrast), f.constant(epsilon), f.constant(siftClamp), f.constant(1)
	// A descriptor is 16 pairs of vectors. The first stay in registers, and the rest where they will end up.
	const pairs, pairBytes = siftDims / lanes / 2, 2 * vectorBytes
	var held [9][]vector
	pair := func(i int) []vector {
		if i < len(held) {
			return held[i]
		}
		return dst.load(i*pairBytes, 2)
	}
	// pass replaces each pair, and returns the descriptor's length.
	pass := func(replace func(i int) []vector) vector {
		sums := f.zeros(4)
		for i := range pairs {
			v := replace(i)
			for j := range v {
				fmla.to(sums[i%2*2+j], v[j], v[j])
			}
			if i < len(held) {
				held[i] = v
			} else {
				dst.store(i*pairBytes, v...)
			}
		}
		return fsqrt.of(total(sums...))
	}
	f.either(f.fetch("MOVBU", f.argument("root")), func(root bool) {
		f.each(f.length("dst"), siftDims, func() {
			length := pass(func(i int) []vector {
				return fmul.each(rows[i/4].load(i%4*pairBytes, 2), weights.load(i*pairBytes, 2))
			})
			keep, limit := fcmge.of(length, least), fmul.of(fadd.of(length, tiny), clamp)
			length = pass(func(i int) []vector {
				if root {
					return fsqrt.all(fmin.all(pair(i), limit))
				}
				return fmin.all(pair(i), limit)
			})
			scale := and.of(fdiv.of(one, length), keep)
			for i := range pairs {
				dst.store(i*pairBytes, fmul.all(pair(i), scale)...)
			}
			dst.advance(4 * siftDims)
			for _, row := range rows {
				row.add(step)
			}
		})
	})
}
