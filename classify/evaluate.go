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
}

// EvalConfig says how to evaluate. The zero value is the default.
type EvalConfig struct {
	OnProgress func(fv.Progress)
	// OnSkip is told of each image that cannot be used, which is then not counted. If OnSkip is nil, such an image is an error.
	OnSkip func(error)
	// OnWarning is told of images that the classifier was trained on, and of
	// classes that it does not know, whose images count as mistakes.
	OnWarning func(error)
}

// Evaluate classifies the examples.
func (c *Classifier) Evaluate(ctx context.Context, examples []Example, config EvalConfig) (Evaluation, error) {
	e, sources := Evaluation{Classes: slices.Clone(c.settings.Classes), PerClass: map[string]float64{}}, make([]Source, len(examples))
	examples = named(examples)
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
	unseenRight := 0
	step := monitor.Stage("classifying", len(sources))
	err := c.ClassifyEach(ctx, slices.Values(sources), func(r Result, err error) error {
		defer step()
		class, source := examples[0].Class, examples[0].source()
		examples = examples[1:]
		if err != nil && config.OnSkip != nil {
			config.OnSkip(err)
			return nil
		} else if err != nil {
			return err
		}
		best := r.Classes[0]
		e.Images++
		if source.IsIn(c.trainedOn) {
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
	return e, nil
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
