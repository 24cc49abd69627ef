package backendtest

import (
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// epsilon is float32's, which VLFeat adds to its divisors.
const epsilon = 1.1920929e-7

type plane struct {
	width, height int
	pix           []float64
}

// at continues the border outwards.
func (p plane) at(x, y int) float64 {
	return p.pix[min(max(y, 0), p.height-1)*p.width+min(max(x, 0), p.width-1)]
}

// describe is dense SIFT. It also returns each descriptor's length before normalisation.
func describe(img backend.Image) (descriptors [][]float64, contrast []float64) {
	for _, level := range img.Layout(img.Width, img.Height).Levels {
		oriented := orient(shrink(img, level.Width, level.Height))
		for row := range level.Ys {
			for patch := range level.Across() {
				d := gather(oriented, level.Column(row, patch), row)
				contrast = append(contrast, length(d))
				descriptors = append(descriptors, finish(d, img.Root))
			}
		}
	}
	return descriptors, contrast
}

func shrink(img backend.Image, width, height int) plane {
	out := plane{width, height, make([]float64, width*height)}
	// Counted in 1/size of a source pixel, every edge is a whole number.
	share := func(source, target, size, fullSize int) float64 {
		return float64(min((source+1)*size, (target+1)*fullSize)-max(source*size, target*fullSize)) / float64(fullSize)
	}
	for y := range height {
		for x := range width {
			for j := y * img.Height / height; j*height < (y+1)*img.Height; j++ {
				for i := x * img.Width / width; i*width < (x+1)*img.Width; i++ {
					out.pix[y*width+x] += float64(img.Pix[j*img.Width+i]) * share(i, x, width, img.Width) * share(j, y, height, img.Height)
				}
			}
		}
	}
	return out
}

// orient shares each pixel's gradient between the two nearest orientations.
func orient(p plane) (oriented [backend.Orientations]plane) {
	for o := range oriented {
		oriented[o] = plane{p.width, p.height, make([]float64, len(p.pix))}
	}
	for y := range p.height {
		for x := range p.width {
			// Central differences, one-sided on the border.
			gx := (p.at(x+1, y) - p.at(x-1, y)) / float64(min(x+1, p.width-1)-max(x-1, 0))
			gy := (p.at(x, y+1) - p.at(x, y-1)) / float64(min(y+1, p.height-1)-max(y-1, 0))
			turn := math.Mod(cubicAtan2(gy, gx)/(2*math.Pi)+1, 1) * backend.Orientations
			lower, fraction := math.Modf(turn)
			oriented[int(lower)%backend.Orientations].pix[y*p.width+x] += (1 - fraction) * math.Hypot(gx, gy)
			oriented[int(lower+1)%backend.Orientations].pix[y*p.width+x] += fraction * math.Hypot(gx, gy)
		}
	}
	return oriented
}

// cubicAtan2 is the approximation that VLFeat's descriptors are defined by; it errs by up to 0.0062 radians.
func cubicAtan2(y, x float64) float64 {
	up, across := math.Abs(y)+epsilon, math.Abs(x)
	r := (across - up) / (across + up)
	angle := math.Pi/4 + (0.1821*r*r-0.9675)*r
	if x < 0 {
		angle = math.Pi - angle
	}
	if y < 0 {
		return -angle
	}
	return angle
}

// gather sums each bin under a tent of height 1. The order is bin row, bin column, orientation.
func gather(oriented [backend.Orientations]plane, column, row int) []float64 {
	const size = backend.BinSize
	weights := backend.BinWeights()
	tent := func(d int) float64 { return 1 - math.Abs(float64(d))/size }
	d := make([]float64, 0, backend.SIFTDims)
	for j := range backend.BinsASide {
		for i := range backend.BinsASide {
			for _, p := range oriented {
				sum := 0.0
				for dy := 1 - size; dy < size; dy++ {
					for dx := 1 - size; dx < size; dx++ {
						sum += tent(dx) * tent(dy) * p.at((column+i)*size+dx, (row+j)*size+dy)
					}
				}
				d = append(d, sum*weights[i]*weights[j])
			}
		}
	}
	return d
}

func finish(d []float64, root bool) []float64 {
	raw := length(d)
	if raw < backend.MinContrast {
		return make([]float64, len(d))
	}
	sum := 0.0
	for i := range d {
		d[i] = min(d[i]/(raw+epsilon), backend.SIFTClamp)
		sum += d[i]
	}
	clamped := length(d)
	for i := range d {
		if root {
			d[i] = math.Sqrt(d[i] / sum)
		} else {
			d[i] /= clamped
		}
	}
	return d
}

func length(v []float64) float64 {
	sum := 0.0
	for _, x := range v {
		sum += x * x
	}
	return math.Sqrt(sum)
}
