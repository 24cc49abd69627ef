package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/dataset"
)

// dataFlags choose labelled images.
type dataFlags struct {
	paths   []string
	options dataset.Options
}

func (f *dataFlags) add(command *cobra.Command, split string) {
	command.Flags().StringArrayVar(&f.paths, "data", nil, "a labelled dataset; repeat the flag to use several")
	addDatasetOptions(command, &f.options, split)
}

func addDatasetOptions(command *cobra.Command, o *dataset.Options, split string) {
	command.Flags().StringVar(&o.Split, "split", split, "which of the dataset's images; all for every one")
	command.Flags().StringVar(&o.Images, "images", "", "its folder of images, if that is not in a usual place")
	command.Flags().StringVar(&o.ClassField, "class-field", "", "the CSV column or VIA attribute that holds the class")
}

func (f *dataFlags) given() bool { return len(f.paths) > 0 }

func (f *dataFlags) open(a *app) ([]*dataset.Set, error) {
	f.options.Seed = a.seed
	sets := make([]*dataset.Set, len(f.paths))
	for i, path := range f.paths {
		var err error
		if sets[i], err = dataset.Open(path, f.options); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// load merges the sets, and tells the user what they should know about the result.
func (f *dataFlags) load(a *app) (*dataset.Set, error) {
	sets, err := f.open(a)
	if err != nil {
		return nil, err
	}
	set := dataset.Merge(sets...)
	a.describeSet(set)
	return set, nil
}

func (a *app) describeSet(set *dataset.Set) {
	if set.Note != "" {
		a.note(printable(set.Note))
	}
	warnings := set.Warnings()
	for _, p := range warnings {
		a.warn(fmt.Errorf("%s: %s", printable(p.File), printable(p.Message)))
	}
	if len(warnings) < len(set.Problems) {
		a.note(fmt.Sprintf("'fv info' lists all of a dataset's problems; here there are %d", len(set.Problems)))
	}
}
