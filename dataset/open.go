package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fishervec/fishervec/internal/labels"
	"github.com/fishervec/fishervec/internal/labels/locate"
	"github.com/fishervec/fishervec/internal/labels/problem"
	"github.com/fishervec/fishervec/internal/labels/split"
)

// Options says which images of a dataset to read. The zero value reads all.
type Options struct {
	// Split is one of the dataset's own, several joined by "+", or "" or "all"
	// for every image. "trainval" and "train", or "test" and "val", also find
	// the dataset's splits under their other usual names; in a dataset without
	// splits they are the two sides of a hold-out of one fifth. "trainval" and
	// "test" share no image, or Set.Problems says that they do.
	Split string
	// Images is the folder of images, if it is not in a usual place.
	Images string
	// Seed chooses the hold-out.
	Seed uint64
	// Model, if it has a record of its training, chooses the hold-out instead: images that it was not trained on.
	Model Model
	// SkipBadLabels makes a missing or unreadable annotation a Problem, and
	// leaves its image out. Otherwise it is an error.
	SkipBadLabels bool
	// ClassField is the column of a CSV file, or the region attribute of a VIA
	// file, that holds the class, if that is not plain.
	ClassField string
	// Unlabelled reads the split that is named even if it has no labels at all,
	// for a caller that wants only its images. Otherwise it is passed over.
	Unlabelled bool
	// AllIfUnsplit reads every image of a dataset without splits, and gives Split's side of the hold-out as Set.Part.
	AllIfUnsplit bool
}

// Model remembers its training, as a detector does.
type Model interface {
	// TrainingSeed is not known if the model has no record of its training.
	TrainingSeed() (seed uint64, known bool)
	// WasTrainedOn says whether a file has the bytes of one of its training images.
	WasTrainedOn(path string) bool
}

// Open reads a dataset from its folder, a file of labels, a YOLO data.yaml or
// .data file, or a list of images. It reads every image's header, and clips
// the boxes to it. A missing or unreadable image stays in the set, so that its
// objects count as missed: it is among the Problems, and its Load fails.
func Open(path string, o Options) (*Set, error) {
	src, err := discover(path, o)
	if err != nil {
		return nil, problem.InFile(path, err)
	}
	obeys := func(f labels.Format) bool { return f.Traits().Name == src.Format && f.Traits().ClassField }
	if o.ClassField != "" && !slices.ContainsFunc(labels.Formats(""), obeys) {
		return nil, problem.InFile(path,
			fmt.Errorf("only CSV and VIA labels have a class field to choose (--class-field), and these are %s", src.Format))
	}
	set := &Set{Format: src.Format, path: path, files: src.AllFiles(), labelled: src.LabelledImages()}
	wanted := split.Options{Split: o.Split, Unlabelled: o.Unlabelled, AllIfUnsplit: o.AllIfUnsplit, Seed: o.Seed}
	if o.Model != nil {
		if seed, known := o.Model.TrainingSeed(); known {
			wanted.Seed, wanted.WasTrainedOn = seed, o.Model.WasTrainedOn
		}
	}
	chosen, err := split.Pick(src, path, wanted)
	if err == nil && len(chosen.Samples) == 0 {
		err = fmt.Errorf("no images in the split %q", cmp.Or(o.Split, "all"))
	}
	if err != nil {
		return nil, src.Explain(problem.InFile(path, err))
	}
	found, err := set.fill(chosen.Samples, o.SkipBadLabels)
	if err != nil {
		return nil, err
	}
	set.Note, set.Splits, set.reserved = chosen.Note, chosen.Splits, chosen.Reserved
	set.categories, set.numbering, set.files = src.Categories, src.Numbering, append(set.files, src.Files...)
	if !slices.ContainsFunc(set.Images, func(im Image) bool { return !errors.Is(im.failure, locate.ErrNoImage) }) {
		found.Add(problem.AffectsAll, path, "none of its images was found; say which folder they are in (--images)")
	}
	set.nameImages()
	found = append(found, set.unlabelledAmong(src.Unannotated)...)
	whole := split.IsWhole(o.Split) || o.AllIfUnsplit && len(set.Splits) == 0
	set.report(slices.Concat(src.Problems, found, set.listClasses(path, whole)))
	if chosen.Part != nil {
		part, isOutside := *set, func(im Image) bool { return !chosen.Part.Files[im.Path] }
		part.Images, part.Note, set.Part = slices.DeleteFunc(slices.Clone(set.Images), isOutside), chosen.Part.Note, &part
	}
	return set, nil
}
