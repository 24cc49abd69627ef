package training

import (
	"context"
	"errors"
	"image"
	"slices"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// Mirrored photos are worth learning from if objects do come that way
// round. Then a model from other images cannot tell an object from its copy.
const (
	// Copies are used if under this share are told apart.
	someMirrored = 0.9
	// With fewer objects than this, the preset's choice stands.
	fewCrops                = 20
	cropsAnImage, mostCrops = 4, 240
)

// crop is an object, at the size of a window.
type crop struct {
	image, class int
	box          dataset.Box
	pixels       *image.RGBA
}

func (j *Job) crops(index int, photo detector.Photo, plan *Plan) (crops []crop) {
	for class, all := range j.plainView(index, photo).objects {
		for _, o := range all {
			if hasPixels(o) {
				crops = append(crops, crop{image: index, class: class, box: o.Box})
			}
		}
	}
	j.random(forCrops, index).Shuffle(len(crops), func(a, b int) { crops[a], crops[b] = crops[b], crops[a] })
	crops = firstOf(crops, cropsAnImage)
	for i, c := range crops {
		crops[i].pixels = photo.Crop(plan.Padded(c.box), plan.Pyramid.WindowSide/detector.ShapeOf(c.box).Side())
	}
	return crops
}

// chooseFlips decides on mirroring, if the plan leaves that to the objects, as the first channel sees them.
func (p *Plan) chooseFlips(ctx context.Context, bank *feature.Bank, crops []crop) error {
	if p.ChooseFlips = false; len(crops) < fewCrops {
		return nil
	}
	crops = firstOf(crops, mostCrops)
	slices.SortStableFunc(crops, func(a, b crop) int { return a.image - b.image })
	differences, c := make([][]float32, len(crops)), p.Channels[0]
	err := bank.Device().Pool().Try(ctx, len(crops), func(i int) error {
		sum, pixels := make([]float32, backend.Regions(symmetryGrid)*c.Components*2*c.Dims()), crops[i].pixels
		differences[i] = sum
		return errors.Join(addVector(sum, 1, bank, pixels), addVector(sum, -1, bank, raster.Flip(pixels)))
	})
	if err == nil {
		p.Flips = shareToldApart(crops, differences) < someMirrored
	}
	return err
}

const symmetryGrid = 2

// addVector adds sign times the first channel's Fisher vector of a whole crop.
func addVector(sum []float32, sign float32, bank *feature.Bank, pixels *image.RGBA) error {
	scenes, err := bank.Scenes(pixels, feature.Layers{}, backend.Assignment{}, 0)
	if err != nil {
		return err
	}
	defer scenes[0].Close()
	window, width := backend.Windows{Grid: symmetryGrid}, 2*bank.Channels[0].Dims()
	window.Add(0, 0, float64(pixels.Rect.Dx()), float64(pixels.Rect.Dy()))
	vectors, err := scenes[0].Encode(window, feature.Pooling{Grid: symmetryGrid})
	if err != nil {
		return err
	}
	for i, block := range vectors[0].Blocks {
		gonum.Implementation{}.Saxpy(width, sign, vectors[0].Values[i*width:], 1, sum[int(block)*width:], 1)
	}
	return nil
}

// shareToldApart tries each class's mean difference in one half of the images on the other half.
// Neighbouring images are often alike, so the halves are runs.
func shareToldApart(crops []crop, differences [][]float32) float64 {
	var blas gonum.Implementation
	half := func(c crop) int { return min(c.image/max(crops[len(crops)/2].image, 1), 1) }
	sums := map[[2]int][]float32{}
	for i, c := range crops {
		key := [2]int{c.class, half(c)}
		if sums[key] == nil {
			sums[key] = make([]float32, len(differences[i]))
		}
		blas.Saxpy(len(differences[i]), 1, differences[i], 1, sums[key], 1)
	}
	right, tried := 0.0, 0.0
	for i, c := range crops {
		if other := sums[[2]int{c.class, 1 - half(c)}]; other != nil {
			if tried++; blas.Sdot(len(other), other, 1, differences[i], 1) > 0 {
				right++
			}
		}
	}
	return right / max(tried, 1)
}
