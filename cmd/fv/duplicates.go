package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

func (a *app) duplicatesCommand() *cobra.Command {
	var sheet string
	command := &cobra.Command{
		Use:   "duplicates INDEX | IMAGE|DIR...",
		Short: "List the groups of images that are copies of each other",
		Long:  "List the groups of images that are resized, recompressed, cropped or turned copies of each other.\nThe first of a group is the one to keep. It deletes nothing.",
		Args:  cobra.MinimumNArgs(1),
		RunE: a.onDevice(func(ctx context.Context, dev *fv.Device, args []string) error {
			return a.duplicates(ctx, dev, args, sheet)
		}),
	}
	command.Flags().StringVar(&sheet, "sheet", "", "draw the groups in this .png or .jpg file")
	return command
}

func (a *app) duplicates(ctx context.Context, dev *fv.Device, sources []string, sheet string) error {
	if err := cmp.Or(checkSheet(sheet), a.output(outfile.Sheet()).Check(nil, sheet)); err != nil {
		return err
	}
	skipped := 0
	m := a.monitor(&skipped)
	x, err := openOrBuild(ctx, dev, sources, sheet, m)
	if err != nil {
		return err
	}
	defer x.Close()
	total := x.Len() + skipped
	if err := refuseSheet(sheet, x, sources); err != nil {
		return err
	}
	copies, err := x.Copies(ctx, m)
	if err != nil {
		return err
	}
	groups := index.PathsOf(copies)
	err = report(a, newDuplicatesResult(x.Len(), copies), func(w io.Writer) {
		for _, group := range groups {
			for _, path := range group {
				fmt.Fprintln(w, printable(path))
			}
			fmt.Fprintln(w)
		}
	})
	a.note(fmt.Sprintf("%d groups among %d images", len(groups), x.Len()))
	if err == nil && sheet != "" {
		err = index.WriteGroupSheet(ctx, sheet, groups, m)
	}
	return cmp.Or(err, batchError(skipped, total))
}

type duplicatesResult struct {
	Images  int              `json:"images"`
	Groups  [][]jsonPath     `json:"groups"`
	Members [][]memberResult `json:"members"`
}

type memberResult struct {
	Image jsonPath `json:"image"`
	index.Member
}

func newDuplicatesResult(images int, groups [][]index.Member) duplicatesResult {
	r := duplicatesResult{images, make([][]jsonPath, len(groups)), make([][]memberResult, len(groups))}
	for i, group := range groups {
		for _, member := range group {
			path := jsonPath(member.Image)
			r.Groups[i], r.Members[i] = append(r.Groups[i], path), append(r.Members[i], memberResult{path, member})
		}
	}
	return r
}

func openOrBuild(ctx context.Context, dev *fv.Device, sources []string, sheet string, m index.Monitor) (*index.Index, error) {
	if slices.ContainsFunc(sources, index.IsFile) {
		if len(sources) > 1 {
			return nil, usageError{errors.New("name one index, or only images and folders")}
		}
		return index.OpenMapped(ctx, dev, sources[0], m)
	}
	paths, err := imagesWithoutSheet(sources, m.OnWarning, sheet)
	if err := cmp.Or(err, refuseOverwrite(paths, sheet)); err != nil {
		return nil, err
	}
	return index.Build(ctx, dev, paths, m)
}
