package feature

import (
	"image"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Trunk is a transformer on a device.
type Trunk struct {
	lifetime
	loaded backend.Network
}

// LoadTrunk copies a valid transformer to the device, at its fastest precision.
func (d *Device) LoadTrunk(t *backend.Transformer) (*Trunk, error) {
	loaded, err := whileOpen(&d.lifetime, func() (backend.Network, error) {
		return d.backend.LoadNetwork(t, backend.Fast)
	})
	if err != nil {
		return nil, err
	}
	return &Trunk{lifetime: lifetime{owner: &d.lifetime}, loaded: loaded}, nil
}

// Tokens is [backend.Network]'s.
func (t *Trunk) Tokens(pictures []*image.RGBA, taps []backend.Tap) ([][]backend.Matrix, error) {
	return whileOpen(&t.lifetime, func() ([][]backend.Matrix, error) { return t.loaded.Tokens(pictures, taps) })
}

// Close frees the trunk.
func (t *Trunk) Close() error { return t.end(t.loaded) }
