package selective

import (
	"image"
	"math"
	"slices"
)

var (
	minSide    int32   = 10
	maxOverlap float32 = 0.8
	jitter     float32 = 0.5
	areaPow            = 0.0
	rankPow            = 1.0
	fillPow            = 0.0
	aspPow             = 0.0
)

// candidate is a box in the source image's pixels. Low costs rank first.
type candidate struct {
	box
	cost float32
}

func appendCandidates(found []candidate, hierarchy []region, src *reduced) []candidate {
	toX := func(x int32) int32 { return int32((2*int(x)*src.source.X + src.width) / (2 * src.width)) }
	toY := func(y int32) int32 { return int32((2*int(y)*src.source.Y + src.height) / (2 * src.height)) }
	for i, r := range hierarchy {
		b := box{toX(r.x0), toY(r.y0), toX(r.x1), toY(r.y1)}
		depth := len(hierarchy) - i
		if depth > 1 && min(b.x1-b.x0, b.y1-b.y0) < minSide {
			continue
		}
		chance := float32(uint32(len(found)+1)*2654435769>>8) / (1 << 24)
		cost := float32(depth) * (1 - float32(jitter*chance))
		found = append(found, candidate{b, cost})
	}
	return found
}

// ranker orders the candidates of all layers and drops near-duplicates.
type ranker struct {
	boxes []box
	order []uint64 // a cost's bits above an index into boxes
	kept  []boxGroup
}

// boxGroup is eight boxes, laid out for the kernels. Unused places are zero, and overlap nothing.
type boxGroup = struct{ x0, y0, x1, y1, area [groupSize]float32 }

const groupSize = 8

func (r *ranker) choose(found [][]candidate, bounds image.Rectangle, limit int, k kernels) []image.Rectangle {
	r.boxes, r.order, r.kept = r.boxes[:0], r.order[:0], r.kept[:0]
	for _, layer := range found {
		for _, c := range layer {
			r.order = append(r.order, uint64(math.Float32bits(c.cost))<<32|uint64(len(r.boxes)))
			r.boxes = append(r.boxes, c.box)
		}
	}
	slices.Sort(r.order)

	windows := make([]image.Rectangle, 0, min(limit, len(r.boxes)))
	for _, key := range r.order {
		b := r.boxes[uint32(key)]
		probe := [5]float32{float32(b.x0), float32(b.y0), float32(b.x1), float32(b.y1), float32(b.area())}
		if k.overlapsAny(r.kept, &probe, 1+1/maxOverlap) {
			continue
		}
		at := len(windows) % groupSize
		if at == 0 {
			r.kept = append(r.kept, boxGroup{})
		}
		g := &r.kept[len(r.kept)-1]
		g.x0[at], g.y0[at], g.x1[at], g.y1[at], g.area[at] = probe[0], probe[1], probe[2], probe[3], probe[4]
		windows = append(windows, image.Rect(int(b.x0), int(b.y0), int(b.x1), int(b.y1)).Add(bounds.Min))
		if len(windows) == limit {
			break
		}
	}
	return windows
}
