package detector

import (
	"image"
	"image/color"
	"image/draw"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/geom"
)

func painted(ground, figure color.Color, where image.Rectangle) *image.RGBA {
	pixels := image.NewRGBA(image.Rect(0, 0, 200, 100))
	draw.Draw(pixels, pixels.Rect, image.NewUniform(ground), image.Point{}, draw.Src)
	draw.Draw(pixels, where, image.NewUniform(figure), image.Point{}, draw.Src)
	return pixels
}

func TestForegroundOutlinesAnObjectOfAnyColour(t *testing.T) {
	red, blue := color.RGBA{255, 0, 0, 255}, color.RGBA{0, 0, 255, 255}
	window := image.Rect(48, 24, 144, 72) // so a cell is 12 × 6 pixels, and the map starts at (24, 12)
	left := image.Rect(48, 24, 96, 72)
	for _, colours := range [][2]color.Color{
		{red, blue}, {blue, red}, {color.Black, color.White}, {color.Gray{100}, color.Gray{140}},
	} {
		// By hand: 127 · (inside − outside) / (inside + outside + 0.004), of each colour's shares.
		for object, want := range map[image.Rectangle][2]int8{window: {-126, 126}, left: {-42, 125}} {
			pixels := painted(colours[0], colours[1], object)
			for i, got := range new(templateMaker).of(pixels, geom.BoxOf(window))[:templateCells] {
				if image.Pt(24+i%TemplateGrid*12, 12+i/TemplateGrid*6).In(object) {
					require.Equal(t, want[1], got, "cell %d of %v", i, colours)
				} else {
					require.Equal(t, want[0], got, "cell %d of %v", i, colours)
				}
			}
		}
	}
}

const noGradient = -42

func TestHOGGivesARampToItsOrientation(t *testing.T) {
	// Inner cells sum four differences of 6. With the edges' halves, the mean of all four maps is
	// 5.75 for an axis and 8.27 for a diagonal, and 85 · (0.6 · √(sum / (mean + 2)) − 0.5) is 47.2 and 50.2.
	for o, ramp := range []struct {
		across, down int
		want         int8
	}{{-3, 0, 47}, {0, 3, 47}, {3, 3, 50}, {3, -3, 50}} {
		pixels := image.NewRGBA(image.Rect(0, 0, samplesAcross, samplesAcross))
		for y := range samplesAcross {
			for x := range samplesAcross {
				pixels.Set(x, y, color.Gray{uint8(128 + ramp.across*(x-12) + ramp.down*(y-12))})
			}
		}
		maps := new(templateMaker).of(pixels, geom.Box{X0: 4, Y0: 4, X1: 20, Y1: 20})[templateCells:]
		want := slices.Repeat(Template{noGradient}, orientations)
		want[o] = ramp.want
		for other := range orientations {
			require.Equal(t, want[other], maps[other*templateCells+5*TemplateGrid+7], "ramp %d, map %d", o, other)
		}
	}
}

func TestTemplateOfOneColourIsBlankWhereverTheWindowLies(t *testing.T) {
	pixels := painted(color.White, color.White, image.Rectangle{})
	for _, window := range []geom.Box{
		{X1: 200, Y1: 100}, {X0: 199, Y0: 99, X1: 200, Y1: 100}, {X0: -500, Y0: 300, X1: -400, Y1: 900},
	} {
		require.Equal(t, slices.Concat(make(Template, templateCells),
			slices.Repeat(Template{noGradient}, orientations*templateCells)), new(templateMaker).of(pixels, window))
	}
}

func BenchmarkTemplate(b *testing.B) {
	pixels := painted(color.Black, color.White, image.Rect(60, 30, 120, 70))
	for b.Loop() {
		new(templateMaker).of(pixels, geom.Box{X0: 48, Y0: 24, X1: 144, Y1: 72})
	}
}
