package cpu

import (
	"context"
	"image"
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/kernel"
)

// fineBlocks are the first blocks, whose products keep 16 bits. On a blank page tokens
// differ only by their small positions, which 8 bits lose there: the cosine falls to 0.8.
const fineBlocks = 2

// network is a transformer, laid out for the kernels.
type network struct {
	*device
	backend.TransformerShape
	pixels    [3][256]float32
	embedding linear
	offsets   *backend.Offsets
	blocks    []networkBlock
	lastNorm  backend.Norm
	keyBits   int // of the products of queries and keys

	passes  freeList[pass]
	scratch freeList[stripScratch]
}

type networkBlock struct {
	attentionNorm, mlpNorm           backend.Norm
	query, key, value, mix, up, down linear
}

// stripScratch is one thread's memory for one strip.
type stripScratch struct {
	narrow, wide []kernel.Row
	operand      operand
}

func (d *device) LoadNetwork(t *backend.Transformer, p backend.Precision) (backend.Network, error) {
	bits := d.kernels.FastestBits
	if p == backend.Float32 {
		bits = 32
	}
	one := func(int) float32 { return 1 }
	n := &network{
		device: d, TransformerShape: t.TransformerShape, pixels: backend.PixelValues(), offsets: backend.NewOffsets(t),
		embedding: packLinear(t.Embedding.Unbiased(), 32, one), blocks: make([]networkBlock, len(t.Blocks)),
		lastNorm: t.LastNorm.Clone(), keyBits: max(bits, 16),
		passes: make(freeList[pass], d.threads.Threads()), scratch: make(freeList[stripScratch], d.threads.Threads()),
	}
	sharpness := float32(math.Log2E / math.Sqrt(float64(t.HeadDims()))) // for a softmax in base 2
	d.threads.For(len(t.Blocks), func(i int) {
		b, bits := t.Blocks[i], bits
		if i < fineBlocks {
			bits = max(bits, 16)
		}
		n.blocks[i] = networkBlock{
			attentionNorm: b.AttentionNorm.Clone(), mlpNorm: b.MLPNorm.Clone(),
			query: packLinear(b.Query, bits, func(int) float32 { return sharpness }),
			key:   packLinear(b.Key, bits, one), value: packLinear(b.Value, bits, one),
			mix:  packLinear(b.Mix, bits, func(output int) float32 { return b.AttentionScale[output] }),
			up:   packLinear(b.Up, bits, one),
			down: packLinear(b.Down, bits, func(output int) float32 { return b.MLPScale[output] }),
		}
	})
	return n, nil
}

func (n *network) Close() error {
	n.passes.empty()
	n.scratch.empty()
	return nil
}

func (n *network) Tokens(pictures []*image.RGBA, taps []backend.Tap) ([][]backend.Matrix, error) {
	out := make([][]backend.Matrix, len(pictures))
	return out, n.threads.Try(context.Background(), len(pictures), func(i int) (err error) {
		p := n.passes.take()
		defer n.passes.put(p)
		out[i] = p.run(n, pictures[i], taps)
		for j, tap := range taps {
			if tap.Projection != nil && err == nil {
				out[i][j], err = n.Project(out[i][j], *tap.Projection)
			}
		}
		return err
	})
}

// pass is one picture on its way through a network. A strip is one thread's
// work from one attention to the next, and stays in its cache meanwhile.
type pass struct {
	*network
	tokens, strips int
	stream         []kernel.Row // x, strip by strip
	queries        []kernel.Row // likewise; attention leaves its results in their place
	heads          []head
}

func (p *pass) run(n *network, picture *image.RGBA, taps []backend.Tap) []backend.Matrix {
	offsets := n.offsets.For(n.Grid(picture))
	p.network, p.tokens, p.strips = n, offsets.Rows, ceilDiv(offsets.Rows, kernel.Strip)
	p.stream, p.queries = resize(p.stream, p.strips*p.Dims), resize(p.queries, p.strips*p.Dims)
	p.makeHeads()
	out, last := make([]backend.Matrix, len(taps)), taps[len(taps)-1].Block
	for i := range out {
		out[i] = backend.NewMatrix(p.tokens, p.Dims)
	}
	p.each(p.strips, func(strip int, s *stripScratch) {
		p.embed(strip, s, picture, offsets)
		p.beforeAttention(strip, s, &p.blocks[0])
	})
	for done := 1; done <= last; done++ {
		// Head by head, so that one's keys and values stay in the cache.
		p.each(p.Heads*p.strips, func(i int, s *stripScratch) { p.attend(i/p.strips, i%p.strips, s) })
		p.each(p.strips, func(strip int, s *stripScratch) {
			p.afterAttention(strip, s, &p.blocks[done-1])
			for i, tap := range taps {
				if tap.Block == done {
					p.tap(strip, s, tap.Unit, out[i])
				}
			}
			if done < last {
				p.beforeAttention(strip, s, &p.blocks[done])
			}
		})
	}
	return out
}

func (p *pass) each(n int, body func(i int, s *stripScratch)) {
	p.threads.For(n, func(i int) {
		s := p.scratch.take()
		defer p.scratch.put(s)
		body(i, s)
	})
}

func (p *pass) stripOf(rows []kernel.Row, strip int) []kernel.Row {
	return rows[strip*p.Dims:][:p.Dims]
}

// lanes counts a strip's tokens. The rest of the last one start as zeros, and nothing attends to them.
func (p *pass) lanes(strip int) int { return min(kernel.Strip, p.tokens-strip*kernel.Strip) }

func (p *pass) embed(strip int, s *stripScratch, picture *image.RGBA, offsets backend.Matrix) {
	x, area, columns := p.stripOf(p.stream, strip), p.Patch*p.Patch, p.Grid(picture).X
	clear(x)
	s.wide = zeroed(s.wide, len(p.pixels)*area)
	for lane := range p.lanes(strip) {
		token := strip*kernel.Strip + lane
		for j, v := range offsets.Row(token) {
			x[j][lane] = v
		}
		if token == 0 {
			continue
		}
		corner := picture.Pix[p.Patch*((token-1)/columns*picture.Stride+(token-1)%columns*4):]
		for c := range p.pixels {
			for y := range p.Patch {
				line, rows := corner[y*picture.Stride+c:], s.wide[c*area+y*p.Patch:][:p.Patch]
				for i := range rows {
					rows[i][lane] = p.pixels[c][line[4*i]]
				}
			}
		}
	}
	s.operand.set(p.kernels, s.wide, 32)
	p.embedding.multiply(p.kernels, x, &s.operand, true)
}

func (p *pass) normed(strip int, s *stripScratch, norm backend.Norm) []kernel.Row {
	s.narrow = resize(s.narrow, p.Dims)
	p.kernels.LayerNorm(s.narrow, p.stripOf(p.stream, strip), norm.Gain, norm.Bias, p.Epsilon)
	return s.narrow
}

func (p *pass) beforeAttention(strip int, s *stripScratch, b *networkBlock) {
	s.wide = resize(s.wide, 2*p.Dims)
	keys, values := s.wide[:p.Dims], s.wide[p.Dims:]
	s.operand.set(p.kernels, p.normed(strip, s, b.attentionNorm), b.query.bits)
	b.query.multiply(p.kernels, p.stripOf(p.queries, strip), &s.operand, false)
	b.key.multiply(p.kernels, keys, &s.operand, false)
	b.value.multiply(p.kernels, values, &s.operand, false)
	for h, d := 0, p.HeadDims(); h < p.Heads; h++ {
		p.putKeys(&p.heads[h].keys, strip, s, keys[h*d:][:d])
		p.putValues(&p.heads[h].values, strip, values[h*d:][:d])
	}
}

func (p *pass) afterAttention(strip int, s *stripScratch, b *networkBlock) {
	x := p.stripOf(p.stream, strip)
	s.operand.set(p.kernels, p.stripOf(p.queries, strip), b.mix.bits)
	b.mix.multiply(p.kernels, x, &s.operand, true)
	s.wide = resize(s.wide, p.Hidden)
	s.operand.set(p.kernels, p.normed(strip, s, b.mlpNorm), b.up.bits)
	b.up.multiply(p.kernels, s.wide, &s.operand, false)
	p.kernels.Gelu(s.wide)
	s.operand.set(p.kernels, s.wide, b.down.bits)
	b.down.multiply(p.kernels, x, &s.operand, true)
}

func (p *pass) tap(strip int, s *stripScratch, unit bool, out backend.Matrix) {
	x := p.normed(strip, s, p.lastNorm)
	for lane := range p.lanes(strip) {
		token := out.Row(strip*kernel.Strip + lane)
		for j := range token {
			token[j] = x[j][lane]
		}
		if _, square := p.kernels.Products(token, token); unit && square > 0 {
			scale := float32(1 / math.Sqrt(square))
			for j := range token {
				token[j] *= scale
			}
		}
	}
}
