package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
)

// monitor reports to the console, and counts the files that are skipped.
func (a *app) monitor(skipped *int) index.Monitor {
	return index.Monitor{OnProgress: a.progress, OnWarning: a.warn, Overwrite: a.overwrite, OnSkip: func(err error) {
		*skipped++
		a.warn(err)
	}}
}

type indexFlags struct {
	inputs     inputFlags
	options    index.UpdateOptions
	preset     presetFlags
	model, out string
}

func (a *app) indexCommand() *cobra.Command {
	f := &indexFlags{}
	command := &cobra.Command{
		Use:   "index IMAGE|DIR|INDEX... --out INDEX",
		Short: "Make or update an index of images, for search and duplicates",
		Long: "Make an index of images. Run again, it adds new files, refreshes changed ones and drops deleted ones,\n" +
			"or goes on from where it was stopped. An index among the inputs is merged.",
		Example: "  fv index photos/ --out photos.index\n  fv index part-*.index --out photos.index",
		RunE:    a.onDevice(func(ctx context.Context, dev *fv.Device, args []string) error { return f.run(ctx, a, dev, args) }),
	}
	f.inputs.add(command)
	flags := command.Flags()
	flags.StringVar(&f.out, "out", "", "the index to make or update")
	flags.StringVar(&f.model, "model", "", "an embedder, for a new index (default the built-in compact one)")
	flags.BoolVar(&f.options.DropMissing, "drop-missing", false, "also drop the missing images of folders that look unmounted")
	f.preset.add(command, "model")
	requireFlags(command, "out")
	return command
}

func (f *indexFlags) run(ctx context.Context, a *app, dev *fv.Device, sources []string) error {
	if f.inputs.list != "" {
		listed, err := readList(f.inputs.list, a.stdin)
		if err != nil {
			return err
		}
		sources = append(sources, listed...)
	}
	if len(sources) == 0 {
		return usageError{errors.New("name at least one file or folder")}
	}
	inputs := append(f.preset.network.files(), f.inputs.listFile())
	if !index.IsFile(f.model) { // An index may lend its embedder to its own update.
		inputs = append(inputs, f.model)
	}
	if err := refuseOverwrite(inputs, f.out); err != nil {
		return err
	}
	o := f.options
	o.Shard, o.Shards, o.Monitor = f.inputs.shard.index, f.inputs.shard.count, a.monitor(new(int))
	var err error
	if o.Embedder, err = f.embedder(ctx, a, dev); err != nil {
		return err
	} else if o.Embedder != nil {
		defer o.Embedder.Close()
	}
	s, err := index.Update(ctx, dev, f.out, sources, o)
	if err != nil {
		return err
	}
	return cmp.Or(report(a, s, func(w io.Writer) {
		fmt.Fprintf(w, "%s holds %d images: %d added, %d refreshed, %d unchanged, %d dropped\n", printable(f.out), s.Images, s.Added, s.Refreshed, s.Unchanged, s.Dropped)
	}), batchError(s.Skipped, s.Skipped+s.Added+s.Refreshed+s.Unchanged))
}

// embedder is nil if no flag names one.
func (f *indexFlags) embedder(ctx context.Context, a *app, dev *fv.Device) (*fv.Embedder, error) {
	switch e, err := f.preset.deepEmbedder(ctx, a, dev); {
	case e != nil || err != nil:
		return e, err
	case f.preset.name != "":
		return index.DefaultEmbedder(dev)
	case f.model != "":
		return a.loadEmbedder(ctx, dev, f.model)
	}
	return nil, nil
}

func (a *app) evalIndex(ctx context.Context, dev *fv.Device, path, dir string, rerank bool) error {
	skipped := 0
	m := a.monitor(&skipped)
	x, err := index.OpenMapped(ctx, dev, path, m)
	if err != nil {
		return err
	}
	defer x.Close()
	e, err := x.Evaluate(ctx, dir, index.EvalOptions{Rerank: rerank, Monitor: m})
	if err != nil {
		return err
	}
	return cmp.Or(report(a, e, func(w io.Writer) {
		fmt.Fprintf(w, "queries\t%d\nmAP\t%.4f\ntop 1\t%.4f\nN-S score\t%.4f\n", e.Queries, e.MAP, e.Top1, e.NS)
	}), batchError(skipped, skipped+e.Queries))
}

func (a *app) indexInfo(ctx context.Context, path string) error {
	dev, err := fv.Open(fv.CPU)
	if err != nil {
		return err
	}
	defer dev.Close()
	x, err := index.OpenMapped(ctx, dev, path, a.monitor(new(int)))
	if err != nil {
		return err
	}
	defer x.Close()
	model, err := x.Embedder().Fingerprint()
	info := struct {
		Kind   string `json:"kind"`
		Images int    `json:"images"`
		Dims   int    `json:"dims"`
		Model  string `json:"model"`
	}{"index", x.Len(), x.Embedder().Dims(), model}
	return cmp.Or(err, report(a, info, func(w io.Writer) {
		fmt.Fprintf(w, "kind\t%s\nimages\t%d\nbytes a vector\t%d\nmodel\t%s\n", info.Kind, info.Images, info.Dims, info.Model)
	}))
}
