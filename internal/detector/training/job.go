// Package training learns a detector in stages. A stage is a pass over the
// images, which can be sharded, and then a solve. Each result is a file in the
// work folder, and the next stage reads only those files, so a resumed or
// sharded run writes the same model as an unbroken one.
package training

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/descriptors"
)

// Options say what to train, and where.
type Options struct {
	Plan    *Plan
	Seed    uint64
	WorkDir string
	Memory  int64 // bytes; 0 is memory.DefaultLimit
	Monitor *progress.Monitor
	Pruning *Pruning
	Kinds   feature.Kinds // of the plan's descriptors; nil for the built-in ones
	// OnAdvice, unless nil, hears what makes a poor detector likely, with a remedy.
	OnAdvice func(string)
	// OnValidation, unless nil, hears how each class fared once the model is finished.
	OnValidation func([]Validation)
}

// Pruning retrains a model on a share of its blocks. Its plan replaces the options'.
type Pruning struct {
	Model *detector.Model
	Keep  float64
	// LassoOnly stops at the group lasso's own uncalibrated classifier, to show what retraining is worth.
	LassoOnly bool
}

// Job is one training run.
type Job struct {
	Options
	device    *feature.Device
	images    []dataset.Image
	originals []int // for each image, the first that holds its picture
	classes   []string
	folds     []fold
	stages    []stage
	folder    *folder // once a step has begun
	budget    budget
	warned    sync.Map // of image indices
}

// stage is a pass, unless it is the first, and a solve. The names are those of their files.
type stage struct {
	pass, model string
	title       string
	kind        passKind
	round       int
	prunes      bool // its solve chooses the kept blocks
	holdsOut    bool // its solve leaves a fold out
	fold        int  // which one
	regularises bool // its solve tries stronger regularisation
}

// isFinal says whether its solve calibrates the model, and learns from every image.
func (s stage) isFinal() bool { return s.kind == validationPass && !s.holdsOut }

type passKind int

const (
	noPass passKind = iota
	seedPass
	miningPass
	validationPass
)

// New checks the options and the labels. It reads images only as far as it must to find copies.
func New(dev *feature.Device, set *dataset.Set, o Options) (j *Job, err error) {
	j = &Job{Options: o, device: dev, images: set.Images, classes: set.Classes}
	if j.Kinds == nil {
		j.Kinds = descriptors.Known()
	}
	if p := o.Pruning; p != nil {
		if within := p.Keep > 0 && p.Keep <= 1; !within {
			return nil, fmt.Errorf("the share to keep is %v; it must be over 0 and at most 1", p.Keep)
		}
		if j.Plan, err = PlanOf(p.Model); err != nil {
			return nil, err
		}
		j.Plan.shareLocator(p.Model)
		j.classes = nil
		for _, c := range p.Model.Classes {
			j.classes = append(j.classes, c.Name)
		}
	}
	if len(j.classes) == 0 {
		return nil, errors.New("the dataset has no labelled objects")
	}
	if err := j.Plan.Check(); err != nil {
		return nil, err
	}
	if err := cmp.Or(j.Plan.CheckClasses(len(j.classes)), j.checkClasses()); err != nil {
		return nil, err
	}
	j.originals = set.Originals()
	j.folds = j.drawFolds()
	j.stages = j.schedule()
	if j.budget, err = j.firstBudget(); err != nil {
		return nil, err
	}
	return j, nil
}

func isExample(o dataset.Object) bool { return !o.Difficult && !o.Crowd && o.Box.Area() > 0 }

// HasExample says whether a class can learn from an image's objects.
func HasExample(im dataset.Image, class string) bool {
	return slices.ContainsFunc(im.Objects, func(o dataset.Object) bool { return o.Class == class && isExample(o) })
}

// countExamples counts those of the classes that are learnt.
func (j *Job) countExamples(im dataset.Image) (n int) {
	for _, o := range im.Objects {
		if isExample(o) && slices.Contains(j.classes, o.Class) {
			n++
		}
	}
	return n
}

func (j *Job) checkClasses() error {
	for i, class := range j.classes {
		if slices.Contains(j.classes[:i], class) {
			return fmt.Errorf("class %q is listed twice", class)
		}
		if !slices.ContainsFunc(j.images, func(im dataset.Image) bool { return HasExample(im, class) }) {
			return fmt.Errorf("class %q has no examples, other than difficult or crowd ones", class)
		}
	}
	return nil
}

// random returns the generator for one purpose and item, which no other draws from.
func (j *Job) random(purpose, item int) *rand.Rand {
	return rand.New(rand.NewPCG(j.Seed, uint64(purpose)<<32|uint64(item)))
}

// The purposes of random numbers. Mining adds its round to forExamples and forRescorer.
const (
	forHoldOut = iota
	forVocabulary
	forPatches
	forExamples
	forCrops    = 1 << 16
	forRescorer = 1 << 17
)

func (j *Job) schedule() []stage {
	stages := []stage{
		{model: "vocabulary"}, {pass: "examples", model: "examples", title: "collecting examples", kind: seedPass},
	}
	mining := func(round, rounds int, suffix string) stage {
		name := fmt.Sprintf("mining-%d%s", round, suffix)
		title := fmt.Sprintf("mining, round %d of %d", round, rounds)
		return stage{pass: name, model: name, title: title, kind: miningPass, round: round}
	}
	rounds, suffix := j.Plan.Rounds, ""
	for round := 1; round <= j.Plan.Rounds; round++ {
		if j.Pruning != nil {
			rounds = j.Plan.Rounds + 1
		}
		stages = append(stages, mining(round, rounds, ""))
	}
	if p := j.Pruning; p != nil {
		// The stages so far do not depend on the share, so a curve over shares runs them once.
		suffix = fmt.Sprintf("-keep-%v", p.Keep)
		last := &stages[len(stages)-1]
		last.prunes, last.model = true, last.model+suffix
		if p.LassoOnly {
			last.model += "-lasso"
			return stages
		}
		stages = append(stages, mining(j.Plan.Rounds+1, j.Plan.Rounds+1, suffix))
	}
	stages[len(stages)-1].holdsOut = true
	if j.comparesRegularisation() {
		stages = append(stages, stage{
			pass: "comparison", model: "regularised", title: "choosing regularisation", kind: validationPass,
			holdsOut: true, regularises: true,
		})
	}
	for fold := 1; fold < len(j.folds); fold++ {
		name, title := fmt.Sprintf("fold-%d%s", fold, suffix), fmt.Sprintf("cross-validating, fold %d of %d", fold,
			len(j.folds))
		stages = append(stages,
			stage{pass: name, model: name, title: title, kind: validationPass, holdsOut: true, fold: fold})
	}
	return append(stages,
		stage{pass: "validation" + suffix, model: "final" + suffix, title: "calibrating", kind: validationPass})
}
