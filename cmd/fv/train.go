package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/memory"
	"github.com/fishervec/fishervec/internal/detector/training"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

// runFlags are those of the commands that write a detector.
type runFlags struct {
	out, work  string
	kind       string // of the model; a detector if empty
	memory     byteSize
	validation []detect.Validation
}

func (f *runFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&f.out, "out", "", "the model file to write")
	command.Flags().StringVar(&f.work, "work", "", "keep the steps in this folder (default OUT.work, removed on success)")
	command.Flags().Var(&f.memory, "memory", "the most memory to use (default 3G)")
}

// start checks that the result can be written, before the long wait for it.
func (f *runFlags) start(a *app) (detect.Run, error) {
	r := detect.Run{Seed: a.seed, WorkDir: f.work, Memory: int64(f.memory), OnProgress: a.progress, OnWarning: a.warn, OnNote: a.note, OnAdvice: a.advise}
	r.OnValidation = func(classes []detect.Validation) { f.validation = classes }
	if r.WorkDir == "" {
		r.WorkDir = f.out + ".work"
	}
	if r.Memory == 0 {
		r.Memory = memory.DefaultLimit
	}
	debug.SetMemoryLimit(max(r.Memory-max(r.Memory/10, 24<<20), 64<<20)) // The program's own pages are not the collector's.
	return r, a.modelOutput(cmp.Or(f.kind, modelfile.Detector)).Check(nil, f.out)
}

func (f *runFlags) finish(a *app, d *detect.Detector) error {
	defer d.Close()
	if err := a.modelOutput(modelfile.Detector).Write(f.out, d.Write); err != nil {
		return err
	}
	a.note("wrote " + f.out)
	if f.work == "" {
		if err := training.RemoveFolder(f.out + ".work"); err != nil {
			return err
		}
	}
	return f.reportValidation(a)
}

// reportValidation is a note, unless JSON is asked for: scripts expect nothing else on standard output.
func (f *runFlags) reportValidation(a *app) error {
	if a.json {
		return report(a, map[string][]detect.Validation{"validation": f.validation}, nil)
	}
	for _, v := range f.validation {
		switch {
		case v.Objects == 0:
			a.note(fmt.Sprintf("%s: none could be held out, so its AP is unknown", printable(v.Class)))
		case v.TooFew:
			a.note(fmt.Sprintf("%s: %d held-out objects are %s its AP; scores from %.2f are reported",
				printable(v.Class), v.Objects, tooFew, v.Threshold))
		default:
			a.note(fmt.Sprintf("%s: AP %.2f on %d held-out objects; scores from %.2f are reported", printable(v.Class), v.AP, v.Objects, v.Threshold))
		}
	}
	return nil
}

func (a *app) advise(advice string) { a.warn(errors.New(advice)) }

// stopped says how to go on after a failure, if there is anything to go on from.
func (f *runFlags) stopped(a *app, r detect.Run, err error) error {
	if _, statErr := os.Stat(r.WorkDir); statErr == nil {
		a.note("finished steps are kept in " + r.WorkDir + "; the same command resumes from them")
	}
	return err
}

type trainFlags struct {
	runFlags
	data                 dataFlags
	config               detect.Config
	network              networkFlag
	classes, negatives   []string
	shard                shard
	prepare, solve, plan bool
}

func (a *app) trainCommand() *cobra.Command {
	f := &trainFlags{config: detect.Config{Preset: detect.PresetDefault}}
	normalization := "intra"
	command := &cobra.Command{
		Use:   "train --data PATH --out MODEL",
		Short: "Train a detector or a classifier on labelled images",
		Long:  "Train a detector on labelled images. If it is stopped, the same command resumes it.\nA setting that is not given takes the preset's value.",
		Args:  cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			for name, count := range map[string]*int{"rounds": &f.config.Rounds, "proposals": &f.config.Proposals} {
				if *count < 0 {
					return fmt.Errorf("--%s cannot be negative", name)
				}
				if *count == 0 && command.Flags().Changed(name) {
					*count = detect.None
				}
			}
			return refuseZeros(command, "components", "pca-dims", "grid", "scales", "max-side", "cost")
		},
		RunE: a.onDevice(func(ctx context.Context, dev *fv.Device, _ []string) error {
			f.config.SignedSqrt = normalization == "ssr"
			return f.run(ctx, a, dev)
		}),
	}
	f.data.add(command, "trainval")
	f.add(command)
	flags := command.Flags()
	choiceFlag(command, &f.config.Preset, "preset", "the settings to start from",
		"default", "fast", "paper", deepPreset)
	f.network.add(command)
	flags.StringSliceVar(&f.classes, "classes", nil, "train only these classes")
	flags.StringArrayVar(&f.negatives, "negatives", nil, "a folder of photos that hold no object; may be repeated")
	flags.Var((*sizeRange)(&f.config.Sizes), "sizes",
		"find objects from LEAST to MOST times their labelled size (default 0.6,1.6)")
	flags.IntVar(&f.config.Components, "components", 0, "K, the Gaussians")
	flags.IntVar(&f.config.PCADims, "pca-dims", 0, "D, the dimensions that PCA keeps")
	flags.IntVar(&f.config.Grid, "grid", 0, "R: a window has R×R cells")
	flags.IntVar(&f.config.Scales, "scales", 0, "the most levels of dense SIFT")
	flags.IntVar(&f.config.MaxSide, "max-side", 0, "reduce a photo's longer side to this (default chosen from the objects' sizes)")
	flags.IntVar(&f.config.Proposals, "proposals", 0, "windows from selective search")
	flags.IntVar(&f.config.Rounds, "rounds", 0, "rounds of hard-negative mining")
	flags.Float64Var(&f.config.C, "cost", 0, "C, the SVM's cost of a mistake")
	flags.Float64Var(&f.config.MinPosterior, "min-posterior", 0, "assign softly, to the Gaussians whose posterior reaches this (default hard)")
	choiceFlag(command, &normalization, "normalization", "each block to unit length, or signed square root", "intra", "ssr")
	choiceFlag(command, &f.config.Sizing, "sizing", "objects grow with the image, or keep their size in pixels (default from the labels)", "relative", "fixed")
	choiceFlag(command, &f.config.Mirror, "mirror", "also learn from mirrored photos (default from the data)", "on", "off")
	choiceFlag(command, &f.config.Turn, "turn",
		"on also learns from photos turned by quarters; off stops small tilts too", "on", "off")
	flags.BoolVar(&f.prepare, "prepare", false, "learn the vocabularies of a training in shards, unless --work has them")
	flags.BoolVar(&f.plan, "plan", false, "print the number of passes of a training in shards")
	flags.Var(&f.shard, "shard", "do part I, from 0, of N of the current pass in --work")
	flags.BoolVar(&f.solve, "solve", false, "merge and solve the current pass in --work; the last solve writes --out")
	f.addTask(a, command)
	command.MarkFlagsMutuallyExclusive("plan", "prepare", "shard", "solve")
	command.MarkFlagsOneRequired("out", "shard", "plan", "prepare")
	requireFlags(command, "data")
	return command
}

func (f *trainFlags) run(ctx context.Context, a *app, dev *fv.Device) (err error) {
	inSteps := f.prepare || f.solve || f.plan || f.shard.count > 0
	if inSteps && f.work == "" {
		return usageError{errors.New("--plan, --prepare, --shard and --solve need --work")}
	}
	if err := refuseOverwrite(f.network.files(), f.out); err != nil {
		return err
	}
	if f.config.Network, err = f.network.open(ctx, a, string(f.config.Preset)); err != nil {
		return err
	}
	if err := f.config.Validate(); err != nil {
		return usageError{err}
	}
	if f.config.Run, err = f.start(a); err != nil {
		return err
	}
	set, err := f.data.load(a)
	if err != nil {
		return err
	}
	if err := set.AddNegatives(f.negatives, a.warn); err != nil {
		return err
	}
	if err := outfile.CheckApart(set.Files(), f.out); err != nil {
		return err
	}
	if f.classes != nil {
		set.Classes = f.classes
	}
	if inSteps {
		return f.step(ctx, a, dev, set)
	}
	a.note(fmt.Sprintf("training %q on %d images, on %s", set.Classes, len(set.Images), dev))
	d, err := detect.Train(ctx, dev, set, f.config)
	if err != nil {
		return f.stopped(a, f.config.Run, err)
	}
	return f.finish(a, d)
}

func (f *trainFlags) step(ctx context.Context, a *app, dev *fv.Device, set *dataset.Set) error {
	job, err := detect.NewJob(ctx, dev, set, f.config)
	switch {
	case err != nil:
		return err
	case f.plan:
		return report(a, map[string]int{"passes": job.Passes()}, func(w io.Writer) { fmt.Fprintln(w, job.Passes()) })
	case f.prepare:
		return job.Prepare(ctx)
	case !f.solve:
		return job.Shard(ctx, f.shard.index, f.shard.count)
	}
	d, err := job.Solve(ctx)
	if d == nil {
		return err
	}
	return f.finish(a, d)
}
