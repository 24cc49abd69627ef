package raster

import (
	"image"
	"math"
)

// Tilt returns img turned clockwise about a point, at the same size. It interpolates linearly, and repeats the border.
func Tilt(img *image.RGBA, centreX, centreY, radians float64) *image.RGBA {
	out := image.NewRGBA(image.Rectangle{Max: img.Rect.Size()})
	width, height := out.Rect.Dx(), out.Rect.Dy()
	sin, cos := math.Sincos(radians)
	// between returns the pixels on each side of a place, and the second's weight in 256.
	between := func(place float64, length int) (first, second, weight int) {
		fine := min(max(int(place*256)-128, 0), (length-1)*256)
		return fine >> 8, min(fine>>8+1, length-1), fine & 255
	}
	for y := range height {
		for x := range width {
			dx, dy := float64(x)+0.5-centreX, float64(y)+0.5-centreY
			left, right, across := between(centreX+cos*dx+sin*dy, width)
			top, bottom, down := between(centreY-sin*dx+cos*dy, height)
			upper, lower, pixel := img.Pix[top*img.Stride:], img.Pix[bottom*img.Stride:], out.Pix[y*out.Stride+4*x:][:4]
			for c := range pixel {
				above := int(upper[4*left+c])*(256-across) + int(upper[4*right+c])*across
				below := int(lower[4*left+c])*(256-across) + int(lower[4*right+c])*across
				pixel[c] = uint8((above*(256-down) + below*down + 1<<15) >> 16)
			}
		}
	}
	return out
}

// Gamma raises red, green and blue, as shares of white, to a power each, in place. img must be opaque.
func Gamma(img *image.RGBA, powers [3]float64) {
	for c, power := range powers {
		var table [256]uint8
		for v := range table {
			table[v] = uint8(math.Round(255 * math.Pow(float64(v)/255, power)))
		}
		for y := range img.Rect.Dy() {
			row := img.Pix[y*img.Stride:][:4*img.Rect.Dx()]
			for i := c; i < len(row); i += 4 {
				row[i] = table[row[i]]
			}
		}
	}
}

// Extend returns a part of img that may reach past its edges, where the border is repeated. img must have pixels.
func Extend(img *image.RGBA, part image.Rectangle) *image.RGBA {
	if part == img.Rect {
		return img
	}
	out := image.NewRGBA(image.Rectangle{Max: part.Size()})
	for y := range part.Dy() {
		from, to := img.Pix[min(max(part.Min.Y+y, 0), img.Rect.Dy()-1)*img.Stride:], out.Pix[y*out.Stride:]
		for x := range part.Dx() {
			*(*[4]uint8)(to[4*x:]) = [4]uint8(from[4*min(max(part.Min.X+x, 0), img.Rect.Dx()-1):])
		}
	}
	return out
}
