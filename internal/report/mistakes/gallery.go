package mistakes

import (
	"bytes"
	"context"
	"fmt"
	"html/template"
	"image"
	"image/draw"
	"image/jpeg"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/report/figure"
	"github.com/fishervec/fishervec/internal/report/page"
)

const (
	shownMistakes = 24
	tileSide      = 240 // as in the page's style
)

// The kinds of box.
const label, detection = "label", "detection"

// tile is a close-up of a mistake. The page draws the boxes over it, so that their classes stay text.
type tile struct {
	mistake
	Kind    string // of its box
	File    string
	Picture template.HTMLAttr // empty if the image cannot be read
	Boxes   []outline
	beside  dataset.Box // unless empty, it is shown too
}

// outline is a box in a tile's pixels.
type outline struct {
	Kind, Text          string
	Subject             bool
	X, Y, Width, Height int
	TextX, TextY        int
}

// takeTurns picks the worst of each class, then the second worst, and so on, so that one class cannot fill a gallery.
func takeTurns(worstFirst []mistake) []mistake {
	var rounds [shownMistakes][]mistake
	taken := map[string]int{}
	for _, m := range worstFirst {
		if round := taken[m.Class]; round < shownMistakes {
			rounds[round], taken[m.Class] = append(rounds[round], m), round+1
		}
	}
	picked := slices.Concat(rounds[:]...)
	return picked[:min(len(picked), shownMistakes)]
}

func tilesOf(kind string, mistakes []mistake) []*tile {
	tiles := make([]*tile, len(mistakes))
	for i, m := range mistakes {
		tiles[i] = &tile{mistake: m, Kind: kind, File: filepath.Base(m.Image)}
	}
	return tiles
}

func (v *view) addGalleries(ctx context.Context, in Input) (err error) {
	v.AlarmTiles = tilesOf(detection, v.FalseAlarms[:min(len(v.FalseAlarms), shownMistakes)])
	v.MissedTiles = tilesOf(label, takeTurns(v.Misses))
	thresholds := map[string]float64{}
	for _, c := range v.Classes {
		thresholds[c.Name] = c.Threshold
	}
	kept := func(t *tile) []dataset.Detection {
		return slices.DeleteFunc(slices.Clone(in.Found[t.image]), func(d dataset.Detection) bool {
			threshold, scored := thresholds[d.Class]
			return !scored || d.Score < threshold
		})
	}
	v.Notes, err = drawTiles(ctx, in.Set, slices.Concat(v.AlarmTiles, v.MissedTiles), kept, in.Monitor)
	return err
}

// drawTiles reads each image that is shown once, and holds one at a time. The notes name those that it cannot read.
func drawTiles(
	ctx context.Context, set *dataset.Set, tiles []*tile, shown func(*tile) []dataset.Detection, m *progress.Monitor,
) (notes []string, err error) {
	byImage := map[int][]*tile{}
	for _, t := range tiles {
		byImage[t.image] = append(byImage[t.image], t)
	}
	step := m.Stage("drawing the mistakes", len(byImage))
	for _, i := range slices.Sorted(maps.Keys(byImage)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		img, unreadable := set.Images[i].Load()
		if unreadable != nil {
			m.Warn(fmt.Errorf("no picture in the report: %w", unreadable))
			notes = append(notes, "There is no picture of "+unreadable.Error())
		}
		for _, t := range byImage[i] {
			if err := t.draw(img, set.Images[i].Objects, shown(t)); err != nil {
				return nil, err
			}
		}
		step()
	}
	return notes, nil
}

// draw shows the mistake with its surroundings. Without an image it has only the boxes.
func (t *tile) draw(img image.Image, objects []dataset.Object, found []dataset.Detection) error {
	var size image.Point
	if img != nil {
		size = img.Bounds().Size()
	}
	shown := t.Box
	if b := t.beside; b.Area() > 0 {
		shown = dataset.Box{X0: min(shown.X0, b.X0), Y0: min(shown.Y0, b.Y0), X1: max(shown.X1, b.X1), Y1: max(shown.Y1, b.Y1)}
	}
	c := closeUpOn(shown, size)
	for _, object := range objects {
		t.addBox(c, label, object.Class, object.Box)
	}
	for _, d := range slices.Backward(found) {
		t.addBox(c, detection, fmt.Sprintf("%s %.2f", d.Class, d.Score), d.Box)
	}
	if img == nil {
		return nil
	}
	pixels := figure.Backed(image.NewRGBA(image.Rectangle{Max: c.window.Size()}))
	covered := c.window.Intersect(image.Rectangle{Max: c.size}).Sub(c.window.Min)
	draw.Draw(pixels, covered, raster.Resample(img, c.size, c.window), image.Point{}, draw.Src)
	var picture bytes.Buffer
	err := jpeg.Encode(&picture, pixels, &jpeg.Options{Quality: 85})
	t.Picture = page.Source("image/jpeg", picture.Bytes())
	return err
}

// addBox names a label above its box and a detection below. So that a crowd does not hide the
// mistake, the only others that are named are those that it should or could have matched.
func (t *tile) addBox(c closeUp, kind, text string, b dataset.Box) {
	const beyondEdge, letterWidth, textHeight = 4, 8, 13
	r := figure.Rectangle(dataset.Box{X0: b.X0 * c.zoom, Y0: b.Y0 * c.zoom, X1: b.X1 * c.zoom, Y1: b.Y1 * c.zoom})
	if r = r.Intersect(c.window.Inset(-beyondEdge)).Sub(c.window.Min); r.Empty() {
		return
	}
	o := outline{Kind: kind, Subject: kind == t.Kind && b == t.Box, X: r.Min.X, Y: r.Min.Y, Width: r.Dx(), Height: r.Dy()}
	if o.Subject || kind != t.Kind && (b.IoU(t.Box) >= 0.2 || b == t.beside) {
		o.Text, o.TextX, o.TextY = text, max(min(o.X, tileSide-letterWidth*utf8.RuneCountInString(text)), 2), max(o.Y-beyondEdge, textHeight)
		if kind == detection {
			o.TextY = min(r.Max.Y+textHeight, tileSide-beyondEdge)
		}
	}
	t.Boxes = append(t.Boxes, o)
}

// closeUp is the window that a tile shows of an image that has been zoomed to a size.
type closeUp struct {
	zoom   float64
	size   image.Point
	window image.Rectangle
}

// closeUpOn takes an image's size, which is zero if it is unknown.
func closeUpOn(box dataset.Box, size image.Point) closeUp {
	if inside := box.Intersect(dataset.BoxOf(image.Rectangle{Max: size})); inside.Area() > 0 {
		box = inside
	}
	reach := 1.5 * max(box.Width(), box.Height(), 40)
	if size.X > 0 {
		reach = min(reach, 1.05*float64(max(size.X, size.Y, 40)))
	}
	c := closeUp{zoom: tileSide / reach}
	c.size = image.Pt(max(1, int(math.Round(c.zoom*float64(size.X)))), max(1, int(math.Round(c.zoom*float64(size.Y)))))
	corner := image.Pt(windowStart(c.zoom*(box.X0+box.X1)/2, c.size.X), windowStart(c.zoom*(box.Y0+box.Y1)/2, c.size.Y))
	c.window = image.Rect(0, 0, tileSide, tileSide).Add(corner)
	return c
}

// windowStart centres a tile along one side, and keeps it inside the picture where that is long enough.
func windowStart(centre float64, length int) int {
	start := int(centre) - tileSide/2
	switch {
	case centre < 0 || centre > float64(length):
		return start
	case length < tileSide:
		return (length - tileSide) / 2
	}
	return min(max(start, 0), length-tileSide)
}
