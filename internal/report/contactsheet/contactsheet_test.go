package contactsheet

import (
	"image"
	"image/color"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTilesStayInTheirPlaces(t *testing.T) {
	tile := Tile{Image: image.NewGray(image.Rect(5, 5, 905, 305)), Title: "1", Name: strings.Repeat("long/", 40)}
	tiles := slices.Repeat([]Tile{tile}, 7)
	tiles[2].Image = nil
	sheet := Draw(tiles)
	require.Equal(t, image.Pt(6*tileWidth+margin, 2*tileHeight+margin), sheet.Rect.Size())

	grey := func(x, y int) uint8 { return color.GrayModel.Convert(sheet.At(x, y)).(color.Gray).Y }
	for i, want := range []uint8{0, 0, 0xee, 0, 0, 0, 0, 0xff} {
		assert.Equal(t, want, grey(margin+i%6*tileWidth+Side/2, margin+i/6*tileHeight+Side/2), "tile %d", i)
	}
	darkest := func(x0, x1 int) uint8 {
		least := uint8(0xff)
		for x := x0; x < x1; x++ {
			least = min(least, grey(x, margin+Side+2*lineHeight-4))
		}
		return least
	}
	assert.Less(t, darkest(margin+tileWidth, 2*tileWidth), uint8(0x80), "the name is drawn")
	assert.Equal(t, uint8(0xff), darkest(2*tileWidth+1, 2*tileWidth+margin), "and ends before the next tile")
}
