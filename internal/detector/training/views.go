package training

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
)

// view is a photo as one pass sees it, with the windows that need no scene and each class's objects.
type view struct {
	photo   detector.Photo
	windows []dataset.Box
	objects []objects
}

func (j *Job) plainView(image int, photo detector.Photo) view {
	v := view{photo: photo, objects: make([]objects, len(j.classes))}
	for _, o := range j.images[image].Objects {
		o.Box = photo.Reduce(o.Box).Intersect(photo.Bounds())
		if class := slices.Index(j.classes, o.Class); class >= 0 && o.Box.Area() > 0 {
			v.objects[class] = append(v.objects[class], o)
		}
	}
	return v
}

// around leaves out the objects that are further from a tile than it is wide,
// so that a tile of a crowded image costs only its own.
func (v view) around(tile detector.Tile) view {
	near, all := detector.Pad(tile.Bounds(), 1), v.objects
	v.objects = make([]objects, len(all))
	for class := range all {
		for _, o := range all[class] {
			if o.Box.Intersect(near).Area() > 0 {
				v.objects[class] = append(v.objects[class], o)
			}
		}
	}
	return v
}

func (v view) seen(how detector.View) view {
	return v.moved(v.photo.Seen(how))
}

func (v view) moved(photo detector.Photo, move func(dataset.Box) dataset.Box) view {
	seen := view{photo: photo}
	for _, w := range v.windows {
		seen.windows = append(seen.windows, move(w))
	}
	for _, class := range v.objects {
		class = slices.Clone(class)
		for i := range class {
			class[i].Box = move(class[i].Box)
		}
		seen.objects = append(seen.objects, class)
	}
	return seen
}

// viewsOf chooses how a pass sees an image.
// The first sees it as it is and once more, and each round of mining in another way.
func viewsOf(plan *Plan, s stage, image int, random *rand.Rand) []detector.View {
	other := detector.View{Mirrored: plan.Flips && (s.kind == seedPass || (s.round+image)%2 == 1)}
	if plan.ZoomJitter > 0 {
		other.Zoom = plan.randomZoom(random, plan.ZoomJitter) // A larger view would cost time and memory.
	}
	if plan.Turns {
		other.Turns = (image/2 + s.round) % 4
	}
	switch {
	case s.kind == miningPass:
		return []detector.View{other}
	case s.kind == seedPass && other != detector.View{}:
		return []detector.View{{}, other}
	}
	return []detector.View{{}}
}

// randomZoom is the logarithm of one of the plan's Sizes, up to most.
func (p *Plan) randomZoom(random *rand.Rand, most float64) float64 {
	if p.Sizes == [2]float64{} {
		return within(random, p.ZoomJitter)
	}
	least := math.Log(p.Sizes[0])
	return least + random.Float64()*(min(math.Log(p.Sizes[1]), most)-least)
}

// within is uniform between -limit and limit.
func within(random *rand.Rand, limit float64) float64 { return limit * (2*random.Float64() - 1) }
