package detector

import (
	"math"

	"github.com/fishervec/fishervec/internal/compute/kernel"
)

// These maps follow Dalal and Triggs, "Histograms of Oriented Gradients for Human Detection", CVPR 2005, with fewer
// orientations and one normalisation for the whole window in place of overlapping blocks.
//
// x runs right and y down. A gradient is the central difference of luma, (R + 2G + B)/4, between samples; at the
// border it is one-sided and not doubled. Orientations are unsigned, so a gradient and its opposite are the same.
// With a = |dx|, b = |dy| and d = min(a, b), a gradient is split exactly into
//
//	map 0   a − d   across
//	map 1   b − d   down
//	map 2   √2·d    down to the right, if dx and dy have the same sign
//	map 3   √2·d    down to the left, if not
//
// A cell sums its own samples, with no interpolation between cells. With s that sum, and m its mean over all cells
// and maps, the cell's value is hogScale · min(0.6·√(s/(m + faintGradient)) − 0.5, 1), rounded towards zero.

const orientations = kernel.HOGOrientations

// kernels is never changed. Every instruction set gives the same maps.
var kernels = kernel.Best()

const (
	// Gradients that are this faint, summed over a cell, are taken for noise.
	faintGradient = 2
	// A HOG cell's most, so that it weighs less than the foreground map's.
	hogScale = 85
)

// mapGradients is a histogram of oriented gradients for each cell, against the mean of all cells.
// It places the edges of an object that is too small to hold many patches.
func mapGradients(maps []int8, lumas *kernel.Lumas, sums *kernel.GradientSums) {
	for y := 1; y <= samplesAcross; y++ {
		lumas[y][0], lumas[y][samplesAcross+1] = lumas[y][1], lumas[y][samplesAcross]
	}
	lumas[0], lumas[samplesAcross+1] = lumas[1], lumas[samplesAcross]
	kernels.SumGradients(sums, lumas)
	var axes, diagonals int32
	for cell := range templateCells {
		axes, diagonals = axes+sums[0][cell]+sums[1][cell], diagonals+sums[2][cell]+sums[3][cell]
	}
	mean := (float64(axes) + math.Sqrt2*float64(diagonals)) / (orientations * templateCells)
	for o, length := range [orientations]float32{1, 1, math.Sqrt2, math.Sqrt2} {
		// A usual cell comes out near 0, and a strong edge is clipped.
		kernels.RootCells(maps[o*templateCells:], sums[o][:], length, float32(1/(mean+faintGradient)), hogScale)
	}
}
