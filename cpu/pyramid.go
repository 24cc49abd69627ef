package cpu

import (
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/kernel"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// pyramid is an image's orientation bins at every level. Neighbouring patches
// share bins, so it is a sixteenth of the size of their descriptors.
type pyramid struct {
	backend.Layout
	root    bool
	bins    [][]float32 // for each level: bin row, bin column, orientation
	weights [backend.SIFTDims]float32
}

// levelScratch is the scratch memory for binning one level.
type levelScratch struct {
	pix             []float32 // the level, with a margin of one pixel on the left and at least one on the right
	stride          int
	across, down    taps
	blended         []float32
	turn, magnitude []float32
	spread          []float32 // the five rows that feed a row of bins
}

func binsAlong(centres []float32) int { return len(centres) + backend.BinsASide - 1 }

func (d *device) buildPyramid(img backend.Image) *pyramid {
	if img.Colour != nil {
		img.Pix = raster.Grey(img.Colour)
	}
	p := d.pyramids.take()
	p.Layout, p.root = img.Layout(img.Width, img.Height), img.Root
	window := backend.BinWeights()
	for i := range p.weights {
		bin := i / backend.Orientations
		p.weights[i] = float32(window[bin/backend.BinsASide] * window[bin%backend.BinsASide])
	}
	p.bins = resize(p.bins, len(p.Levels))
	d.threads.For(len(p.Levels), func(i int) {
		level, c := p.Levels[i], d.levels.take()
		defer d.levels.put(c)
		d.shrink(c, img, level.Width, level.Height)
		p.bins[i] = resize(p.bins[i], binsAlong(level.Xs)*binsAlong(level.Ys)*backend.Orientations)
		d.bin(p.bins[i], c, level)
	})
	return p
}

// bin sums a level's gradients under a tent on every third pixel, continuing the border outwards.
func (d *device) bin(bins []float32, c *levelScratch, level backend.Level) {
	const reach = backend.BinSize - 1
	rowSize := binsAlong(level.Xs) * backend.Orientations
	weights := kernel.Tent()
	c.turn = resize(c.turn, padded(level.Width)+2*reach)
	c.magnitude = resize(c.magnitude, len(c.turn))
	c.spread = resize(c.spread, len(weights)*rowSize)
	spreadRow := func(slot, y int) {
		y = min(max(y, 0), level.Height-1)
		above, below := max(y-1, 0), min(y+1, level.Height-1)
		d.kernels.Gradients(c.turn[reach:][:padded(level.Width)], c.magnitude[reach:],
			c.pix[above*c.stride+1:], c.pix[y*c.stride:], c.pix[below*c.stride+1:], 1/float32(below-above))
		for _, row := range [][]float32{c.turn, c.magnitude} {
			for i := range reach {
				row[i], row[reach+level.Width+i] = row[reach], row[reach+level.Width-1]
			}
		}
		d.kernels.Spread(c.spread[slot*rowSize:][:rowSize], c.turn, c.magnitude)
	}
	ready := 0
	for j := range binsAlong(level.Ys) {
		for slot := ready; slot < len(weights); slot++ {
			spreadRow(slot, j*backend.BinSize-reach+slot)
		}
		d.kernels.Blend(bins[j*rowSize:][:rowSize], c.spread, rowSize, weights[:])
		ready = copy(c.spread, c.spread[backend.BinSize*rowSize:]) / rowSize
	}
}

// describeRun fills dst with the descriptors of consecutive patches.
func (d *device) describeRun(dst []float32, p *pyramid, first int) {
	for len(dst) > 0 {
		i, row, place := p.Locate(first)
		level := &p.Levels[i]
		n := min(level.Across()-place, len(dst)/backend.SIFTDims)
		stride := binsAlong(level.Xs) * backend.Orientations
		bins := p.bins[i][row*stride+level.Column(row, place)*backend.Orientations:]
		d.kernels.Describe(dst[:n*backend.SIFTDims], bins, stride, level.Step()*backend.Orientations, p.weights[:], p.root)
		dst, first = dst[n*backend.SIFTDims:], first+n
	}
}

func (d *device) Describe(img backend.Image, picks []int32) (backend.Matrix, error) {
	p := d.buildPyramid(img)
	defer d.pyramids.put(p)
	if picks != nil {
		out := backend.NewMatrix(len(picks), backend.SIFTDims)
		d.inSpans(out.Rows, taskRows, func(first, count int) {
			for i := first; i < first+count; i++ {
				d.describeRun(out.Row(i), p, int(picks[i]))
			}
		})
		return out, nil
	}
	out := backend.NewMatrix(p.Patches, backend.SIFTDims)
	d.inSpans(out.Rows, taskRows, func(first, count int) {
		d.describeRun(out.Data[first*out.Cols:][:count*out.Cols], p, first)
	})
	return out, nil
}
