//go:build cuda && cgo && linux && amd64

package gpu

import (
	"cmp"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// level and patchRow are the structs of kernels/sift.cu.
type level struct{ width, height, binsAcross, firstPixel, firstBin int32 }

type patchRow struct {
	firstPatch, patches          int32
	step                         int32 // in bins and xs, from one patch to the next
	firstBin, binsAcross, firstX int32
	y                            float32
}

const extraBins = backend.BinsASide - 1 // a level's bins outnumber its patches by this, each way

// pyramid is an image's gradient histograms or a mosaic's bins on the card, and its rows of patches.
type pyramid struct {
	bins     arg
	rows     []patchRow // in the order that the card numbers them; firstPatch is the layout's
	xs       []float32
	patches  int
	sampling *backend.Sampling // nil for a mosaic, whose descriptors are its bins as they are
}

// newPyramid lays the levels' pixels and bins side by side, and counts them.
func newPyramid(layout backend.Layout) (p pyramid, levels []level, pixels, bins int) {
	p.patches = layout.Patches
	for _, l := range layout.Levels {
		across := len(l.Xs) + extraBins
		levels = append(levels, level{int32(l.Width), int32(l.Height), int32(across), int32(pixels), int32(bins)})
		for row, y := range l.Ys {
			first := l.Column(row, 0)
			p.rows = append(p.rows, patchRow{
				int32(l.First + row*l.Across()), int32(l.Across()), int32(l.Step()),
				int32(bins + row*across + first), int32(across), int32(len(p.xs) + first), y,
			})
		}
		p.xs = append(p.xs, l.Xs...)
		pixels += l.Width * l.Height
		bins += across * (len(l.Ys) + extraBins)
	}
	return p, levels, pixels, bins
}

// pyramid takes a source that is an image or a mosaic.
func (w *work) pyramid(src backend.Source) pyramid {
	layout, _ := src.Layout()
	p, levels, pixels, bins := newPyramid(layout)
	if layout.Patches == 0 {
		return p
	}
	img := src.Image
	switch {
	case img == nil && src.Mosaic.Colours != nil:
		p.bins = w.colourBins(src.Mosaic.Colours, bins)
		return p
	case img == nil:
		p.bins = w.send(bytesOf(slices.Concat(src.Mosaic.Bins...)))
		return p
	}
	table, grey := w.send(bytesOf(levels)), w.alloc(pixels)
	p.bins, p.sampling = w.alloc(bins*backend.Orientations), &img.Sampling
	w.launch("downsample", pixels, w.grey(img), integer(img.Width), integer(img.Height),
		table, integer(len(levels)), integer(pixels), grey)
	w.launch("histograms", bins, grey, table, integer(len(levels)), integer(bins), p.bins)
	return p
}

// sortByY numbers the patches from the top of the image down, across levels.
func (p pyramid) sortByY() {
	slices.SortFunc(p.rows, func(a, b patchRow) int {
		return cmp.Or(cmp.Compare(a.y, b.y), cmp.Compare(a.firstPatch, b.firstPatch))
	})
}

// order lists the layout's index of each patch.
func (p pyramid) order() []int32 {
	order := make([]int32, 0, p.patches)
	for _, row := range p.rows {
		for i := range row.patches {
			order = append(order, row.firstPatch+i)
		}
	}
	return order
}

// descriptors are those of an image's picked patches, or of all if picks is nil, and every patch's centre.
func (w *work) descriptors(p pyramid, picks []int32) (r rows, centres arg) {
	numbered, next := slices.Clone(p.rows), int32(0)
	for i, row := range numbered {
		numbered[i].firstPatch = next
		next += row.patches
	}
	binOrigins, centres := w.alloc(2*p.patches), w.alloc(2*p.patches)
	w.launch("placePatches", len(numbered)*warp, w.send(bytesOf(numbered)), integer(len(numbered)), w.send(bytesOf(p.xs)), binOrigins, centres)

	r = rows{count: p.patches, dims: backend.SIFTDims, words: backend.SIFTDims}
	if picks != nil {
		r.count = len(picks)
	}
	picked, weights := w.send(bytesOf(picks)), backend.BinWeights()
	r.prepare = func(size int) loader {
		out := w.alloc(size * backend.SIFTDims)
		return func(first, count int) arg {
			const lanes = 2 * backend.BinsASide
			if p.sampling == nil {
				w.launch("gatherBins", count*warp, p.bins, binOrigins, integer(first), integer(count), out)
				return out
			}
			w.launch("describe", count*lanes, p.bins, binOrigins, picked, integer(first), integer(count),
				float(float32(weights[0])), float(float32(weights[1])), float(backend.MinContrast), float(backend.SIFTClamp), flag(p.sampling.Root), out)
			return out
		}
	}
	return r, centres
}

func (d *device) Describe(img backend.Image, picks []int32) (backend.Matrix, error) {
	return compute(d.pick(), func(w *work) backend.Matrix {
		r, _ := w.descriptors(w.pyramid(backend.Source{Image: &img}), picks)
		return w.collect(r)
	})
}
