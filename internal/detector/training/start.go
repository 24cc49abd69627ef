package training

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/learn/platt"
)

// firstModel has the vocabularies and what the labels alone give. Its classifiers are zero.
func (j *Job) firstModel(ctx context.Context) (*detector.Model, error) {
	sizes := make([]image.Point, len(j.images))
	err := j.device.Pool().Try(ctx, len(sizes), func(i int) (err error) {
		sizes[i], _, err = j.imageSize(i)
		return err
	})
	if err != nil {
		return nil, err
	}
	classes := sightings(j.images, sizes, j.classes)
	for i, objects := range classes {
		if len(objects) == 0 {
			return nil, fmt.Errorf("class %q has no examples in an image that can be read", j.classes[i])
		}
	}
	census, plan := j.Plan.takeCensus(classes, len(j.images)), new(*j.Plan)
	plan.Architecture = plan.architecture(census.Deciding)
	// Pruning must not choose again. The stages have the choice of regularisation.
	plan.ChooseRescoring, plan.ChooseRegularisation, plan.NetworkSide = false, false, 0
	if j.Pruning == nil && plan.Exposure.MaxGain > 0 {
		if plan.Exposure.Least, err = j.leastBrightness(ctx); err != nil {
			return nil, err
		}
	}
	m := untrained(plan, j.classes, census.Searched)
	if j.Pruning == nil { // Pruning keeps the vocabularies and the views.
		j.advise(adviseOnLabels(plan.Scale, j.classes, classes))
		j.advise(adviseOnNegatives(j.images, j.classes))
		j.advise(adviseOnStrays(j.images, sizes, j.classes, census.Strays))
		err = j.learnChannels(ctx, m, plan)
	}
	return m, cmp.Or(err, plan.recordIn(m))
}

func untrained(plan *Plan, names []string, classes [][]sighting) *detector.Model {
	m := &detector.Model{Architecture: plan.Architecture}
	var all []detector.Shape
	for i, objects := range classes {
		var shapes []detector.Shape
		for _, o := range objects {
			shapes = append(shapes, o.nominal(m.Scale))
		}
		class := detector.Class{
			Name: names[i], Slope: platt.PriorSlope, Offset: platt.PriorOffset, Classifier: m.Shape().NewWeights(),
		}
		if class.Sizes = detector.MeasureSizes(shapes); m.Pyramid.Layers > 0 {
			class.Span = plan.searchedSpan(shapes)
		}
		m.Classes, all = append(m.Classes, class), append(all, shapes...)
	}
	if m.Dense.Used() {
		m.Shared = &detector.Locator{
			Sizes: detector.MeasureSizes(all), Survivors: plan.mostSurvivors(classes),
			FirstStage: m.FirstStageShape().NewWeights(),
		}
	}
	m.Rescorer = m.NewRescorer()
	return m
}

const (
	// outlierShare of a class's objects, at each end, do not widen its span.
	outlierShare = 0.01
	// A few examples do not show every size and shape.
	sideSlack, aspectSlack = 1.25, 1.1
	// usualMegapixels is the area of a photo's layers up to which it has the plan's Survivors.
	usualMegapixels = 0.4
)

// measureSpan takes at least one object.
func measureSpan(objects []detector.Shape) dense.Span {
	ends := func(slack float64, of func(detector.Shape) float64) [2]float64 {
		return [2]float64{quantile(objects, outlierShare, of) / slack, quantile(objects, 1-outlierShare, of) * slack}
	}
	side := func(s detector.Shape) float64 { return max(s.Side(), 1) }
	aspect := func(s detector.Shape) float64 { return min(max(s[0]/s[1], 1.0/dense.MaxAspect), dense.MaxAspect) }
	return dense.Span{Sides: ends(sideSlack, side), Aspects: ends(aspectSlack, aspect)}
}

// usualShare of a class's objects, at each end, need not be found at all the plan's Sizes.
const usualShare = 0.1

// searchedSpan widens the objects' own span to the plan's Sizes.
func (p *Plan) searchedSpan(objects []detector.Shape) dense.Span {
	span := measureSpan(objects)
	if p.Sizes != [2]float64{} {
		span.Sides[0] = min(span.Sides[0], max(p.Sizes[0]*quantile(objects, usualShare, detector.Shape.Side), 1))
		span.Sides[1] = max(span.Sides[1], p.Sizes[1]*quantile(objects, 1-usualShare, detector.Shape.Side))
	}
	return span
}

// mostSurvivors is a class's Survivors until held-out images show how many it needs.
func (p *Plan) mostSurvivors(classes [][]sighting) float64 {
	area := quantile(slices.Concat(classes...), 0.5, func(s sighting) float64 {
		size := p.WorkingSize(s.Image)
		return float64(size.X*size.Y) / 1e6 / (1 - 1/(p.Pyramid.Factor*p.Pyramid.Factor))
	})
	return min(float64(p.Survivors)/min(area, usualMegapixels), dense.MaxSurvivors)
}
