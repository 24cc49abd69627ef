// Package copies finds the files of a training set that hold one picture, so that validation can keep them
// together: those with the same bytes, and those that were saved again or resized. It is far quicker and
// coarser than a search for duplicates, since a wrong match costs only one image less to validate on.
//
// Each function gives, for each image, the place of the first that holds its picture.
package copies

import (
	"cmp"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
)

const (
	// Look-alikes are views of a still scene, and no copies, if they are over mostCopies or over half of a class.
	mostCopies = 32
	// mostCompared keeps the work linear where all keys are near.
	mostCompared = 512
	// edgeSlack is how far a copy's box may move, as a share of the image's side.
	edgeSlack = 0.01
)

// Classified is an image of a class.
type Classified struct {
	Class  int
	Mark   filemark.Mark
	Sketch Sketch
}

// AmongClassified reads no file.
func AmongClassified(images []Classified) []int {
	originals, firsts := make([]int, len(images)), map[filemark.Mark]int{}
	for i, im := range slices.Backward(images) {
		firsts[im.Mark] = i
	}
	keys := make([]float64, len(images))
	for i, im := range images {
		originals[i], keys[i] = firsts[im.Mark], im.Sketch.brightness()
	}
	groups := lookAlikes(originals, keys, brightnessReach, func(a, b int) bool { return images[a].Sketch.matches(&images[b].Sketch) })
	return join(originals, groups, func(i int) int { return images[i].Class })
}

// Boxed is an image with labelled objects. Their boxes' edges are shares of its sides, each list in ascending order.
type Boxed struct {
	Path   string
	Xs, Ys []float64
	// Content, unless nil, stands in for the file.
	Content *imagefile.Content
}

func (b Boxed) source() imagefile.Source { return imagefile.Source{Path: b.Path, Content: b.Content} }

// sameBytes reads every image only if some are not files.
func sameBytes(images []Boxed) []int {
	paths := make([]string, len(images))
	for i, im := range images {
		paths[i] = im.Path
	}
	if !slices.ContainsFunc(images, func(im Boxed) bool { return im.Content != nil }) {
		return filemark.Originals(paths)
	}
	originals, firsts := make([]int, len(images)), map[filemark.Mark]int{}
	for i, im := range images {
		mark, err := im.source().Mark()
		if first, seen := firsts[mark]; seen && err == nil {
			originals[i] = first
		} else {
			originals[i], firsts[mark] = i, i
		}
	}
	return originals
}

// AmongBoxed decodes only images that have another's boxes, so most sets cost it little. One with no box goes by its bytes.
func AmongBoxed(images []Boxed) []int {
	keys, edges := make([]float64, len(images)), make([][]float64, len(images))
	for i, im := range images {
		edges[i] = slices.Concat(im.Xs, im.Ys)
		keys[i] = float64(len(edges[i]))
		for _, edge := range edges[i] {
			keys[i] += edge / float64(len(edges[i]))
		}
	}
	sketches := make([]*Sketch, len(images))
	sketch := func(i int) *Sketch {
		if sketches[i] == nil {
			sketches[i] = sketchSource(images[i].source())
		}
		return sketches[i]
	}
	near := func(a, b float64) bool { return math.Abs(a-b) <= edgeSlack }
	originals := sameBytes(images)
	groups := lookAlikes(originals, keys, edgeSlack, func(a, b int) bool {
		return len(edges[a]) > 0 && slices.EqualFunc(edges[a], edges[b], near) && sketch(a).matches(sketch(b))
	})
	return join(originals, groups, func(int) int { return 0 })
}

// lookAlikes groups the originals. Each is like its group's first, whose key is within reach, so there are no chains.
func lookAlikes(originals []int, keys []float64, reach float64, alike func(a, b int) bool) (groups [][]int) {
	order := slices.Compact(slices.Sorted(slices.Values(originals)))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
next:
	for _, i := range order {
		for g := len(groups) - 1; g >= max(0, len(groups)-mostCompared) && keys[i]-keys[groups[g][0]] <= reach; g-- {
			if alike(groups[g][0], i) {
				groups[g] = append(groups[g], i)
				continue next
			}
		}
		groups = append(groups, []int{i})
	}
	return groups
}

// join gives the members of each group that is small enough, and their own copies, one original.
func join(originals []int, groups [][]int, class func(int) int) []int {
	sizes, joined := map[int]int{}, slices.Clone(originals)
	for _, i := range slices.Concat(groups...) {
		sizes[class(i)]++
	}
	for _, group := range groups {
		members, still := map[int]int{}, len(group) > mostCopies
		for _, i := range group {
			members[class(i)]++
			still = still || 2*members[class(i)] > sizes[class(i)]
		}
		for i := 0; i < len(group) && !still; i++ {
			joined[group[i]] = slices.Min(group)
		}
	}
	for i, original := range originals {
		joined[i] = joined[original]
	}
	return joined
}
