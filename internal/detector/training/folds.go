package training

import "slices"

// fold marks the images that one solve leaves out, and the next pass validates on.
type fold []bool

// enoughHeldOut objects calibrate a class. Each further fold costs a solve.
const enoughHeldOut = 30

// drawFolds draws a fold, and as many more as the recipe allows until most classes have enough objects in them.
func (j *Job) drawFolds() []fold {
	folds := []fold{j.drawFold(nil)}
	if !j.mostClassesHave(fewExamples, func(int) bool { return true }) {
		return folds // Calibration cannot make such a model useful.
	}
	for len(folds) < j.Recipe.Folds && !j.mostClassesHave(enoughHeldOut, func(image int) bool { return inAny(folds, image) }) {
		next := j.drawFold(folds)
		if !slices.Contains(next, true) {
			break
		}
		folds = append(folds, next)
	}
	return folds
}

func inAny(folds []fold, image int) bool {
	return slices.ContainsFunc(folds, func(f fold) bool { return f[image] })
}

// drawFold marks a fifth of the images that is in no earlier fold, but at most half of any class's.
func (j *Job) drawFold(earlier []fold) fold {
	spare := map[string]int{}
	for _, im := range j.images {
		for _, class := range j.classes {
			if hasExample(im, class) {
				spare[class]++
			}
		}
	}
	for class := range spare {
		spare[class] /= 2
	}
	held, wanted := make(fold, len(j.images)), len(j.images)/5
	for _, i := range j.random(forHoldOut, 0).Perm(len(j.images)) {
		present := slices.DeleteFunc(slices.Clone(j.classes), func(class string) bool { return !hasExample(j.images[i], class) })
		if wanted > 0 && !inAny(earlier, i) && !slices.ContainsFunc(present, func(class string) bool { return spare[class] == 0 }) {
			held[i] = true
			wanted--
			for _, class := range present {
				spare[class]--
			}
		}
	}
	return held
}

// mostClassesHave says whether over half of the classes have n examples among some of the images.
func (j *Job) mostClassesHave(n int, among func(image int) bool) bool {
	objects := map[string]int{}
	for i, im := range j.images {
		for _, o := range im.Objects {
			if isExample(o) && among(i) {
				objects[o.Class]++
			}
		}
	}
	enough := 0
	for _, class := range j.classes {
		if objects[class] >= n {
			enough++
		}
	}
	return 2*enough > len(j.classes)
}

// validatedFold is the fold that a stage's validation pass visits: the one that its model has not seen.
func (j *Job) validatedFold(index int) int { return j.stages[index-1].fold }
