package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
)

func (a *app) evalCommand() *cobra.Command {
	var (
		data              dataFlags
		model, detections string
		metric            = detect.VOC07
	)
	command := &cobra.Command{
		Use:   "eval --data PATH (--model MODEL | --detections PATH)",
		Short: "Measure the average precision of a detector, or of saved detections",
		Args:  cobra.NoArgs,
	}
	command.RunE = a.onDevice(func(ctx context.Context, dev *fv.Device, _ []string) (err error) {
		var e detect.Evaluation
		if detections != "" {
			e, err = a.evalSaved(data, command.Flags().Changed("split"), detections, metric)
		} else {
			e, err = a.evalModel(ctx, dev, data, model, metric)
		}
		if err != nil {
			return err
		}
		return a.reportEvaluation(e)
	})
	data.add(command, "test")
	command.Flags().StringVar(&model, "model", "", "a detector")
	command.Flags().StringVar(&detections, "detections", "", "JSON Lines, COCO results, or VOC result files or their folder")
	choiceFlag(command, &metric, "metric", "the definition of AP", "voc07", "voc12", "coco")
	command.MarkFlagsOneRequired("model", "detections")
	command.MarkFlagsMutuallyExclusive("model", "detections")
	requireFlags(command, "data")
	return command
}

func (a *app) evalModel(ctx context.Context, dev *fv.Device, data dataFlags, model string, m detect.Metric) (detect.Evaluation, error) {
	d, err := loadDetector(a, dev, model)
	if err != nil {
		return detect.Evaluation{}, err
	}
	defer d.Close()
	set, err := data.load(a)
	if err != nil {
		return detect.Evaluation{}, err
	}
	return d.Evaluate(ctx, set, detect.EvalConfig{Metric: m, OnProgress: a.progress, OnWarning: a.warn})
}

func (a *app) evalSaved(data dataFlags, splitGiven bool, path string, m detect.Metric) (detect.Evaluation, error) {
	set, err := data.open(a)
	// Our hold-out means nothing to another program's detections.
	if !splitGiven && (err != nil || len(set.Splits) == 0) {
		all := data
		all.options.Split = "all"
		if whole, wholeErr := all.open(a); wholeErr == nil && len(whole.Splits) == 0 {
			set, err = whole, nil
		}
	}
	if err != nil {
		return detect.Evaluation{}, err
	}
	found, err := dataset.ReadDetections(path, set)
	if err != nil {
		return detect.Evaluation{}, err
	}
	a.describeSet(set)
	return detect.Evaluate(set, found, m)
}

func (a *app) reportEvaluation(e detect.Evaluation) error {
	return report(a, e, func(w io.Writer) {
		fmt.Fprintf(w, "class\tAP (%s)\n", e.Metric)
		for _, class := range slices.Sorted(maps.Keys(e.AP)) {
			fmt.Fprintf(w, "%s\t%.4f\n", printable(class), e.AP[class])
		}
		fmt.Fprintf(w, "mean\t%.4f\n", e.MAP)
		if e.COCO != nil {
			fmt.Fprintln(w)
			for name := range strings.FieldsSeq("AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl") {
				fmt.Fprintf(w, "%s\t%.4f\n", name, e.COCO[name])
			}
		}
	})
}
