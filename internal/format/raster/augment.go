package raster

import (
	"encoding/binary"
	"image"
	"math"
)

// Tilt returns img turned clockwise about a point, at the same size. It interpolates linearly, and repeats the border.
func Tilt(img *image.RGBA, centreX, centreY, radians float64) *image.RGBA {
	out := image.NewRGBA(image.Rectangle{Max: img.Rect.Size()})
	width, height := out.Rect.Dx(), out.Rect.Dy()
	sin, cos := math.Sincos(radians)
	// between returns the pixels on each side of a place, and the second's weight in 256.
	between := func(place float64, length int) (first, second int, weight uint64) {
		fine := min(max(int(place*256)-128, 0), (length-1)*256)
		return fine >> 8, min(fine>>8+1, length-1), uint64(fine & 255)
	}
	// spread gives each of a pixel's channels 16 bits, so that one product serves all four.
	spread := func(row []uint8, x int) uint64 {
		p := uint64(binary.LittleEndian.Uint32(row[4*x:]))
		return (p | p<<24) & 0x00ff_00ff_00ff_00ff
	}
	for y := range height {
		dy, row := float64(y)+0.5-centreY, out.Pix[y*out.Stride:]
		for x := range width {
			dx := float64(x) + 0.5 - centreX
			left, right, across := between(centreX+cos*dx+sin*dy, width)
			top, bottom, down := between(centreY-sin*dx+cos*dy, height)
			upper, lower := img.Pix[top*img.Stride:], img.Pix[bottom*img.Stride:]
			above := spread(upper, left)*(256-across) + spread(upper, right)*across
			below := spread(lower, left)*(256-across) + spread(lower, right)*across
			const pair, half = 0xffff_0000_ffff, 0x8000_0000_8000
			redGreen := (above&pair*(256-down) + below&pair*down + half) >> 16 & 0xff_0000_00ff
			blueAlpha := (above>>16&pair*(256-down) + below>>16&pair*down + half) & 0xff_0000_00ff_0000
			both := redGreen | blueAlpha
			binary.LittleEndian.PutUint32(row[4*x:], uint32(both|both>>24))
		}
	}
	return out
}

// logShares are the logarithms of each level's share of white.
var logShares = func() (logs [256]float64) {
	for v := range logs {
		logs[v] = math.Log(float64(v) / 255)
	}
	return logs
}()

// Gamma raises red, green and blue, as shares of white, to a power each, in place. img must be opaque.
func Gamma(img *image.RGBA, powers [3]float64) {
	var tables [3][256]uint8
	for c, power := range powers {
		for v, log := range &logShares {
			tables[c][v] = uint8(255*math.Exp(power*log) + 0.5)
		}
	}
	lookUp(img, &tables)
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
