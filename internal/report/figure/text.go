package figure

import (
	"image"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/math/fixed"

	"github.com/fishervec/fishervec/internal/report/overlay"
)

const (
	textSize   = 13 // pixels
	lineHeight = 18
)

func newFace(size float64) font.Face { return overlay.Face(goregular.TTF, size, font.HintingNone) }

func textWidth(face font.Face, text string) int { return font.MeasureString(face, text).Ceil() }

// write centres text on x.
func write(dst *image.RGBA, face font.Face, text string, x, baseline int) {
	pen := font.Drawer{Dst: dst, Src: image.Black, Face: face, Dot: fixed.P(x-textWidth(face, text)/2, baseline)}
	pen.DrawString(text)
}

// writeUpwards centres text on y, turned to read from below, in a line that starts at left.
func writeUpwards(dst *image.RGBA, face font.Face, text string, left, y int) {
	width := textWidth(face, text)
	line := blank(image.Pt(width, lineHeight))
	write(line, face, text, width/2, textSize)
	for along := range width {
		for across := range lineHeight {
			dst.SetRGBA(left+across, y+width/2-along, line.RGBAAt(along, across))
		}
	}
}

// Label puts lines of text under a picture.
func Label(img *image.RGBA, lines ...string) *image.RGBA {
	face := newFace(textSize)
	width := img.Rect.Dx()
	for _, line := range lines {
		width = max(width, textWidth(face, line))
	}
	out := blank(image.Pt(width, img.Rect.Dy()+lineHeight*len(lines)))
	paste(out, image.Pt((width-img.Rect.Dx())/2, 0), img)
	for i, line := range lines {
		write(out, face, line, width/2, img.Rect.Dy()+(i+1)*lineHeight-4)
	}
	return out
}
