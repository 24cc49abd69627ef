package detector

import (
	"image"
	"math"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// A cascade sees a photo as layers, each LayerFactor times smaller than the
// last. A window belongs to the layer where its side is from WindowSide to
// LayerFactor times that, so every window holds about as many patches.

// MaxTilePixels bounds the memory of a scene.
const MaxTilePixels = 1 << 20

func fitsTile(size image.Point) bool {
	return size.X*size.Y <= MaxTilePixels && max(size.X, size.Y) <= backend.MaxSide
}

// Tile is as much of a photo as one scene holds: all of it, as a rule. A layer
// that is too large is cut into tiles of its own, which overlap by a window.
type Tile struct {
	Photo         Photo
	recipe        *Recipe
	first, layers int
	final         bool            // its last layer is the photo's, and takes all larger windows
	size          image.Point     // of the whole first layer
	part          image.Rectangle // of that layer
	core          dataset.Box     // in the photo: where the centres of its windows lie
	stack         []backend.Layer
	shapes        map[dataset.Box]Shape // of the boxes that a strip's windows were cut from
}

// layerOf is the layer of a window with that side, if the photo has so many.
func (r Recipe) layerOf(side float64) int {
	if !r.Cascade() {
		return 0
	}
	return max(0, int(math.Floor(math.Log(max(side, 1)/r.WindowSide)/math.Log(r.LayerFactor))))
}

// Tiles covers a photo with the layers that the model's classes need.
func (m *Model) Tiles(p Photo) (tiles []Tile) {
	r, layers, reach := &m.Recipe, 1, 0.0
	if r.Cascade() {
		for i := range m.Classes {
			span := m.Classes[i].Span.in(p)
			layers = max(layers, 1+r.layerOf(min(span.Sides[1], ShapeOf(p.Bounds()).Side())))
			// A window overhangs its centre by half its padded long side, and regression may add a quarter to that.
			stretch := math.Sqrt(max(span.Aspects[1], 1/span.Aspects[0]))
			reach = max(reach, r.WindowSide*r.LayerFactor*stretch*(0.5+r.Padding)*1.25)
		}
		layers = min(layers, r.Scales)
	}
	for first := range layers {
		t := Tile{Photo: p, recipe: r, first: first, layers: layers - first, final: true, size: p.Size}
		if r.Cascade() {
			t.size = scaled(p.Size, math.Pow(r.LayerFactor, -float64(first)))
		}
		if !r.Cascade() || fitsTile(t.size) {
			return append(tiles, t.cut(image.Rectangle{Max: t.size}, 0))
		}
		t.layers, t.final = 1, first == layers-1
		overlap := min(int(math.Ceil(reach)), maxOverlap)
		columns, rows := tileCounts(t.size, overlap)
		for i := range columns * rows {
			x, y := i%columns, i/columns
			tiles = append(tiles, t.cut(image.Rect(x*t.size.X/columns, y*t.size.Y/rows, (x+1)*t.size.X/columns, (y+1)*t.size.Y/rows), overlap))
		}
	}
	return tiles
}

// maxOverlap leaves a tile something of its own.
const maxOverlap = 384

func ceilDiv(n, by int) int { return (n + by - 1) / by }

// tileCounts splits the longer sides until a tile fits.
func tileCounts(size image.Point, overlap int) (columns, rows int) {
	extent := func(length, n int) int { return ceilDiv(length, n) + min(n-1, 2)*overlap }
	for columns, rows = 1, 1; ; {
		switch width, height := extent(size.X, columns), extent(size.Y, rows); {
		case fitsTile(image.Pt(width, height)):
			return columns, rows
		case width >= height:
			columns++
		default:
			rows++
		}
	}
}

func (t Tile) cut(core image.Rectangle, overlap int) Tile {
	t.part, t.core = core.Inset(-overlap).Intersect(image.Rectangle{Max: t.size}), rescale(dataset.BoxOf(core), t.size, t.Photo.Size)
	t.stack = t.Extractor(0).Sampling().Stack(t.part.Dx(), t.part.Dy())
	return t
}

// Holds says whether a window inside the photo is this tile's. It is exactly one tile's.
func (t Tile) Holds(window dataset.Box) bool {
	layer := t.recipe.layerOf(ShapeOf(window).Side()) - t.first
	return layer >= 0 && (layer < t.layers || t.final) && t.holdsCentre(window)
}

func (t Tile) holdsCentre(window dataset.Box) bool {
	x, y := (window.X0+window.X1)/2, (window.Y0+window.Y1)/2
	return x >= t.core.X0 && x < t.core.X1 && y >= t.core.Y0 && y < t.core.Y1
}

// Shape is a window's nominal shape.
func (t Tile) Shape(window dataset.Box) Shape {
	if t.shapes != nil {
		return t.shapes[window]
	}
	return t.Photo.Nominal(window)
}

// Bounds is what the tile shows of the photo.
func (t Tile) Bounds() dataset.Box { return rescale(dataset.BoxOf(t.part), t.size, t.Photo.Size) }

// Pixels is the tile's first layer.
func (t Tile) Pixels() *image.RGBA {
	if t.part.Size() == t.Photo.Size {
		return t.Photo.Pixels()
	}
	return raster.Resample(t.Photo.source, t.size, t.part)
}

// Extractor is that of one of the recipe's channels, on the tile's layers.
func (t Tile) Extractor(channel int) feature.Extractor {
	e := t.recipe.Channels()[channel].Extractor
	if t.recipe.Cascade() {
		e.Layers = t.layers
	}
	return e
}

// toPixels brings a box from the photo to the tile's Pixels.
func (t Tile) toPixels(b dataset.Box) dataset.Box {
	return shift(rescale(b, t.Photo.Size, t.size), -float64(t.part.Min.X), -float64(t.part.Min.Y))
}

// toPlane brings a box from the photo to one of the tile's layers, in the plane of the patches.
func (t Tile) toPlane(b dataset.Box, layer int) dataset.Box {
	if !t.recipe.Cascade() {
		return b
	}
	l := t.stack[layer]
	return shift(rescale(t.toPixels(b), t.part.Size(), image.Pt(l.Width, l.Height)), 0, float64(l.Top))
}

// FromPlane brings a box whose centre is in one of the layers back to the photo.
func (t Tile) FromPlane(b dataset.Box) dataset.Box {
	if !t.recipe.Cascade() {
		return b
	}
	layer := 0
	for layer+1 < len(t.stack) && float64(t.stack[layer+1].Top) <= (b.Y0+b.Y1)/2 {
		layer++
	}
	l := t.stack[layer]
	b = rescale(shift(b, 0, -float64(l.Top)), image.Pt(l.Width, l.Height), t.part.Size())
	return rescale(shift(b, float64(t.part.Min.X), float64(t.part.Min.Y)), t.size, t.Photo.Size)
}

func shift(b dataset.Box, x, y float64) dataset.Box {
	return dataset.Box{X0: b.X0 + x, Y0: b.Y0 + y, X1: b.X1 + x, Y1: b.Y1 + y}
}

// Padded is a window with its context: the box whose patches are pooled.
func (r Recipe) Padded(b dataset.Box) dataset.Box {
	x, y := r.Padding*b.Width(), r.Padding*b.Height()
	return dataset.Box{X0: b.X0 - x, Y0: b.Y0 - y, X1: b.X1 + x, Y1: b.Y1 + y}
}

// Windows pads boxes, puts each on the nearest of the tile's layers to its own, and cuts it into cells.
func (t Tile) Windows(boxes []dataset.Box) backend.Windows {
	r := t.recipe
	w := backend.Windows{Grid: r.Grid, Edges: make([]float32, 0, 2*(r.Grid+1)*len(boxes))}
	for _, b := range boxes {
		layer := 0
		if t.layers > 1 {
			layer = min(max(r.layerOf(ShapeOf(b).Side())-t.first, 0), t.layers-1)
		}
		b = t.toPlane(r.Padded(b), layer)
		w.Add(b.X0, b.Y0, b.X1, b.Y1)
	}
	return w
}
