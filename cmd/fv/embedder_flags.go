package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/builtin"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

// encodingFlags change an embedder's encoding where they are given.
type encodingFlags struct {
	values fv.Encoding
	given  func(flag string) bool
}

func (f *encodingFlags) add(command *cobra.Command) {
	v, flags := &f.values, command.Flags()
	f.given = flags.Changed
	choiceFlag(command, &v.Method, "encoding", "what a vector holds (default the model's, or fisher)", "fisher", "fisher-vlfeat", "vlad", "bow")
	choiceFlag(command, &v.Norm, "norm", "how a vector is scaled (default the model's, or l2)", "l2", "l1", "none")
	choiceFlag(command, &v.Metric, "metric", "how vectors are compared (default the model's, or cosine)", "cosine", "euclidean", "l1")
	flags.Float64Var(&v.Power, "power", 0, "exponent of the power normalisation; 1 is none (default the model's, or 0.5)")
	flags.BoolVar(&v.Hard, "hard", false, "give each descriptor to its most probable Gaussian alone")
	flags.BoolVar(&v.Intra, "intra", false, "normalise each Gaussian's numbers on their own")
	flags.IntSliceVar(&v.Pyramid, "pyramid", nil, "grids over the image, by cells along a side, such as 1,2")
}

func (f *encodingFlags) over(e fv.Encoding) (fv.Encoding, error) {
	v := f.values
	e.Method, e.Norm, e.Metric, e.Power = cmp.Or(v.Method, e.Method), cmp.Or(v.Norm, e.Norm), cmp.Or(v.Metric, e.Metric), cmp.Or(v.Power, e.Power)
	if f.given("hard") {
		e.Hard = v.Hard
	}
	// A bag of words cannot take over the model's intra-normalisation.
	if f.given("intra") || v.Method == fv.BagOfWords {
		e.Intra = v.Intra
	}
	if f.given("pyramid") {
		e.Pyramid = v.Pyramid
	}
	if f.given("power") && v.Power == 0 {
		return e, usageError{errors.New("--power cannot be 0; 1 leaves the numbers as they are")}
	}
	if err := (fv.Config{Encoding: e}).Validate(); err != nil {
		return e, usageError{err}
	}
	return e, nil
}

// apply takes base over.
func (f *encodingFlags) apply(base *fv.Embedder) (*fv.Embedder, error) {
	encoding, err := f.over(base.Config().Encoding)
	if err == nil && reflect.DeepEqual(encoding, base.Config().Encoding) {
		return base, nil
	}
	defer base.Close()
	if err != nil {
		return nil, err
	}
	return base.WithEncoding(encoding)
}

// embedderFlags choose a model and its encoding.
type embedderFlags struct {
	model    string
	compact  bool
	preset   presetFlags
	encoding encodingFlags
}

func (f *embedderFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&f.model, "model", "", "an embedder, or an index for the one inside it (default the built-in one, of dense RootSIFT)")
	command.Flags().BoolVar(&f.compact, "compact", false, "use the built-in compact embedder, as fv index does")
	command.MarkFlagsMutuallyExclusive("model", "compact")
	f.preset.add(command, "model", "compact")
	f.encoding.add(command)
}

// firstGiven names one of the flags that is given, if any is.
func (f *embedderFlags) firstGiven() string {
	for _, name := range []string{
		"model", "compact", "preset", "network", "encoding", "norm", "metric", "power", "hard", "intra", "pyramid",
	} {
		if f.encoding.given(name) {
			return name
		}
	}
	return ""
}

func (f *embedderFlags) load(ctx context.Context, a *app, dev *fv.Device) (e *fv.Embedder, err error) {
	switch e, err = f.preset.deepEmbedder(ctx, a, dev); {
	case e != nil || err != nil:
	case f.encoding.given("model"):
		e, err = a.loadEmbedder(ctx, dev, f.model)
	case f.compact:
		e, err = index.DefaultEmbedder(dev)
	default:
		e, err = fv.ParseEmbedder(dev, "the built-in embedder", builtin.Vocabulary())
	}
	if err != nil {
		return nil, err
	}
	return f.encoding.apply(e)
}

func (a *app) loadEmbedder(ctx context.Context, dev *fv.Device, path string) (*fv.Embedder, error) {
	if index.IsFile(path) {
		return index.LoadEmbedder(ctx, dev, path, a.monitor(new(int)))
	}
	return fv.LoadEmbedder(dev, path)
}

func addFeatureFlags(command *cobra.Command, f *fv.Features, descriptor, maxSide string) {
	choiceFlag(command, &f.Descriptor, "descriptor", "what describes an image (default "+descriptor+")",
		"dense-rootsift", "dense-sift", "keypoint-rootsift", "keypoint-sift", "opencv-rootsift", "opencv-sift", "custom")
	command.Flags().IntVar(&f.MaxSide, "max-side", 0, "reduce an image's long side to this (default "+maxSide+")")
	command.Flags().IntVar(&f.Scales, "scales", 0, "levels of dense SIFT (default 15)")
}

// refuseZeros is for flags whose zero the library would read as "the default".
func refuseZeros(command *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := command.Flag(name); flag.Changed && flag.Value.String() == "0" {
			return usageError{fmt.Errorf("--%s cannot be 0", name)}
		}
	}
	return nil
}

// refuseOverwrite takes an output that is an input for a wrong command line.
func refuseOverwrite(inputs []string, outputs ...string) error {
	if err := outfile.CheckApart(inputs, outputs...); err != nil {
		return usageError{err}
	}
	return nil
}
