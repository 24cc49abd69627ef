package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/format/imagefile"
)

// holdsClassFolders is true of a folder that a classifier could be trained on.
func holdsClassFolders(path string) bool {
	folder, err := classify.OpenFolder(path, "all")
	other := func(e classify.Example) bool { return e.Class != folder.Examples[0].Class }
	return err == nil && slices.ContainsFunc(folder.Examples, other)
}

func (a *app) classFoldersInfo(path string, o dataset.Options) error {
	if o.Images != "" || o.ClassField != "" {
		return usageError{errors.New("--images and --class-field do not apply to a folder for each class")}
	}
	folder, err := classify.OpenFolder(path, cmp.Or(o.Split, "all"))
	if err != nil {
		return err
	}
	info := datasetSummary{
		Format: "class-folders", Splits: append([]string{}, folder.Splits...), Images: len(folder.Examples),
		Classes: map[string]int{}, Problems: []dataset.Problem{},
	}
	for _, e := range folder.Examples {
		info.Classes[e.Class]++
		if _, err := imagefile.ReadHeader(e.Path); err != nil {
			info.Problems = append(info.Problems, dataset.Problem{File: e.Path, Message: cmp.Or(errors.Unwrap(err), err).Error()})
		}
	}
	for _, file := range folder.Strays {
		info.Problems = append(info.Problems, dataset.Problem{File: file, Message: "it is in no class's folder; left out"})
	}
	return report(a, info, func(w io.Writer) {
		fmt.Fprintf(w, "format\t%s, for 'fv train --task classify'\n", info.Format)
		fmt.Fprintf(w, "splits\t%s\nimages\t%d\n", printable(strings.Join(info.Splits, ", ")), info.Images)
		info.printCounts(w)
	})
}

// datasetSummary is what fv info says of a dataset of either job.
type datasetSummary struct {
	Format   string            `json:"format"`
	Splits   []string          `json:"splits"`
	Images   int               `json:"images"`
	Objects  int               `json:"objects"`
	Classes  map[string]int    `json:"classes"`
	Problems []dataset.Problem `json:"problems"`
	// Prelabelled lists the images whose pre-labels nobody has changed.
	Prelabelled []string `json:"prelabelled,omitempty"`
}

func (s datasetSummary) printCounts(w io.Writer) {
	for _, class := range slices.Sorted(maps.Keys(s.Classes)) {
		fmt.Fprintf(w, "  %s\t%d\n", printable(class), s.Classes[class])
	}
	if len(s.Prelabelled) > 0 {
		fmt.Fprintf(w, "unchanged pre-labels\t%d images, which --json lists\n", len(s.Prelabelled))
	}
	fmt.Fprintf(w, "problems\t%d\n", len(s.Problems))
	for _, p := range s.Problems {
		fmt.Fprintf(w, "  %s\n", printable(p.String()))
	}
}
