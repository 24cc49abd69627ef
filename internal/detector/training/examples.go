package training

import (
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// examples gives a solver one class's stored windows. Those that the cache has no room for are read each time.
type examples struct {
	head           *detector.Head
	templateWeight float32
	class          detector.Class
	shape          svm.Shape
	weights        []float32 // of each block, or nil
	stored         []storedLabel
	cache          *cache
	ready          []*svm.Example // nil where one was not kept
	reserved       int            // of the cache's room, for those
	scratch        svm.Record     // whose extra bytes are a template
}

func newExamples(h *detector.Head, plan *Plan, class detector.Class, shared *cache) *examples {
	return &examples{
		head: h, templateWeight: float32(plan.TemplateWeight), class: class, shape: h.Shape(), cache: shared,
		weights: blockWeights(h, plan.RootWeight), scratch: svm.Record{Extra: make([]int8, h.TemplateLength())},
	}
}

func (e *examples) close() { e.cache.release(e.reserved) }

// forFirstStage makes them places in a lattice, which have no weights, pruning or template.
func (e *examples) forFirstStage(shape svm.Shape) {
	e.shape, e.weights, e.class.BlockMask, e.scratch.Extra = shape, nil, nil, nil
}

func (e *examples) add(more []storedLabel) {
	e.stored, e.ready = append(e.stored, more...), append(e.ready, make([]*svm.Example, len(more))...)
}

func (e *examples) Len() int { return len(e.stored) }

func (e *examples) At(i int) (*svm.Example, error) {
	if e.ready[i] != nil {
		return e.ready[i], nil
	}
	const overhead = 128
	l, isPruned := e.stored[i], e.class.BlockMask != nil
	blockBytes, ownBytes := int(l.Blocks)*(8+e.shape.Width), 4*e.shape.Dense+4*int(l.Blocks)+overhead
	record := e.cache.get(l)
	if record == nil {
		record = &e.scratch
		if !isPruned && e.cache.reserve(blockBytes+len(e.scratch.Extra)+overhead) {
			record = &svm.Record{Extra: make([]int8, len(e.scratch.Extra))}
		}
		if err := l.read(record, e.shape); err != nil {
			return nil, err
		}
		if record != &e.scratch {
			e.cache.put(l, record)
		}
	}
	x := &svm.Example{Blocks: record.Blocks, Scales: slices.Clone(record.Scales), Values: record.Values}
	x.Dense = detector.Template(record.Extra).AppendTo(e.class.DenseFeatures(e.head, l.Shape), e.templateWeight)
	if isPruned {
		x.Blocks, x.Values, ownBytes = slices.Clone(x.Blocks), slices.Clone(x.Values), ownBytes+blockBytes
		prune(x, e.class.BlockMask, e.head)
	}
	for j := 0; j < len(x.Blocks) && e.weights != nil; j++ {
		x.Scales[j] *= e.weights[x.Blocks[j]]
	}
	if (isPruned || record != &e.scratch) && e.cache.reserve(ownBytes) {
		e.ready[i], e.reserved = x, e.reserved+ownBytes
	}
	return x, nil
}

// blockWeights are what the solvers see each block of a window's vector multiplied by.
// The penalty on a longer block's weights is smaller, so the model leans on it more.
func blockWeights(h *detector.Head, root float64) (weights []float32) {
	for _, part := range h.Parts() {
		length := math.Sqrt(part.Weight)
		weights = append(weights, slices.Repeat([]float32{float32(length * root)}, part.Components)...)
		weights = append(weights, slices.Repeat([]float32{float32(length)}, part.End-len(weights))...)
	}
	return weights
}

// unweigh turns models of these examples into models of the vectors that a scene gives.
func (e *examples) unweigh(models ...svm.Weights) {
	for _, w := range models {
		for i := 0; i < len(w.Blocks) && e.weights != nil; i++ {
			w.Blocks[i] *= e.weights[i/e.shape.Width]
		}
		for i := len(w.Dense) - len(e.scratch.Extra); i < len(w.Dense); i++ {
			w.Dense[i] *= e.templateWeight
		}
	}
}

func (e *examples) signs() []float64 {
	signs := make([]float64, len(e.stored))
	for i, s := range e.stored {
		signs[i] = -1
		if s.Role&(positive|firstPositive) != 0 {
			signs[i] = 1
		}
	}
	return signs
}

// prune drops the blocks that are not kept, and normalises over the rest as a back end would.
func prune(x *svm.Example, kept []bool, h *detector.Head) {
	channels, width, n := h.Parts(), h.Width(), 0
	sizes := make([]int, len(channels)) // the blocks that each channel had
	for i, block := range x.Blocks {
		sizes[slices.IndexFunc(channels, func(c detector.Part) bool { return int(block) < c.End })]++
		if kept[block] {
			x.Blocks[n], x.Scales[n] = block, x.Scales[i]
			copy(x.Values[n*width:][:width], x.Values[i*width:])
			n++
		}
	}
	x.Blocks, x.Scales, x.Values = x.Blocks[:n], x.Scales[:n], x.Values[:n*width]
	at := func(block int) int {
		i, _ := slices.BinarySearch(x.Blocks, int32(block))
		return i
	}
	rescale := func(from, to int, square float64) {
		for i := from; i < to && square > 0; i++ {
			x.Scales[i] /= float32(math.Sqrt(square))
		}
	}
	for c, channel := range channels {
		from, to := at(channel.First), at(channel.End)
		if !h.SignedSqrt {
			rescale(from, to, float64(to-from)/float64(sizes[c]))
			continue
		}
		regions := 0
		for first := channel.First; first < channel.End; first += channel.Components {
			start, end, square := at(first), at(first+channel.Components), 0.0
			for i := start; i < end; i++ {
				square += x.BlockSquare(i)
			}
			rescale(start, end, square)
			regions += min(end-start, 1)
		}
		rescale(from, to, float64(regions))
	}
}
