package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/problem"
	"github.com/fishervec/fishervec/internal/labels/seq"
	"github.com/fishervec/fishervec/internal/labels/split"
	"github.com/fishervec/fishervec/internal/labels/yolo"
)

// Merge returns one set with the images of all, such as batches that were
// labelled apart. Classes are matched by name. An image that is in several
// keeps its first labels, and one that any of the datasets reserves for "test"
// is left out of their "trainval".
func Merge(sets ...*Set) *Set {
	if len(sets) == 1 {
		return sets[0]
	}
	merged := &Set{reserved: map[string]bool{}, labelled: map[string]bool{}}
	var formats, notes, paths []string
	var found problem.List
	for _, s := range sets {
		for _, p := range s.Problems {
			found = append(found, problem.Problem{File: p.File, Message: p.Message, Kind: s.kinds[p]})
		}
		for _, names := range s.numbering {
			merged.numbering = yolo.WithNumbering(merged.numbering, names)
		}
		if s.Note != "" {
			notes = append(notes, fmt.Sprintf("%s: %s", s.path, s.Note))
		}
		maps.Copy(merged.reserved, s.reserved)
		maps.Copy(merged.labelled, s.labelled)
		merged.Splits, merged.files = append(merged.Splits, s.Splits...), append(merged.files, s.Files()...)
		merged.categories = append(merged.categories, s.categories...)
		formats, paths = append(formats, s.Format), append(paths, s.path)
	}
	found = append(found, merged.mergeImages(sets)...)
	merged.Splits, merged.Note = seq.Distinct(merged.Splits), split.JoinNotes(notes...)
	merged.Format, merged.path = strings.Join(seq.Distinct(formats), ", "), strings.Join(seq.Distinct(paths), ", ")
	merged.nameImages()
	merged.dropClashingIDs()
	// Each set has told of its own unused classes.
	isSerious := func(p problem.Problem) bool { return p.Kind.Severity == problem.AffectsAll }
	found = append(found, seq.Filter(merged.listClasses(merged.path, false), isSerious)...)
	merged.report(found)
	return merged
}

func (s *Set) mergeImages(sets []*Set) (found problem.List) {
	type origin struct {
		set     int
		objects []Object
	}
	firsts, cwd := map[string]origin{}, paths.GetWorkingDir()
	for i, set := range sets {
		for _, im := range set.Images {
			file := cwd.Absolute(im.Path)
			switch first, again := firsts[file]; {
			case im.Content != nil: // Its path is only a name.
				s.Images = append(s.Images, im)
			case set.reserved != nil && s.reserved[file]:
			case !again || first.set == i:
				firsts[file], s.Images = origin{i, im.Objects}, append(s.Images, im)
			case !slices.Equal(first.objects, im.Objects):
				found.Add(problem.LosesData, im.Path, "its labels in %s are used, and not those in %s",
					cmp.Or(sets[first.set].path, "an earlier set"), cmp.Or(set.path, "a later one"))
			}
		}
	}
	return found
}

// dropClashingIDs forgets COCO's ids if the files gave one id two meanings.
func (s *Set) dropClashingIDs() {
	classes, images := map[string]string{}, map[string]bool{}
	var classesClash, imagesClash bool
	for _, c := range s.categories {
		other, known := classes[c.ID.Key()]
		classesClash, classes[c.ID.Key()] = classesClash || known && c.ID != "" && other != c.Name, c.Name
	}
	for _, im := range s.Images {
		imagesClash, images[im.cocoID.Key()] = imagesClash || im.cocoID != "" && images[im.cocoID.Key()], true
	}
	for i := range s.categories {
		if classesClash {
			s.categories[i].ID = ""
		}
	}
	for i := range s.Images {
		if imagesClash {
			s.Images[i].cocoID = ""
		}
	}
}
