package cpu

// split sorts one Gaussian's entries into the cells of up to batchWindows
// strips. A strip is four cells side by side; its entries lie between the
// starts of its two bands. Members is four equal lists, each with a vector to
// spare, and strip i's part of list c starts at ends[c·endsStride+i].
func split(ends, members []int32, xs, ys []float32, starts, bands []int32, edges []float32) {
	var next [stripColumns]int32
	for c := range next {
		next[c] = int32(c * len(members) / stripColumns)
		ends[c*endsStride] = next[c]
	}
	for i := range len(bands) / 2 {
		e := (*[stripEdges]float32)(edges[i*stripEdges:])
		for j := starts[bands[2*i]]; j < starts[bands[2*i+1]]; j++ {
			x := xs[j]
			if x < e[2] || x >= e[2+stripColumns] || ys[j] < e[0] || ys[j] >= e[1] {
				continue
			}
			c := 0
			for x >= e[3+c] {
				c++
			}
			members[next[c]] = j
			next[c]++
		}
		for c, n := range next {
			ends[c*endsStride+i+1] = n
		}
	}
}

// occupied lists and flags the strips that added to one of split's lists, and
// where each stopped. Slots and stops hold batchWindows.
func occupied(slots, stops, ends []int32) (flags uint64) {
	n := 0
	for i, end := range ends[1:] {
		if end > ends[i] {
			slots[n], stops[n] = int32(i), end
			flags |= 1 << i
			n++
		}
	}
	return flags
}

// pool sums each run of members into a block, [Σγz · firstScale, Σγ(z² − ones) · secondScale],
// and adds it to its slot in roots unless that is empty. Without weights, γ is 1.
func pool(blocks, roots, z, weights []float32, members, slots, stops []int32, ones []float32, firstScale, secondScale float32, start int32) {
	n := len(ones)
	for i, stop := range stops {
		block := blocks[2*n*i:][:2*n]
		first, second := block[:n], block[n:][:n]
		clear(block)
		var mass float32
		for _, member := range members[start:stop] {
			weight := float32(1)
			if len(weights) > 0 {
				weight = weights[member]
			}
			mass += weight
			for j, v := range z[int(member)*n:][:n] {
				weighted := weight * v
				first[j] += weighted
				second[j] += weighted * v
			}
		}
		for j, one := range ones {
			first[j] *= firstScale
			second[j] = (second[j] - mass*one) * secondScale
		}
		if len(roots) > 0 {
			blas32.Saxpy(2*n, 1, block, 1, roots[2*n*int(slots[i]):], 1)
		}
		start = stop
	}
}

// squares finds each block's squared length.
func squares(energies, blocks []float32, size int) {
	for i := range energies {
		block := blocks[i*size:][:size]
		energies[i] = dot(block, block)
	}
}

// signedRoots takes every number's signed square root, and finds each block's new squared length.
func signedRoots(energies, blocks []float32, size int) {
	for i := range energies {
		block := blocks[i*size:][:size]
		var energy float32
		for j, v := range block {
			energy += abs(v)
			block[j] = timesSign(sqrt(abs(v)), v)
		}
		energies[i] = energy
	}
}

// score adds scales[i] · ⟨block i, weights' row m⟩ to scores[slots[i]·stride+m],
// for a group of models. Blocks and scales may be read up to a whole group of rows.
func score(scores []float32, stride int, slots []int32, scales, blocks, weights []float32) {
	size := len(weights) / modelGroup
	for i, slot := range slots {
		for m := range modelGroup {
			scores[int(slot)*stride+m] += scales[i] * dot(blocks[i*size:][:size], weights[m*size:])
		}
	}
}
