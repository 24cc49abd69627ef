package kernel

import "math"

// votesABin is the number of cells that a patch votes for: one vector.
const votesABin = 16

// unitRows writes 32 numbers for each row of z: its first 31 scaled to length
// masses[i], then last·masses[i]. Mask is 31 or fewer ones, then zeros to 32; z is read that far.
func unitRows(dst, z []float32, stride int, masses, mask []float32, last float32) {
	for i, mass := range masses {
		u, energy := dst[32*i:][:32], float32(tinyEnergy)
		for j, v := range z[i*stride:][:32] {
			u[j] = v * mask[j]
			energy += u[j] * u[j]
		}
		blas32.Sscal(len(u), mass/sqrt(energy), u, 1)
		u[31] = last * mass
	}
}

// tinyEnergy keeps a row of zeros from dividing by zero.
const tinyEnergy = 1e-30

// addVotes adds row i of votes, rounded to whole numbers, to the table's row bins[i].
func addVotes(table, bins []int32, votes []float32) {
	for i, bin := range bins {
		row := (*[votesABin]int32)(table[votesABin*int(bin):])
		for c, v := range (*[votesABin]float32)(votes[votesABin*i:]) {
			row[c] += int32(math.RoundToEven(float64(v)))
		}
	}
}

// sumRow makes the second row of summed-area tables, a plane for each cell, from their first rows and a row of votes by
// bin and cell. It may read and write up to a vector of bins further.
func sumRow(tables, votes []int32, plane, pitch int) {
	for c := range votesABin {
		above, sums := tables[c*plane:][:pitch], tables[c*plane+pitch:][:pitch]
		var run int32
		for column := range sums {
			run += votes[column*votesABin+c]
			sums[column] = above[column] + run
		}
	}
}

// boxSum is what a summed-area table holds in the box from at that is right bins wide and down elements tall.
func boxSum(table []int32, at, right, down int) float32 {
	return float32(table[at+down+right] - table[at+down] - table[at+right] + table[at])
}

// cellNorms sets dst[i] to scale · max(box sum from i, least)^−¾.
func cellNorms(dst []float32, table []int32, right, down int, least, scale float32) {
	for i := range dst {
		root := sqrt(max(boxSum(table, i, right, down), least))
		dst[i] = scale / (root * sqrt(root))
	}
}

// addCells adds to each score four cells side by side: cell c is the box from
// i + c·right in plane c of the tables, times the norm at that place.
func addCells(scores, norms []float32, tables []int32, plane, right, down int) {
	for c := range 4 {
		norms, table := norms[c*right:][:len(scores)], tables[c*(plane+right):]
		for i, norm := range norms {
			scores[i] += norm * boxSum(table, i, right, down)
		}
	}
}
