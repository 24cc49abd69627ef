package dataset

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Options says which images of a dataset to read. The zero value reads all.
type Options struct {
	// Split is one of the dataset's own, or "" or "all" for every image.
	// "trainval" and "train", or "test" and "val", also find the dataset's
	// splits under their other usual names; in a dataset without splits they
	// are the two sides of a hold-out of one fifth.
	Split string
	// Images is the folder of images, if it is not in a usual place.
	Images string
	// Seed chooses the hold-out.
	Seed uint64
	// SkipBadLabels makes a missing or unreadable annotation a Problem, and
	// leaves its image out. Otherwise it is an error.
	SkipBadLabels bool
}

// Open reads a dataset from its folder, a COCO JSON file, a YOLO data.yaml or
// .data file, or a list of images. It reads every image's header, and clips
// the boxes to it. A missing or unreadable image stays in the set, so that its
// objects count as missed: it is among the Problems, and its Load fails.
func Open(path string, o Options) (*Set, error) {
	src, err := discover(path, o.Images)
	if err != nil {
		return nil, inFile(path, err)
	}
	samples, note, err := src.pick(path, o)
	if err != nil {
		return nil, inFile(path, err)
	}
	if len(samples) == 0 {
		return nil, inFile(path, fmt.Errorf("no images in the split %q", o.Split))
	}
	set := &Set{Format: src.format, Note: note, Problems: src.problems, categories: src.categories}
	if src.hasSplits() {
		set.Splits = splitNames(src.parts)
	}
	if err := set.fill(samples, o.SkipBadLabels); err != nil {
		return nil, err
	}
	set.nameImages()
	set.listClasses(path, o.Split == "" || o.Split == "all")
	return set, nil
}

// source is a dataset whose files are found but not yet read.
type source struct {
	format     string
	parts      []part
	categories []category // the classes that it declares; whole once its parts are read
	problems   []Problem
	unlabelled []string // images that may have no annotation
}

// sample is one image of a source.
type sample struct {
	name  string // what the dataset calls the image
	label string // the file that labels it
	read  func() (labels, error)
}

// category is a declared class.
type category struct {
	name string
	id   cocoID
	root bool // a heading for other classes
}

func (src *source) hasSplits() bool {
	return slices.ContainsFunc(src.parts, func(p part) bool { return p.role != noRole })
}

func (src *source) pick(path string, o Options) (samples []sample, note string, err error) {
	if o.Split == "" || o.Split == "all" {
		samples, err = gather(src.parts)
		return samples, "", err
	}
	if chosen, note := choose(src.parts, o.Split); len(chosen) > 0 {
		samples, err = gather(chosen)
		return samples, note, err
	}
	side := roleOf(o.Split)
	if side == noRole || src.hasSplits() {
		return nil, "", fmt.Errorf("no split named %q; the choices are: %s", o.Split, some(append(splitNames(src.parts), "all")))
	}
	if samples, err = gather(src.parts); err != nil || len(samples) == 0 {
		return nil, "", err
	}
	if own := ownRole(path); own != noRole {
		return samples, fmt.Sprintf("%s is itself a %s split: using all its %d images", path, own, len(samples)), nil
	}
	samples, note = holdOut(samples, side, o.Seed)
	return samples, note, nil
}

// ownRole recognises a path that leads to one split of a larger dataset.
func ownRole(path string) role {
	dir := path
	if !isFolder(path) {
		if r := fileRole(filepath.Base(path)); r != noRole {
			return r
		}
		dir = filepath.Dir(path)
	}
	if name := baseName(dir); isImageFolder(name) || name == "labels" {
		dir = parent(dir)
	}
	return roleOf(baseName(dir))
}

// gather takes an image once, though it is in several parts.
func gather(parts []part) ([]sample, error) {
	var all []sample
	seen := map[[2]string]bool{}
	for _, p := range parts {
		samples, err := p.samples()
		if err != nil {
			return nil, err
		}
		for _, s := range samples {
			if key := [2]string{s.label, s.name}; !seen[key] {
				seen[key] = true
				all = append(all, s)
			}
		}
	}
	return all, nil
}

func (s *Set) fill(samples []sample, skipBadLabels bool) error {
	const mostErrors = 10
	var failures []error
	for _, sample := range samples {
		l, err := sample.read()
		if err == nil {
			im, problems := l.align(sample.label)
			s.Images, s.Problems = append(s.Images, im), append(s.Problems, problems...)
			continue
		}
		failure, _ := errors.AsType[*fileError](inFile(sample.label, err))
		failures = append(failures, failure)
		s.Problems = append(s.Problems, Problem{failure.file, failure.cause.Error() + "; its image is left out"})
	}
	if len(failures) == 0 || skipBadLabels && len(s.Images) > 0 {
		return nil
	}
	if more := len(failures) - mostErrors; more > 0 {
		failures = append(failures[:mostErrors], fmt.Errorf("and %d more annotations cannot be read", more))
	}
	return errors.Join(failures...)
}

// nameImages gives each image its stem as an ID, with as many folders, and
// then the extension, as it takes to tell it from the others.
func (s *Set) nameImages() {
	groups := map[string][]int{}
	for i, im := range s.Images {
		groups[stem(im.Path)] = append(groups[stem(im.Path)], i)
	}
	for name, group := range groups {
		shared := folders(s.Images[group[0]].Path)
		for _, i := range group {
			shared = shared[:sharedStart(shared, folders(s.Images[i].Path))]
		}
		uses := map[string]int{}
		for _, i := range group {
			im := &s.Images[i]
			im.ID = strings.Join(append(folders(im.Path)[len(shared):], name), "/")
			if uses[im.ID]++; uses[im.ID] > 1 {
				im.ID = fmt.Sprintf("%s~%d", im.ID, uses[im.ID])
			}
		}
	}
}

// listClasses sorts the classes by name, so that every export of a dataset
// trains the same model.
func (s *Set) listClasses(path string, whole bool) {
	used := map[string]bool{}
	for _, im := range s.Images {
		for _, object := range im.Objects {
			used[object.Class] = true
		}
	}
	s.Classes = slices.Sorted(maps.Keys(used))
	spelling := map[string]string{}
	for _, class := range s.Classes {
		if other, ok := spelling[strings.ToLower(class)]; ok {
			s.Problems = append(s.Problems, Problem{path, fmt.Sprintf("the classes %q and %q differ only in case; they are kept apart", other, class)})
		}
		spelling[strings.ToLower(class)] = class
	}
	var unused []string
	for _, c := range s.categories {
		if !used[c.name] && !c.root {
			used[c.name] = true
			unused = append(unused, c.name)
		}
	}
	if len(unused) > 0 {
		where := map[bool]string{true: "the dataset", false: "this split"}[whole]
		s.Problems = append(s.Problems, Problem{path, fmt.Sprintf("classes with no objects in %s are left out: %s", where, some(unused))})
	}
}
