package detector

import (
	"cmp"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// put adds the vocabularies, classifiers and regressors to a file.
func (m *Model) put(f *modelfile.File, prefix string) {
	for i, channel := range m.Recipe.Channels() {
		f.PutVocabulary(prefix+channel.Name+".", m.Vocabularies[i].Projection, m.Vocabularies[i].Mixture)
	}
	for i := range m.Classes {
		m.Classes[i].put(f, prefix+classPrefix(i), m.Recipe)
	}
}

func (m *Model) get(f *modelfile.File, prefix string) error {
	for _, channel := range m.Recipe.Channels() {
		projection, mixture, err := f.Vocabulary(prefix + channel.Name + ".")
		if err != nil {
			return err
		}
		if projection == nil || len(projection.Mean) != backend.SIFTDims || mixture.Means.Rows != channel.Components || mixture.Means.Cols != m.Recipe.Dims {
			return f.Errorf("inconsistent model: the %s vocabulary does not have the shape that the settings give", prefix+channel.Name)
		}
		m.Vocabularies = append(m.Vocabularies, feature.Codebook{Projection: projection, Mixture: mixture})
	}
	for i := range m.Classes {
		if err := m.Classes[i].get(f, prefix+classPrefix(i), m.Recipe); err != nil {
			return err
		}
	}
	return nil
}

func (c *Class) putFirstStage(f *modelfile.File, prefix string, r Recipe) {
	putQuantized(f, prefix+"first", []svm.Weights{c.FirstStage}, allBlocks(r.FirstStageShape()), backend.VoteDims)
	f.PutFloats(prefix+"first_dense", c.FirstStage.Dense, 1, denseFeatures)
}

func (c *Class) getFirstStage(f *modelfile.File, prefix string, r Recipe) error {
	dense, err := floats(f, prefix+"first_dense", 1, denseFeatures)
	if err != nil {
		return err
	}
	models, err := getQuantized(f, prefix+"first", dense, allBlocks(r.FirstStageShape()), r.FirstStageShape())
	if err == nil {
		c.FirstStage = models[0]
	}
	return err
}

// put adds a class's classifier to a file, and its regressors as bytes.
func (c *Class) put(f *modelfile.File, prefix string, r Recipe) {
	blocks, width := c.keptBlocks(r), r.Width()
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

	dense := slices.Clone(c.Classifier.Dense)
	for _, regressor := range c.Regressors {
		dense = append(dense, regressor.Dense...)
	}
	f.PutFloats(prefix+"dense", dense, 1+len(c.Regressors), r.Shape().Dense)
	if len(c.Regressors) > 0 {
		putQuantized(f, prefix+"box", c.Regressors, blocks, width)
	}
}

func allBlocks(shape svm.Shape) []int {
	blocks := make([]int, shape.Blocks)
	for b := range blocks {
		blocks[b] = b
	}
	return blocks
}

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

func (c *Class) get(f *modelfile.File, prefix string, r Recipe) error {
	if f.Shape(prefix+"kept") != nil {
		mask, err := f.Bytes(prefix+"kept", r.Blocks())
		if err != nil {
			return err
		}
		for _, kept := range mask {
			c.BlockMask = append(c.BlockMask, kept != 0)
		}
	}
	regressors := 0
	if f.Shape(prefix+"box_weights") != nil {
		regressors = len(Offsets{})
	}
	blocks, width := c.keptBlocks(r), r.Width()
	weights, weightsErr := floats(f, prefix+"weights", len(blocks), width)
	dense, err := floats(f, prefix+"dense", 1+regressors, r.Shape().Dense)
	if err := cmp.Or(weightsErr, err); err != nil {
		return err
	}
	c.Classifier = r.Shape().NewWeights()
	copy(c.Classifier.Dense, dense)
	for i, b := range blocks {
		copy(c.Classifier.Blocks[b*width:][:width], weights[i*width:])
	}
	if regressors > 0 {
		c.Regressors, err = getQuantized(f, prefix+"box", dense[r.Shape().Dense:], blocks, r.Shape())
	}
	return err
}

// getQuantized reads a model for each row of dense weights.
func getQuantized(f *modelfile.File, name string, dense []float32, blocks []int, shape svm.Shape) ([]svm.Weights, error) {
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
