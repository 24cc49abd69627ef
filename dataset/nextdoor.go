package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/labels/locate"
	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/record"
	"github.com/fishervec/fishervec/internal/labels/seq"
	"github.com/fishervec/fishervec/internal/labels/source"
)

// neighbour is the label files of one kind in a folder next to a folder of images.
type neighbour struct {
	dir, kind string
	files     []string
	matching  []string // those that are named after an image
}

// withLabelsNextDoor adds to a folder of images the labels in the sibling folder
// that has most of their names, or in YOLO's labels folder. Pre-labels give way
// to other labels, and are added to them. labelled has the images that need none.
func withLabelsNextDoor(t source.Tree, labelled map[string]bool) (*source.Source, error) {
	all := neighbours(t, labelled)
	isPrelabelled := func(n neighbour) bool { return t.Prelabels.HasMost(n.files) }
	added := seq.Filter(all, isPrelabelled)
	best, src, err := bestNeighbour(t, slices.DeleteFunc(all, isPrelabelled))
	if src == nil && err == nil {
		best, src, err = bestNeighbour(t, added)
	}
	if err != nil {
		return nil, err
	}
	files, taken := slices.Clone(best.files), map[string]bool{}
	for _, n := range slices.Concat([]neighbour{best}, added) {
		isNew := func(file string) bool { return n.dir != best.dir && !taken[labelKey(file)] }
		files = append(files, seq.Filter(n.matching, isNew)...)
		for _, file := range n.matching {
			taken[labelKey(file)] = true
		}
	}
	if src != nil && len(labelled) == 0 && len(files) == len(best.files) {
		return src, nil
	}
	t.Files = slices.Concat(t.Files, files)
	return fromFolder(t)
}

// labelKey is the StemKey of the image that a label file is named after.
func labelKey(file string) string { return paths.StemKey(paths.TrimExt(file)) }

// neighbours leaves out the files for labelled images, and for namesakes that lie with them.
func neighbours(t source.Tree, labelled map[string]bool) (all []neighbour) {
	cwd := paths.GetWorkingDir()
	images := locate.NewImages(seq.Filter(t.Files, func(file string) bool { return !labelled[cwd.Absolute(file)] }))
	own := locate.NewImages(t.Files)
	add := func(dir, kind string, inside []string) {
		if !slices.ContainsFunc(inside, func(file string) bool { return paths.Extension(file) == kind }) {
			return
		}
		beside := locate.NewImages(slices.Concat(inside, record.Images(dir)))
		n := neighbour{dir: dir, kind: kind}
		for _, file := range paths.WithExtension(inside, kind) {
			ours, _ := images.Named(paths.TrimExt(file))
			theirs, _ := beside.Named(paths.TrimExt(file))
			isOurs := func(i int) bool {
				return filemark.IsSame(images.Paths[ours[0]], beside.Paths[i]) ||
					paths.SameBytes(images.Paths[ours[0]], beside.Paths[i])
			}
			switch {
			case len(ours) > 0 && (len(theirs) == 0 || slices.ContainsFunc(theirs, isOurs)):
				n.files, n.matching = append(n.files, file), append(n.matching, file)
			case !own.Has(paths.TrimExt(file)):
				n.files = append(n.files, file)
			}
		}
		if len(n.matching) > 0 || kind == ".txt" && len(n.files) > 0 {
			all = append(all, n)
		}
	}
	_, siblings := paths.Children(paths.Parent(t.Root))
	for _, sibling := range seq.Filter(siblings, func(dir string) bool { return !filemark.IsSame(dir, t.Root) }) {
		inside, _ := paths.Children(sibling)
		add(sibling, ".xml", inside)
		add(sibling, ".json", inside)
	}
	if twin := paths.LabelFolder(t.Root); twin != t.Root {
		inside, _ := imagefile.Walk(twin)
		add(twin, ".txt", inside)
		if rest := seq.Filter(inside, func(file string) bool { return paths.Extension(file) != ".txt" }); len(rest) > 0 {
			all = append(all, neighbour{dir: twin, files: rest})
		}
	}
	return all
}

// bestNeighbour also reads it. The source is nil if none has labels.
func bestNeighbour(t source.Tree, all []neighbour) (neighbour, *source.Source, error) {
	own := seq.Filter(t.Files, func(file string) bool { return !t.Prelabels.Has(file) })
	for _, kind := range []string{".xml", ".json", ".txt", ""} {
		ranked := seq.Filter(all, func(n neighbour) bool { return n.kind == kind })
		if len(ranked) == 0 {
			continue
		}
		slices.SortStableFunc(ranked, func(a, b neighbour) int { return len(b.matching) - len(a.matching) })
		best := ranked[0]
		t.Files = slices.Concat(own, best.files)
		src, err := fromFolder(t)
		if errors.Is(err, ErrNoLabels) {
			continue
		}
		if err == nil && len(ranked) > 1 && len(ranked[1].matching) == len(best.matching) &&
			(!t.Prelabels.HasMost(best.files) || shareNames(best.matching, ranked[1].matching)) {
			err = fmt.Errorf("both %s and %s have annotations for these images; give one of them as the dataset",
				filepath.Clean(best.dir), ranked[1].dir)
		}
		return best, src, err
	}
	return neighbour{}, nil, nil
}

func shareNames(a, b []string) bool {
	names := locate.NewIndex(paths.TrimExts(a))
	return slices.ContainsFunc(paths.TrimExts(b), names.Has)
}
