package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

// addTask gives the command, which trains detectors, the training of a classifier.
func (f *trainFlags) addTask(a *app, command *cobra.Command) {
	task, ofDetector := "detect", command.RunE
	choiceFlag(command, &task, "task", "find objects, or classify whole images from a folder for each class", "detect", "classify")
	ofClassifier := a.onDevice(func(ctx context.Context, dev *fv.Device, _ []string) error {
		err := refuseFlagsBut(command, "a classifier", "task", "preset", "network", "data", "split", "classes",
			"out", "overwrite", "work", "memory", "components", "pca-dims", "scales", "max-side", "cost")
		if err != nil {
			return err
		}
		return f.trainClassifier(ctx, a, dev)
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		if task == "classify" {
			return ofClassifier(command, args)
		}
		return ofDetector(command, args)
	}
}

func (f *trainFlags) trainClassifier(ctx context.Context, a *app, dev *fv.Device) error {
	f.kind = modelfile.Classifier
	run, err := f.start(a)
	if err != nil {
		return err
	}
	skipped, given := 0, f.config
	config := classify.Config{
		Components: given.Components, PCADims: given.PCADims, MaxSide: given.MaxSide, Scales: given.Scales, C: given.C,
		Seed: a.seed, Memory: run.Memory, WorkDir: cmp.Or(f.work, filepath.Dir(f.out)),
		OnProgress: a.progress, OnSkip: a.monitor(&skipped).OnSkip, OnWarning: a.warn,
	}
	if given.Preset != detect.PresetDefault && given.Preset != deepPreset {
		return usageError{fmt.Errorf("a classifier has no preset %s; want default or deep", given.Preset)}
	}
	if err := refuseOverwrite(f.network.files(), f.out); err != nil {
		return err
	}
	if config.Network, err = f.network.open(ctx, a, string(given.Preset)); err != nil {
		return err
	}
	if err := config.Validate(); err != nil {
		return usageError{err}
	}
	examples, err := f.trainingExamples(a)
	if err != nil {
		return err
	}
	a.note(fmt.Sprintf("training on %d images, on %s", len(examples), dev))
	c, err := classify.Train(ctx, dev, examples, config)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := a.modelOutput(f.kind).Write(f.out, c.Write); err != nil {
		return err
	}
	a.note("wrote " + f.out)
	s := c.Settings()
	return report(a, s, func(w io.Writer) {
		fmt.Fprintf(w, "classes\t%d\naccuracy\t%s\n", len(s.Classes), accuracyOn(s.HeldOutAccuracy, s.HeldOut))
		fmt.Fprintf(w, "cost\t%g\nbalance\tcolour %g, centre %g, layout %g, handed %g\n", s.C, s.Balance.Colour, s.Balance.Centre, s.Balance.Layout, s.Balance.Handed)
	})
}

// trainingExamples also keeps --out from replacing an image of any split.
func (f *trainFlags) trainingExamples(a *app) ([]classify.Example, error) {
	examples, err := f.data.examples(a)
	if err != nil {
		return nil, err
	}
	if err := f.data.refuseImage(f.out); err != nil {
		return nil, err
	}
	for _, class := range f.classes {
		if !slices.ContainsFunc(examples, func(e classify.Example) bool { return e.Class == class }) {
			return nil, fmt.Errorf("there is no image of the class %q", class)
		}
	}
	return slices.DeleteFunc(examples, func(e classify.Example) bool { return f.classes != nil && !slices.Contains(f.classes, e.Class) }), nil
}

func (f *dataFlags) refuseImage(out string) error {
	for _, dir := range f.paths {
		files, _ := imagefile.Walk(dir) // what cannot be listed is no input
		if err := outfile.CheckApart(slices.DeleteFunc(files, func(file string) bool { return !imagefile.IsImage(file) }), out); err != nil {
			return err
		}
	}
	return nil
}

// examples takes each path as a folder for each class.
func (f *dataFlags) examples(a *app) (examples []classify.Example, err error) {
	for _, path := range f.paths {
		folder, err := classify.OpenFolder(path, cmp.Or(f.options.Split, "all"))
		if err != nil {
			return nil, err
		}
		if folder.Split != "" {
			a.note(fmt.Sprintf("%s: using the split %s", path, folder.Split))
		}
		if n := len(folder.Strays); n > 0 {
			a.warn(fmt.Errorf("%d images, such as %s, are in no class's folder and are left out", n, folder.Strays[0]))
		}
		examples = append(examples, folder.Examples...)
	}
	return examples, nil
}
