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
	"github.com/fishervec/fishervec/internal/format/npyfile"
)

type embedFlags struct {
	inputs   requestFlags
	embedder embedderFlags
	out      string
}

func (a *app) embedCommand() *cobra.Command {
	f := &embedFlags{}
	command := &cobra.Command{
		Use:   "embed [--model MODEL | --compact] IMAGE|DIR|FILE.npy... --out FILE.npy",
		Short: "Turn each image into one vector",
		Long: "Write a float32 matrix with a row for each input, FILE.names.txt, which names the rows,\n" +
			"and FILE.npy.embedder, which says what made them.\n" +
			"An input .npy file holds one image's descriptors, one to a row.\n" +
			"With --list - --answer, print each vector as a line of JSON instead.",
		Example: "  fv embed photos/ --out photos.npy\n  fv embed photos/ --compact --out photos.npy",
		PreRunE: func(_ *cobra.Command, args []string) error {
			if f.inputs.answer == (f.out != "") {
				return errors.New("give either --out, or --list - --answer")
			}
			return f.inputs.check(args)
		},
		RunE: a.onDevice(func(ctx context.Context, dev *fv.Device, args []string) error { return f.run(ctx, a, dev, args) }),
	}
	f.inputs.add(command)
	f.embedder.add(command)
	command.Flags().StringVar(&f.out, "out", "", "the .npy file to write")
	return command
}

func (f *embedFlags) run(ctx context.Context, a *app, dev *fv.Device, args []string) error {
	if f.inputs.answer {
		return f.answerAll(ctx, a, dev)
	}
	if !npyfile.Is(f.out) {
		return usageError{errors.New("--out must name a .npy file")}
	}
	paths, err := f.inputs.paths(a, npyfile.ExpandFolders(args))
	if err != nil {
		return err
	}
	names := npyfile.NamesPath(f.out)
	if err := refuseOverwrite(append([]string{f.inputs.listFile(), f.embedder.model}, paths...), f.out, names, npyfile.MakerPath(f.out)); err != nil {
		return err
	}
	e, err := f.embedder.load(ctx, a, dev)
	if err != nil {
		return err
	}
	defer e.Close()
	rows, err := index.WriteVectors(ctx, e, paths, f.out, a.monitor(new(int)))
	if err != nil {
		return err
	}
	written := struct {
		Vectors string `json:"vectors"`
		Names   string `json:"names"`
		Rows    int    `json:"rows"`
		Dims    int    `json:"dims"`
	}{f.out, names, rows, e.Dims()}
	return cmp.Or(report(a, written, func(out io.Writer) {
		fmt.Fprintf(out, "wrote %s (%d × %d) and %s\n", printable(f.out), written.Rows, written.Dims, printable(names))
	}), batchError(len(paths)-rows, len(paths)))
}

func (f *embedFlags) answerAll(ctx context.Context, a *app, dev *fv.Device) error {
	in, err := f.inputs.read(a, nil, true)
	if err != nil {
		return err
	}
	e, err := f.embedder.load(ctx, a, dev)
	if err != nil {
		return err
	}
	defer e.Close()
	failed := 0
	for r := range in.late {
		var vectors fv.Matrix
		input, err := r.input()
		if err == nil {
			vectors, err = e.EmbedAll(ctx, []fv.Input{input})
		}
		switch {
		case err == nil:
			err = writeJSON(a.stdout, struct {
				Image  string    `json:"image"`
				Vector []float32 `json:"vector"`
			}{r.name, vectors.Data})
		case ctx.Err() == nil && !errors.Is(err, fv.ErrDevice):
			failed++
			err = f.inputs.decline(a, r.name, err)
		}
		if err != nil {
			return err
		}
	}
	return in.outcome(failed)
}
