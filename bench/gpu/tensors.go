package main

import (
	"encoding/binary"
	"os"

	"github.com/nlpodyssey/safetensors"
)

type tensor struct {
	shape  []int
	values []float32
}

type tensors map[string]tensor

func (t tensors) add(name string, values []float32, shape ...int) { t[name] = tensor{shape, values} }

func (t tensors) write(path string, metadata map[string]string) error {
	views := map[string]safetensors.TensorView{}
	for name, one := range t {
		data, err := binary.Append(nil, binary.LittleEndian, one.values)
		if err != nil {
			return err
		}
		var shape []uint64
		for _, size := range one.shape {
			shape = append(shape, uint64(size))
		}
		if views[name], err = safetensors.NewTensorView(safetensors.F32, shape, data); err != nil {
			return err
		}
	}
	file, err := safetensors.Serialize(views, metadata)
	if err != nil {
		return err
	}
	return os.WriteFile(path, file, 0o644)
}
