package stored

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

const rescorerPrefix, sharedPrefix = "rescorer.", "shared."

func classPrefix(prefix string, class int) string { return fmt.Sprintf("%sclass.%d.", prefix, class) }

// put adds a model's channels and classes to a file.
func put(f *modelfile.File, prefix string, m *detector.Model) {
	m.Channels.Put(f, prefix)
	for i := range m.Classes {
		c, prefix := &m.Classes[i], classPrefix(prefix, i)
		putClass(f, prefix, c, m.Shape())
		if m.Dense.Used() && m.Shared == nil {
			putFirstStage(f, prefix, &c.Locator, m.FirstStageShape())
		}
	}
	if m.Shared == nil {
		return
	}
	putFirstStage(f, sharedPrefix, m.Shared, m.FirstStageShape())
	if all, shape := m.AnyClass(), m.Shape(); len(all.Regressors) > 0 {
		f.PutFloats(sharedPrefix+"box_dense", denseOf(all.Regressors), len(all.Regressors), shape.Dense)
		putQuantized(f, sharedPrefix+"box", all.Regressors, all.KeptBlocks(shape.Blocks), shape.Width)
	}
}

func denseOf(models []svm.Weights) (dense []float32) {
	for _, w := range models {
		dense = append(dense, w.Dense...)
	}
	return dense
}

func putFirstStage(f *modelfile.File, prefix string, l *detector.Locator, shape svm.Shape) {
	putQuantized(f, prefix+"first", []svm.Weights{l.FirstStage}, allBlocks(shape), shape.Width)
	f.PutFloats(prefix+"first_dense", l.FirstStage.Dense, 1, shape.Dense)
}

func getClasses(f *modelfile.File, prefix string, m *detector.Model) (err error) {
	for i := 0; i < len(m.Classes) && err == nil; i++ {
		c, prefix := &m.Classes[i], classPrefix(prefix, i)
		if err = getClass(f, prefix, c, m.Shape()); err == nil && m.Dense.Used() && m.Shared == nil {
			err = getFirstStage(f, prefix, &c.Locator, m.FirstStageShape())
		}
	}
	if err != nil || m.Shared == nil {
		return err
	}
	err = getFirstStage(f, sharedPrefix, m.Shared, m.FirstStageShape())
	if err != nil || f.Shape(sharedPrefix+"box_weights") == nil {
		return err
	}
	all, shape := m.AnyClass(), m.Shape()
	dense, err := floats(f, sharedPrefix+"box_dense", len(detector.Offsets{}), shape.Dense)
	if err == nil {
		m.Shared.Regressors, err = getQuantized(f, sharedPrefix+"box", dense, all.KeptBlocks(shape.Blocks), shape)
	}
	return err
}

func getFirstStage(f *modelfile.File, prefix string, l *detector.Locator, shape svm.Shape) error {
	dense, err := floats(f, prefix+"first_dense", 1, shape.Dense)
	if err != nil {
		return err
	}
	models, err := getQuantized(f, prefix+"first", dense, allBlocks(shape), shape)
	if err == nil {
		l.FirstStage = models[0]
	}
	return err
}

// putClass adds a class's classifier to a file, and its regressors as bytes.
func putClass(f *modelfile.File, prefix string, c *detector.Class, shape svm.Shape) {
	blocks, width := c.KeptBlocks(shape.Blocks), shape.Width
	if c.BlockMask != nil {
		mask := make([]uint8, len(c.BlockMask))
		for _, b := range blocks {
			mask[b] = 1
		}
		f.PutBytes(prefix+"kept", mask, len(mask))
	}
	var weights []float32
	for _, b := range blocks {
		weights = append(weights, c.Classifier.Blocks[b*width:][:width]...)
	}
	f.PutFloats(prefix+"weights", weights, len(blocks), width)

	dense := slices.Concat(c.Classifier.Dense, denseOf(c.Regressors))
	f.PutFloats(prefix+"dense", dense, 1+len(c.Regressors), shape.Dense)
	if len(c.Regressors) > 0 {
		putQuantized(f, prefix+"box", c.Regressors, blocks, width)
	}
}

func allBlocks(shape svm.Shape) []int { return new(detector.Class).KeptBlocks(shape.Blocks) }

func putQuantized(f *modelfile.File, name string, models []svm.Weights, blocks []int, width int) {
	var scales []float32
	var levels []uint8
	row := make([]int8, width)
	for _, w := range models {
		for _, b := range blocks {
			scales = append(scales, svm.Quantize(row, w.Blocks[b*width:][:width]))
			for _, v := range row {
				levels = append(levels, uint8(int(v)+128))
			}
		}
	}
	f.PutFloats(name+"_scales", scales, len(models), len(blocks))
	f.PutBytes(name+"_weights", levels, len(models), len(blocks), width)
}

func getClass(f *modelfile.File, prefix string, c *detector.Class, shape svm.Shape) error {
	if f.Shape(prefix+"kept") != nil {
		mask, err := f.Bytes(prefix+"kept", shape.Blocks)
		if err != nil {
			return err
		}
		for _, kept := range mask {
			c.BlockMask = append(c.BlockMask, kept != 0)
		}
	}
	regressors := 0
	if f.Shape(prefix+"box_weights") != nil {
		regressors = len(detector.Offsets{})
	}
	blocks, width := c.KeptBlocks(shape.Blocks), shape.Width
	weights, weightsErr := floats(f, prefix+"weights", len(blocks), width)
	dense, err := floats(f, prefix+"dense", 1+regressors, shape.Dense)
	if err := cmp.Or(weightsErr, err); err != nil {
		return err
	}
	c.Classifier = shape.NewWeights()
	copy(c.Classifier.Dense, dense)
	for i, b := range blocks {
		copy(c.Classifier.Blocks[b*width:][:width], weights[i*width:])
	}
	if regressors > 0 {
		c.Regressors, err = getQuantized(f, prefix+"box", dense[shape.Dense:], blocks, shape)
	}
	return err
}

// getQuantized reads a model for each row of dense weights.
func getQuantized(
	f *modelfile.File, name string, dense []float32, blocks []int, shape svm.Shape,
) ([]svm.Weights, error) {
	models, width := make([]svm.Weights, len(dense)/shape.Dense), shape.Width
	scales, scalesErr := floats(f, name+"_scales", len(models), len(blocks))
	levels, levelsErr := f.Bytes(name+"_weights", len(models), len(blocks), width)
	if err := cmp.Or(scalesErr, levelsErr); err != nil {
		return nil, err
	}
	for t := range models {
		models[t] = shape.NewWeights()
		copy(models[t].Dense, dense[t*shape.Dense:])
		for i, b := range blocks {
			row := t*len(blocks) + i
			for j, level := range levels[row*width:][:width] {
				models[t].Blocks[b*width+j] = scales[row] * float32(int(level)-128)
			}
		}
	}
	return models, nil
}

// floats reads a matrix whose values are small enough for scores to stay finite.
func floats(f *modelfile.File, name string, rows, cols int) ([]float32, error) {
	data, err := f.Floats(name, rows, cols)
	if err != nil {
		return nil, err
	}
	if err := check.Matrix(name, backend.Matrix{Rows: rows, Cols: cols, Data: data}, rows, cols); err != nil {
		return nil, f.Errorf("inconsistent model: %w", err)
	}
	return data, nil
}
