package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/builtin"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

type detectFlags struct {
	inputs                   requestFlags
	data                     dataFlags
	model, format, out, draw string
	config                   detect.StreamConfig
	refresh                  bool
}

func (a *app) detectCommand() *cobra.Command {
	f := &detectFlags{format: formatJSONL}
	command := &cobra.Command{
		Use:   "detect [--model MODEL] IMAGE|DIR|VIDEO|-...",
		Short: "Find objects in images and videos",
		Long: "Find objects in images, or in those of a dataset, whose ids the results then carry.\n" +
			"A video, or - for one on standard input, needs ffmpeg and gives a line for each frame.\n" +
			"A score is the probability that the detection is right. For results that will be\nevaluated, give --threshold 0.",
		PreRunE: func(command *cobra.Command, args []string) error {
			if a.overwrite && f.writesLabels() && f.draw == "" {
				return errors.New("--overwrite replaces no labels; --refresh replaces the pre-labels that nobody has changed")
			}
			if f.refresh && !f.writesLabels() {
				return errors.New("--refresh needs a --format of labels")
			}
			f.config.ClassThresholds = !command.Flags().Changed("threshold")
			return cmp.Or(refuseZeros(command, "max-detections", "nms-overlap", "max-side", "every"),
				refuseWithout(command, "data", "split", "images", "class-field"), refuseWithout(command, "draw", "heatmap"), f.check(args))
		},
		RunE: a.onDevice(func(ctx context.Context, dev *fv.Device, args []string) error { return f.run(ctx, a, dev, args) }),
	}
	f.inputs.add(command)
	f.data.add(command, "test")
	f.data.options.Unlabelled = true // detection needs only the images
	flags, c := command.Flags(), &f.config
	flags.StringVar(&f.model, "model", "", "a detector (default the built-in one, for pedestrians)")
	flags.Float64Var(&c.Threshold, "threshold", 0, "the least score to report (default the model's own for each class)")
	flags.IntVar(&c.MaxDetections, "max-detections", 0, "report at most this many of an image's best")
	flags.Float64Var(&c.NMSOverlap, "nms-overlap", 0, "drop a detection whose IoU with a better one is over this (default the model's)")
	flags.StringSliceVar(&c.Classes, "classes", nil, "report only these classes")
	flags.IntVar(&c.MaxSide, "max-side", 0, "work on an image with its longer side at most this (default the model's)")
	flags.IntVar(&c.Every, "every", 0, "take only every Nth frame of a video")
	flags.StringVar(&f.draw, "draw", "", "write each image or video, with its detections, into this folder; or one video to this .mp4 file")
	flags.BoolVar(&c.Heatmap, "heatmap", false, "with --draw, colour each detection by what its patches add to its score")
	flags.StringVar(&f.out, "out", "", "the file to write, or the folder for voc and labels (default standard output)")
	flags.BoolVar(&f.refresh, "refresh", false, "also replace the pre-labels under --out that nobody has changed")
	choiceFlag(command, &f.format, "format", "results as JSON Lines, COCO or VOC; or labels to correct and train on",
		formatJSONL, formatCOCO, formatVOC, string(dataset.YOLO), string(dataset.VOCXML), string(dataset.COCODataset))
	return command
}

func (f *detectFlags) check(args []string) error {
	piped := slices.Index(args, standardInput)
	switch within := f.config.Threshold >= 0 && f.config.Threshold <= 1; {
	case !within:
		return errors.New("--threshold must be from 0 to 1")
	case f.config.Every < 0:
		return errors.New("--every cannot be negative")
	case !f.writesOneFile() && f.out == "":
		return fmt.Errorf("--format %s writes files: give --out", f.format)
	case f.inputs.answer && (f.format != formatJSONL || f.out != "" || f.config.Every > 0):
		return errors.New("--answer prints a line for each image, and takes no --format, --out or --every")
	case piped >= 0 && (f.inputs.list == standardInput || slices.Contains(args[piped+1:], standardInput)):
		return errors.New("standard input is named twice")
	}
	return f.inputs.check(args)
}

func (f *detectFlags) run(ctx context.Context, a *app, dev *fv.Device, args []string) error {
	d, err := loadDetector(a, dev, f.model)
	if err != nil {
		return err
	}
	defer d.Close()
	f.data.followModel(a, d)
	in, err := f.inputsOf(a, args)
	if err != nil {
		return err
	}
	if err := in.prepareDrawings(a.output(outfile.Own())); err != nil {
		return err
	}
	c, classes := f.config, d.Classes()
	c.Overwrite = a.overwrite
	if err := c.Validate(d); err != nil {
		return usageError{err}
	}
	if c.Classes != nil {
		classes = slices.DeleteFunc(classes, func(class string) bool { return !slices.Contains(c.Classes, class) })
	}

	done, failed := 0, 0
	err = f.write(a, in, classes, func(emit func(detect.StreamResult) error) error {
		return d.DetectStream(ctx, sourcesOf(in.requests, in.source), c, func(r detect.StreamResult, unreadable error) error {
			if done++; len(in.own) > 1 && !in.hasVideos && in.late == nil {
				defer a.progress(fv.Progress{Stage: "detecting", Done: done, Total: len(in.own)})
			}
			if unreadable != nil {
				failed++
				return f.inputs.decline(a, r.Image, unreadable)
			}
			if f.out == "" {
				a.endProgress()
			}
			return emit(r)
		})
	})
	switch {
	case err != nil:
		if ctx.Err() != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, context.Cause(ctx)) {
			a.warn(err) // Something was not kept, which "interrupted" alone would hide.
		}
		return err
	case failed > 0 && in.hasVideos:
		return fmt.Errorf("%w, in whole or in part", in.outcome(failed))
	}
	return in.outcome(failed)
}

func loadDetector(a *app, dev *fv.Device, path string) (*detect.Detector, error) {
	if path != "" {
		return detect.Load(dev, path)
	}
	a.note("using the built-in pedestrian detector; --model names another")
	return detect.Parse(dev, "the built-in detector", builtin.Pedestrians())
}
