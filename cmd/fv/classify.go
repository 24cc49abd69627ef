package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

type classifyFlags struct {
	inputs    requestFlags
	model     string
	top       int
	threshold *float64 // nil if it is not given
	draw      string
	heatmap   bool
}

func (a *app) classifyCommand() *cobra.Command {
	f := &classifyFlags{}
	command := &cobra.Command{
		Use:   "classify --model MODEL IMAGE|DIR...",
		Short: "Say which class each image is of",
		Long:  "Print a JSON line for each image, with its classes, likeliest first.\nA score is the probability of that class among the model's.",
		PreRunE: func(command *cobra.Command, args []string) error {
			f.threshold = givenThreshold(command)
			if f.top < 0 {
				return errors.New("--top cannot be negative")
			}
			return cmp.Or(refuseZeros(command, "top"), refuseWithout(command, "draw", "heatmap"), f.inputs.check(args))
		},
		RunE: a.onDevice(func(ctx context.Context, dev *fv.Device, args []string) error { return f.run(ctx, a, dev, args) }),
	}
	f.inputs.add(command)
	flags := command.Flags()
	flags.StringVar(&f.model, "model", "", "a classifier, from fv train --task classify")
	flags.IntVar(&f.top, "top", 0, "report only this many classes (default all)")
	flags.Float64("threshold", classify.DefaultThreshold, `the familiarity under which an image is "none of these"`)
	flags.StringVar(&f.draw, "draw", "", "write each image, with its class, into this folder")
	flags.BoolVar(&f.heatmap, "heatmap", false, "with --draw, colour the image by what each patch adds to that class")
	requireFlags(command, "model")
	return command
}

func givenThreshold(command *cobra.Command) *float64 {
	threshold, err := command.Flags().GetFloat64("threshold")
	if err != nil || !command.Flags().Changed("threshold") {
		return nil
	}
	return &threshold
}

func loadClassifier(dev *fv.Device, path string, threshold *float64) (*classify.Classifier, error) {
	c, err := classify.Load(dev, path)
	if err != nil || threshold == nil {
		return c, err
	}
	adjusted, err := c.WithThreshold(*threshold)
	if err != nil {
		return nil, errors.Join(usageError{fmt.Errorf("--threshold with %s: %w", path, err)}, c.Close())
	}
	return adjusted, nil
}

func (f *classifyFlags) run(ctx context.Context, a *app, dev *fv.Device, args []string) error {
	f.inputs.drawings = f.draw
	in, err := f.inputs.read(a, args, f.inputs.liveWithDrawings(a))
	if err != nil {
		return err
	}
	if in.files = append(in.files, f.model); f.draw != "" {
		if err := in.drawInto(a.output(outfile.Own()), f.draw, func(r request) (file, extension string) { return r.name, ".png" }); err != nil {
			return err
		}
	}
	c, err := loadClassifier(dev, f.model, f.threshold)
	if err != nil {
		return err
	}
	defer c.Close()
	sources := sourcesOf(in, func(r request) classify.Source {
		return classify.Source{Name: r.name, Data: r.data, Image: r.failed, DrawTo: r.drawTo, Overwrite: a.overwrite, Heatmap: f.heatmap}
	})
	done, failed := 0, 0
	err = c.ClassifyEach(ctx, sources, func(r classify.Result, unusable error) error {
		if done++; len(in.own) > 1 && !f.inputs.live() {
			defer a.progress(fv.Progress{Stage: "classifying", Done: done, Total: len(in.own)})
		}
		if unusable != nil {
			failed++
			return f.inputs.decline(a, r.Image, unusable)
		}
		a.endProgress()
		r.Classes = r.Classes[:min(cmp.Or(f.top, len(r.Classes)), len(r.Classes))]
		return writeJSON(a.stdout, r)
	})
	if err != nil {
		return err
	}
	return in.outcome(failed)
}
