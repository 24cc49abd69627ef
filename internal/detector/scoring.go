package detector

import (
	"slices"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/geom"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// scorer is linear models of the whole vector, split by channel.
type scorer struct {
	channels []*feature.Scorer
	rows     []scorerRow
	pruned   bool
}

type scorerRow struct {
	class   *Class
	weights *svm.Weights
}

func (d *Detector) loadScorer(rows []scorerRow) (scorer, error) {
	h, s := &d.model.Head, scorer{rows: rows}
	s.pruned = slices.ContainsFunc(rows, func(row scorerRow) bool { return row.class.BlockMask != nil })
	for c, part := range h.Parts() {
		weights, width := backend.NewMatrix(len(rows), (part.End-part.First)*2*part.Dims()), h.Width()
		var mask []bool
		for i, row := range rows {
			copy(weights.Row(i), rewidth(row.weights.Blocks[part.First*width:part.End*width], width, 2*part.Dims()))
			for b := part.First; s.pruned && b < part.End; b++ {
				mask = append(mask, row.class.Keeps(b))
			}
		}
		loaded, err := d.bank.Vocabularies[c].Scorer(h.Pooling(), weights, make([]float32, len(rows)), mask)
		if err != nil {
			return s, err
		}
		s.channels, d.loaded = append(s.channels, loaded), append(d.loaded, loaded)
	}
	return s, nil
}

// Margins returns a row for each box and a column for each class.
func (s *Scene) Margins(boxes []geom.Box) (backend.Matrix, error) {
	return s.score(boxes, s.detector.classifiers)
}

// denseBatch windows share a thread and a buffer.
const denseBatch = 32

func (s *Scene) score(boxes []geom.Box, models scorer) (backend.Matrix, error) {
	total := backend.NewMatrix(len(boxes), len(models.rows))
	s.detector.device.Pool().For(ceilDiv(len(boxes), denseBatch), func(batch int) {
		var template []float32
		maker := new(templateMaker)
		for i := batch * denseBatch; i < min((batch+1)*denseBatch, len(boxes)); i++ {
			template = s.template(maker, boxes[i]).AppendTo(template[:0], 1)
			s.scoreDense(boxes[i], template, models, total.Row(i))
		}
	})
	channels, err := feature.Scores(s.Channels, models.channels, s.Tile.Windows(boxes))
	for _, scores := range channels {
		for i, v := range scores.Data {
			total.Data[i] += v
		}
	}
	return total, err
}

// scoreDense adds what each model makes of a window's dense features and template.
func (s *Scene) scoreDense(box geom.Box, template []float32, models scorer, scores []float32) {
	var features []float32
	for j, row := range models.rows {
		if j == 0 || row.class != models.rows[j-1].class {
			features = row.class.DenseFeatures(&s.detector.model.Head, s.Tile.Shape(box))
		}
		for f, v := range features {
			scores[j] += v * row.weights.Dense[f]
		}
		scores[j] += gonum.Implementation{}.Sdot(len(template), template, 1, row.weights.Dense[len(features):], 1)
	}
}
