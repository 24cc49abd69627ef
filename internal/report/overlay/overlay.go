// Package overlay draws detections on their image.
package overlay

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// Draw returns a copy of img with each detection's box, class and score. The
// boxes count from the image's top left corner. Better scores are on top.
func Draw(img image.Image, found []dataset.Detection) *image.RGBA {
	out := raster.Fit(img, 0)
	Mark(out, found)
	return out
}

// Mark is Draw in place, on an image whose origin is zero.
func Mark(out *image.RGBA, found []dataset.Detection) {
	long := max(out.Rect.Dx(), out.Rect.Dy())
	stroke, face := max(2, long/300), Face(gomedium.TTF, max(11, float64(long)/45), font.HintingFull)
	defer face.Close()

	found = slices.Clone(found)
	slices.SortStableFunc(found, func(a, b dataset.Detection) int { return cmp.Compare(b.Score, a.Score) })
	var tags []tag
	for _, d := range found {
		frame := dataset.Box{X1: float64(out.Rect.Dx()), Y1: float64(out.Rect.Dy())}
		if b := d.Box.Intersect(frame); b.Area() > 0 {
			t := tag{text: fmt.Sprintf("%.40s %.2f", d.Class, d.Score), color: Color(d.Class)}
			t.box = image.Rect(int(b.X0), int(b.Y0), int(math.Ceil(b.X1)), int(math.Ceil(b.Y1)))
			t.place(face, stroke, out.Rect, tags)
			tags = append(tags, t)
		}
	}
	for _, t := range slices.Backward(tags) {
		outline(out, t.box.Inset(-1), stroke+2, color.RGBA{A: 110}) // shows on a background of the same colour
		outline(out, t.box, stroke, t.color)
	}
	for _, t := range slices.Backward(tags) {
		fill(out, t.label, t.color)
		pen := font.Drawer{Dst: out, Src: image.Black, Face: face}
		pen.Dot = fixed.P(t.label.Min.X+stroke, t.label.Min.Y+face.Metrics().Ascent.Ceil())
		pen.DrawString(t.text)
	}
}

// Color is a class's colour in every picture. Black text is readable on it.
func Color(class string) color.RGBA {
	palette := [...]uint32{
		0xffd60a, 0x4cc9f0, 0xff7096, 0x80ed99, 0xff9e00, 0xc8a2ff, 0x2ee6c5,
		0xf4f1de, 0xff7f5c, 0xc5f542, 0x8fb3ff, 0xff8cf5, 0xdcb482,
	}
	hash := fnv.New32a()
	hash.Write([]byte(class))
	c := palette[hash.Sum32()%uint32(len(palette))]
	return color.RGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 255}
}

// Face opens a font that is compiled in, at a size in pixels.
func Face(ttf []byte, size float64, hinting font.Hinting) font.Face {
	parsed, err := opentype.Parse(ttf)
	if err != nil {
		panic(err)
	}
	face, err := opentype.NewFace(parsed, &opentype.FaceOptions{Size: size, DPI: 72, Hinting: hinting})
	if err != nil {
		panic(err)
	}
	return face
}

type tag struct {
	text       string
	color      color.RGBA
	box, label image.Rectangle
}

// place puts the label on the first edge of its box where it is inside the
// image and hides no earlier label.
func (t *tag) place(face font.Face, margin int, frame image.Rectangle, earlier []tag) {
	metrics := face.Metrics()
	size := image.Pt(font.MeasureString(face, t.text).Ceil()+2*margin, metrics.Ascent.Ceil()+metrics.Descent.Ceil())
	x := max(0, min(t.box.Min.X, frame.Max.X-size.X))
	at := func(y int) image.Rectangle {
		y = max(0, min(y, frame.Max.Y-size.Y))
		return image.Rect(x, y, x+size.X, y+size.Y)
	}
	for _, y := range []int{t.box.Min.Y - size.Y, t.box.Min.Y, t.box.Max.Y - size.Y, t.box.Max.Y} {
		t.label = at(y)
		if !slices.ContainsFunc(earlier, func(other tag) bool { return other.label.Overlaps(t.label) }) {
			return
		}
	}
	t.label = at(t.box.Min.Y - size.Y)
}

func outline(dst *image.RGBA, box image.Rectangle, stroke int, c color.RGBA) {
	hole := box.Inset(stroke)
	fill(dst, image.Rect(box.Min.X, box.Min.Y, box.Max.X, hole.Min.Y), c)
	fill(dst, image.Rect(box.Min.X, hole.Max.Y, box.Max.X, box.Max.Y), c)
	fill(dst, image.Rect(box.Min.X, hole.Min.Y, hole.Min.X, hole.Max.Y), c)
	fill(dst, image.Rect(hole.Max.X, hole.Min.Y, box.Max.X, hole.Max.Y), c)
}

func fill(dst *image.RGBA, r image.Rectangle, c color.RGBA) {
	draw.Draw(dst, r, image.NewUniform(c), image.Point{}, draw.Over)
}
