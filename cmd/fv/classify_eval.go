package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/detector/metric"
	"github.com/fishervec/fishervec/internal/format/outfile"
	"github.com/fishervec/fishervec/internal/report/page"
)

// maxConfusionColumns fit a wide terminal. --json has any number.
const maxConfusionColumns = 30

func (a *app) evalClassifier(
	ctx context.Context, dev *fv.Device, model string, data *dataFlags, threshold *float64, reportDir string,
) error {
	if reportDir != "" {
		if err := outfile.CheckApart([]string{model}, page.Files(reportDir)...); err != nil {
			return err
		}
	}
	c, err := loadClassifier(dev, model, threshold)
	if err != nil {
		return err
	}
	defer c.Close()
	examples, err := data.examples(a)
	if err != nil {
		return err
	}
	e, err := c.Evaluate(ctx, examples, classify.EvalConfig{
		OnProgress: a.progress, OnSkip: a.warn, OnWarning: a.warn, ReportDir: reportDir, Overwrite: a.overwrite,
	})
	if err != nil {
		return err
	}
	if reportDir != "" {
		a.notePage(reportDir)
	}
	return cmp.Or(report(a, e, func(w io.Writer) {
		printConfusion(w, e)
		fmt.Fprintf(w, "\nimages\t%d\naccuracy\t%.4f\nmean of the classes\t%.4f\ncalibration error\t%.4f\n", e.Images, e.Accuracy, e.MeanAccuracy, e.CalibrationError)
		fmt.Fprintf(w, "trained on\t%d\n", e.TrainedOn)
		if s := c.Settings(); e.UnseenAccuracy == nil {
			fmt.Fprintf(w, "accuracy in training\t%s\n", accuracyOn(s.HeldOutAccuracy, s.HeldOut))
		} else if e.TrainedOn > 0 {
			fmt.Fprintf(w, "accuracy on the rest\t%s\n", accuracyOn(*e.UnseenAccuracy, e.Images-e.TrainedOn))
		}
		if r := e.NoneOfThese; r != nil {
			fmt.Fprintf(w, "none of these\t%.4f of the model's classes' images, at a threshold of %g\n", r.Own, r.Threshold)
			if r.Others != nil {
				fmt.Fprintf(w, "\t%.4f of the other images\n", *r.Others)
			}
			fmt.Fprintf(w, "threshold for 0.05\t%.3g\n", r.FifthPercentile)
		}
	}), batchError(len(examples)-e.Images, len(examples)))
}

func accuracyOn(accuracy float64, images int) string {
	text := fmt.Sprintf("%.4f on %d held-out images", accuracy, images)
	if images < metric.EnoughToJudge {
		return text + ", " + tooFew
	}
	return text
}

// printConfusion has a row for each true class, and a column, by its number, for each predicted one.
func printConfusion(w io.Writer, e classify.Evaluation) {
	columns := len(e.Classes)
	if columns > maxConfusionColumns {
		columns = 0
	}
	fmt.Fprint(w, "\tclass\taccuracy")
	for column := range columns {
		fmt.Fprintf(w, "\t%d", column+1)
	}
	fmt.Fprintln(w)
	for row, class := range e.Classes {
		accuracy := "-"
		if share, has := e.PerClass[class]; has {
			accuracy = fmt.Sprintf("%.4f", share)
		}
		fmt.Fprintf(w, "%d\t%s\t%s", row+1, printable(class), accuracy)
		for _, n := range e.Confusion[row][:columns] {
			fmt.Fprintf(w, "\t%d", n)
		}
		fmt.Fprintln(w)
	}
}
