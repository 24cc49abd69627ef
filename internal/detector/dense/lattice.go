package dense

import (
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/geom"
)

// Tile is the part of a photo that is searched. Its layers lie one under the other in the plane of the patches.
type Tile interface {
	Layers() []Layer
	ToPlane(inPhoto geom.Box, layer int) geom.Box
	FromPlane(geom.Box) geom.Box
	// Clip cuts a window to the photo, and says whether it is then this tile's.
	Clip(geom.Box) (geom.Box, bool)
	Megapixels() float64
}

// Layer is one of a tile's.
type Layer struct {
	backend.Layer
	Shrink float64    // how many times smaller than the photo it is
	Sides  [2]float64 // of the windows that belong to it, in its own pixels
}

// Search is every target's windows in one scene.
type Search struct {
	Lattices  []backend.Lattice // one for each layer, with a slide for each target and shape
	Survivors [][]Survivor      // of each target, best first, once it has run

	settings *Settings
	tile     Tile
	scene    *feature.Scene
	padding  float64
	targets  []Target
}

// Lay lays each target's shapes over each of a tile's layers. The spans are in the photo's pixels.
// bias is the part of a margin that a window's shape alone gives.
func (s *Settings) Lay(
	t Tile, scene *feature.Scene, padding float64, targets []Target, bias func(target int, window geom.Box) float32,
) *Search {
	search := &Search{settings: s, tile: t, scene: scene, padding: padding, targets: targets}
	for i, layer := range t.Layers() {
		search.Lattices = append(search.Lattices, search.lattice(layer))
		for j := range search.Lattices[i].Slides {
			slide := &search.Lattices[i].Slides[j]
			slide.Bias = bias(slide.Model, search.FirstWindow(backend.Peak{Lattice: i, Slide: j}))
		}
	}
	return search
}

func (s *Search) lattice(layer Layer) (l backend.Lattice) {
	bin := s.settings.Bin
	if layer.Shrink > 1 {
		bin = max(bin, s.settings.CoarseBin)
	}
	columns, rows := (layer.Width+bin-1)/bin, (layer.Height+bin-1)/bin
	overhang := func(cell int) int { return int(math.Round(s.settings.Overhang * float64(cell))) }
	var marginX, marginY int
	for target, t := range s.targets {
		for _, cell := range s.cellShapes(t.Spans, layer, bin) {
			x, y := overhang(cell[0]), overhang(cell[1])
			slide := backend.Slide{
				Model: target, CellWidth: cell[0], CellHeight: cell[1], Left: -x, Top: -y,
				Columns: columns + 2*x - backend.VoteGrid*cell[0] + 1, Rows: rows + 2*y - backend.VoteGrid*cell[1] + 1,
			}
			if slide.Columns > 0 && slide.Rows > 0 {
				l.Slides, marginX, marginY = append(l.Slides, slide), max(marginX, x), max(marginY, y)
			}
		}
	}
	l.X, l.Y, l.BinsPerUnit = float32(-marginX*bin), layer.Top-float32(marginY*bin), 1/float32(bin)
	l.Columns, l.Rows = columns+2*marginX, rows+2*marginY
	for i := range l.Slides {
		l.Slides[i].Left += marginX
		l.Slides[i].Top += marginY
	}
	return l
}

// cellShapes lists the cells, in bins, of a target's windows on a layer.
func (s *Search) cellShapes(spans []Span, layer Layer, bin int) (shapes [][2]int) {
	var present []Span // in the layer's pixels
	all := Span{Sides: [2]float64{math.Inf(1)}, Aspects: [2]float64{math.Inf(1)}}
	for _, span := range spans {
		low, high := max(span.Sides[0]/layer.Shrink, layer.Sides[0]), min(span.Sides[1]/layer.Shrink, layer.Sides[1])
		if span.Sides = [2]float64{low, high}; low < high {
			present = append(present, span)
			all = Span{hull(all.Sides, span.Sides), hull(all.Aspects, span.Aspects)}
		}
	}
	perBin := backend.VoteGrid * float64(bin) / (1 + 2*s.padding)
	bins := func(length float64) int { return max(1, int(math.Round(length/perBin))) }
	sideStep, aspectStep := s.settings.SideStep, s.settings.AspectStep
	for _, side := range steps(all.Sides, sideStep) {
		for _, aspect := range steps(all.Aspects, aspectStep) {
			isNear := func(span Span) bool {
				return isNear(side, span.Sides, sideStep) && isNear(aspect, span.Aspects, aspectStep)
			}
			shape := [2]int{bins(side * math.Sqrt(aspect)), bins(side / math.Sqrt(aspect))}
			if slices.ContainsFunc(present, isNear) && !slices.Contains(shapes, shape) {
				shapes = append(shapes, shape)
			}
		}
	}
	return shapes
}

func hull(a, b [2]float64) [2]float64 { return [2]float64{min(a[0], b[0]), max(a[1], b[1])} }

// isNear says whether a value is within half a step of a range.
func isNear(value float64, ends [2]float64, step float64) bool {
	return value*math.Sqrt(step) >= ends[0] && value/math.Sqrt(step) <= ends[1]
}

// steps cuts a range into equal ratios of at most a step, and returns their middles.
func steps(ends [2]float64, step float64) []float64 {
	low, high := ends[0], ends[1]
	if high <= low {
		return nil
	}
	middles := make([]float64, int(math.Ceil(math.Log(high/low)/math.Log(step)-1e-6)))
	for i := range middles {
		middles[i] = low * math.Pow(high/low, (float64(i)+0.5)/float64(len(middles)))
	}
	return middles
}

// Slide is the target and shape of a place.
func (s *Search) Slide(place backend.Peak) backend.Slide {
	return s.Lattices[place.Lattice].Slides[place.Slide]
}

func binOf(l *backend.Lattice) float64 { return math.Round(1 / float64(l.BinsPerUnit)) }

// Window is a place's box in the photo, without its padding.
func (s *Search) Window(place backend.Peak) geom.Box {
	l, slide := &s.Lattices[place.Lattice], s.Slide(place)
	bin, inset := binOf(l), s.padding/(1+2*s.padding)
	x, y := float64(l.X)+bin*float64(place.Left), float64(l.Y)+bin*float64(place.Top)
	w, h := bin*float64(backend.VoteGrid*slide.CellWidth), bin*float64(backend.VoteGrid*slide.CellHeight)
	return s.tile.FromPlane(geom.Box{X0: x + inset*w, Y0: y + inset*h, X1: x + (1-inset)*w, Y1: y + (1-inset)*h})
}

// FirstWindow is the top left window of a place's slide, whose shape stands for them all.
func (s *Search) FirstWindow(place backend.Peak) geom.Box {
	place.Left, place.Top = s.Slide(place).Left, s.Slide(place).Top
	return s.Window(place)
}

// Slides lists a place in each.
func (s *Search) Slides() (places []backend.Peak) {
	for i, l := range s.Lattices {
		for j := range l.Slides {
			places = append(places, backend.Peak{Lattice: i, Slide: j})
		}
	}
	return places
}

// Nearest moves a place along its slide, until its centre is nearest to a box's.
func (s *Search) Nearest(place backend.Peak, b geom.Box) backend.Peak {
	l, slide := &s.Lattices[place.Lattice], s.Slide(place)
	b = s.tile.ToPlane(b, place.Lattice)
	nearest := func(centre float64, origin float32, cell, first, count int) int {
		corner := (centre-float64(origin))/binOf(l) - float64(backend.VoteGrid*cell)/2
		return min(max(int(math.Round(corner)), first), first+count-1)
	}
	place.Left = nearest((b.X0+b.X1)/2, l.X, slide.CellWidth, slide.Left, slide.Columns)
	place.Top = nearest((b.Y0+b.Y1)/2, l.Y, slide.CellHeight, slide.Top, slide.Rows)
	return place
}
