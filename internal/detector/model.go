package detector

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/learn/platt"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// Model is a detector's numbers, on the host. Its channels hold their codebooks.
type Model struct {
	Architecture
	Classes    []Class
	Shared     *Locator // of all the classes; nil if each has its own, or there is no dense search
	Rescorer   *Model   // nil without Rescoring; its classes have only a Classifier
	Provenance Provenance
}

// Provenance is what a model remembers of its training. No detection depends on it.
type Provenance struct {
	Plan   json.RawMessage `json:"plan"`
	Seed   *uint64         `json:"seed,omitempty"` // nil if it is not known, and then nor are the Images
	Images filemark.Set    `json:"-"`
}

// Class is what was learnt about one kind of object.
type Class struct {
	Name string `json:"name"`
	// The log-odds that a detection is right are Slope·margin + Offset.
	Slope  float64 `json:"slope"`
	Offset float64 `json:"offset"`
	// Threshold is the score that gave the best F1 on held-out images, or 0 if none was chosen.
	Threshold float64 `json:"threshold,omitempty"`

	Span    dense.Span `json:"span,omitzero"` // what a pyramid and a dense search need
	Locator            // with a shared one, only its Sizes, which the classifier needs too

	Classifier svm.Weights `json:"-"`
	BlockMask  []bool      `json:"-"` // the blocks that pruning kept; nil keeps all
}

// Locator finds objects and fits boxes to them, without saying what they are.
type Locator struct {
	Sizes      Sizes         `json:"sizes"`
	Survivors  float64       `json:"survivors,omitempty"` // the first stage's, for each megapixel of layers
	FirstStage svm.Weights   `json:"-"`
	Regressors []svm.Weights `json:"-"` // none, or one for each of a box's four Offsets
}

// Locators are the shared one, or else each class's.
func (m *Model) Locators() (all []*Locator) {
	if m.Shared != nil {
		return []*Locator{m.Shared}
	}
	for i := range m.Classes {
		all = append(all, &m.Classes[i].Locator)
	}
	return all
}

// AnyClass stands for all the classes in the shared locator's models. It keeps the blocks that any of them does.
func (m *Model) AnyClass() Class {
	all := Class{Locator: *m.Shared}
	for b := 0; b < m.Blocks() && m.Classes[0].BlockMask != nil; b++ {
		all.BlockMask = append(all.BlockMask, slices.ContainsFunc(m.Classes, func(c Class) bool { return c.Keeps(b) }))
	}
	return all
}

// EvenOdds is the score from which a detection is more likely right than wrong.
const EvenOdds = 0.5

// Probability calibrates a margin, by Platt scaling.
func (c *Class) Probability(margin float64) float64 {
	return platt.Probability(c.Slope, c.Offset, margin)
}

// DefaultThreshold is the least score that is reported when a caller names none.
func (c *Class) DefaultThreshold() float64 { return cmp.Or(c.Threshold, EvenOdds) }

// Keeps says whether pruning left a block.
func (c *Class) Keeps(block int) bool { return c.BlockMask == nil || c.BlockMask[block] }

// KeptBlocks lists those that pruning left, of so many.
func (c *Class) KeptBlocks(of int) (blocks []int) {
	for b := range of {
		if c.Keeps(b) {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// KeptShare is the share of blocks that pruning left, over all classes.
func (m *Model) KeptShare() float64 {
	kept := 0
	for i := range m.Classes {
		kept += len(m.Classes[i].KeptBlocks(m.Blocks()))
	}
	return float64(kept) / float64(len(m.Classes)*m.Blocks())
}
