package fv

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/network"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// These are embedders without their networks' weights. deep.md credits their photos and says how they were made.
var (
	//go:embed deep-small.safetensors
	smallVocabulary string
	//go:embed deep-base.safetensors
	baseVocabulary string
)

var errNoVocabulary = errors.New("only the small and the base network have a built-in vocabulary; " +
	"learn an embedder for this one with fv learn --preset deep")

// DeepEmbedder returns the built-in embedder of the small or the base network, wherever that was read from.
// For any other network, [Learn] one. Close it.
func DeepEmbedder(dev *Device, n *Network) (*Embedder, error) {
	weights, err := network.WeightsOf(n)
	if err != nil {
		return nil, err
	}
	return embedderOn(dev, weights, smallVocabulary, baseVocabulary)
}

// embedderOn completes whichever of the files was learnt with those weights.
func embedderOn(dev *Device, weights *network.Weights, files ...string) (*Embedder, error) {
	kinds := feature.Kinds{network.Tokens{}.Name(): func(
		settings json.RawMessage, _ *modelfile.File, _ string,
	) (feature.Descriptor, error) {
		var t network.Tokens
		if err := feature.Decode(settings, &t); err != nil || t.Weights.Digest != weights.Digest {
			return nil, cmp.Or(err, errNoVocabulary)
		}
		t.Weights = weights
		return t, nil
	}}
	for _, file := range files {
		f, err := modelfile.Parse("the built-in deep embedder", []byte(file), modelfile.Embedder)
		if err != nil {
			return nil, err
		}
		if e, err := embedderFrom(dev, f, kinds); !errors.Is(err, errNoVocabulary) {
			return e, err
		}
	}
	return nil, errNoVocabulary
}

// withDeepDefaults leaves a configuration that has no network as it is.
func (c Config) withDeepDefaults() (Config, error) {
	if c.Network == nil {
		if c.Features.Descriptor == NetworkTokens {
			return c, errors.New("the descriptor network needs a Network")
		}
		return c, nil
	}
	weights, err := network.WeightsOf(c.Network)
	if err != nil {
		return c, err
	}
	c.Features.Descriptor = cmp.Or(c.Features.Descriptor, NetworkTokens)
	c.Features.MaxSide = cmp.Or(c.Features.MaxSide, 336)
	c.Components, c.PCADims = cmp.Or(c.Components, 8), cmp.Or(c.PCADims, min(128, weights.Dims))
	if c.Compact || c.Features.Descriptor != NetworkTokens {
		return c, errors.New("an embedder with a network has no other descriptor, and is not compact")
	}
	return c, check.Range("the PCA's dimension", c.PCADims, 1, weights.Dims)
}

// resolveFeatures is [Features.resolve] for an embedder, which may have a network.
func (c Config) resolveFeatures() (Features, error) {
	f := c.Features
	switch {
	case f.Descriptor != NetworkTokens:
		return f.resolve()
	case f.Scales != 0 || f.Grey != Luma:
		return f, errors.New("a network sees an image at one scale, and in colour")
	}
	return f, check.Range("the longest side for a network", f.MaxSide, backend.MaxPatch, backend.MaxSide)
}

// deepChannels are nil without a network. The class token says what kind of thing an image shows, and
// the tokens three quarters of the way up tell one such thing from another better than the last ones do.
func (c Config) deepChannels() feature.Channels {
	weights, err := network.WeightsOf(c.Network)
	if err != nil {
		return nil
	}
	t := weights.Tokens((3*weights.Blocks()+3)/4, weights.Blocks())
	return feature.Channels{
		{Name: "tokens", Descriptor: t, PCADims: c.PCADims, Components: c.Components, Weight: 1},
		{Name: "class", Descriptor: t, Output: t.ClassOutput(), Components: 1, Weight: 1},
	}
}
