package training

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"

	"github.com/fishervec/fishervec/internal/compute/memory"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature"
)

const (
	mebibyte = 1 << 20
	// baseBytes covers the program and the vocabulary's samples.
	baseBytes = 250 * mebibyte
	// usualPixelBytes of one image's pixels are in baseBytes too.
	usualPixelBytes = 32 * mebibyte
	// tileBytes covers the labels that a tile gives, and its examples' places in the solvers' indices.
	tileBytes = 16 << 10
	// candidateBytes covers one class's candidates in a tile, and objectBytes those that an object adds to a crowd.
	candidateBytes, objectBytes = 64 << 10, 4 << 10
	// modelCopies exist at once while a model is read, laid out for the device or written.
	modelCopies = 4
)

// budget is how a memory limit is spent. It changes the speed, never the result.
type budget struct {
	*memory.Room        // for the photos in flight
	workers      int    // solves at a time
	cacheBytes   int64  // of examples, for all solves together
	keptCache    *cache // nil unless the passes between the solves leave room for it
}

// firstBudget reads no image, unless the limit is too low for any: then the refusal must give the whole figure.
func (j *Job) firstBudget() (budget, error) {
	b, err := j.budgetFor(j.Plan, len(j.images), nil)
	if err != nil {
		err = cmp.Or(j.planBudget(context.Background()), err)
	}
	return b, err
}

// budgetFor takes the number of tiles in all images, and what each image adds to a worker's memory.
func (j *Job) budgetFor(plan *Plan, tiles int, pixels memory.Pixels) (budget, error) {
	limit, classes := cmp.Or(j.Memory, memory.DefaultLimit), len(j.classes)
	models := classes
	if plan.Regression.Steps > 0 {
		models += classes + len(detector.Offsets{}) // The regressors are loaded beside a copy of the classifiers.
	}
	fixed := baseBytes + modelCopies*int64(models*plan.Blocks()*plan.Width()*4) + int64(tiles)*tileBytes
	if t, isDeep := plan.Tokens(); isDeep {
		weights, _ := t.Memory(image.Pt(1, 1), feature.Layers{})
		fixed += 2 * weights // the plan's, and a stage's
	}
	worker := 50*mebibyte + patchBytes(plan, usualPixels(plan))
	largest, most := pixels.Largest()
	if need := fixed + worker + max(most-usualPixelBytes, 0); limit < need {
		err := fmt.Errorf("a memory limit of %d MiB is too low: this training needs %d MiB",
			limit/mebibyte, need/mebibyte+1)
		if most > usualPixelBytes {
			err = fmt.Errorf("%w, of which %d are for %s", err, most/mebibyte, j.images[largest].Path)
		}
		return budget{}, err
	}
	workers := min(int64(j.device.Pool().Threads()), (limit-fixed)/worker)
	b := budget{
		// The garbage collector needs room too, so the cache takes half of what is left.
		workers: int(workers), cacheBytes: (limit - fixed - workers*worker) / 2,
		Room: memory.NewRoom(limit-fixed+usualPixelBytes, limit, worker, pixels),
	}
	if pixels != nil && 4*workers*most <= b.cacheBytes {
		b.keptCache = newCache(b.cacheBytes - workers*most)
	}
	return b, nil
}

// usualPixels are those of a photo that every worker has room for.
func usualPixels(plan *Plan) int {
	if plan.Pyramid.Layers > 0 {
		return 1 << 20
	}
	return plan.MaxSide * plan.MaxSide
}

// patchBytes are those of the largest scene in a photo of so many pixels.
func patchBytes(plan *Plan, pixels int) int64 {
	var bytes int64
	if plan.Pyramid.Layers == 0 {
		for _, c := range plan.Channels {
			// All levels have 3.3 times the patches of the finest, and two copies of each are alive at once.
			bytes = max(bytes, patchesIn(pixels, c)*36/11*int64(4*c.Dims()*4))
		}
	} else {
		pixels = min(pixels, plan.Pyramid.TilePixels)
		for _, c := range plan.Channels {
			// A tile's layers have twice the patches of its first, and three copies of each are alive at once.
			bytes = max(bytes, patchesIn(pixels, c)*2*int64(3*c.Dims()*4))
		}
	}
	if plan.MinPosterior > 0 {
		bytes *= 3
	}
	if t, isDeep := plan.Tokens(); isDeep {
		side := int(math.Sqrt(float64(pixels))) + 1
		_, each := t.Memory(image.Pt(side, side), feature.Layers{Count: 4, Factor: plan.Pyramid.Factor})
		bytes += each
	}
	return bytes
}

func patchesIn(pixels int, c feature.Channel) int64 {
	return int64(float64(pixels) / max(c.Input().Stride*c.Input().Stride, 1))
}

// fitBudget measures some images by their headers, at a plan's scale, and refuses a limit that one does not fit in.
func (j *Job) fitBudget(ctx context.Context, plan *Plan, images []int) error {
	allTiles, pixels := len(j.images), make(memory.Pixels, len(j.images))
	for _, i := range images {
		if err := ctx.Err(); err != nil {
			return err
		}
		im := j.images[i]
		file, err := SourceOf(im).Footprint(plan.DecodedSide(0))
		if err != nil {
			continue // The pass that meets it says why.
		}
		view := detector.View{Zoom: plan.ZoomJitter}.Resize(file.Size, plan.WorkingScale(file.Size))
		area, tiles := view.X*view.Y, 1
		held := file.Bytes + 4*int64(area) + objectBytes*int64(len(im.Objects))
		if plan.Pyramid.Layers > 0 {
			tiles += 4 * area / plan.Pyramid.TilePixels // They overlap, and there are further layers.
			held += int64((tiles-1)*len(j.classes)) * candidateBytes
		}
		held += max(patchBytes(plan, area)-patchBytes(plan, usualPixels(plan)), 0)
		allTiles, pixels[i] = allTiles+tiles-1, memory.Resident(held)
	}
	b, err := j.budgetFor(plan, allTiles, pixels)
	if err == nil {
		j.budget = b
	}
	return err
}

// planBudget is fitBudget for every image, at the scale that the first model will have.
func (j *Job) planBudget(ctx context.Context) error {
	all, sizes := make([]int, len(j.images)), make([]image.Point, len(j.images))
	for i, im := range j.images {
		if err := ctx.Err(); err != nil {
			return err
		}
		all[i] = i
		sizes[i], _ = SourceOf(im).Size() // The pass that meets it says why not.
	}
	deciding := j.Plan.takeCensus(sightings(j.images, sizes, j.classes), len(j.images)).Deciding
	if len(deciding) == 0 {
		return nil // The first solve says so.
	}
	plan := *j.Plan
	plan.Scale = plan.chooseScale(deciding)
	return j.fitBudget(ctx, &plan, all)
}

// withImage waits for room to work on an image.
func (b budget) withImage(index int, work func() error) error {
	defer b.Take(index)()
	return work()
}

// limiter returns a wrapper that lets at most the budget's workers run at once.
func (b budget) limiter() func(work func() error) error {
	slots := make(chan struct{}, b.workers)
	return func(work func() error) error {
		slots <- struct{}{}
		defer func() { <-slots }()
		return work()
	}
}
