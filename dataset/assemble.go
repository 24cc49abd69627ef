package dataset

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/internal/labels"
	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/problem"
	"github.com/fishervec/fishervec/internal/labels/record"
	"github.com/fishervec/fishervec/internal/labels/seq"
	"github.com/fishervec/fishervec/internal/labels/source"
)

// fill reads the samples' labels and their images' headers.
func (s *Set) fill(samples []source.Sample, skipBadLabels bool) (problem.List, error) {
	var found problem.List
	var failures []Problem
	fatal := false
	type origin struct {
		file    string
		objects []Object
	}
	firsts, cwd := map[string]origin{}, paths.GetWorkingDir()
	prelabels, unchanged := record.Prelabels{}, map[string]bool{} // One file may label every image.
	for _, sample := range samples {
		l, err := sample.Read()
		if err != nil {
			named, _ := errors.AsType[*problem.FileError](problem.InFile(sample.File(), err))
			failure := Problem{named.File, sample.Place + named.Cause.Error()}
			if len(failures) == 0 || failures[len(failures)-1] != failure {
				failures = append(failures, failure)
				found.Add(problem.LosesData, failure.File, "%s; left out", failure.Message)
			}
			fatal = fatal || !skipBadLabels && !errors.Is(err, labels.ErrNotVOC)
			continue
		}
		l = sample.Align(l)
		im := Image{Path: sample.Image.Path, Width: l.Size.X, Height: l.Size.Y, cocoID: sample.ID, failure: l.Err}
		im.Objects = seq.Map(l.Objects, func(o labels.Object) Object { return Object(o) })
		if _, known := unchanged[sample.Label]; !known {
			unchanged[sample.Label] = prelabels.IsUnchanged(sample.Label)
		}
		im.Prelabelled = unchanged[sample.Label]
		first, twice := firsts[cwd.Absolute(im.Path)]
		switch {
		case !twice || sample.Image.Err != nil:
			firsts[cwd.Absolute(im.Path)] = origin{sample.File(), im.Objects}
		case first.file == sample.File() && sample.ID != "": // detections refer to each id
			found.Add(problem.LosesData, sample.File(), "%sthe image is listed twice", sample.Place)
		case slices.Equal(first.objects, im.Objects):
			found.Add(problem.Mended, sample.File(), "%sits image is already labelled alike by %s; left out",
				sample.Place, first.file)
			continue
		default:
			found.Add(problem.LosesData, sample.File(), "%sits image is already labelled by %s; left out",
				sample.Place, first.file)
			continue
		}
		s.Images, found = append(s.Images, im), append(found, l.Remarks...)
	}
	if fatal || len(s.Images) == 0 {
		return nil, asError(failures)
	}
	return found, nil
}

func asError(failures []Problem) error {
	const most = 10
	all := seq.Map(failures[:min(len(failures), most)], func(p Problem) error { return errors.New(p.String()) })
	if len(failures) > most {
		all = append(all, fmt.Errorf("and %d more annotations cannot be read", len(failures)-most))
	}
	return errors.Join(all...)
}

// unlabelledAmong lists the images that stand among labelled ones but have no
// annotation. Nobody may have looked at them, so they are not negatives.
func (s *Set) unlabelledAmong(candidates []string) (found problem.List) {
	used := map[string]bool{}
	for _, im := range s.Images {
		used[im.Path], used[filepath.Dir(im.Path)] = true, true
	}
	for _, file := range candidates {
		if !used[file] && used[filepath.Dir(file)] {
			found.Add(problem.LosesData, file, "it has no annotation; left out")
		}
	}
	return found
}

// nameImages gives each image its stem as an ID, with as many folders, and
// then the extension, as it takes to tell it from the others.
func (s *Set) nameImages() {
	groups := map[string][]int{}
	for i, im := range s.Images {
		groups[paths.Stem(im.Path)] = append(groups[paths.Stem(im.Path)], i)
	}
	for name, group := range groups {
		shared := paths.Folders(s.Images[group[0]].Path)
		for _, i := range group {
			shared = shared[:seq.SharedStart(shared, paths.Folders(s.Images[i].Path))]
		}
		uses := map[string]int{}
		for _, i := range group {
			im := &s.Images[i]
			im.ID = path.Join(append(paths.Folders(im.Path)[len(shared):], name)...)
			if uses[im.ID]++; uses[im.ID] > 1 {
				im.ID = fmt.Sprintf("%s~%d", im.ID, uses[im.ID])
			}
		}
	}
}

// listClasses sorts the classes by name, so that every export of a dataset
// trains the same model.
func (s *Set) listClasses(file string, whole bool) (found problem.List) {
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
			found.Add(problem.AffectsAll, file, "the classes %q and %q differ only in case; they are kept apart", other, class)
		}
		spelling[strings.ToLower(class)] = class
	}
	var unused []string
	for _, c := range s.categories {
		if !used[c.Name] && !c.Root {
			used[c.Name] = true
			unused = append(unused, c.Name)
		}
	}
	if len(unused) > 0 {
		where := "this split"
		if whole {
			where = "the dataset"
		}
		found.Add(problem.Mended, file, "classes with no objects in %s are left out: %s", where, problem.Few(unused))
	}
	return found
}
