package training

import (
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/network"
)

// Deep is Default with a network's tokens beside SIFT and colour, which tell apart classes that differ in fine detail.
func Deep(weights *network.Weights) *Plan {
	p := Default()
	p.Preset = "deep"
	last, middle := weights.Blocks(), (weights.Blocks()+1)/2
	t := weights.Tokens(middle, last)
	t.Stride = 8
	tokens := func(name string, block, components int, weight float64) feature.Channel {
		return feature.Channel{
			Name: name, Descriptor: t, Output: t.Output(block),
			PCADims: min(64, weights.Dims), Components: components, Weight: weight,
		}
	}
	p.Channels = append(p.Channels, tokens("tokens", last, 8, 0.5), tokens("middle", middle, 4, 0.25))
	p.Dense.Channel = "tokens"
	p.C, p.Ridge, p.ChooseRegularisation = 3, 0.8, false
	p.NetworkSide = 520
	// A token depends on the whole image, so those of a close-up are unlike a photo's.
	p.CloseUps = 0
	// The network takes most of the time, so stopping early saves little.
	p.Dense.MinMargin, p.Regression.MinMargin = -1.5, -2
	return p
}

const (
	// leastNetworkScale keeps small objects about a token wide, however large their images.
	leastNetworkScale = 0.5
	// Tokens are too coarse to find a class whose median object has a side under tokenedSide,
	// or whose small ones are narrower than a token. SIFT then does.
	tokenedSide = 36
)

// fitNetwork lets the network see a usual photo with a longer side of at most NetworkSide,
// and says whether it feeds the first stage.
func (p *Plan) fitNetwork(a *detector.Architecture, classes [][]sighting) {
	tokens, isDeep := p.Tokens()
	if !isDeep || p.NetworkSide == 0 {
		return
	}
	usual := quantile(slices.Concat(classes...), 0.5, func(s sighting) float64 {
		return a.PhotoSide(s.Image) * a.WorkingScale(s.Image)
	})
	scale := min(max(math.Round(100*p.NetworkSide/usual)/100, leastNetworkScale), 1)
	for i, c := range a.Channels {
		if t, is := c.Descriptor.(network.Tokens); is {
			t.Scale = scale
			a.Channels[i].Descriptor = t
		}
	}
	isSmall := func(objects []sighting) bool {
		return quantile(objects, 0.5, func(s sighting) float64 { return s.nominal(a.Scale).Side() }) < tokenedSide
	}
	if slices.ContainsFunc(classes, isSmall) || smallestSide(a.Scale, classes)*scale < float64(tokens.Weights.Patch) {
		a.Dense.Channel = a.Channels[0].Name
	}
}

func isNetwork(c feature.Channel) bool {
	_, is := c.Descriptor.(network.Tokens)
	return is
}

// Tokens returns the plan's network, if it has one.
func (p *Plan) Tokens() (t network.Tokens, isDeep bool) {
	if i := slices.IndexFunc(p.Channels, isNetwork); i >= 0 {
		t, isDeep = p.Channels[i].Descriptor.(network.Tokens)
	}
	return t, isDeep
}
