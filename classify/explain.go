package classify

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
)

// Explanation takes a class's logit apart: it is Bias plus every patch's
// Contribution. A class's score is in proportion to the exponential of its logit.
type Explanation struct {
	Prediction
	Logit, Bias float64
	Patches     []Patch // of each channel, in the image and in its mirror image
}

// Patch is a square of the image, or all of it for a network's class token, and what it adds to a logit.
type Patch struct {
	Box          dataset.Box
	Contribution float64
}

// Explain explains one class, or the likeliest if class is "".
//
// A number of a pooled vector is a sum over patches, times a factor that comes
// from normalising. With those factors as they are in this image, the logit is
// linear in the patches, and splits among them exactly.
func (c *Classifier) Explain(ctx context.Context, img image.Image, class string) (Explanation, error) {
	views, err := c.views(img, c.parts)
	if err != nil {
		return Explanation{}, err
	}
	logits := c.logits(views)
	predictions := c.predictions(logits)
	rank := slices.IndexFunc(predictions, func(p Prediction) bool { return p.Class == class || class == "" })
	if rank < 0 {
		return Explanation{}, fmt.Errorf("the classifier has no class %q", class)
	}
	label := slices.Index(c.settings.Classes, predictions[rank].Class)
	e := Explanation{Prediction: predictions[rank], Logit: logits[label], Bias: float64(c.bias[label])}
	for side, rates := range c.rates(views, label) {
		if err := context.Cause(ctx); err != nil {
			return Explanation{}, err
		}
		patches, err := c.contributions(views[side], rates[:])
		if err != nil {
			return Explanation{}, err
		}
		e.Patches = append(e.Patches, placed(patches, views[side].img.Rect.Size(), img.Bounds().Size(), side == 1)...)
	}
	return e, nil
}

// cellRates has, for each cell, what the logit gains for each unit of the sums that [view.pool] makes.
type cellRates [grid * grid][]float64

func (c *Classifier) rates(views [2]view, label int) (rates [2][feature.MaxChannels]cellRates) {
	offsets := c.offsets(c.parts)
	for i, p := range c.parts {
		weights := c.weights.Row(label)[offsets[i]:offsets[i+1]]
		var sums [2][]float64
		var vectors [2][]float32
		for side, v := range views {
			sums[side], vectors[side] = v.pool(p)
		}
		for side, factor := range p.join(make([]float32, len(weights)), vectors[0], vectors[1]) {
			rate := make([]float64, len(weights))
			for j, sum := range sums[side] {
				if sum != 0 {
					rate[j] = float64(factor*weights[j]*vectors[side][j]) / sum
				}
			}
			for cell := range grid * grid {
				total := &rates[side][p.channel][cell]
				if *total == nil {
					*total = make([]float64, len(rate))
				}
				if image.Pt(cell%grid, cell/grid).In(p.cells) {
					floats.Add(*total, rate)
				}
			}
		}
	}
	return rates
}

func (c *Classifier) contributions(v view, rates []cellRates) (all []Patch, err error) {
	img := v.img
	var used []int
	for _, channel := range channelsOf(c.parts) {
		if c.bank.Channels[channel].Input().Side > 0 {
			used = append(used, channel)
		} else {
			all = append(all, Patch{dataset.BoxOf(img.Rect), rates[channel].total(v.cells[channel])})
		}
	}
	scenes, err := c.bank.Scenes(img, feature.Layers{}, feature.Assignment(minPosterior), used...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, feature.CloseScenes(scenes)) }()
	for _, channel := range used {
		patches, err := rates[channel].patches(scenes[channel], feature.GridOver(img.Rect.Size(), grid))
		if err != nil {
			return nil, err
		}
		all = append(all, patches...)
	}
	return all, nil
}

// total is what all of a channel's rows add together.
func (rates *cellRates) total(cells []backend.Statistics) (sum float64) {
	block := make([]float64, len(rates[0])/len(cells[0].Mass))
	for i, cell := range cells {
		for k := range cell.Mass {
			feature.Region{cell}.Gradient(block, k)
			sum += floats.Dot(rates[i][k*len(block):][:len(block)], block)
		}
	}
	return sum
}

func (rates *cellRates) patches(scene *feature.Scene, cells *backend.Windows) ([]Patch, error) {
	entries, err := scene.Entries()
	if err != nil {
		return nil, err
	}
	centres, sides := scene.Centres(), scene.Sides()
	patches := make([]Patch, len(centres))
	for i, centre := range centres {
		x, y, half := float64(centre.X), float64(centre.Y), float64(sides[i])/2
		patches[i].Box = dataset.Box{X0: x - half, Y0: y - half, X1: x + half, Y1: y + half}
	}
	d := entries.Z.Cols
	for i, patch := range entries.Patch {
		rate, sum := rates[cells.CellOf(0, centres[patch])][2*d*int(entries.Gaussian[i]):], 0.0
		for j, z := range entries.Z.Row(i) {
			sum += rate[j]*float64(z) + rate[d+j]*(float64(z)*float64(z)-1)/math.Sqrt2
		}
		patches[patch].Contribution += float64(entries.Weight[i]) * sum
	}
	return patches, nil
}

// placed moves patches from a view of one size to the image of another.
func placed(patches []Patch, from, to image.Point, mirrored bool) []Patch {
	sx, sy := float64(to.X)/float64(from.X), float64(to.Y)/float64(from.Y)
	for i := range patches {
		b := &patches[i].Box
		if mirrored {
			b.X0, b.X1 = float64(from.X)-b.X1, float64(from.X)-b.X0
		}
		*b = dataset.Box{X0: b.X0 * sx, Y0: b.Y0 * sy, X1: b.X1 * sx, Y1: b.Y1 * sy}
	}
	return patches
}
