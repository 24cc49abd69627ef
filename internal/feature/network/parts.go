package network

import "image"

// cuts are the parts of one side of an image's tokens. They are equally long, and evenly spread from end to end.
type cuts struct {
	tokens, length, count, overlap int
}

func newCuts(tokens, most, overlap int) cuts {
	c := cuts{tokens: tokens, count: max(1, ceilDiv(tokens-overlap, most-overlap)), overlap: overlap}
	c.length = ceilDiv(tokens+(c.count-1)*overlap, c.count)
	return c
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }

func (c cuts) start(part int) int { return part * (c.tokens - c.length) / max(1, c.count-1) }

// trust rises from a part's ends, where tokens lack their surroundings.
func (c cuts) trust(place int) float32 { return float32(min(place, c.length-1-place, c.overlap) + 1) }

// shares has each part's share in each of its tokens. A token's shares add up to 1.
func (c cuts) shares() [][]float32 {
	totals, shares := make([]float32, c.tokens), make([][]float32, c.count)
	for part := range shares {
		for place := range c.length {
			totals[c.start(part)+place] += c.trust(place)
		}
	}
	for part := range shares {
		for place := range c.length {
			shares[part] = append(shares[part], c.trust(place)/totals[c.start(part)+place])
		}
	}
	return shares
}

// part is a rectangle of tokens. Its share in one is that of the column times that of the row.
type part struct {
	image.Rectangle
	columns, rows []float32
}

// partsOf cuts a grid of tokens.
func (t Tokens) partsOf(grid image.Point) (parts []part) {
	across, down := newCuts(grid.X, t.Part, t.Overlap), newCuts(grid.Y, t.Part, t.Overlap)
	columns := across.shares()
	for j, rows := range down.shares() {
		for i := range columns {
			corner := image.Pt(across.start(i), down.start(j))
			parts = append(parts, part{image.Rect(0, 0, across.length, down.length).Add(corner), columns[i], rows})
		}
	}
	return parts
}
