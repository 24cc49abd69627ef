package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// addOtherEvaluations gives the command, which evaluates detectors, the evaluation of an index or a classifier.
func (a *app) addOtherEvaluations(command *cobra.Command, data *dataFlags, model *string) {
	flags, ofDetector := command.Flags(), command.RunE
	path := flags.String("index", "", "an index, whose groups are the folders under --data")
	rerank := flags.Bool("rerank", false, "with --index, re-rank as fv search does")
	ofIndex := a.onDevice(func(ctx context.Context, dev *fv.Device, _ []string) error {
		if err := refuseFlagsBut(command, "an index", "data", "index", "rerank"); err != nil {
			return err
		}
		if len(data.paths) > 1 {
			return usageError{errors.New("an index is evaluated on one --data")}
		}
		return a.evalIndex(ctx, dev, *path, data.paths[0], *rerank)
	})
	ofClassifier := a.onDevice(func(ctx context.Context, dev *fv.Device, _ []string) error {
		err := refuseFlagsBut(command, "a classifier", "data", "split", "model", "threshold", "report", "overwrite")
		if err != nil {
			return err
		}
		return a.evalClassifier(ctx, dev, *model, data, givenThreshold(command), command.Flag("report").Value.String())
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case *path != "":
			return ofIndex(command, args)
		case *rerank:
			return usageError{errors.New("--rerank needs --index")}
		case modelfile.KindOf(*model) == modelfile.Classifier:
			return ofClassifier(command, args)
		}
		return ofDetector(command, args)
	}
}

// refuseFlagsBut refuses the command's own flags that are given and do not apply to a subject.
func refuseFlagsBut(command *cobra.Command, subject string, applying ...string) (err error) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(applying, flag.Name) {
			err = usageError{fmt.Errorf("--%s does not apply to %s", flag.Name, subject)}
		}
	})
	return err
}
