package backend

import "image"

// BinDims is the length of a Mosaic's bin.
const BinDims = SIFTDims / (BinsASide * BinsASide)

// Mosaic is descriptors that overlap. Each is a square of BinsASide × BinsASide
// bins, row by row, and its neighbours are one bin away. So the bins are a
// sixteenth of the descriptors' size, and only they travel to a device.
type Mosaic struct {
	Layout
	Bins [][]float32 // for each level: bin row, bin column, BinDims
	// Colours, unless nil, stands in for Bins.
	Colours *ColourLayers
}

// ColourBin is the side of a bin of ColourLayers, in pixels.
const ColourBin = 5

// ColourLayers are bins of colour moments that have not been made yet, so that a card can make them from the pixels.
type ColourLayers struct {
	Pixels *image.RGBA
	Sizes  []image.Point // of each level's image, which is reduced by area from the one before
	// Bins makes them on the host, once, and so defines them.
	Bins func() [][]float32
}

// Add appends a level, unless it has no patch. Its bins outnumber its patches by BinsASide − 1 each way.
func (m *Mosaic) Add(level Level, bins []float32) {
	if patches := len(level.Xs) * len(level.Ys); patches > 0 {
		level.First = m.Patches
		m.Levels, m.Bins, m.Patches = append(m.Levels, level), append(m.Bins, bins), m.Patches+patches
	}
}

// Describe fills dst with the descriptors of consecutive patches.
func (m *Mosaic) Describe(dst []float32, first int) {
	const across = BinsASide * BinDims
	bins := m.Bins
	if m.Colours != nil {
		bins = m.Colours.Bins()
	}
	for len(dst) > 0 {
		level, row, column := m.Locate(first)
		columns := len(m.Levels[level].Xs)
		stride := (columns + BinsASide - 1) * BinDims
		for ; column < columns && len(dst) > 0; column, first, dst = column+1, first+1, dst[SIFTDims:] {
			corner := bins[level][row*stride+column*BinDims:]
			for j := range BinsASide {
				copy(dst[j*across:][:across], corner[j*stride:])
			}
		}
	}
}
