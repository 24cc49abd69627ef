package cpu

import "github.com/fishervec/fishervec/internal/compute/kernel"

// head is one head's keys and values as the weights of two products: the keys' has an
// output for each token, and the values' an input for each.
type head struct{ keys, values linear }

const groupsInStrip = kernel.Strip / kernel.OutputGroup

func (p *pass) makeHeads() {
	d, groups := p.HeadDims(), p.strips*groupsInStrip
	p.heads = resize(p.heads, p.Heads)
	for h := range p.heads {
		keys, values := &p.heads[h].keys, &p.heads[h].values
		if keys.bits = p.keyBits; keys.bits == 32 {
			keys.floats = resize(keys.floats, groups*d)
		} else {
			keys.words = resize(keys.words, groups*d/2)
		}
		keys.terms = resize(keys.terms, p.strips*kernel.Strip)
		values.bits, values.floats = 32, resize(values.floats, d/kernel.OutputGroup*p.tokens)
		values.terms = resize(values.terms, d)
		for j := range values.terms {
			values.terms[j].Scale = 1
		}
	}
}

func (p *pass) putKeys(keys *linear, strip int, s *stripScratch, x []kernel.Row) {
	if s.operand.set(p.kernels, x, keys.bits); keys.bits == 32 {
		regroup(keys.floats, strip, x)
	} else {
		regroup(keys.words, strip, s.operand.words)
	}
	for lane, step := range &s.operand.ranges.Step {
		keys.terms[strip*kernel.Strip+lane].Scale = step
	}
}

// regroup makes a strip's tokens the outputs of a product.
func regroup[T float32 | int32](weights [][kernel.OutputGroup]T, strip int, x [][kernel.Strip]T) {
	for g := range groupsInStrip {
		group := weights[(strip*groupsInStrip+g)*len(x):][:len(x)]
		for k := range group {
			group[k] = [kernel.OutputGroup]T(x[k][g*kernel.OutputGroup:])
		}
	}
}

func (p *pass) putValues(values *linear, strip int, x []kernel.Row) {
	for g := range len(x) / kernel.OutputGroup {
		r := (*[kernel.OutputGroup]kernel.Row)(x[g*kernel.OutputGroup:])
		group := values.floats[g*p.tokens+strip*kernel.Strip:][:p.lanes(strip)]
		for t := range min(len(group), kernel.Strip) {
			w := &group[t]
			w[0], w[1], w[2], w[3] = r[0][t], r[1][t], r[2][t], r[3][t]
			w[4], w[5], w[6], w[7] = r[4][t], r[5][t], r[6][t], r[7][t]
		}
	}
}

// attend replaces a strip's queries in one head by their means of the values.
func (p *pass) attend(h, strip int, s *stripScratch) {
	d, head := p.HeadDims(), &p.heads[h]
	queries := p.stripOf(p.queries, strip)[h*d:][:d]
	s.wide = resize(s.wide, roundUp(p.tokens, kernel.OutputGroup))
	s.operand.set(p.kernels, queries, p.keyBits)
	head.keys.multiply(p.kernels, s.wide, &s.operand, false)
	s.operand.set(p.kernels, s.wide[:p.tokens], 32)
	p.kernels.Powers(&s.operand.ranges.Step, s.operand.floats)
	head.values.multiply(p.kernels, queries, &s.operand, false)
}
