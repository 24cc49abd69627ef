package detector

import (
	"math"

	"github.com/fishervec/fishervec/internal/geom"
)

// Shape is a box's width and height: nominal, unless it is said otherwise.
type Shape [2]float64

// ShapeOf is a box's shape in its own pixels.
func ShapeOf(b geom.Box) Shape { return Shape{b.Width(), b.Height()} }

// Side is that of the square of the same area.
func (s Shape) Side() float64 { return math.Sqrt(s[0] * s[1]) }

// Sizes are the mean and deviation of a class's log size and log aspect ratio.
type Sizes struct {
	Mean      [2]float64 `json:"mean"`
	Deviation [2]float64 `json:"deviation"`
}

// minDeviation keeps a class whose examples are all alike from refusing any other size.
const minDeviation = 0.15

func sizeAndAspect(s Shape) [2]float64 {
	w, h := math.Log(max(s[0], 1)), math.Log(max(s[1], 1))
	return [2]float64{(w + h) / 2, w - h}
}

// MeasureSizes takes at least one object.
func MeasureSizes(objects []Shape) (s Sizes) {
	for i := range s.Mean {
		sum, squares := 0.0, 0.0
		for _, object := range objects {
			v := sizeAndAspect(object)[i]
			sum, squares = sum+v, squares+v*v
		}
		n := float64(len(objects))
		s.Mean[i] = sum / n
		s.Deviation[i] = math.Sqrt(max(squares/n-sum*sum/(n*n), minDeviation*minDeviation))
	}
	return s
}

const denseFeatures = 5

// DenseFeatures are the numbers that follow a window's blocks: 1 for the bias,
// then how far its size and aspect are from the class's, and the squares of those.
func (l *Locator) DenseFeatures(h *Head, window Shape) []float32 {
	features := make([]float32, denseFeatures)
	features[0] = 1
	if h.SizeFeatures == 0 {
		return features
	}
	for i, v := range sizeAndAspect(window) {
		z := min(max((v-l.Sizes.Mean[i])/l.Sizes.Deviation[i], -3), 3)
		features[1+i], features[3+i] = float32(h.SizeFeatures*z), float32(h.SizeFeatures*(z*z-1)/2)
	}
	return features
}
