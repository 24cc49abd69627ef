package fv

import (
	"cmp"
	"context"

	"github.com/fishervec/fishervec/internal/feature/network"
	"github.com/fishervec/fishervec/internal/format/hub"
)

// Network is a pretrained DINOv2. A configuration that has one asks for the preset deep. The model
// that comes of it holds its own copy of the weights, and needs no Network to be loaded.
type Network struct{ network.Handle }

// OpenNetwork reads a folder that transformers saved a DINOv2 in: config.json and model.safetensors.
func OpenNetwork(dir string) (*Network, error) { return networkOf(network.Open(dir)) }

// FetchOptions says where a download is kept, and who hears of it. The zero value is the default.
type FetchOptions struct {
	Cache string // if empty, the folder fishervec in the user's cache
	// OnNote is told a download's source, size and licence before it starts, and of any wait for another process's.
	OnNote     func(string)
	OnProgress func(Progress) // in megabytes
}

// FetchNetwork returns Meta's "small" or "base" DINOv2, and "" is small. Unless the cache has it, it
// downloads it from the Hugging Face Hub, obeying HF_ENDPOINT and HF_HUB_OFFLINE. No other call downloads.
func FetchNetwork(ctx context.Context, name string, o FetchOptions) (*Network, error) {
	client, err := hub.FromEnvironment(o.Cache)
	if err != nil {
		return nil, err
	}
	if o.OnNote != nil {
		client.OnNote = o.OnNote
	}
	if o.OnProgress != nil {
		client.OnProgress = func(done, total int64) {
			o.OnProgress(Progress{Stage: "downloading", Done: int(done / 1e6), Total: int(total / 1e6)})
		}
	}
	return networkOf(network.Fetch(ctx, client, cmp.Or(name, "small")))
}

func networkOf(w *network.Weights, err error) (*Network, error) {
	if err != nil {
		return nil, err
	}
	return &Network{w.Handle()}, nil
}
