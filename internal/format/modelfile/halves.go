package modelfile

import (
	"encoding/binary"
	"math"

	"github.com/nlpodyssey/safetensors"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Numbers is Floats for a tensor that may also have 16 bits. It returns those of an F16 tensor as halves.
func (c *Container) Numbers(name string, shape ...int) (singles []float32, halves []backend.Half, err error) {
	t, err := c.find(name, shape)
	allFinite := true
	switch {
	case err != nil:
		return nil, nil, err
	case t.dtype == safetensors.F16:
		halves = make([]backend.Half, len(t.data)/2)
		for i := range halves {
			halves[i] = backend.Half(binary.LittleEndian.Uint16(t.data[2*i:]))
			allFinite = allFinite && halves[i].Finite()
		}
	case t.dtype == safetensors.BF16:
		singles = make([]float32, len(t.data)/2)
		for i := range singles {
			singles[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(t.data[2*i:])) << 16)
			allFinite = allFinite && finite(singles[i])
		}
	default:
		singles, err = c.Floats(name, shape...)
	}
	if !allFinite {
		return nil, nil, c.Errorf("tensor %q has a non-finite value", name)
	}
	return singles, halves, err
}

// PutHalves adds a copy of finite data as an F16 tensor.
func (f *File) PutHalves(name string, data []backend.Half, shape ...int) {
	raw := make([]byte, 2*len(data))
	for i, h := range data {
		binary.LittleEndian.PutUint16(raw[2*i:], uint16(h))
	}
	f.put(name, safetensors.F16, raw, shape)
}
