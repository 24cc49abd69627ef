package training

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/boxindex"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/detector/metric"
)

// validate detects in a held-out image, and labels its detections and its objects.
func validate(ctx context.Context, d *detector.Detector, v view) (labels []label, err error) {
	for class, all := range v.objects {
		for _, o := range all {
			if isExample(o) {
				never := [4]float64{math.Inf(1)}
				labels = append(labels, label{Class: int32(class), Role: heldOutObject, Window: o.Box, Target: never})
			}
		}
	}
	inspect := func(scene *detector.Scene, _ []dataset.Box) error {
		lowerDemands(labels, scene.FirstStage())
		return nil
	}
	ranked, err := d.Ranking(ctx, v.photo, detector.Query{Proposed: v.windows, Inspect: inspect})
	if err != nil {
		return nil, err
	}
	classes, err := d.Suppress(ctx, v.photo, ranked, detector.Filter{})
	for class, kept := range classes {
		labels = append(labels, judge(class, kept, v.objects[class])...)
	}
	return labels, err
}

// lowerDemands gives each object's label the Survivors that it needed in a scene, if those are the fewest so far.
func lowerDemands(labels []label, search *dense.Search) {
	if search == nil {
		return
	}
	windows := boxindex.Of(search.Survivors[0], func(s dense.Survivor) dataset.Box { return s.Window })
	for i := range labels {
		l := &labels[i]
		for _, rank := range windows.Meeting(l.Window) {
			if search.Survivors[0][rank].Window.IoU(l.Window) >= metric.MinIoU {
				l.Target[0] = min(l.Target[0], search.Demand(0, rank))
				break
			}
		}
	}
}

// judge labels a class's detections as evaluation would.
func judge(class int, kept []detector.Candidate, truth objects) (labels []label) {
	image := dataset.Image{Objects: slices.Clone(truth)}
	for i := range image.Objects {
		image.Objects[i].Class = ""
	}
	var found []dataset.Detection
	for _, w := range kept {
		found = append(found, dataset.Detection{Score: w.Margin, Box: w.Box})
	}
	set := &dataset.Set{Images: []dataset.Image{image}}
	for _, d := range metric.Match(set, [][]dataset.Detection{found}, "").Detections {
		l := label{Class: int32(class), Role: wrongDetection, Target: [4]float64{d.Score}}
		if d.Outcome == metric.Correct {
			l.Role = rightDetection
		}
		if d.Outcome != metric.Ignored {
			labels = append(labels, l)
		}
	}
	return labels
}

// heldOut is how one class fared on the held-out images.
type heldOut struct {
	margins []float64 // of its detections
	right   []bool
	demands []float64 // for each object, the Survivors that it needed, or +Inf
}

// validations gives one stage for each fold, up to the last:
// that whose pass validated it with the chosen regularisation.
func (j *Job) validations(ctx context.Context, last int) ([]int, error) {
	best, err := j.bestValidation(ctx)
	stages := []int{best}
	for index := 1; index <= last && err == nil; index++ {
		if j.validatedFold(index) > 0 {
			stages, err = append(stages, index), j.pass(ctx, index, j.share(index, 0, 1))
		}
	}
	return stages, err
}

// readHeldOut pools a class's results in some stages' passes.
func (j *Job) readHeldOut(ctx context.Context, class int, stages ...int) (h heldOut, err error) {
	for _, index := range stages {
		labels, err := j.labels(ctx, index, class, rightDetection|wrongDetection|heldOutObject, nil)
		if err != nil {
			return h, err
		}
		for _, l := range labels {
			if l.Role == heldOutObject {
				h.demands = append(h.demands, l.Target[0])
			} else {
				h.margins, h.right = append(h.margins, l.Target[0]), append(h.right, l.Role == rightDetection)
			}
		}
	}
	return h, nil
}

// curve is the precision and recall down to each detection.
func (h heldOut) curve() (m metric.Matching) {
	order := make([]int, len(h.margins))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(h.margins[b], h.margins[a]) })
	m.Objects = len(h.demands)
	right := 0.0
	for place, i := range order {
		if h.right[i] {
			right++
		}
		m.Curve = append(m.Curve, metric.Point{
			Score: h.margins[i], Recall: right / float64(max(m.Objects, 1)), Precision: right / float64(place+1),
		})
	}
	return m
}

// met lists the finite demands, ascending.
func (h heldOut) met() []float64 {
	return slices.DeleteFunc(slices.Sorted(slices.Values(h.demands)), func(d float64) bool { return math.IsInf(d, 1) })
}

// Validation is how a class fared on the images that were held out in turn, before the last solve took them in.
type Validation struct {
	Class     string
	Objects   int
	AP        float64 // VOC07
	Proposed  float64 // the share of objects that the first stage passed on; 1 without a cascade
	Threshold float64
	TooFew    bool
}

// report tells the caller how the training went, and what to try.
func (j *Job) report(ctx context.Context, m *detector.Model) error {
	if !j.stages[len(j.stages)-1].isFinal() {
		return nil
	}
	validations, err := j.validations(ctx, j.Passes())
	if err != nil {
		return err
	}
	var all []Validation
	for i, class := range m.Classes {
		h, err := j.readHeldOut(ctx, i, validations...)
		if err != nil {
			return err
		}
		v := Validation{Class: class.Name, Objects: len(h.demands), Proposed: 1, Threshold: class.DefaultThreshold()}
		v.TooFew = v.Objects < metric.EnoughToJudge
		if v.Objects > 0 {
			if v.AP = h.curve().AP(true); m.Dense.Used() {
				v.Proposed = float64(len(h.met())) / float64(v.Objects)
			}
		}
		all = append(all, v)
	}
	if j.OnValidation != nil {
		j.OnValidation(all)
	}
	_, isDeep := j.Plan.Tokens()
	j.advise(adviseOnValidation(slices.DeleteFunc(slices.Clone(all), func(v Validation) bool { return v.TooFew }), isDeep))
	return nil
}
