package main

import "github.com/fishervec/fishervec/internal/compute/asmgen/series"

// These equal package kernel's.
const (
	stripVectors = 8
	stripBytes   = stripVectors * vectorBytes
	outputGroup  = 8
	termsBytes   = 12
	leastPower   = -64
)

// multiplyFloats covers a strip in four passes. A step loads 8 tokens and 8 weights, in two
// instructions, for 16 multiply-adds. ARMv8.0 has no product of integers that does more.
func multiplyFloats(f *function) {
	f.begin("multiplyFloats", "(dst, x []Row, ranges *Ranges, weights [][8]float32, terms []Terms, add bool)",
		"sum = Σₖ x[k][t] * weights[i][k]", "dst[i][t] = sum*Step[t]*Scale[i] + Low[t]*Sum[i] + Bias[i], or += if add")
	dst, group, terms, depth := f.pointer("dst"), f.pointer("weights"), f.pointer("terms"), f.length("x")
	adding := f.fetch("MOVBU", f.argument("add"))
	f.repeat(f.length("dst"), outputGroup, func() {
		offset := f.number(0)
		f.repeat(f.number(stripVectors), 2, func() {
			x, weights, sums := f.pointer("x").plus(offset), group.clone(), f.zeros(2*outputGroup)
			f.repeat(depth.clone(), 1, func() {
				tokens, w := x.load(0, 2), weights.next(2)
				x.advance(stripBytes)
				for i, sum := range sums {
					fmlaBy(i/2%lanes).to(sum, tokens[i%2], w[i/2/lanes])
				}
			})
			ranges, own, row := f.integer("ranges").plus(offset), terms.clone(), dst.plus(offset)
			steps, lows := ranges.load(0, 2), ranges.load(stripBytes, 2)
			for i := range outputGroup {
				scale, total, bias := own.nextRepeated(), own.nextRepeated(), own.nextRepeated()
				results := make([]vector, 2)
				for j := range results {
					results[j] = multiplyAdd(fmul.of(sums[2*i+j], steps[j]), scale, bias)
					fmla.to(results[j], lows[j], total)
				}
				f.unlessZero(adding, func() {
					for j, old := range row.load(i*stripBytes, 2) {
						fadd.onto(results[j], old)
					}
				})
				row.store(i*stripBytes, results...)
			}
			offset.advance(2 * vectorBytes)
		})
		f.emit("ADD %v<<5, %v", depth, group)
		terms.advance(outputGroup * termsBytes)
		dst.advance(outputGroup * stripBytes)
	})
}

// down visits the rows of x.
func down(f *function, body func(row general)) {
	row := f.pointer("x")
	f.repeat(f.length("x"), 1, func() {
		body(row)
		row.advance(stripBytes)
	})
}

// across visits the vectors of a row, and stores what body returns in another.
func (r general) across(to general, body func(j int, v vector) vector) {
	for j := 0; j < stripVectors; j += 2 {
		v := r.load(j*vectorBytes, 2)
		to.store(j*vectorBytes, body(j, v[0]), body(j+1, v[1]))
	}
}

func layerNorm(f *function) {
	f.begin("layerNorm", "(dst, x []Row, gain, bias []float32, epsilon float32)",
		"dst[k][t] = (x[k][t] - mean[t]) / √(variance[t] + epsilon) * gain[k] + bias[k]")
	count, means, scales := scvtf.of(f.length("x").repeated()), f.zeros(stripVectors), f.zeros(stripVectors)
	down(f, func(row general) {
		for j, v := range row.load(0, stripVectors) {
			fadd.onto(means[j], v)
		}
	})
	means = fdiv.all(means, count)
	down(f, func(row general) {
		for j, v := range fsub.each(row.load(0, stripVectors), means) {
			fmla.to(scales[j], v, v)
		}
	})
	epsilon, one := f.scalar("epsilon"), f.constant(1)
	for j, squares := range scales {
		scales[j] = fdiv.of(one, fsqrt.of(fadd.of(fdiv.of(squares, count), epsilon)))
	}
	dst, gains, biases := f.pointer("dst"), f.pointer("gain"), f.pointer("bias")
	down(f, func(row general) {
		gain, bias := gains.nextRepeated(), biases.nextRepeated()
		row.across(dst, func(j int, v vector) vector {
			return multiplyAdd(fmul.of(fsub.of(v, means[j]), scales[j]), gain, bias)
		})
		dst.advance(stripBytes)
	})
}

// polynomial loads coefficients, the highest first, and returns their evaluation.
func polynomial(f *function, coefficients []float32) func(x vector) vector {
	var terms []vector
	for _, c := range coefficients {
		terms = append(terms, f.constant(c))
	}
	return func(x vector) vector {
		sum := terms[0]
		for _, term := range terms[1:] {
			sum = multiplyAdd(sum, x, term)
		}
		return sum
	}
}

// powerOfTwo returns 2ˣ, for x over −126.
func powerOfTwo(f *function) func(x vector) vector {
	fraction := polynomial(f, series.PowerOfTwo())
	return func(x vector) vector {
		whole := fcvtns.of(x)
		return add(words).of(fraction(fsub.of(x, scvtf.of(whole))), shl(23).of(whole))
	}
}

func gelu(f *function) {
	f.begin("gelu", "(x []Row)", "x[k][t] = max(u, 0) - |u|·Φ(-|u|), for u = x[k][t]")
	power, logTail := powerOfTwo(f), polynomial(f, series.LogTail())
	limit, zero := f.constant(series.TailLimit), f.zero()
	down(f, func(row general) {
		row.across(row, func(_ int, u vector) vector {
			size, result := fmin.of(fabs.of(u), limit), fmax.of(u, zero)
			fmls.to(result, size, power(logTail(size)))
			return result
		})
	})
}

func powers(f *function) {
	f.begin("powers", "(shares *Row, x []Row)",
		"x[k][t] = 2^max(x[k][t] - maxₖ x[k][t], leastPower); shares[t] = 1 / Σₖ x[k][t]")
	most := f.pointer("x").load(0, stripVectors)
	down(f, func(row general) {
		for j, v := range row.load(0, stripVectors) {
			fmax.onto(most[j], v)
		}
	})
	power, floor, totals := powerOfTwo(f), f.constant(leastPower), f.zeros(stripVectors)
	down(f, func(row general) {
		row.across(row, func(j int, v vector) vector {
			v = power(fmax.of(fsub.of(v, most[j]), floor))
			fadd.onto(totals[j], v)
			return v
		})
	})
	one := f.constant(1)
	for j, total := range totals {
		totals[j] = fdiv.of(one, total)
	}
	f.integer("shares").store(0, totals...)
}
