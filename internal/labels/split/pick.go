// Package split chooses the images that the name of a split stands for, and keeps training and testing apart.
package split

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/internal/format/splitname"
	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/problem"
	"github.com/fishervec/fishervec/internal/labels/seq"
	"github.com/fishervec/fishervec/internal/labels/source"
)

// Options says which images are wanted.
type Options struct {
	Split        string                 // as in dataset.Options
	Unlabelled   bool                   // likewise
	AllIfUnsplit bool                   // likewise
	Seed         uint64                 // of the hold-out
	WasTrainedOn func(path string) bool // if not nil, the hold-out is the images that a model has not seen
}

// picker chooses among the samples of the dataset at path.
type picker struct {
	*source.Source
	Options
	path  string
	infos fileInfos // of the images whose names are in several splits
}

// Selection is the images that a split stands for.
type Selection struct {
	Samples  []source.Sample
	Note     string
	Splits   []string        // the dataset's own, if it needs no hold-out
	Reserved map[string]bool // with the default split for training, the images of that for testing
	Part     *Part           // if AllIfUnsplit took every image, those that Split stands for
}

// Part is some of a selection's images, by their paths.
type Part struct {
	Files map[string]bool
	Note  string
}

// hasSplits is false if there is only "train", which is what CVAT and others
// call a dataset that nobody has split.
func (src *picker) hasSplits() bool {
	return slices.ContainsFunc(src.Parts, func(p source.Part) bool { return p.Role != "" && p.Role != splitname.Train })
}

func (src *picker) having(roles ...string) []source.Part {
	return seq.Filter(src.Parts, func(p source.Part) bool { return slices.Contains(roles, p.Role) })
}

func (src *picker) named(name string) []source.Part {
	return seq.Filter(src.Parts, func(p source.Part) bool { return p.Name == name })
}

// partsFor returns the split of a name, or else those that stand for it.
func (src *picker) partsFor(split string) []source.Part {
	preferences := [][]source.Part{src.named(split)}
	switch splitname.Of(split) {
	case splitname.Train:
		preferences = append(preferences, src.having(splitname.Train), src.having(splitname.Trainval))
	case splitname.Trainval:
		train := src.having(splitname.Train)
		if len(train) > 0 && len(src.having(splitname.Test)) > 0 {
			train = src.having(splitname.Train, splitname.Val) // val is not needed for testing
		}
		preferences = append(preferences, src.having(splitname.Trainval), train)
	case splitname.Test:
		preferences = append(preferences, src.having(splitname.Test), src.having(splitname.Val))
	case splitname.Val:
		preferences = append(preferences, src.having(splitname.Val), src.having(splitname.Test))
	}
	return firstOf(preferences...)
}

func firstOf(choices ...[]source.Part) []source.Part {
	for _, parts := range choices {
		if len(parts) > 0 {
			return parts
		}
	}
	return nil
}

func standInNote(split string, parts []source.Part) string {
	if parts[0].Name == split {
		return ""
	}
	return fmt.Sprintf("the dataset has no split named %s: using %s", split, problem.Few(splitNames(parts)))
}

// Pick returns a split of the dataset at path. It adds to the source's problems, and drops its unlabelled parts.
func Pick(from *source.Source, path string, o Options) (Selection, error) {
	everything := *from
	everything.Problems = slices.Clone(from.Problems)
	part, err := (&picker{from, o, path, fileInfos{}}).pick()
	if !o.AllIfUnsplit || err == nil && len(part.Splits) > 0 {
		return part, err
	}
	o.Split = "all"
	whole, wholeErr := (&picker{&everything, o, path, fileInfos{}}).pick()
	if wholeErr != nil || len(whole.Splits) > 0 {
		return part, err
	}
	if *from = everything; err == nil && len(part.Samples) > 0 {
		files := seq.Map(part.Samples, func(s source.Sample) string { return s.Image.Path })
		whole.Part = &Part{seq.SetOf(files), part.Note}
	}
	return whole, nil
}

func (src *picker) pick() (s Selection, err error) {
	wanted := ""
	if src.Unlabelled {
		wanted = src.Split
	} else {
		src.reportUntouchedFolders()
	}
	src.dropUnlabelledSplits(wanted)
	if !src.Unlabelled || !IsWhole(src.Split) { // the splits must be the same for every caller
		src.dropUnfinishedFolders()
	}
	if !src.hasSplits() {
		return src.pickUnsplit()
	}
	defaults := src.keepApart()
	src.reportSharing(src.Split, defaults)
	switch parts := src.partsFor(src.Split); {
	case IsWhole(src.Split):
		s.Samples, err = source.Gather(src.Parts)
	case len(parts) == 0:
		s, err = src.pickJoined(src.Split)
	case src.Split == splitname.Trainval:
		s, err = defaults.train.Selection, defaults.train.err
		s.Reserved = source.ImagesOf(src.infos.without(defaults.test.Samples, s.Samples))
	case src.Split == splitname.Test:
		s, err = defaults.test.Selection, defaults.test.err
	default:
		s.Note = standInNote(src.Split, parts)
		s.Samples, err = source.Gather(parts)
		if splitname.Of(src.Split) == splitname.Val &&
			len(src.infos.without(s.Samples, defaults.train.Samples)) < len(s.Samples) && !defaults.heldOut {
			s.Note = JoinNotes(s.Note, "the default split for training, trainval, holds images of "+src.Split)
		}
	}
	if !defaults.heldOut {
		s.Splits = splitNames(src.Parts)
	}
	return s, err
}

// pickJoined reads splits such as "train+val" as they are.
func (src *picker) pickJoined(split string) (s Selection, err error) {
	var parts []source.Part
	for name := range strings.SplitSeq(split, "+") {
		named := src.named(name)
		if name == "" || len(named) == 0 {
			return s, fmt.Errorf("no split named %q; the choices are: %s",
				cmp.Or(name, split), problem.Few(append(splitNames(src.Parts), "all")))
		}
		parts = append(parts, named...)
	}
	s.Samples, err = source.Gather(parts)
	return s, err
}

func (src *picker) pickUnsplit() (s Selection, err error) {
	side, named := splitname.Of(src.Split), src.named(src.Split)
	switch {
	case IsWhole(src.Split):
		s.Samples, err = source.Gather(src.Parts)
		return s, err
	case len(named) > 0 || side == "":
		if s, err = src.pickJoined(src.Split); len(named) > 0 && named[0].Role == splitname.Train {
			s.Note = "train is the dataset's only split: using all of it, and holding nothing out"
		}
		return s, err
	}
	all, err := source.Gather(firstOf(src.having(splitname.Train), src.Parts))
	if err != nil || len(all) == 0 {
		return s, err
	}
	if own := paths.OwnRole(src.path); own != "" {
		if isForTesting(own) != isForTesting(side) {
			src.Problems.Add(problem.AffectsAll, src.path,
				"it is a %s split, and is used whole for training and for testing alike; scores on training images say little", own)
		}
		return Selection{Samples: all,
			Note: fmt.Sprintf("%s is itself a %s split: using all its %d images", src.path, own, len(all))}, nil
	}
	train, test := src.holdOut(all)
	if isForTesting(side) {
		return test, nil
	}
	train.Reserved = source.ImagesOf(test.Samples)
	return train, nil
}

// JoinNotes leaves out the blank ones.
func JoinNotes(notes ...string) string {
	return strings.Join(seq.Filter(notes, func(note string) bool { return note != "" }), "; ")
}

func isForTesting(role string) bool { return role == splitname.Test || role == splitname.Val }

func splitNames(parts []source.Part) []string {
	return seq.Distinct(seq.Map(parts, func(p source.Part) string { return p.Name }))
}

// IsWhole is true of the names that stand for every image.
func IsWhole(split string) bool { return split == "" || split == "all" }
