package detector

import (
	"encoding/binary"
	"image"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/kernel"
	"github.com/fishervec/fishervec/internal/geom"
)

// ForegroundHOG names this kind of template in an architecture. The constants here and in its maps' files define it,
// so a template with others needs a new name.
const ForegroundHOG = "foreground-hog"

// A template's geometry.
const (
	TemplatePadding = 0.25 // the surroundings on each side, as a share of the window
	TemplateGrid    = kernel.HOGCells
	templateCells   = TemplateGrid * TemplateGrid
	cellSamples     = 2 // along each side of a cell
	samplesAcross   = TemplateGrid * cellSamples
	templateLength  = (1 + orientations) * templateCells
)

// Template describes a window and its surroundings more finely than its Fisher vector does: a
// foreground map, then a HOG map for each orientation, each row by row. It is empty if the head has none.
//
// The window and its padding are sampled at 24 × 24 evenly spaced pixels, with no smoothing. A cell is 2 × 2 samples.
type Template []int8

// TemplateLength is that of each window's Template.
func (h *Head) TemplateLength() int {
	if h.Template == "" {
		return 0
	}
	return templateLength
}

// AppendTo adds the template, from -scale to scale, to a window's dense features.
func (t Template) AppendTo(features []float32, scale float32) []float32 {
	features = slices.Grow(features, len(t))
	added, step := features[len(features):][:len(t)], scale/math.MaxInt8
	for i, v := range t {
		added[i] = step * float32(v)
	}
	return features[:len(features)+len(t)]
}

// Template takes a window of the photo.
func (s *Scene) Template(window geom.Box) Template { return s.template(new(templateMaker), window) }

// template is good until the maker's next.
func (s *Scene) template(maker *templateMaker, window geom.Box) Template {
	if s.detector.model.Template == "" {
		return nil
	}
	return maker.of(s.Pixels, s.Tile.toPixels(window))
}

// samples are a number for each of some evenly spaced pixels, by row and column.
type samples [samplesAcross][samplesAcross]uint16

// templateMaker is the memory for making one template at a time.
type templateMaker struct {
	lumas    kernel.Lumas
	sums     kernel.GradientSums
	colours  samples
	template [templateLength]int8
}

func (m *templateMaker) of(pixels *image.RGBA, window geom.Box) Template {
	window = Pad(window, TemplatePadding)
	var columns, rows [samplesAcross]int // offsets into Pix; past an edge, that of the edge
	for i := range samplesAcross {
		along := (float64(i) + 0.5) / samplesAcross
		columns[i] = 4 * min(max(int(window.X0+along*window.Width()), 0), pixels.Rect.Dx()-1)
		rows[i] = pixels.Stride * min(max(int(window.Y0+along*window.Height()), 0), pixels.Rect.Dy()-1)
	}
	for y, row := range &rows {
		line, lumas, colours := pixels.Pix[row:], &m.lumas[y+1], &m.colours[y]
		for x, column := range &columns {
			p := binary.LittleEndian.Uint32(line[column:])
			red, green, blue := uint(uint8(p)), uint(uint8(p>>8)), uint(uint8(p>>16))
			luma := (red + 2*green + blue) / 4
			lumas[x+1], colours[x] = int16(luma), colourBin(luma, red, green, blue)
		}
	}
	mapForeground(m.template[:templateCells], &m.colours)
	mapGradients(m.template[templateCells:], &m.lumas, &m.sums)
	return m.template[:]
}
