package kernel

// The shape of a window's histograms of oriented gradients, which package detector defines. A cell is 2 × 2 samples.
const (
	HOGCells        = 12 // along a side
	HOGOrientations = 4
)

// Lumas are a window's samples, inside a border of one that repeats their edge.
type Lumas = [2*HOGCells + 2][32]int16

// GradientSums are by orientation, and then row and column of cells.
type GradientSums = [HOGOrientations][HOGCells * HOGCells]int32

// sumGradients splits each gradient into a step along an axis and one along a diagonal, and sums those in each cell.
func sumGradients(sums *GradientSums, lumas *Lumas) {
	for row := range HOGCells {
		// Each orientation has 16 bits, so that one addition serves all four.
		var cells [HOGCells]uint64
		for y := 2 * row; y < 2*row+2; y++ {
			above, here, below := &lumas[y], &lumas[y+1], &lumas[y+2]
			for x := range 2 * HOGCells {
				dx, dy := int64(here[x+2]-here[x]), int64(below[x+1]-above[x+1])
				across, down := uint64(max(dx, -dx)), uint64(max(dy, -dy))
				diagonal, leftward := min(across, down), uint64(dx^dy)>>63
				cells[x/2] += across - diagonal | (down-diagonal)<<16 | diagonal<<32<<(16*leftward)
			}
		}
		for column, packed := range &cells {
			for o := range sums {
				sums[o][row*HOGCells+column] = int32(uint16(packed >> (16 * o)))
			}
		}
	}
}

// rootCells sets each cell to scale · min(0.6·√(length · sum · inverseMean) − 0.5, 1), rounded towards zero.
// Their number is a positive multiple of 8.
func rootCells(cells []int8, sums []int32, length, inverseMean, scale float32) {
	for i, sum := range sums {
		root := float32(0.6 * sqrt(length*float32(sum)*inverseMean)) // The conversion forbids a fused multiply-add.
		cells[i] = int8(scale * min(root-0.5, 1))
	}
}
