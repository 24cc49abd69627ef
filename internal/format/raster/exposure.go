package raster

import (
	"image"
	"slices"
)

// exposureGrid pixels along each side stand for a whole image.
const exposureGrid = 32

// Exposure gives an image's mean brightness, and that which one pixel in a hundred exceeds, as shares of white.
// A pixel's brightness is its largest channel. img must have pixels.
func Exposure(img image.Image) (mean, highlights float64) {
	bounds, values := img.Bounds(), make([]int, exposureGrid*exposureGrid)
	const white = 0xffff
	for i := range values {
		x := bounds.Min.X + (2*(i%exposureGrid)+1)*bounds.Dx()/(2*exposureGrid)
		y := bounds.Min.Y + (2*(i/exposureGrid)+1)*bounds.Dy()/(2*exposureGrid)
		r, g, b, a := img.At(x, y).RGBA()
		values[i] = int(max(r, g, b)+white-a) >> 8 // What is transparent is shown on white.
		mean += float64(values[i])
	}
	slices.Sort(values)
	return mean / float64(255*len(values)), float64(values[len(values)*99/100]) / 255
}

// Gain multiplies red, green and blue, in place. img must be opaque.
func Gain(img *image.RGBA, gain float64) {
	var table [256]uint8
	for v := range table {
		table[v] = uint8(min(gain*float64(v)+0.5, 255))
	}
	lookUp(img, &[3][256]uint8{table, table, table})
}

// lookUp passes red, green and blue through a table each, in place.
func lookUp(img *image.RGBA, tables *[3][256]uint8) {
	for y := range img.Rect.Dy() {
		for p := img.Pix[y*img.Stride:][:4*img.Rect.Dx()]; len(p) >= 4; p = p[4:] {
			p[0], p[1], p[2] = tables[0][p[0]], tables[1][p[1]], tables[2][p[2]]
		}
	}
}
