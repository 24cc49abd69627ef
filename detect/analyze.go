package detect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/detector/metric"
	"github.com/fishervec/fishervec/internal/report/mistakes"
)

// AnalysisConfig says how to analyse detections. The zero value is the default.
type AnalysisConfig struct {
	EvalConfig
	// IoU is the overlap at which an object counts as found; 0 is 0.5. [COCO] has its own, and refuses it.
	IoU float64
	// Threshold is the least score that counts, for everything but AP. If it is nil, a
	// detector's classes have their own, and saved detections have [DefaultThreshold].
	Threshold *float64
	// ReportDir, unless empty, gets index.html, which shows the mistakes and needs no other file, and report.json.
	ReportDir string
	// Overwrite lets the report replace any file but an input. Otherwise it replaces only an earlier one's.
	Overwrite bool
}

// Validate says which setting is out of range, before any data is read.
func (c AnalysisConfig) Validate() error {
	switch {
	case c.Metric == COCO && c.IoU != 0:
		return errors.New("the coco metric has its own IoUs; for one of your choice, use voc07 or voc12")
	case c.Threshold != nil && (math.IsNaN(*c.Threshold) || math.IsInf(*c.Threshold, 0)):
		return errors.New("the threshold must be a finite number")
	}
	return cmp.Or(c.Metric.check(), check.Range("the IoU", c.IoU, 0, 1))
}

// Analysis is an evaluation, and what a user of the detections would meet at their threshold.
type Analysis struct {
	Evaluation
	IoU       float64                  `json:"iou"`
	Classes   map[string]ClassAnalysis `json:"classes"`
	Miscounts []Miscount               `json:"miscounts"` // worst first
}

// ClassAnalysis is one class at its threshold. Difficult and crowd objects, and detections on them, are left out.
type ClassAnalysis struct {
	Objects    int     `json:"objects"`
	Detections int     `json:"detections"`
	Threshold  float64 `json:"threshold"`
	Precision  float64 `json:"precision"` // 0 without detections
	Recall     float64 `json:"recall"`    // 0 without objects
	// BestF1 is the highest harmonic mean of precision and recall, which BestThreshold gives.
	BestF1        float64 `json:"best_f1"`
	BestThreshold float64 `json:"best_threshold"`
	// CountError is the mean, over the images, of how far the number of detections is
	// from that of objects. CountBias keeps the sign: it is positive for too many.
	CountError float64 `json:"count_error"`
	CountBias  float64 `json:"count_bias"`

	Missed     int `json:"missed"`      // objects not found; the rest are false detections
	Background int `json:"background"`  // on nothing that is labelled
	LooseBox   int `json:"loose_box"`   // on an object of the class by an IoU of 0.1 or more, but too little
	WrongClass int `json:"wrong_class"` // on an object of another class
	Duplicate  int `json:"duplicate"`   // on an object that a higher score has found
}

// Miscount is an image in which a class has more or fewer detections than objects.
type Miscount struct {
	Image    string `json:"image"` // its path
	Class    string `json:"class"`
	Labelled int    `json:"labelled"`
	Detected int    `json:"detected"`
}

// Analyze is [Evaluate] with each class's errors, and optionally a report on them.
func Analyze(ctx context.Context, set *dataset.Set, found [][]dataset.Detection, c AnalysisConfig) (Analysis, error) {
	if err := c.check(set); err != nil {
		return Analysis{}, err
	}
	if len(found) != len(set.Images) {
		return Analysis{}, fmt.Errorf("there are detections for %d images, and the set has %d", len(found), len(set.Images))
	}
	return c.analyze(ctx, completed(set), found, func(string) float64 { return DefaultThreshold }, nil)
}

// Analyze runs the detector on a set and analyses it, on the classes that both have.
func (d *Detector) Analyze(ctx context.Context, set *dataset.Set, c AnalysisConfig) (Analysis, error) {
	if err := cmp.Or(Options{}.Validate(d), c.check(set)); err != nil {
		return Analysis{}, err
	}
	set = completed(set)
	shared, found, err := d.detectForEvaluation(ctx, set, c.EvalConfig)
	if err != nil {
		return Analysis{}, err
	}
	trainedOn, err := d.countTrainedOn(ctx, set, c.OnWarning)
	if err != nil {
		return Analysis{}, err
	}
	thresholds := d.Thresholds()
	return c.analyze(ctx, shared, found, func(class string) float64 { return thresholds[class] }, trainedOn)
}

func (c AnalysisConfig) check(set *dataset.Set) error {
	if err := cmp.Or(checkSet(set), c.Validate()); err != nil || c.ReportDir == "" {
		return err
	}
	return mistakes.Check(c.ReportDir, set, c.Overwrite)
}

func (c AnalysisConfig) analyze(
	ctx context.Context, set *dataset.Set, found [][]dataset.Detection, threshold func(string) float64, trainedOn *int,
) (a Analysis, err error) {
	warnOfPrelabels(set, "the figures measure agreement with the model that wrote them", c.OnWarning)
	if c.Threshold != nil {
		threshold = func(string) float64 { return *c.Threshold }
	}
	a = Analysis{IoU: cmp.Or(c.IoU, metric.MinIoU), Classes: map[string]ClassAnalysis{}, Miscounts: []Miscount{}}
	diagnosis := metric.Diagnose(set, found, a.IoU, threshold)
	if a.Evaluation, err = evaluation(set, found, diagnosis, c.Metric); err != nil {
		return a, err
	}
	a.TrainedOn = trainedOn
	for _, class := range diagnosis.Classes {
		a.Classes[class.Name] = ClassAnalysis(class.ClassFigures)
	}
	for _, m := range diagnosis.Miscounts {
		a.Miscounts = append(a.Miscounts, Miscount{set.Images[m.Image].Path, m.Class, m.Labelled, m.Detected})
	}
	if c.ReportDir == "" {
		return a, nil
	}
	return a, mistakes.Write(ctx, c.ReportDir, c.Overwrite, mistakes.Input{
		Set: set, Found: found, Diagnosis: diagnosis, Metric: string(a.Metric), AP: a.AP, IoU: a.IoU,
		TooFew: a.TooFew, TrainedOn: trainedOn, Monitor: progress.NewMonitor(c.OnProgress, c.OnWarning),
	})
}
