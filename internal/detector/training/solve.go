package training

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

func (j *Job) solve(ctx context.Context, index int) (*detector.Model, error) {
	if index == 0 {
		return j.firstModel(ctx)
	}
	m, err := j.model(ctx, index-1)
	if err != nil {
		return nil, err
	}
	s := solver{Job: j, index: index, stage: j.stages[index]}
	if s.plan, err = PlanOf(m); err != nil {
		return nil, err
	}
	stronger := s.stage.regularises
	if s.stage.kind == validationPass && !stronger {
		if s.validations, err = j.validations(ctx, index); err != nil {
			return nil, err
		}
		stronger = j.stages[s.validations[0]-1].regularises
	}
	if stronger {
		s.plan.regularise()
	}
	if stronger && s.stage.isFinal() {
		if err := s.plan.recordIn(m); err != nil {
			return nil, err
		}
		j.Monitor.Note("stronger regularisation did better on the held-out images, and is used; " +
			"some objects may lack a label")
	}
	if s.stage.prunes {
		if err := s.run(ctx, "choosing blocks", forClasses(m, s.selectBlocks)); err != nil {
			return nil, err
		}
	}
	var tasks []task
	if m.Shared != nil {
		// Mining adds few regression examples, so the rounds between share the first regressors.
		if m.Regression.Steps > 0 && (s.stage.kind != miningPass || s.stage.holdsOut || s.stage.prunes) {
			tasks = append(tasks, forShared(m, s.regress))
		}
		if tasks = append(tasks, forShared(m, s.classifyFirstStage)); s.stage.isFinal() {
			tasks = append(tasks, forShared(m, s.trimSurvivors))
		}
	}
	if !s.stage.prunes || !j.Pruning.LassoOnly {
		tasks = append(tasks, forClasses(m, s.classify)...)
	}
	if m.Rescorer != nil && (s.isKept() || s.stage.prunes) {
		tasks = append(tasks, forClasses(m.Rescorer, s.learnRescorer)...)
	}
	if s.stage.isFinal() {
		tasks = append(tasks, forClasses(m, s.calibrate)...)
	}
	return m, s.run(ctx, fmt.Sprintf("solving, %d of %d", index, j.Passes()), tasks)
}

// solver is one stage's solve.
type solver struct {
	*Job
	plan        *Plan // with what the first stage chose
	index       int
	stage       stage
	validations []int // for each fold so far, the stage whose pass validated it
}

// task learns one part of a model from examples of a head and class, and leaves the rest to tasks that run beside it.
type task struct {
	head  *detector.Head
	class detector.Class
	learn func(context.Context, *examples) error
}

// forClasses makes a task for each class, which learns a part of it into out.
func forClasses(
	m *detector.Model, learn func(ctx context.Context, e *examples, class int, out *detector.Class) error,
) (tasks []task) {
	for class, before := range m.Classes {
		tasks = append(tasks, task{&m.Head, before, func(ctx context.Context, e *examples) error {
			return learn(ctx, e, class, &m.Classes[class])
		}})
	}
	return tasks
}

// forShared makes a task that learns a part of the shared locator.
func forShared(m *detector.Model, learn func(context.Context, *examples, *detector.Locator) error) task {
	return task{&m.Head, m.AnyClass(), func(ctx context.Context, e *examples) error { return learn(ctx, e, m.Shared) }}
}

func (s solver) run(ctx context.Context, title string, tasks []task) error {
	step, limit, shared := s.Monitor.Stage(title, len(tasks)), s.budget.limiter(), cmp.Or(s.budget.keptCache, newCache(s.budget.cacheBytes))
	return s.device.Pool().Try(ctx, len(tasks), func(i int) error {
		defer step()
		return limit(func() error {
			e := newExamples(tasks[i].head, s.plan, tasks[i].class, shared)
			defer e.close()
			return tasks[i].learn(ctx, e)
		})
	})
}

// labels reads a class's labels with one of the roles from a stage's pass, but for a fold's if one is given.
func (j *Job) labels(ctx context.Context, index, class int, roles role, without fold) (all []storedLabel, err error) {
	for _, image := range j.share(index, 0, 1) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if without != nil && without[image] {
			continue
		}
		found, err := readLabels(j.folder.examples(j.stages[index], image), class, roles)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// list finds a class's windows with one of the roles, from every pass so far.
func (s solver) list(ctx context.Context, class int, roles role) (all []storedLabel, err error) {
	var without fold
	if s.stage.holdsOut {
		without = s.folds[s.stage.fold]
	}
	for index := 1; index <= s.index; index++ {
		found, err := s.labels(ctx, index, class, roles, without)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (s solver) fill(ctx context.Context, e *examples, class int, roles role) error {
	found, err := s.list(ctx, class, roles)
	e.add(found)
	return err
}

func (s solver) classify(ctx context.Context, e *examples, class int, out *detector.Class) (err error) {
	if err := s.fill(ctx, e, class, positive|negative); err != nil {
		return err
	}
	if !s.stage.holdsOut && !slices.Contains(e.signs(), 1) {
		return fmt.Errorf("class %q has no examples in an image that can be read", e.class.Name)
	}
	if out.Classifier, err = s.fitSVM(ctx, e, s.plan.C); err != nil || s.plan.OverlapWeight == 0 || !s.isKept() {
		return err
	}
	return s.blendOverlap(ctx, e, class, &out.Classifier)
}

// overlapMargin is the margin that a window with that overlap should have: -1 up to 0.3, and 1 at 0.8.
func overlapMargin(overlap float64) float64 { return min(max((overlap-0.55)/0.25, -1), 1.4) }

// blendOverlap moves a classifier towards a ridge regression of its examples' overlaps,
// and those between its positives and negatives, so that a tighter box ranks higher.
func (s solver) blendOverlap(ctx context.Context, e *examples, class int, classifier *svm.Weights) error {
	between, err := s.list(ctx, class, regression)
	if err != nil {
		return err
	}
	e.add(slices.DeleteFunc(between, func(l storedLabel) bool { return l.Role != regression }))
	overlaps, err := s.fitOverlaps(ctx, e, s.ridgeEpochs())
	if err != nil {
		return err
	}
	blend := func(to, from []float32) {
		for i, w := range from {
			to[i] += float32(s.plan.OverlapWeight) * (w - to[i])
		}
	}
	blend(classifier.Blocks, overlaps.Blocks)
	blend(classifier.Dense, overlaps.Dense)
	return nil
}

// fitOverlaps is a ridge regression of each example's overlapMargin.
func (s solver) fitOverlaps(ctx context.Context, e *examples, epochs int) (svm.Weights, error) {
	targets := make([][]float64, e.Len())
	for i, l := range e.stored {
		targets[i] = []float64{overlapMargin(l.Overlap)}
	}
	models, err := svm.Ridge(ctx, e.shape, e, targets, []svm.Prior{{}}, epochs, s.plan.Ridge, s.Seed)
	e.unweigh(models...)
	return models[0], err
}

func (s solver) classifyFirstStage(ctx context.Context, e *examples, out *detector.Locator) (err error) {
	if err := s.fill(ctx, e, anyClass, firstPositive|firstNegative); err != nil {
		return err
	}
	e.forFirstStage(s.plan.FirstStageShape())
	out.FirstStage, err = s.fitSVM(ctx, e, s.plan.FirstStageC)
	return err
}

// isKept says whether the stage's models are measured or saved, and do more than choose examples.
func (s solver) isKept() bool { return s.stage.holdsOut || s.stage.isFinal() }

func (s solver) ridgeEpochs() int {
	switch {
	case !s.plan.RoughSolves:
		return 10
	case s.stage.isFinal():
		return 6
	}
	return 3
}

func (s solver) fitSVM(ctx context.Context, e *examples, c float64) (svm.Weights, error) {
	fit := svm.Classify
	if s.plan.RoughSolves {
		fit = svm.ClassifyRoughly
	}
	w, converged, err := fit(ctx, e.shape, e, e.signs(), c, s.Seed)
	if err == nil && !converged {
		whose := "the first stage"
		if e.class.Name != "" {
			whose = fmt.Sprintf("class %q", e.class.Name)
		}
		s.Monitor.Warn(fmt.Errorf("an SVM of %s stopped before it converged; look for contradictory labels, "+
			"or lower --cost", whose))
	}
	e.unweigh(w)
	return w, err
}

func (s solver) selectBlocks(ctx context.Context, e *examples, class int, out *detector.Class) (err error) {
	if err := s.fill(ctx, e, class, positive|negative); err != nil {
		return err
	}
	// A root block pools the whole window, as much work as all its cells, so it has to earn more to stay.
	cost := slices.Repeat([]float64{1}, s.plan.Blocks())
	for _, channel := range s.plan.Parts() {
		for b := range channel.Components {
			cost[channel.First+b] = float64(s.plan.Grid)
		}
	}
	keep := max(1, int(math.Round(s.Pruning.Keep*float64(len(cost)))))
	out.BlockMask, out.Classifier, err = svm.Select(ctx, s.plan.Shape(), e, e.signs(), cost, keep, s.Seed)
	e.unweigh(out.Classifier)
	return err
}
