package prelabel

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/outfile"
	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/record"
	"github.com/fishervec/fishervec/internal/labels/seq"
)

// planner works out which images a Writer labels, and in which files.
type planner struct {
	*Writer
	*survey
	root    string      // the writer's folder, absolute
	present []string    // the files under it
	inRoot  []labelling // what the reader makes of them
}

func (w *Writer) plan(images []string, labelled map[string]bool, refresh bool) error {
	p := planner{Writer: w, survey: surveyLabels(images, w.dir)}
	p.root = p.cwd.Absolute(w.dir)
	p.present, _ = imagefile.Walk(p.root) // it need not exist
	p.inRoot = p.read(p.root, p.present, nil)
	p.found = append(p.found, p.inRoot...)
	w.recorded = p.prelabels
	var held []string
	if refresh && p.format == asCOCO {
		held, labelled = p.forgetCOCOFile(labelled)
	}
	p.nameImages(images)
	w.images = p.withoutLabels(images, labelled)
	p.placeLabels(images)
	for _, step := range []func() error{p.recordImages, p.checkFiles, p.checkCOCOFile} {
		if err := step(); err != nil {
			return err
		}
	}
	if refresh && p.format != asCOCO {
		p.takeUnchanged(images)
	}
	return cmp.Or(p.checkKept(held), p.numberClasses())
}

// withoutLabels keeps each image once. A copy of one that is labelled under the root is labelled.
func (p planner) withoutLabels(images []string, labelled map[string]bool) []string {
	done, namesakes := map[string]bool{}, map[string][]string{}
	for _, l := range p.found {
		done[p.key(l.image)] = true
	}
	for _, l := range p.inRoot {
		namesakes[paths.TrimExt(l.label)] = append(namesakes[paths.TrimExt(l.label)], l.image)
	}
	for image := range labelled {
		done[p.key(image)] = true
	}
	return seq.Filter(images, func(image string) bool {
		key, mirrored := p.key(image), filepath.Join(p.root, paths.TrimImageExt(p.names[image]))
		defer func() { done[key] = true }()
		return !done[key] && !slices.ContainsFunc(namesakes[mirrored], func(other string) bool {
			return paths.SameBytes(image, other)
		})
	})
}

// nameImages finds each image's path from the folder that the labels mirror.
func (p planner) nameImages(images []string) {
	var strays []string
	for _, image := range images {
		file := p.cwd.Absolute(image)
		twin := filepath.Join(paths.LabelFolder(filepath.Dir(file)), filepath.Base(file))
		if name, inside := paths.Within(p.root, file); inside {
			p.names[image] = name
		} else if name, inside := paths.Within(p.root, twin); inside {
			p.names[image] = name
		} else {
			strays = append(strays, image)
		}
	}
	var shared []string
	for i, image := range strays {
		if dirs := strings.Split(filepath.Dir(p.cwd.Absolute(image)), string(filepath.Separator)); i == 0 {
			shared = dirs
		} else {
			shared = shared[:seq.SharedStart(shared, dirs)]
		}
	}
	for _, image := range strays {
		path := strings.Split(p.cwd.Absolute(image), string(filepath.Separator))
		p.names[image] = filepath.Join(path[min(max(len(shared), 1), len(path)-1):]...)
	}
}

// placeLabels puts an image's labels with those of the rest of its folder, or where
// Ultralytics looks if the dataset is laid out for it, as far as that is under the root.
func (p planner) placeLabels(images []string) {
	if p.format == asCOCO {
		return
	}
	uses, usual, hasTwins := map[[2]string]int{}, map[string]string{}, false
	for _, l := range seq.Filter(p.inRoot, func(l labelling) bool { return l.format == p.format }) {
		imageDir, dir := filepath.Dir(p.key(l.image)), filepath.Dir(l.label)
		if _, under := paths.Within(p.root, dir); under {
			if uses[[2]string{imageDir, dir}]++; uses[[2]string{imageDir, dir}] > uses[[2]string{imageDir, usual[imageDir]}] {
				usual[imageDir] = dir
			}
			hasTwins = hasTwins || dir != filepath.Dir(l.image) && dir == paths.LabelFolder(filepath.Dir(l.image))
		}
	}
	ending := map[string]string{asYOLO: ".txt", asVOC: ".xml"}[p.format]
	for _, image := range images {
		name, twin := p.names[image], paths.LabelFolder(filepath.Dir(p.cwd.Absolute(image)))
		dir, known := usual[filepath.Dir(p.key(image))]
		if !known && p.format == asYOLO && (hasTwins || p.configFor(twin) != nil) {
			dir = twin
		}
		if path, under := paths.Within(p.root, dir); under {
			name = filepath.Join(path, filepath.Base(name))
		}
		p.files[image] = filepath.Join(p.dir, paths.TrimImageExt(name)+ending)
	}
}

// recordImages lists the folders of the images that are not under the root. With
// them in view, the reader must still give each old label to its own image.
func (p planner) recordImages() error {
	isOutside := func(image string) bool { _, inside := paths.Within(p.root, p.cwd.Absolute(image)); return !inside }
	outside := seq.Filter(p.images, isOutside)
	if len(outside) == 0 {
		return nil
	}
	for _, l := range p.inRoot {
		if isOutside(l.image) {
			outside = append(outside, l.image)
		}
	}
	for _, image := range outside {
		dir := filepath.Dir(p.cwd.Absolute(image))
		if from, err := filepath.Rel(p.root, dir); err == nil { // or else it is on another drive
			dir = from
		}
		p.imageDirs = append(p.imageDirs, filepath.ToSlash(dir))
	}
	p.imageDirs = seq.Distinct(p.imageDirs)

	given, labelled := map[[2]string]string{}, map[[2]string]bool{}
	for _, l := range p.read(p.root, p.present, record.NotCopiedTo(p.present, record.ImagesIn(p.root, p.imageDirs))) {
		given[[2]string{l.label, l.name}], labelled[[2]string{filepath.Dir(l.label), p.key(l.image)}] = l.image, true
	}
	for _, l := range p.inRoot {
		if p.key(given[[2]string{l.label, l.name}]) != p.key(l.image) {
			return fmt.Errorf("%s has the labels of %s, which could not be told from another image of that name; name another "+
				"folder", p.dir, l.image)
		}
	}
	p.images = seq.Filter(p.images, func(image string) bool {
		return !labelled[[2]string{filepath.Dir(p.cwd.Absolute(cmp.Or(p.cocoFile, p.files[image]))), p.key(image)}]
	})
	return nil
}

// checkFiles makes sure that each label file can be written, and would be read as its image's.
func (p planner) checkFiles() error {
	others := map[string]string{} // the image that each label file would be taken for
	if p.format != asCOCO {
		for _, file := range seq.Filter(p.present, imagefile.IsImage) {
			others[paths.TrimImageExt(file)] = file
		}
		for _, l := range p.inRoot {
			others[paths.TrimExt(l.label)] = l.image
		}
	}
	owners, writable := map[string]string{}, map[string]bool{}
	var kept []string
	for _, image := range p.images {
		file := p.files[image]
		if p.format == asCOCO {
			file = p.names[image]
		}
		other := others[paths.TrimExt(p.cwd.Absolute(file))]
		switch owner, taken := owners[file]; {
		case taken && filemark.IsSame(owner, image):
			continue
		case taken:
			return fmt.Errorf("%s and %s would both be labelled as %s; rename one", owner, image, file)
		case other != "" && !filemark.IsSame(other, image) && !paths.SameBytes(other, image):
			return fmt.Errorf("the labels of %s would be taken for those of %s; rename one, or name another folder",
				image, other)
		case p.format == asYOLO && paths.IsNamesFile(file):
			return fmt.Errorf("the labels of %s would be taken for a list of classes; rename it", image)
		}
		owners[file], kept = image, append(kept, image)
		if p.format == asCOCO {
			continue
		}
		if _, err := os.Lstat(file); err == nil {
			return fmt.Errorf("%s is not read as the labels of %s, and is never overwritten; move it, or name another folder",
				file, image)
		}
		if dir := filepath.Dir(file); !writable[dir] {
			if err := outfile.Check(file); err != nil {
				return err
			}
			writable[dir] = true
		}
	}
	p.images = kept
	return nil
}

func (p planner) checkCOCOFile() error {
	if p.format != asCOCO || len(p.images) == 0 {
		return nil
	}
	return cmp.Or(p.checkWritable(p.cocoFile), outfile.Check(p.cocoFile))
}
