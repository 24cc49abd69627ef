package training

import (
	"slices"

	"github.com/fishervec/fishervec/internal/detector/metric"
)

// fold marks the images that one solve leaves out, and the next pass validates on. Copies share their original's.
type fold []bool

const (
	fifths = 5
	// enoughHeldOut objects calibrate a class. Each further fold costs a solve.
	enoughHeldOut = 30
	// The objects of one photo share its light and its labeller's care, so
	// calibration also wants enoughImages, unless each class has plentyHeldOut objects.
	enoughImages, plentyHeldOut = 20, 150
)

func (j *Job) isOriginal(image int) bool { return j.originals[image] == image }

// validates says whether a fold's pass visits an image. A copy would only count the same objects again.
func (j *Job) validates(f fold, image int) bool { return f[image] && j.isOriginal(image) }

// drawFolds draws a fold, and more until they hold enough to calibrate on.
func (j *Job) drawFolds() []fold {
	folds := []fold{j.drawFold(nil)}
	for len(folds) < fifths && j.wantsMore(folds) {
		next := j.drawFold(folds)
		if !slices.Contains(next, true) {
			break
		}
		folds = append(folds, next)
	}
	return folds
}

func (j *Job) wantsMore(folds []fold) bool {
	_, all := j.tally(func(int) bool { return true })
	images, held := j.tally(func(image int) bool { return inAny(folds, image) })
	if len(folds) < j.Plan.Folds && mostHave(all, fewExamples) && !mostHave(held, enoughHeldOut) {
		return true
	}
	starved := false // a class that is worth learning is all but missing from the folds
	objects := 0
	for class, n := range all {
		starved, objects = starved || n >= fewExamples && held[class] < metric.EnoughToJudge, objects+held[class]
	}
	return j.Plan.Folds != 1 &&
		(starved || objects < enoughHeldOut || images < enoughImages && slices.Min(held) < plentyHeldOut)
}

func inAny(folds []fold, image int) bool {
	return slices.ContainsFunc(folds, func(f fold) bool { return f[image] })
}

// drawFold marks a fifth of the originals that is in no earlier fold, but at most half of any class's.
func (j *Job) drawFold(earlier []fold) fold {
	present, images := make([][]int, len(j.images)), make([]int, len(j.classes))
	for i, im := range j.images {
		for class, name := range j.classes {
			if classes := &present[j.originals[i]]; HasExample(im, name) && !slices.Contains(*classes, class) {
				*classes, images[class] = append(*classes, class), images[class]+1
			}
		}
	}
	held, taken, wanted := make(fold, len(j.images)), make([]int, len(j.classes)), j.foldSize(len(earlier))
	isSpent := func(class int) bool { return taken[class] == images[class]/2 }
	for _, i := range j.random(forHoldOut, 0).Perm(len(j.images)) {
		if wanted > 0 && j.isOriginal(i) && !inAny(earlier, i) && !slices.ContainsFunc(present[i], isSpent) {
			held[i] = true
			wanted--
			for _, class := range present[i] {
				taken[class]++
			}
		}
	}
	for i, original := range j.originals {
		held[i] = held[original]
	}
	return held
}

// foldSize is a fifth, rounded down, or one image.
// The last two folds, which few large sets need, share what that leaves over.
func (j *Job) foldSize(index int) int {
	images, _ := j.tally(func(int) bool { return true })
	if images < fifths {
		return 1
	}
	over := images % fifths
	return images/fifths + [fifths]int{3: over / 2, 4: over - over/2}[index]
}

// tally counts the originals among some of the images, and each class's examples in them.
func (j *Job) tally(among func(image int) bool) (images int, objects []int) {
	named := map[string]int{}
	for i, im := range j.images {
		if !j.isOriginal(i) || !among(i) {
			continue
		}
		images++
		for _, o := range im.Objects {
			if isExample(o) {
				named[o.Class]++
			}
		}
	}
	for _, class := range j.classes {
		objects = append(objects, named[class])
	}
	return images, objects
}

// mostHave says whether over half of the counts reach n.
func mostHave(counts []int, n int) bool {
	enough := 0
	for _, count := range counts {
		if count >= n {
			enough++
		}
	}
	return 2*enough > len(counts)
}

// validatedFold is the fold that a stage's validation pass visits: the one that its model has not seen.
func (j *Job) validatedFold(index int) int { return j.stages[index-1].fold }
