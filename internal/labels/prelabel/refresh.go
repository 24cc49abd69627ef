package prelabel

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/seq"
)

// takeUnchanged adds the images that have a file of their own under the root, in the writer's
// format, that is still as it was pre-labelled. Their new labels go to that file.
func (p planner) takeUnchanged(images []string) {
	unchanged := map[string]string{}
	for _, l := range p.inRoot {
		if name, under := paths.Within(p.root, l.label); under && l.format == p.format && p.prelabels.IsUnchanged(l.label) {
			unchanged[p.key(l.image)] = filepath.Join(p.dir, name)
		}
	}
	chosen := seq.SetOf(p.images)
	p.images = seq.Filter(images, func(image string) bool {
		defer delete(chosen, image)
		file, isUnchanged := unchanged[p.key(image)]
		if delete(unchanged, p.key(image)); isUnchanged {
			p.files[image], p.replaceable[file] = file, true
		}
		return isUnchanged || chosen[image]
	})
}

// forgetCOCOFile lets the plan go on as if a file that is still as it was pre-labelled were not there.
// It returns the images that the file labels, and what is left of those known to need no labels.
func (p *planner) forgetCOCOFile(labelled map[string]bool) (held []string, rest map[string]bool) {
	file := p.cwd.Absolute(p.cocoFile)
	if !p.prelabels.IsUnchanged(file) {
		return nil, labelled
	}
	isOfFile := func(l labelling) bool { return p.key(l.label) == p.key(file) }
	held = seq.Map(seq.Filter(p.inRoot, isOfFile), func(l labelling) string { return p.key(l.image) })
	p.inRoot, p.found = slices.DeleteFunc(p.inRoot, isOfFile), slices.DeleteFunc(p.found, isOfFile)
	p.present = slices.DeleteFunc(p.present, func(other string) bool { return other == file })
	p.replaceable[p.cocoFile] = true
	isHeld, rest := seq.SetOf(held), maps.Clone(labelled)
	maps.DeleteFunc(rest, func(image string, _ bool) bool { return isHeld[p.key(image)] })
	return held, rest
}

// checkKept refuses to replace a COCO file by one without an image that would then have no labels.
func (p planner) checkKept(held []string) error {
	kept := seq.SetOf(seq.Map(p.images, p.key))
	for _, l := range p.found {
		kept[p.key(l.image)] = true
	}
	if at := slices.IndexFunc(held, func(image string) bool { return !kept[image] }); at >= 0 {
		return fmt.Errorf("%s is refreshed whole, and also labels %s; name all its images", p.cocoFile, held[at])
	}
	return nil
}
