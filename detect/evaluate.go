package detect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/detector/metric"
	"github.com/fishervec/fishervec/internal/detector/training"
	"github.com/fishervec/fishervec/internal/labels/seq"
)

// Metric is a definition of average precision.
type Metric string

const (
	// VOC07 is the mean precision at eleven recalls, at IoU 0.5. So is the empty Metric.
	VOC07 Metric = "voc07"
	// VOC12 is the area under the precision-recall curve, at IoU 0.5.
	VOC12 Metric = "voc12"
	// COCO is the mean over IoU 0.5 to 0.95, as pycocotools computes it.
	COCO Metric = "coco"
)

func (m Metric) check() error {
	if slices.Contains([]Metric{"", VOC07, VOC12, COCO}, m) {
		return nil
	}
	return fmt.Errorf("there is no metric %q; want voc07, voc12 or coco", m)
}

// Evaluation is how well detections match labels.
type Evaluation struct {
	Metric Metric             `json:"metric"`
	MAP    float64            `json:"map"` // the mean of AP
	AP     map[string]float64 `json:"ap"`  // for each class that has an object that counts
	// COCO is that metric's twelve figures: AP, AP50, AP75, APs, APm, APl, AR1,
	// AR10, AR100, ARs, ARm and ARl. One is -1 if no object has its size.
	COCO map[string]float64 `json:"coco,omitempty"`
	// TooFew lists the classes in AP that have under ten objects, which is too few to judge by.
	TooFew []string `json:"too_few"`
	Images int      `json:"images"`
	// TrainedOn counts those that the detector was trained on, by their files' bytes.
	// It is nil for saved detections, and for a detector that has no record of its training.
	TrainedOn *int `json:"trained_on,omitempty"`
}

// Evaluate scores detections, which have a list for each of set.Images.
func Evaluate(set *dataset.Set, found [][]dataset.Detection, m Metric) (Evaluation, error) {
	a, err := Analyze(context.Background(), set, found, AnalysisConfig{EvalConfig: EvalConfig{Metric: m}})
	return a.Evaluation, err
}

// EvalConfig says how to evaluate a detector. The zero value is the default.
type EvalConfig struct {
	Metric     Metric
	OnProgress func(fv.Progress)
	// OnWarning hears of each image that cannot be read, whose objects count as
	// missed, of each class that the detector lacks, which is left out, and of images that it was trained on.
	OnWarning func(error)
}

// Evaluate runs the detector on a set and scores it, on the classes that both have.
func (d *Detector) Evaluate(ctx context.Context, set *dataset.Set, c EvalConfig) (Evaluation, error) {
	a, err := d.Analyze(ctx, set, AnalysisConfig{EvalConfig: c})
	return a.Evaluation, err
}

// evaluation takes VOC's AP from a diagnosis, which has it at any IoU.
func evaluation(set *dataset.Set, found [][]dataset.Detection, d *metric.Diagnosis, m Metric) (Evaluation, error) {
	e := Evaluation{Metric: cmp.Or(m, VOC07), AP: map[string]float64{}, Images: len(set.Images)}
	if m == COCO {
		summary := metric.COCO(set, found)
		e.AP, e.COCO = summary.AP, map[string]float64{}
		for _, figure := range summary.Figures {
			e.COCO[figure.Name] = figure.Value
		}
	} else {
		for _, class := range d.Classes {
			if class.Objects > 0 {
				e.AP[class.Name] = metric.Matching{Curve: class.Curve}.AP(m != VOC12)
			}
		}
	}
	if len(e.AP) == 0 {
		return e, errors.New("the images have no labelled objects that count")
	}
	e.MAP, e.TooFew = metric.Mean(e.AP), metric.TooFew(set, e.AP)
	return e, nil
}

// countTrainedOn warns if there are any.
func (d *Detector) countTrainedOn(ctx context.Context, set *dataset.Set, onWarning func(error)) (*int, error) {
	if _, known := d.TrainingSeed(); !known {
		return nil, nil
	}
	var count atomic.Int64
	err := d.core.Device().Pool().Try(ctx, len(set.Images), func(i int) error {
		if training.SourceOf(set.Images[i]).IsIn(d.core.Model().Provenance.Images) {
			count.Add(1)
		}
		return nil
	})
	n := int(count.Load())
	if n > 0 && err == nil && onWarning != nil {
		onWarning(fmt.Errorf("the detector was trained on %d of these %d images, so the figures flatter it",
			n, len(set.Images)))
	}
	return &n, err
}

// detectForEvaluation returns every detection, and the set with only the classes that the detector has.
func (d *Detector) detectForEvaluation(
	ctx context.Context, set *dataset.Set, c EvalConfig,
) (*dataset.Set, [][]dataset.Detection, error) {
	monitor, known := progress.NewMonitor(c.OnProgress, c.OnWarning), d.Classes()
	shared := *set
	shared.Classes = seq.Filter(set.Classes, func(class string) bool { return slices.Contains(known, class) })
	if len(shared.Classes) == 0 {
		return nil, nil, fmt.Errorf("the model finds %q, and the images are labelled with %q", known, set.Classes)
	}
	for _, class := range set.Classes {
		if !slices.Contains(known, class) {
			monitor.Warn(fmt.Errorf("the model has no class %q, which is left out of the mean", class))
		}
	}
	var found [][]dataset.Detection
	step := monitor.Stage("detecting", len(set.Images))
	err := d.detectAll(ctx, set.Images, Options{}, func(r dataset.Result, unreadable error) error {
		if unreadable != nil {
			monitor.Warn(fmt.Errorf("its objects count as missed: %w", unreadable))
		}
		found = append(found, r.Detections)
		step()
		return nil
	})
	return &shared, found, err
}

// ReadSaved is [dataset.ReadDetections] for sets that were opened with AllIfUnsplit, and returns the images to score
// them on. Our hold-out means nothing to another program, so those are all the images of a dataset without splits,
// unless only its hold-out was searched. Then the rest would count as missed. onWarning may be nil.
func ReadSaved(path string, sets []*dataset.Set, onWarning func(error)) (*dataset.Set, [][]dataset.Detection, error) {
	set := dataset.Merge(sets...)
	holdOut := dataset.Merge(seq.Map(sets, func(s *dataset.Set) *dataset.Set { return cmp.Or(s.Part, s) })...)
	if len(set.Splits) > 0 {
		set = holdOut
	}
	found, err := dataset.ReadDetections(path, set)
	if err != nil || len(holdOut.Images) == len(set.Images) {
		return set, found, err
	}
	isHeld := seq.SetOf(seq.Map(holdOut.Images, func(im dataset.Image) string { return im.Path }))
	held := *set
	held.Images, held.Note, held.Part = nil, holdOut.Note, nil
	var heldFound [][]dataset.Detection
	inside, searched := 0, 0 // images with detections
	for i, im := range set.Images {
		if searched += min(len(found[i]), 1); isHeld[im.Path] {
			held.Images, heldFound = append(held.Images, im), append(heldFound, found[i])
			inside += min(len(found[i]), 1)
		}
	}
	if inside == searched && inside > max(1, len(held.Images)/2) { // One image may be held out by chance.
		return &held, heldFound, nil
	}
	if searched > 0 && 4*searched <= len(set.Images) && onWarning != nil {
		onWarning(fmt.Errorf("%s has detections in only %d of the %d images, and the objects in the rest count as missed; "+
			"if it is of a hold-out, give --split test and the --seed of the training", path, searched, len(set.Images)))
	}
	return set, found, nil
}
