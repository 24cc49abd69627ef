// Package raster brings any image to the one form that the pipeline reads:
// opaque RGBA with its origin at zero.
package raster

import "image"

// Fit returns a new image: img on white, reduced by area averaging until its
// long side is maxSide. A smaller image keeps its size, as does any image when
// maxSide is 0.
func Fit(img image.Image, maxSide int) *image.RGBA {
	if img == nil {
		return &image.RGBA{}
	}
	size := img.Bounds().Size()
	if _, endless := img.(*image.Uniform); endless {
		size = image.Pt(max(maxSide, 1), max(maxSide, 1))
		return flatten(newRows(img, image.Rectangle{Max: size}))
	}
	if long := max(size.X, size.Y); maxSide > 0 && long > maxSide {
		scaled := func(n int) int { return max(1, int((int64(n)*int64(maxSide)+int64(long/2))/int64(long))) }
		size = image.Pt(scaled(size.X), scaled(size.Y))
	}
	return Resample(img, size, image.Rectangle{Max: size})
}

// Enlarge returns img itself, unless its long side must grow to reach side.
func Enlarge(img *image.RGBA, side int) *image.RGBA {
	size := img.Rect.Size()
	long := max(size.X, size.Y)
	if long == 0 || long >= side {
		return img
	}
	size = size.Mul(side).Div(long)
	return Resample(img, size, image.Rectangle{Max: size})
}

// Grey returns the BT.601 luma of each pixel, from 0 to 1, row by row.
func Grey(img *image.RGBA) []float32 {
	width, height := img.Rect.Dx(), img.Rect.Dy()
	grey := make([]float32, width*height)
	for y := range height {
		kernels.Luma(grey[y*width:][:width], img.Pix[y*img.Stride:][:4*width])
	}
	return grey
}

// Flip returns a copy of img, mirrored left to right.
func Flip(img *image.RGBA) *image.RGBA { return mirrored.apply(img) }

// Rotate returns a copy of img, turned clockwise by a number of quarter turns,
// which may be negative. One turn takes the point (x, y) to (height − y, x).
func Rotate(img *image.RGBA, quarters int) *image.RGBA { return Clockwise(quarters).apply(img) }
