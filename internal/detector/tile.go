package detector

import (
	"cmp"
	"image"
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/geom"
)

// Pyramid shows a photo as layers, each Factor times smaller than the last. A window belongs to the layer where its
// side is from WindowSide to Factor times that, so every window holds about as many patches. With the zero value a
// photo is one scene, and its descriptors bring their own scales.
type Pyramid struct {
	Layers     int     `json:"layers"` // the most
	Factor     float64 `json:"factor"`
	WindowSide float64 `json:"window_side"`

	TilePixels int `json:"tile_pixels"` // bound the memory of a scene
	// Tiles overlap by Reach times what a padded window overhangs its centre, since regression may enlarge it.
	// MaxOverlap pixels leave a tile something of its own.
	Reach      float64 `json:"reach"`
	MaxOverlap int     `json:"max_overlap"`
}

func (y Pyramid) check() error {
	if y == (Pyramid{}) {
		return nil
	}
	return cmp.Or(
		check.Range("scales", y.Layers, 1, backend.MaxScales),
		check.Range("layer factor", y.Factor, 1.1, 2),
		check.Range("window side", y.WindowSide, 16, 256),
		check.Range("tile pixels", y.TilePixels, 1<<16, 1<<22),
		check.Range("tile reach", y.Reach, 0, 4),
		check.Range("tile overlap", y.MaxOverlap, 0, int(0.4*math.Sqrt(float64(y.TilePixels)))),
	)
}

func (y Pyramid) fitsTile(size image.Point) bool {
	return size.X*size.Y <= y.TilePixels && max(size.X, size.Y) <= backend.MaxSide
}

// shrink is how many times smaller than the photo a layer is.
func (y Pyramid) shrink(layer int) float64 { return math.Pow(y.Factor, float64(layer)) }

// layerOf is the layer of a window with that side, if the photo has so many.
func (y Pyramid) layerOf(side float64) int {
	return max(0, int(math.Floor(math.Log(max(side, 1)/y.WindowSide)/math.Log(y.Factor))))
}

// Tile is as much of a photo as one scene holds: all of it, as a rule. A layer
// that is too large is cut into tiles of its own, which overlap by a window.
type Tile struct {
	Photo         Photo
	head          *Head
	pyramid       Pyramid
	first, layers int             // layers is 0 without a pyramid
	final         bool            // its last layer is the photo's, and takes all larger windows
	size          image.Point     // of the whole first layer
	part          image.Rectangle // of that layer
	core          geom.Box        // in the photo: where the centres of its windows lie
	stack         []backend.Layer
	shapes        map[geom.Box]Shape // of the boxes that a strip's windows were cut from
}

// wholeTile is all of a photo, on one layer at most.
func wholeTile(p Photo, h *Head, y Pyramid) Tile {
	t := Tile{Photo: p, head: h, pyramid: y, layers: min(y.Layers, 1), final: true, size: p.Size}
	return t.cut(image.Rectangle{Max: p.Size}, 0)
}

// Tiles covers a photo with the layers that the model's classes need.
func (m *Model) Tiles(p Photo) (tiles []Tile) {
	y, layers, reach := m.Pyramid, 1, 0.0
	if y.Layers == 0 {
		return []Tile{wholeTile(p, &m.Head, y)}
	}
	for i := range m.Classes {
		span := p.span(m.Classes[i].Span)
		layers = max(layers, 1+y.layerOf(min(span.Sides[1], ShapeOf(p.Bounds()).Side())))
		stretch := math.Sqrt(max(span.Aspects[1], 1/span.Aspects[0]))
		reach = max(reach, y.WindowSide*y.Factor*stretch*(0.5+m.Padding)*y.Reach)
	}
	layers, overlap := min(layers, y.Layers), min(int(math.Ceil(reach)), y.MaxOverlap)
	for first := range layers {
		size := scaled(p.Size, math.Pow(y.Factor, -float64(first)))
		t := Tile{Photo: p, head: &m.Head, pyramid: y, first: first, layers: layers - first, final: true, size: size}
		if y.fitsTile(size) {
			return append(tiles, t.cut(image.Rectangle{Max: size}, 0))
		}
		t.layers, t.final = 1, first == layers-1
		columns, rows := y.tileCounts(size, overlap)
		for i := range columns * rows {
			column, row := i%columns, i/columns
			core := image.Rect(column*size.X/columns, row*size.Y/rows, (column+1)*size.X/columns, (row+1)*size.Y/rows)
			tiles = append(tiles, t.cut(core, overlap))
		}
	}
	return tiles
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }

// tileCounts splits the longer sides until a tile fits.
func (y Pyramid) tileCounts(size image.Point, overlap int) (columns, rows int) {
	extent := func(length, n int) int { return ceilDiv(length, n) + min(n-1, 2)*overlap }
	for columns, rows = 1, 1; ; {
		switch width, height := extent(size.X, columns), extent(size.Y, rows); {
		case y.fitsTile(image.Pt(width, height)):
			return columns, rows
		case width >= height:
			columns++
		default:
			rows++
		}
	}
}

func (t Tile) cut(core image.Rectangle, overlap int) Tile {
	t.part = core.Inset(-overlap).Intersect(image.Rectangle{Max: t.size})
	t.core, t.stack = rescale(geom.BoxOf(core), t.size, t.Photo.Size), t.Sampling().Stack(t.part.Size())
	return t
}

// layerOf is the layer of a window, counted from the tile's first.
func (t Tile) layerOf(window geom.Box) int {
	if t.pyramid.Layers <= 1 {
		return 0
	}
	return t.pyramid.layerOf(ShapeOf(window).Side()) - t.first
}

// Holds says whether a window inside the photo is this tile's. It is exactly one tile's.
func (t Tile) Holds(window geom.Box) bool {
	layer := t.layerOf(window)
	return layer >= 0 && (layer < t.layers || t.final) && t.holdsCentre(window)
}

// Clip cuts a window to the photo, and says whether it then has a pixel and its centre is this tile's.
func (t Tile) Clip(window geom.Box) (geom.Box, bool) {
	window = window.Intersect(t.Photo.Bounds())
	return window, window.Area() >= 1 && t.holdsCentre(window)
}

func (t Tile) holdsCentre(window geom.Box) bool {
	x, y := (window.X0+window.X1)/2, (window.Y0+window.Y1)/2
	return x >= t.core.X0 && x < t.core.X1 && y >= t.core.Y0 && y < t.core.Y1
}

// Shape is a window's nominal shape.
func (t Tile) Shape(window geom.Box) Shape {
	if t.shapes != nil {
		return t.shapes[window]
	}
	return t.Photo.Nominal(window)
}

// Bounds is what the tile shows of the photo.
func (t Tile) Bounds() geom.Box { return rescale(geom.BoxOf(t.part), t.size, t.Photo.Size) }

// Pixels is the tile's first layer.
func (t Tile) Pixels() *image.RGBA {
	if t.part.Size() == t.Photo.Size {
		return t.Photo.Pixels()
	}
	return t.Photo.resample(t.size, t.part)
}

// Sampling is the layers that every channel is described on.
func (t Tile) Sampling() feature.Layers {
	return feature.Layers{Count: t.layers, Factor: t.pyramid.Factor}
}

// Layers lists the tile's. The photo's finest takes all smaller windows, and its last all larger ones.
func (t Tile) Layers() []dense.Layer {
	y, layers := t.pyramid, make([]dense.Layer, t.layers)
	for i := range layers {
		layers[i] = dense.Layer{Layer: t.stack[i], Shrink: y.shrink(t.first + i), Sides: [2]float64{0, math.Inf(1)}}
		if t.first+i > 0 {
			layers[i].Sides[0] = y.WindowSide
		}
		if !t.final || i < t.layers-1 {
			layers[i].Sides[1] = y.WindowSide * y.Factor
		}
	}
	return layers
}

// Megapixels is the area of all the tile's layers, less its overlap with other tiles.
func (t Tile) Megapixels() (area float64) {
	for _, l := range t.stack {
		area += float64(l.Width * l.Height)
	}
	return area / 1e6 * t.core.Area() / t.Bounds().Area()
}

// toPixels brings a box from the photo to the tile's Pixels.
func (t Tile) toPixels(b geom.Box) geom.Box {
	return shift(rescale(b, t.Photo.Size, t.size), -float64(t.part.Min.X), -float64(t.part.Min.Y))
}

// ToPlane brings a box from the photo to one of the tile's layers, in the plane of the patches.
func (t Tile) ToPlane(b geom.Box, layer int) geom.Box {
	if t.layers == 0 {
		return b
	}
	l := t.stack[layer]
	return shift(rescale(t.toPixels(b), t.part.Size(), image.Pt(l.Width, l.Height)), 0, float64(l.Top))
}

// FromPlane brings a box whose centre is in one of the layers back to the photo.
func (t Tile) FromPlane(b geom.Box) geom.Box {
	if t.layers == 0 {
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

func shift(b geom.Box, x, y float64) geom.Box {
	return geom.Box{X0: b.X0 + x, Y0: b.Y0 + y, X1: b.X1 + x, Y1: b.Y1 + y}
}

// Windows pads boxes, puts each on the nearest of the tile's layers to its own, and cuts it into cells.
func (t Tile) Windows(boxes []geom.Box) backend.Windows {
	w := backend.Windows{Grid: t.head.Grid, Edges: make([]float32, 0, 2*(t.head.Grid+1)*len(boxes))}
	for _, b := range boxes {
		layer := 0
		if t.layers > 1 {
			layer = min(max(t.layerOf(b), 0), t.layers-1)
		}
		b = t.ToPlane(t.head.Padded(b), layer)
		w.Add(b.X0, b.Y0, b.X1, b.Y1)
	}
	return w
}
