// Package contactsheet lays captioned thumbnails out in rows.
package contactsheet

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/math/fixed"

	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/report/overlay"
)

const (
	// Side is a thumbnail's long side, in pixels.
	Side = 220

	margin     = 12
	lineHeight = 18
	tileWidth  = Side + margin
	tileHeight = Side + 2*lineHeight + 2*margin
	minColumns = 6
)

// Tile is a picture over two lines of text. With a nil Image its place is left blank.
type Tile struct {
	Image       image.Image
	Title, Name string
	Marked      bool // by a yellow ground
}

// Draw returns the sheet of one or more tiles.
func Draw(tiles []Tile) *image.RGBA {
	face := overlay.Face(goregular.TTF, 14, font.HintingFull)
	defer face.Close()

	columns := min(len(tiles), max(minColumns, int(math.Ceil(math.Sqrt(float64(len(tiles)))))))
	rows := (len(tiles) + columns - 1) / columns
	sheet := image.NewRGBA(image.Rect(0, 0, columns*tileWidth+margin, rows*tileHeight+margin))
	fill := func(r image.Rectangle, c color.Color) {
		draw.Draw(sheet, r, image.NewUniform(c), image.Point{}, draw.Src)
	}
	fill(sheet.Rect, color.White)
	for i, tile := range tiles {
		frame := image.Rect(0, 0, Side, Side).Add(image.Pt(margin+i%columns*tileWidth, margin+i/columns*tileHeight))
		if tile.Marked {
			fill(image.Rect(0, 0, tileWidth, tileHeight).Add(frame.Min).Sub(image.Pt(margin/2, margin/2)),
				color.RGBA{0xff, 0xe9, 0xa8, 0xff})
		}
		fill(frame, color.Gray{0xee})
		if tile.Image != nil {
			thumbnail := raster.Fit(tile.Image, Side)
			centred := thumbnail.Rect.Add(frame.Min).Add(frame.Size().Sub(thumbnail.Rect.Size()).Div(2))
			draw.Draw(sheet, centred, thumbnail, image.Point{}, draw.Src)
		}
		for line, text := range []string{tile.Title, tile.Name} {
			pen := font.Drawer{Dst: sheet, Src: image.Black, Face: face}
			pen.Dot = fixed.P(frame.Min.X, frame.Max.Y+(line+1)*lineHeight)
			pen.DrawString(shorten(face, text))
		}
	}
	return sheet
}

// shorten keeps the end of a text, which is where paths differ.
func shorten(face font.Face, text string) string {
	for rest := []rune(text); font.MeasureString(face, text) > fixed.I(Side); {
		rest = rest[1:]
		text = "…" + string(rest)
	}
	return text
}
