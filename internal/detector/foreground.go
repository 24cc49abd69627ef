package detector

import (
	"image"
	"math"
	"slices"

	"github.com/fishervec/fishervec/dataset"
)

// A foreground map says where a window and its surroundings have the colours of the window's middle,
// and not those outside it. That outlines an object of any colour, which no fixed vocabulary can.
// Stored models depend on every constant here.
const (
	foregroundPadding = 0.25 // the surroundings on each side, as a share of the window
	foregroundGrid    = 12
	foregroundCells   = foregroundGrid * foregroundGrid
	cellSamples       = 3 // along each side of a cell
	samplesAcross     = foregroundGrid * cellSamples
	foregroundSamples = samplesAcross * samplesAcross

	lumaBins, chromaBins = 8, 12
	colourBins           = lumaBins * chromaBins * chromaBins
	// A colour that is rarer than this, inside and outside, says little.
	rareColour = 0.004
)

// Foreground is a window's map, row by row, from -127 for background to 127. It is empty if the recipe has none.
type Foreground []int8

// ForegroundCells is the length of a window's Foreground.
func (r Recipe) ForegroundCells() int {
	if r.ForegroundWeight == 0 {
		return 0
	}
	return foregroundCells
}

// AppendTo adds the map, from -scale to scale, to a window's dense features.
func (f Foreground) AppendTo(features []float32, scale float32) []float32 {
	features = slices.Grow(features, len(f))
	for _, v := range f {
		features = append(features, scale/math.MaxInt8*float32(v))
	}
	return features
}

// chromaBin is indexed by a difference of channels plus 256. Its bins are narrow near grey, where most pixels lie.
var chromaBin = func() (bins [512]uint16) {
	for i := range bins {
		difference := float64(i - 256)
		bins[i] = uint16(min(max(chromaBins/2+math.Copysign(3*math.Log1p(math.Abs(difference)/10), difference), 0), chromaBins-1))
	}
	return bins
}()

func colourBin(red, green, blue int) uint16 {
	luma := uint16(red+2*green+blue) / (4 * 256 / lumaBins)
	return (luma*chromaBins+chromaBin[256+red-green])*chromaBins + chromaBin[256+blue-(red+green)/2]
}

// shares are parts of the colour histograms of a window and of its surroundings.
type shares struct{ inside, outside float32 }

// sampleShares sum to 1 on each side. The middle counts most, since a window's corners are seldom part of its object.
var sampleShares = func() (samples [foregroundSamples]shares) {
	position := func(i int) float64 { return (float64(2*i+1)/samplesAcross - 1) * (1 + 2*foregroundPadding) }
	var total shares
	for i := range samples {
		if x, y := position(i%samplesAcross), position(i/samplesAcross); max(math.Abs(x), math.Abs(y)) > 1 {
			samples[i].outside = 1
		} else {
			samples[i].inside = float32(max(1.15-x*x-y*y, 0))
		}
		total = shares{total.inside + samples[i].inside, total.outside + samples[i].outside}
	}
	for i, s := range samples {
		samples[i] = shares{s.inside / total.inside, s.outside / total.outside}
	}
	return samples
}()

// Foreground maps a window of the photo.
func (s *Scene) Foreground(window dataset.Box) Foreground {
	if s.detector.model.Recipe.ForegroundWeight == 0 {
		return nil
	}
	return mapForeground(s.Pixels, s.Tile.toPixels(window))
}

func mapForeground(pixels *image.RGBA, window dataset.Box) Foreground {
	window = Recipe{Padding: foregroundPadding}.Padded(window)
	var columns, rows [samplesAcross]int // offsets into Pix; past an edge, that of the edge
	for i := range samplesAcross {
		along := (float64(i) + 0.5) / samplesAcross
		columns[i] = 4 * min(max(int(window.X0+along*window.Width()), 0), pixels.Rect.Dx()-1)
		rows[i] = pixels.Stride * min(max(int(window.Y0+along*window.Height()), 0), pixels.Rect.Dy()-1)
	}
	var colours [samplesAcross][samplesAcross]uint16
	var histogram [colourBins]shares
	for y, row := range &rows {
		for x, column := range &columns {
			p, share := pixels.Pix[row+column:][:3], sampleShares[y*samplesAcross+x]
			bin := colourBin(int(p[0]), int(p[1]), int(p[2]))
			colours[y][x] = bin
			histogram[bin].inside += share.inside
			histogram[bin].outside += share.outside
		}
	}
	cells := make(Foreground, foregroundCells)
	for i := range cells {
		var sum float32
		for y := range cellSamples {
			for _, bin := range colours[i/foregroundGrid*cellSamples+y][i%foregroundGrid*cellSamples:][:cellSamples] {
				h := histogram[bin]
				sum += (h.inside - h.outside) / (h.inside + h.outside + rareColour)
			}
		}
		cells[i] = int8(sum * math.MaxInt8 / (cellSamples * cellSamples))
	}
	return cells
}
