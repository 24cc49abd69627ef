package network

import (
	"context"
	"fmt"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/dinov2"
	"github.com/fishervec/fishervec/internal/format/hub"
)

// Weights are a network's, with its matrices in 16 bits from the start,
// so that a stored model is the one that was trained.
type Weights struct {
	backend.TransformerShape
	// Digest is of all the numbers, whichever file they came from. It tells one training's network from another's.
	Digest string `json:"digest"`
	trunk  *backend.Transformer
}

// Blocks counts those that can be tapped.
func (w *Weights) Blocks() int { return len(w.trunk.Blocks) }

// Open reads a folder that transformers saved.
func Open(dir string) (*Weights, error) {
	t, err := dinov2.Open(dir)
	if err != nil {
		return nil, err
	}
	return newWeights(dir, t)
}

// Fetch reads one of [dinov2.Published] from the cache, after downloading it if need be.
func Fetch(ctx context.Context, client hub.Client, name string) (*Weights, error) {
	model, ok := dinov2.Published()[name]
	if !ok {
		return nil, fmt.Errorf("there is no network %q; want small or base", name)
	}
	t, err := model.Fetch(ctx, client)
	if err != nil {
		return nil, err
	}
	return newWeights(model.File.Repository, t)
}

func newWeights(name string, t *backend.Transformer) (*Weights, error) {
	if err := dinov2.Halve(t); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Weights{TransformerShape: t.TransformerShape, Digest: dinov2.Digest(t), trunk: t}, nil
}

// Handle is embedded in the facade's network, so that the other public packages reach its weights.
type Handle struct{ weights *Weights }

// Handle returns the weights' handle.
func (w *Weights) Handle() Handle { return Handle{w} }

func (h Handle) held() *Weights { return h.weights }

// WeightsOf returns the weights in a value that embeds a [Handle].
func WeightsOf[H interface {
	comparable
	held() *Weights
}](holder H) (*Weights, error) {
	var none H
	if holder == none || holder.held() == nil {
		return nil, fmt.Errorf("the network: %w", feature.ErrNil)
	}
	return holder.held(), nil
}
