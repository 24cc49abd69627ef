package classify

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/report/mistakes"
)

// Evaluation is how well a classifier's likeliest class agrees with examples.
type Evaluation struct {
	Images    int     `json:"images"`
	TrainedOn int     `json:"trained_on"` // of those, by their files' bytes
	Accuracy  float64 `json:"accuracy"`
	// UnseenAccuracy is that on the images that it was not trained on, or nil if there are none.
	UnseenAccuracy *float64 `json:"unseen_accuracy"`
	// PerClass is the accuracy on each class that has examples, and MeanAccuracy their mean.
	PerClass     map[string]float64 `json:"per_class"`
	MeanAccuracy float64            `json:"mean_accuracy"`
	// CalibrationError is the mean gap between the best score and the accuracy, over ten bins of that score.
	CalibrationError float64 `json:"calibration_error"`
	// Classes are the classifier's, then those that only the examples have.
	Classes []string `json:"classes"`
	// Confusion counts the examples by their class, and then by the class predicted, in the order of Classes.
	Confusion [][]int `json:"confusion"`
	// NoneOfThese is nil if the classifier cannot say it. The figures above take no notice of it.
	NoneOfThese *Refusals `json:"none_of_these,omitempty"`
}

// Refusals is how often a classifier said "none of these".
type Refusals struct {
	Threshold float64 `json:"threshold"`
	// Own is the share of the images of its classes, and Others that of the rest, or nil if there are none.
	Own    float64  `json:"own"`
	Others *float64 `json:"others"`
	// FifthPercentile is the threshold at which Own would be 0.05.
	FifthPercentile float64 `json:"fifth_percentile"`
}

// refusalsOf takes the familiarities of the images of the classifier's classes, and of the rest.
func refusalsOf(own, others []float64, threshold float64) *Refusals {
	if len(own) == 0 {
		return nil
	}
	shareUnder := func(familiarities []float64) float64 {
		slices.Sort(familiarities)
		under, _ := slices.BinarySearch(familiarities, threshold)
		return float64(under) / float64(len(familiarities))
	}
	r := &Refusals{Threshold: threshold, Own: shareUnder(own)}
	if r.FifthPercentile = own[len(own)/20]; len(others) > 0 {
		r.Others = new(shareUnder(others))
	}
	return r
}

// EvalConfig says how to evaluate. The zero value is the default.
type EvalConfig struct {
	OnProgress func(fv.Progress)
	// OnSkip is told of each image that cannot be used, which is then not counted. If OnSkip is nil, such an image is an error.
	OnSkip func(error)
	// OnWarning is told of images that the classifier was trained on, and of
	// classes that it does not know, whose images count as mistakes.
	OnWarning func(error)
	// ReportDir, unless empty, gets index.html, which shows the confusions as pictures, and report.json.
	ReportDir string
	// Overwrite lets them replace any file but an image. Otherwise they replace only an earlier report.
	Overwrite bool
}

// Evaluate classifies the examples.
func (c *Classifier) Evaluate(ctx context.Context, examples []Example, config EvalConfig) (Evaluation, error) {
	e, sources := Evaluation{Classes: slices.Clone(c.settings.Classes), PerClass: map[string]float64{}}, make([]Source, len(examples))
	examples = named(examples)
	if err := config.checkReport(examples); err != nil {
		return Evaluation{}, err
	}
	places := map[string]int{}
	for i, class := range e.Classes {
		places[class] = i
	}
	anyKnown := false
	for i, example := range examples {
		if _, seen := places[example.Class]; !seen {
			places[example.Class], e.Classes = len(e.Classes), append(e.Classes, example.Class)
		}
		load := func() (image.Image, error) { return example.source().Open(c.decodedSide()) }
		sources[i], anyKnown = Source{Name: example.Path, Image: load}, anyKnown || places[example.Class] < len(c.bias)
	}
	monitor := progress.NewMonitor(config.OnProgress, config.OnWarning)
	if !anyKnown {
		return Evaluation{}, fmt.Errorf("no image is of one of the classifier's classes, such as %q", e.Classes[0])
	} else if unknown := e.Classes[len(c.bias):]; len(unknown) > 0 {
		monitor.Warn(fmt.Errorf("the classifier does not know %q, whose images count as mistakes", unknown))
	}
	for range e.Classes {
		e.Confusion = append(e.Confusion, make([]int, len(e.Classes)))
	}

	var gaps [10]float64
	var results []mistakes.Classified
	unseenRight, familiarities := 0, map[bool][]float64{} // by whether the class is known
	step := monitor.Stage("classifying", len(sources))
	err := c.ClassifyEach(ctx, slices.Values(sources), func(r Result, err error) error {
		defer step()
		example, class := examples[0], examples[0].Class
		examples = examples[1:]
		if err != nil && config.OnSkip != nil {
			config.OnSkip(err)
			return nil
		} else if err != nil {
			return err
		}
		best := r.Classes[0]
		if e.Images++; config.ReportDir != "" {
			results = append(results, classified(example, r))
		}
		if isKnown := places[class] < len(c.bias); r.Familiarity != nil {
			familiarities[isKnown] = append(familiarities[isKnown], *r.Familiarity)
		}
		if example.source().IsIn(c.trainedOn) {
			e.TrainedOn++
		} else if best.Class == class {
			unseenRight++
		}
		e.Confusion[places[class]][places[best.Class]]++
		gap := &gaps[min(int(best.Score*float64(len(gaps))), len(gaps)-1)]
		if *gap += best.Score; best.Class == class {
			*gap--
		}
		return nil
	})
	if err != nil {
		return Evaluation{}, err
	} else if e.Images == 0 {
		return Evaluation{}, errors.New("no image could be classified")
	}
	for _, gap := range gaps {
		e.CalibrationError += math.Abs(gap) / float64(e.Images)
	}
	if unseen := e.Images - e.TrainedOn; unseen > 0 {
		e.UnseenAccuracy = new(float64(unseenRight) / float64(unseen))
	}
	if e.TrainedOn > 0 {
		monitor.Warn(fmt.Errorf("the classifier was trained on %d of these %d images, so the figures flatter it", e.TrainedOn, e.Images))
	}
	e.summarize()
	e.NoneOfThese = refusalsOf(familiarities[true], familiarities[false], c.threshold)
	return e, c.writeReport(ctx, e, results, config, monitor)
}

func (e *Evaluation) summarize() {
	for i, row := range e.Confusion {
		total := 0
		for _, n := range row {
			total += n
		}
		if total > 0 {
			e.PerClass[e.Classes[i]] = float64(row[i]) / float64(total)
			e.Accuracy, e.MeanAccuracy = e.Accuracy+float64(row[i]), e.MeanAccuracy+e.PerClass[e.Classes[i]]
		}
	}
	e.Accuracy, e.MeanAccuracy = e.Accuracy/float64(e.Images), e.MeanAccuracy/float64(len(e.PerClass))
}
