package training

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// regress learns how to move windows onto their objects, of whatever class.
func (s solver) regress(ctx context.Context, e *examples, out *detector.Locator) (err error) {
	if err := s.fill(ctx, e, anyClass, regression); err != nil {
		return err
	}
	targets, priors := make([][]float64, e.Len()), make([]svm.Prior, len(detector.Offsets{}))
	for i := range e.stored {
		targets[i] = e.stored[i].Target[:]
	}
	byEdges := s.plan.EdgeReach > 0
	if byEdges {
		for i := range targets {
			targets[i] = edgeShifts(e.stored[i].Target)
		}
		for i := range priors {
			priors[i] = edge(i).prior(s.plan)
		}
	}
	out.Regressors, err = svm.Ridge(ctx, e.shape, e, targets, priors, s.ridgeEpochs(), s.plan.Ridge, s.Seed)
	if byEdges {
		edgesToOffsets(out.Regressors)
	}
	e.unweigh(out.Regressors...)
	return err
}

// edge is a side of a window. Where it should lie shows mostly in the cells beside it, so a model
// for each edge has less to learn than one for the centre or the size, which depend on every cell.
type edge int

const (
	left edge = iota
	top
	right
	bottom
)

// edgeShifts is how far offsets move each edge, to first order.
// Being linear, it has an exact inverse in edgesToOffsets.
func edgeShifts(o detector.Offsets) []float64 {
	return []float64{left: o[0] - o[2]/2, top: o[1] - o[3]/2, right: o[0] + o[2]/2, bottom: o[1] + o[3]/2}
}

// edgesToOffsets turns models of edgeShifts into models of Offsets, in place.
func edgesToOffsets(models []svm.Weights) {
	turn := func(low, high []float32) {
		for i := range low {
			low[i], high[i] = (low[i]+high[i])/2, high[i]-low[i]
		}
	}
	for _, pair := range [][2]edge{{left, right}, {top, bottom}} {
		turn(models[pair[0]].Blocks, models[pair[1]].Blocks)
		turn(models[pair[0]].Dense, models[pair[1]].Dense)
	}
}

// farVariance is what a cell has however far it is from an edge. One on the edge has 1 more.
const farVariance = 0.1

// variances are those of a padded window's cells, row by row.
func (e edge) variances(grid int, padding, reach float64) []float64 {
	centre := func(i int) float64 { return (float64(i)+0.5)/float64(grid)*(1+2*padding) - padding }
	cells := make([]float64, grid*grid)
	for i := range cells {
		x, y := centre(i%grid), centre(i/grid)
		inside := max([...]float64{left: x, top: y, right: 1 - x, bottom: 1 - y}[e], 0) / reach
		cells[i] = farVariance + math.Exp(-inside*inside/2)
	}
	return cells
}

// prior favours the cells near the edge. Its blocks' mean is 1, so Ridge means what it does without one.
func (e edge) prior(plan *Plan) svm.Prior {
	shape := plan.Shape()
	p := svm.Prior{Blocks: make([]float32, shape.Blocks), Dense: make([]float32, shape.Dense)}
	cells := e.variances(plan.Grid, plan.Padding, plan.EdgeReach)
	mean := stat.Mean(cells, nil)
	for _, channel := range plan.Parts() {
		for b := channel.First; b < channel.End; b++ {
			p.Blocks[b] = 1
			if region := (b - channel.First) / channel.Components; region > 0 {
				p.Blocks[b] = float32(cells[region-1] / mean)
			}
		}
	}
	// The bias stays. The window's size is left out, since each step would draw a box towards the usual one.
	p.Dense[0] = 1
	template := p.Dense[shape.Dense-plan.TemplateLength():]
	cells = e.variances(detector.TemplateGrid, detector.TemplatePadding, plan.EdgeReach)
	for i := range template {
		template[i] = float32(cells[i%len(cells)] / mean)
	}
	return p
}
