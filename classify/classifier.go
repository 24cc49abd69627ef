package classify

import (
	"cmp"
	"context"
	"image"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/learn/multiclass"
)

// Classifier comes from [Train] or [Load]. It is safe for concurrent use.
type Classifier struct {
	encoder
	device   *feature.Device
	settings Settings
	parts    []part
	// A class's logit is its bias plus the product of its row with the parts' vectors.
	weights   backend.Matrix
	bias      []float32
	trainedOn filemark.Set

	familiarity *familiarity // nil if it cannot say "none of these"
	profiles    []int8       // of the training images, one after another
	threshold   float64
}

// Settings are what a classifier was trained with, and what training chose and found.
type Settings struct {
	Classes    []string `json:"classes"`
	MaxSide    int      `json:"max_side"`
	Scales     int      `json:"scales"`
	Components int      `json:"components"`
	PCADims    int      `json:"pca_dims"`
	Seed       uint64   `json:"seed"`
	C          float64  `json:"cost"`
	Balance    Balance  `json:"balance"`
	// HeldOutAccuracy is measured on HeldOut training images, by SVMs that had not seen them.
	HeldOutAccuracy float64 `json:"held_out_accuracy"`
	HeldOut         int     `json:"held_out"`
}

// Settings returns a copy.
func (c *Classifier) Settings() Settings {
	s := c.settings
	s.Classes = slices.Clone(s.Classes)
	return s
}

// Close frees what the classifier holds on its device.
func (c *Classifier) Close() error { return c.bank.Close() }

// Prediction is a class, and the probability that an image is of it and not of another of the classifier's.
type Prediction struct {
	Class string  `json:"class"`
	Score float64 `json:"score"`
}

// Classify returns every class, likeliest first. The scores add up to 1.
func (c *Classifier) Classify(ctx context.Context, img image.Image) ([]Prediction, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	views, err := c.views(img, c.parts)
	if err != nil {
		return nil, err
	}
	return c.predictions(c.logits(views)), nil
}

func (c *Classifier) logits(views [2]view) []float64 {
	vector, logits := dense(c.encode(views, c.parts)), make([]float64, len(c.bias))
	for class, bias := range c.bias {
		logits[class] = float64(bias) + blas32.DDot(dense(c.weights.Row(class)), vector)
	}
	return logits
}

func (c *Classifier) predictions(logits []float64) []Prediction {
	predictions := make([]Prediction, len(logits))
	for class, p := range multiclass.Softmax(1, logits) {
		predictions[class] = Prediction{c.settings.Classes[class], p}
	}
	slices.SortStableFunc(predictions, func(a, b Prediction) int { return cmp.Compare(b.Score, a.Score) })
	return predictions
}
