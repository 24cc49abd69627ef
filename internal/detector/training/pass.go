package training

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
)

// pass writes the files of those images that do not have whole ones.
func (j *Job) pass(ctx context.Context, index int, images []int) (err error) {
	s := j.stages[index]
	images = slices.DeleteFunc(images, func(i int) bool { return j.folder.whole(j.folder.examples(s, i)) })
	if len(images) == 0 {
		return nil
	}
	model, err := j.model(ctx, index-1)
	if err != nil {
		return err
	}
	plan, err := PlanOf(model)
	if err != nil {
		return err
	}
	if j.budget.Pixels == nil { // A shard measures only its own images.
		if err := j.fitBudget(ctx, plan, images); err != nil {
			return err
		}
	}
	if s.kind == miningPass {
		// Mining keeps only the few hardest windows, but they may be any that are within the margin.
		r := &model.Regression
		r.Windows, r.Least, model.Dense.MinMargin = r.Windows/2, r.Least/2, min(model.Dense.MinMargin, -1)
	}
	d, err := detector.Load(j.device, model)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	step := j.Monitor.Stage(s.title, len(images))
	return j.device.Pool().Try(ctx, len(images), func(i int) error {
		defer step()
		return j.budget.withImage(images[i], func() error {
			photo, usable, err := j.photo(images[i], model.Scale)
			if err != nil {
				return err
			}
			var out exampleFile
			defer out.close()
			if usable {
				if err := j.visit(ctx, d, plan, s, images[i], photo, &out); err != nil {
					return fmt.Errorf("%s: %w", j.images[images[i]].Path, err)
				}
			}
			return out.save(j.folder.examples(s, images[i]))
		})
	})
}

func (j *Job) visit(
	ctx context.Context, d *detector.Detector, plan *Plan, s stage, image int, photo detector.Photo, out *exampleFile,
) (err error) {
	m, plain := d.Model(), j.plainView(image, photo)
	if plain.windows, err = j.proposals(image, photo, &m.Architecture); err != nil {
		return err
	}
	if s.kind == validationPass {
		out.labels, err = validate(ctx, d, plain)
		return err
	}
	random, quota := j.random(forExamples+s.round, image), newQuota(plan, len(j.images))
	for _, how := range viewsOf(plan, s, image, random) {
		j.budget.Clear(image)
		v, ranked := plain.seen(how), make([][]detector.Candidate, len(m.Classes))
		for index, tile := range m.Tiles(v.photo) {
			p := picker{view: v.around(tile), tile: tile, plan: plan, quota: quota.in(tile), random: random}
			err := d.WithScene(tile, func(scene *detector.Scene) error {
				searches, err := p.collect(ctx, scene, s.kind, out)
				detector.Merge(ranked, searches, index)
				return err
			})
			if err == nil {
				err = out.spill(j.folder.run)
			}
			if err != nil {
				return err
			}
		}
		if m.Rescorer != nil && s.kind == miningPass {
			p := cropPicker{view: plain, plan: plan, random: j.random(forRescorer+s.round, image)}
			back := func(b dataset.Box) dataset.Box { return photo.Unseen(how, b) }
			p.mine(ranked, back, cropQuota(plan, len(m.Classes), len(j.images)))
			if err := p.encode(d, out); err != nil {
				return err
			}
		}
	}
	for _, c := range plain.closeUps(m, plan, quota.closeUps, random) {
		p := picker{view: c.view, tile: c.tile, plan: plan, random: random}
		err := d.WithScene(c.tile, func(scene *detector.Scene) error {
			return errors.Join(p.pickCloseUp(scene, c, s.kind), p.encode(scene, out))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// collect stores a tile's examples. Mining also returns what the model found there.
func (p *picker) collect(
	ctx context.Context, scene *detector.Scene, kind passKind, out *exampleFile,
) (searches []detector.Search, err error) {
	first := firstStagePicker{picker: p, search: scene.FirstStage()}
	if kind == seedPass {
		p.seed(slices.Concat(p.tile.Own(p.windows), first.seed()))
		return nil, errors.Join(p.encode(scene, out), first.encode(out))
	}
	windows, err := scene.Candidates(p.windows)
	if err == nil {
		searches, err = scene.Search(ctx, windows)
	}
	if err != nil {
		return nil, err
	}
	for class, search := range searches {
		p.mine(class, search)
	}
	if first.mine(); p.plan.SharedNegatives {
		if err := p.keepHardest(scene); err != nil {
			return nil, err
		}
	}
	return searches, errors.Join(p.encode(scene, out), first.encode(out))
}

// encodeBatch bounds the float vectors that are alive at once.
const encodeBatch = 32

// encode stores each picked window once.
func (p *picker) encode(scene *detector.Scene, out *exampleFile) error {
	var windows []dataset.Box
	uses := map[dataset.Box][]label{}
	for _, l := range p.labels {
		if uses[l.Window] == nil {
			windows = append(windows, l.Window)
		}
		l.Shape = scene.Tile.Shape(l.Window)
		uses[l.Window] = append(uses[l.Window], l)
	}
	for batch := range slices.Chunk(windows, encodeBatch) {
		encoded, err := scene.Encode(batch)
		if err != nil {
			return err
		}
		for i, x := range encoded {
			out.add(x, scene.Template(batch[i]), uses[batch[i]])
		}
	}
	return nil
}
