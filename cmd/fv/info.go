package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/detector/stored"
	"github.com/fishervec/fishervec/internal/feature/descriptors"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

func (a *app) infoCommand() *cobra.Command {
	options := dataset.Options{SkipBadLabels: true}
	command := &cobra.Command{
		Use:   "info MODEL|DATASET",
		Short: "Describe a model, or count a dataset's objects and list its problems",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if index.IsFile(args[0]) {
				return a.indexInfo(ctx, args[0])
			}
			// A model may have any name, so whatever opens as one is one.
			f, err := modelfile.Open(args[0], "")
			if err == nil {
				return a.modelInfo(args[0], f)
			}
			if strings.EqualFold(filepath.Ext(args[0]), ".safetensors") {
				return err
			}
			options.Seed = a.seed
			return a.datasetInfo(args[0], options)
		}),
	}
	addDatasetOptions(command, &options, "all")
	return command
}

func (a *app) modelInfo(path string, f *modelfile.File) error {
	info := struct {
		Kind       string                     `json:"kind"`
		Version    int                        `json:"format_version"`
		Classes    []string                   `json:"classes,omitempty"`
		Thresholds map[string]float64         `json:"thresholds,omitempty"`
		Kept       float64                    `json:"kept,omitempty"`
		Settings   map[string]json.RawMessage `json:"settings"`
	}{Kind: f.Kind, Version: f.Version}
	settings := []json.RawMessage{f.Settings}
	if f.Kind == modelfile.Detector {
		m, err := stored.Read(f, descriptors.Known())
		if err != nil {
			return err
		}
		info.Thresholds = map[string]float64{}
		for _, c := range m.Classes {
			info.Thresholds[c.Name] = c.DefaultThreshold()
			info.Classes = append(info.Classes, c.Name)
		}
		info.Kept = m.KeptShare()
		architecture, err := json.Marshal(m.Architecture)
		if err != nil {
			return err
		}
		settings = []json.RawMessage{m.Provenance.Plan, architecture}
	} else if err := checkLoads(path, f.Kind); err != nil {
		return err
	}
	for _, part := range settings {
		if err := json.Unmarshal(part, &info.Settings); err != nil {
			return f.Errorf("its settings: %w", err)
		}
	}
	return report(a, info, func(w io.Writer) {
		fmt.Fprintf(w, "kind\t%s\nformat version\t%d\n", info.Kind, info.Version)
		if info.Classes != nil {
			fmt.Fprintf(w, "classes\t%s\nblocks kept\t%.0f%%\n", printable(strings.Join(info.Classes, ", ")), 100*info.Kept)
		}
		for _, name := range slices.Sorted(maps.Keys(info.Settings)) {
			fmt.Fprintf(w, "%s\t%s\n", name, info.Settings[name])
		}
	})
}

func checkLoads(path, kind string) error {
	dev, err := fv.Open(fv.CPU)
	if err != nil {
		return err
	}
	defer dev.Close()
	var e io.Closer
	if kind == modelfile.Classifier {
		e, err = classify.Load(dev, path)
	} else {
		e, err = fv.LoadEmbedder(dev, path)
	}
	if err != nil {
		return err
	}
	return e.Close()
}

type joinedError interface {
	error
	Unwrap() []error
}

func (a *app) datasetInfo(path string, o dataset.Options) error {
	set, err := dataset.Open(path, o)
	if errors.Is(err, dataset.ErrNoLabels) && holdsClassFolders(path) {
		// A file of boxes that cannot be read may be what the user meant.
		if reasons, ok := errors.AsType[joinedError](err); ok {
			for _, reason := range reasons.Unwrap()[1:] {
				a.warn(reason)
			}
		}
		return a.classFoldersInfo(path, o)
	}
	if err != nil {
		return err
	}
	advice, err := detect.Advise(set, detect.Config{})
	if err != nil {
		return err
	}
	for _, warning := range advice {
		a.advise(warning)
	}
	info := datasetSummary{
		Format: set.Format, Splits: append([]string{}, set.Splits...), Images: len(set.Images),
		Classes: map[string]int{}, Problems: append([]dataset.Problem{}, set.Problems...),
	}
	negatives, ignored := 0, 0
	for _, im := range set.Images {
		if len(im.Objects) == 0 {
			negatives++
		}
		if im.Prelabelled {
			info.Prelabelled = append(info.Prelabelled, im.Path)
		}
		for _, object := range im.Objects {
			info.Objects++
			info.Classes[object.Class]++
			if object.Difficult || object.Crowd {
				ignored++
			}
		}
	}
	return report(a, info, func(w io.Writer) {
		fmt.Fprintf(w, "format\t%s\nsplits\t%s\n", info.Format, printable(strings.Join(info.Splits, ", ")))
		fmt.Fprintf(w, "images\t%d (%d without objects)\nobjects\t%d (%d difficult or crowd)\n", info.Images, negatives, info.Objects, ignored)
		info.printCounts(w)
	})
}
