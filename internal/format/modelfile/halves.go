package modelfile

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/nlpodyssey/safetensors"
	"golang.org/x/sys/cpu"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// Numbers is Floats for a tensor that may also have 16 bits. It returns those of an F16 tensor as halves,
// which may share the file's memory.
func (c *Container) Numbers(name string, shape ...int) (singles []float32, halves []backend.Half, err error) {
	t, err := c.find(name, shape)
	allFinite := true
	switch {
	case err != nil:
		return nil, nil, err
	case t.dtype == safetensors.F16:
		halves = asHalves(t.data)
		allFinite = backend.AllFinite(halves)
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

// asHalves copies only where it must: a copy of a network's weights takes a third of the time to load it.
func asHalves(data []byte) []backend.Half {
	start := unsafe.Pointer(unsafe.SliceData(data))
	if !cpu.IsBigEndian && uintptr(start)%2 == 0 {
		return unsafe.Slice((*backend.Half)(start), len(data)/2)
	}
	halves := make([]backend.Half, len(data)/2)
	for i := range halves {
		halves[i] = backend.Half(binary.LittleEndian.Uint16(data[2*i:]))
	}
	return halves
}

// PutHalves adds a copy of finite data as an F16 tensor.
func (f *File) PutHalves(name string, data []backend.Half, shape ...int) {
	raw := make([]byte, 2*len(data))
	for i, h := range data {
		binary.LittleEndian.PutUint16(raw[2*i:], uint16(h))
	}
	f.put(name, safetensors.F16, raw, shape)
}
