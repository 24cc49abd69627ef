package feature

import (
	"cmp"
	"errors"
	"image"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Bank is channels on a device.
type Bank struct {
	Channels     Channels
	Vocabularies []*Vocabulary // nil for a channel that has no codebook yet
	// open has no owner, as a describer may call the device.
	open   lifetime
	device *Device
	runs   runs
	// mixtures are the vocabularies of a [Projector]'s channels, without their projections.
	mixtures [MaxChannels]*Vocabulary
}

// run is a loaded descriptor, and the channels that it feeds.
type run struct {
	Describer
	channels []int
}

type runs []run

func (rs runs) Close() (err error) {
	for _, r := range rs {
		err = errors.Join(err, r.Close())
	}
	return err
}

// LoadChannels loads each descriptor of valid channels once, and the codebooks that they have.
func (d *Device) LoadChannels(c Channels) (*Bank, error) {
	b := &Bank{Channels: slices.Clone(c), Vocabularies: make([]*Vocabulary, len(c)), device: d}
	for _, channels := range c.Runs() {
		describer, err := c[channels[0]].Descriptor.Load(d)
		if err != nil {
			return nil, errors.Join(err, b.Close())
		}
		b.runs = append(b.runs, run{describer, channels})
	}
	for i, channel := range c {
		if channel.Codebook.Components() == 0 {
			continue
		}
		if err := b.loadCodebook(i); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

func (b *Bank) loadCodebook(channel int) (err error) {
	book := b.Channels[channel].Codebook
	b.Vocabularies[channel], err = b.device.Load(book)
	r := b.runs[slices.IndexFunc(b.runs, func(r run) bool { return slices.Contains(r.channels, channel) })]
	if _, projects := r.Describer.(Projector); projects && err == nil {
		b.mixtures[channel], err = b.device.Load(Codebook{Mixture: book.Mixture})
	}
	return err
}

// Device is where the channels are.
func (b *Bank) Device() *Device { return b.device }

// Err is ErrClosed once the bank or its device is closed.
func (b *Bank) Err() error { return cmp.Or(b.open.Err(), b.device.Err()) }

// Close frees the descriptors and the vocabularies.
func (b *Bank) Close() error {
	err := b.open.end(b.runs)
	for _, v := range slices.Concat(b.Vocabularies, b.mixtures[:]) {
		if v != nil {
			err = errors.Join(err, v.Close())
		}
	}
	return err
}

// Describe returns a source for each channel. If only some are listed, the others' are empty.
func (b *Bank) Describe(img *image.RGBA, layers Layers, only ...int) ([]backend.Source, error) {
	sources := make([]backend.Source, len(b.Channels))
	err := b.each(img, layers, only, false, func(channel int, src backend.Source) error {
		sources[channel] = src
		return nil
	})
	return sources, err
}

// each runs the descriptors that the channels need, once each and in turn, so that one's rows are held at a time.
// If projected, a [Projector] gives its rows after their channels' PCA.
func (b *Bank) each(
	img *image.RGBA, layers Layers, only []int, projected bool, use func(int, backend.Source) error,
) error {
	for _, r := range b.runs {
		channels := slices.DeleteFunc(slices.Clone(r.channels), func(c int) bool {
			return len(only) > 0 && !slices.Contains(only, c)
		})
		if len(channels) == 0 {
			continue
		}
		wanted := make([]Projected, len(channels))
		for i, c := range channels {
			if wanted[i].Output = b.Channels[c].Output; projected {
				wanted[i].Projection = b.Channels[c].Codebook.Projection
			}
		}
		sources, err := whileOpen(&b.open, func() ([]backend.Source, error) { return r.describe(img, layers, wanted) })
		if err != nil {
			return err
		}
		for i, c := range channels {
			if err := use(c, sources[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r run) describe(img *image.RGBA, layers Layers, wanted []Projected) (sources []backend.Source, err error) {
	if projector, ok := r.Describer.(Projector); ok {
		return projector.Project(img, layers, wanted)
	}
	outputs, err := r.Describe(img, layers)
	if err != nil {
		return nil, err
	}
	for _, w := range wanted {
		sources = append(sources, outputs[w.Output])
	}
	return sources, nil
}

// Scenes quantises an image's patches in each channel. If only some are listed, the others' are nil.
func (b *Bank) Scenes(img *image.RGBA, layers Layers, a backend.Assignment, only ...int) ([]*Scene, error) {
	scenes := make([]*Scene, len(b.Channels))
	var channels []int
	var requests []backend.SceneRequest
	var open []*lifetime
	quantise := func() error {
		made, err := whileAllOpen(open, func() ([]backend.Scene, error) {
			return backend.Scenes(b.device.backend, requests, a)
		})
		for i, loaded := range made {
			c := channels[i]
			scenes[c] = &Scene{
				lifetime: lifetime{owner: open[i]}, vocabulary: b.Vocabularies[c], loaded: loaded,
				places: placesOf(requests[i].Source, b.Channels[c].Input()),
			}
		}
		channels, requests, open = nil, nil, nil
		return err
	}
	err := b.each(img, layers, only, true, func(channel int, src backend.Source) error {
		v := cmp.Or(b.mixtures[channel], b.Vocabularies[channel])
		channels, open = append(channels, channel), append(open, &v.lifetime)
		requests = append(requests, backend.SceneRequest{Vocabulary: v.loaded, Source: src})
		if src.Descriptors.Cols > backend.SIFTDims { // Wide rows are too large to hold while the others are made.
			return quantise()
		}
		return nil
	})
	if err == nil {
		err = quantise()
	}
	if err != nil {
		return nil, errors.Join(err, CloseScenes(scenes))
	}
	return scenes, nil
}

// CloseScenes frees what [Bank.Scenes] returned.
func CloseScenes(scenes []*Scene) (err error) {
	for _, scene := range scenes {
		if scene != nil {
			err = errors.Join(err, scene.Close())
		}
	}
	return err
}
