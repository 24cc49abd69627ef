package main

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
)

const deepPreset = "deep"

// networkFlag is the network of --preset deep.
type networkFlag struct{ name string }

func (f *networkFlag) add(command *cobra.Command) {
	command.Flags().StringVar(&f.name, "network", "",
		"for --preset deep: small or base, which are downloaded once, or a folder with a DINOv2 (default small)")
}

func (f *networkFlag) isFolder() bool { return f.name != "" && f.name != "small" && f.name != "base" }

// files are those that an output must not replace.
func (f *networkFlag) files() []string {
	if !f.isFolder() {
		return nil
	}
	return []string{filepath.Join(f.name, "config.json"), filepath.Join(f.name, "model.safetensors")}
}

// open returns nil for any other preset.
func (f *networkFlag) open(ctx context.Context, a *app, preset string) (*fv.Network, error) {
	switch {
	case preset != deepPreset && f.name != "":
		return nil, usageError{errors.New("--network needs --preset deep")}
	case preset != deepPreset:
		return nil, nil
	case f.isFolder():
		return fv.OpenNetwork(f.name)
	}
	return fv.FetchNetwork(ctx, f.name, fv.FetchOptions{OnNote: a.note, OnProgress: a.progress})
}

// presetFlags choose between an embedder of SIFT and one of a network.
type presetFlags struct {
	name    string
	network networkFlag
}

// add takes the flags that name an embedder in another way.
func (f *presetFlags) add(command *cobra.Command, rivals ...string) {
	choiceFlag(command, &f.name, "preset", "deep describes images by a pretrained network", "default", deepPreset)
	f.network.add(command)
	for _, rival := range rivals {
		command.MarkFlagsMutuallyExclusive("preset", rival)
	}
}

// deepEmbedder returns nil for any other preset.
func (f *presetFlags) deepEmbedder(ctx context.Context, a *app, dev *fv.Device) (*fv.Embedder, error) {
	network, err := f.network.open(ctx, a, f.name)
	if network == nil {
		return nil, err
	}
	return fv.DeepEmbedder(dev, network)
}
