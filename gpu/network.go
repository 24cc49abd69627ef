//go:build cuda && cgo && linux && amd64

package gpu

import (
	"image"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// What a product does with its sums.
const (
	storeSums arg = iota
	addSums
	geluOfSums
)

// The tokens that a block of each product takes.
const tensorProductRows, plainProductRows = 128, 4

// span is the queries of one block of attention, from first on, and their picture's tokens.
type span struct{ first, start, end int32 }

func (n *network) Tokens(pictures []*image.RGBA, taps []backend.Tap) ([][]backend.Matrix, error) {
	out, largest := make([][]backend.Matrix, len(pictures)), 1
	for i, picture := range pictures {
		grid := n.Grid(picture)
		largest = max(largest, 1+grid.X*grid.Y)
		for _, tap := range taps {
			out[i] = append(out[i], backend.NewMatrix(1+grid.X*grid.Y, pitchOf(tap.Dims(n.Dims))))
		}
	}
	err := n.device.pick().run(func(w *work) {
		weights, words := n.weights.on(w), largest*((1+len(taps))*n.embedding.outputs+n.narrowWords()+n.wideWords())
		w.batches(len(pictures), w.batch(len(pictures), words, 1), func(first, count int) {
			w.scope(func() {
				p := pass{network: n, work: w, base: weights}
				p.run(pictures[first:][:count], taps, out[first:][:count])
			})
		})
	})
	if err != nil {
		return nil, err
	}
	for _, tapped := range out {
		for i, tap := range taps {
			tapped[i] = narrow(tapped[i], tap.Dims(n.Dims))
		}
	}
	return out, nil
}

// narrowWords and wideWords are the most that a token needs on either side of a product.
func (n *network) narrowWords() int { return n.blocks[0].mix.depth }

func (n *network) wideWords() int {
	return max(n.embedding.depth, n.blocks[0].heads.outputs, n.blocks[0].up.outputs)
}

// pass is a batch of pictures on its way through a network. They share each launch, and are waited for once.
type pass struct {
	*network
	*work
	base            arg // of the weights
	tokens          int
	x, narrow, wide arg
}

func (p *pass) run(pictures []*image.RGBA, taps []backend.Tap, out [][]backend.Matrix) {
	var spans []span
	for _, tapped := range out {
		end := p.tokens + tapped[0].Rows
		for first := p.tokens; first < end; first += networkTile {
			spans = append(spans, span{int32(first), int32(p.tokens), int32(end)})
		}
		p.tokens = end
	}
	pitch, sent, attention := p.embedding.outputs, p.send(bytesOf(spans)), "plainAttention"
	if p.tensor {
		attention = "tensorAttention"
	}
	p.x, p.narrow, p.wide = p.alloc(p.tokens*pitch), p.alloc(p.tokens*p.narrowWords()), p.alloc(p.tokens*p.wideWords())
	p.embed(pictures)
	for i, b := range p.blocks[:taps[len(taps)-1].Block] {
		p.norm(b.attentionNorm, false, pitch)
		p.multiply(b.heads, p.narrow, storeSums, p.wide)
		p.launchBlocks(attention, len(spans)*p.Heads, p.wide, sent, integer(p.Heads), p.narrow)
		p.multiply(b.mix, p.narrow, addSums, p.x)
		p.norm(b.mlpNorm, false, pitch)
		p.multiply(b.up, p.narrow, geluOfSums, p.wide)
		p.multiply(b.down, p.wide, addSums, p.x)
		for j, tap := range taps {
			if tap.Block != i+1 {
				continue
			}
			from := p.tap(tap)
			for _, tapped := range out {
				p.download(bytesOf(tapped[j].Data), from)
				from = from.plus(len(tapped[j].Data) * word)
			}
		}
	}
}

// tap returns where its tokens will be, in padded rows.
func (p *pass) tap(tap backend.Tap) arg {
	if p.norm(p.lastNorm, tap.Unit, pitchOf(p.Dims)); tap.Projection == nil {
		return p.narrow
	}
	inPlace := func(_, _ int) arg { return p.narrow }
	whole := rows{count: p.tokens, dims: p.Dims, prepare: func(int) loader { return inPlace }}
	packed := p.send(bytesOf(packProjection(*tap.Projection)))
	return p.projected(whole, packed, tap.Dims(p.Dims)).prepare(p.tokens)(0, p.tokens)
}

func (p *pass) embed(pictures []*image.RGBA) {
	first, depth, pitch, offsets := 0, p.embedding.depth, p.embedding.outputs, map[image.Point]arg{}
	for _, picture := range pictures {
		grid, size := p.Grid(picture), picture.Rect.Size()
		if _, sent := offsets[grid]; !sent {
			offsets[grid] = p.send(bytesOf(p.offsets.For(grid).Data))
		}
		pixels := make([]byte, 0, size.X*size.Y*word)
		for y := range size.Y {
			pixels = append(pixels, picture.Pix[y*picture.Stride:][:size.X*word]...)
		}
		tokens := 1 + grid.X*grid.Y
		p.launch("startTokens", tokens*warp, p.send(pixels), p.base.plus(p.pixels), offsets[grid],
			integer(tokens), integer(grid.X), integer(p.Patch), integer(p.Dims), integer(depth), integer(pitch),
			p.wide.plus(first*depth*word), p.x.plus(first*pitch*word))
		first += tokens
	}
	p.multiply(p.embedding, p.wide, addSums, p.x)
}

// norm leaves its tokens in narrow, at that pitch.
func (p *pass) norm(affine int, unit bool, pitch int) {
	p.launch("normTokens", p.tokens*warp, p.x, integer(p.tokens), integer(p.Dims), integer(p.embedding.outputs),
		p.base.plus(affine), float(p.Epsilon), flag(unit), integer(pitch), p.narrow)
}

func (p *pass) multiply(l linear, x, ending, out arg) {
	name, rows := "plainProduct", plainProductRows
	if p.tensor {
		name, rows = "tensorProduct", tensorProductRows
	}
	p.launchBlocks(name, divideUp(p.tokens, rows)*(l.outputs/networkTile), x, integer(p.tokens), integer(l.depth),
		p.base.plus(l.weights), p.base.plus(l.terms), integer(l.outputs), ending, out)
}
