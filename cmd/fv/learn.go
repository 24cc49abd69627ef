package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/format/npyfile"
)

type learnFlags struct {
	inputs   inputFlags
	encoding encodingFlags
	preset   presetFlags
	config   fv.Config
	out      string
}

func (a *app) learnCommand() *cobra.Command {
	f := &learnFlags{}
	command := &cobra.Command{
		Use:   "learn IMAGE|DIR|FILE.npy... --out MODEL",
		Short: "Learn an embedder from images or descriptors",
		Long: "Learn an optional PCA and a Gaussian mixture from a sample of the inputs' descriptors.\n" +
			"A .npy file holds your own descriptors, of any dimension, one to a row.",
		Example: "  fv learn photos/ --components 128 --pca-dims 64 --intra --out fisher.safetensors",
		PreRunE: func(command *cobra.Command, _ []string) error {
			return refuseZeros(command, "components", "samples", "iterations", "variance-floor", "restarts", "max-side", "scales")
		},
		RunE: a.onDevice(func(ctx context.Context, dev *fv.Device, args []string) error { return f.run(ctx, a, dev, args) }),
	}
	c, flags := &f.config, command.Flags()
	f.inputs.add(command)
	f.encoding.add(command)
	addFeatureFlags(command, &c.Features, "dense-rootsift for images, custom for .npy files",
		"500, or 336 with --preset deep")
	flags.IntVar(&c.Components, "components", 0,
		"Gaussians in the mixture (default 256, 64 with --compact, or 8 with --preset deep)")
	flags.BoolVar(&c.Compact, "compact", false, "make short vectors of keypoints and colours, for fv index")
	flags.IntVar(&c.PCADims, "pca-dims", 0,
		"reduce descriptors to this many dimensions (default no PCA, or 128 with --preset deep)")
	flags.BoolVar(&c.Whiten, "whiten", false, "give each of the PCA's dimensions unit variance")
	flags.IntVar(&c.Samples, "samples", 0, "the most descriptors to learn from (default 200000, or what fits in 256 MiB)")
	flags.IntVar(&c.Iterations, "iterations", 100, "the most steps of EM")
	flags.Float64Var(&c.Tolerance, "tolerance", 1e-3, "stop when a step gains less in mean log-likelihood")
	flags.Float64Var(&c.VarianceFloor, "variance-floor", 1e-6, "added to every variance")
	flags.IntVar(&c.Restarts, "restarts", 1, "runs of EM, of which the likeliest is kept")
	f.preset.add(command, "compact", "descriptor")
	flags.StringVar(&f.out, "out", "", "the model to write")
	requireFlags(command, "out")
	return command
}

func (f *learnFlags) run(ctx context.Context, a *app, dev *fv.Device, args []string) (err error) {
	c, failed := f.config, 0
	c.Tolerance = cmp.Or(c.Tolerance, math.SmallestNonzeroFloat64) // 0 asks for every step
	c.Seed, c.OnProgress, c.OnWarning = a.seed, a.progress, a.warn
	c.OnSkip = func(err error) {
		failed++
		a.warn(err)
	}
	if c.Encoding, err = f.encoding.over(fv.Encoding{}); err != nil {
		return err
	}
	if c.Compact && f.encoding.given("whiten") && !c.Whiten {
		return usageError{errors.New("a compact embedder always whitens")}
	}
	if c.Compact && f.encoding.given("intra") {
		c.Encoding.Method = cmp.Or(c.Encoding.Method, fv.VLAD) // with no method, the library would choose Intra too
	}
	if c.Network, err = f.preset.network.open(ctx, a, f.preset.name); err != nil {
		return err
	}
	if err := c.Validate(); err != nil {
		return usageError{err}
	}
	paths, err := f.inputs.paths(a, npyfile.ExpandFolders(args))
	if err != nil {
		return err
	}
	inputs := slices.Concat([]string{f.inputs.listFile()}, f.preset.network.files(), paths)
	if err := cmp.Or(refuseOverwrite(inputs, f.out), a.checkEmbedderOutput(f.out)); err != nil {
		return err
	}
	e, err := fv.Learn(ctx, dev, fv.Files(paths...), c)
	if err != nil {
		return err
	}
	defer e.Close()
	return cmp.Or(a.saveEmbedder(e, f.out), batchError(failed, len(paths)))
}

func (a *app) checkEmbedderOutput(path string) error {
	return a.modelOutput(modelfile.Embedder).Check(nil, path)
}

func (a *app) saveEmbedder(e *fv.Embedder, path string) error {
	if err := a.modelOutput(modelfile.Embedder).Write(path, e.Write); err != nil {
		return err
	}
	c := e.Config()
	saved := struct {
		Model      string        `json:"model"`
		Descriptor fv.Descriptor `json:"descriptor"`
		Components int           `json:"components"`
		Dims       int           `json:"dims"`
	}{path, c.Features.Descriptor, c.Components, e.Dims()}
	return report(a, saved, func(w io.Writer) {
		fmt.Fprintf(w, "wrote %s: %s descriptors, %d components, vectors of %d numbers\n", printable(path), saved.Descriptor, saved.Components, saved.Dims)
	})
}
