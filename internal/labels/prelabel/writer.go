// Package prelabel writes detections as labels, for the images that have none and where a reader will find them.
package prelabel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fishervec/fishervec/internal/format/outfile"
	"github.com/fishervec/fishervec/internal/geom"
	"github.com/fishervec/fishervec/internal/labels"
	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/problem"
	"github.com/fishervec/fishervec/internal/labels/record"
	"github.com/fishervec/fishervec/internal/labels/yolo"
)

// The formats that are written, by the names that they are read under.
const (
	asYOLO = "yolo"
	asVOC  = "voc"
	asCOCO = "coco"
)

// Writer is behind dataset.LabelWriter, which says what it promises.
type Writer struct {
	format     string
	dir        string
	images     []string          // that have no labels yet
	pending    map[string]bool   // for each image given, whether it is still to be written
	names      map[string]string // of each image, from the folder that the labels mirror
	files      map[string]string // for each image's labels
	classes    []string
	lists      map[string]*classList // for each folder of YOLO labels
	coco       []labels.Image        // until Close
	cocoFile   string
	imageDirs  []string // for the imageRecord
	hasStarted bool

	replaceable map[string]bool // the files that a refresh found unchanged
	recorded    record.Prelabels
}

// NewWriter plans the labels of images. labelled has the absolute paths of those known to need none.
// With refresh, the pre-labels under out that nobody has changed are written again.
func NewWriter(out, format string, images, classes []string, labelled map[string]bool, refresh bool) (*Writer, error) {
	w := &Writer{
		format: format, dir: filepath.Clean(out), classes: slices.Clone(classes), replaceable: map[string]bool{},
		pending: map[string]bool{}, names: map[string]string{}, files: map[string]string{}, lists: map[string]*classList{},
	}
	if format == asCOCO {
		if w.cocoFile = filepath.Join(out, "annotations.json"); paths.Extension(out) == ".json" {
			w.dir, w.cocoFile = filepath.Dir(out), out
		}
	}
	if err := w.plan(images, labelled, refresh); err != nil {
		return nil, err
	}
	for _, image := range images {
		w.pending[image] = false
	}
	for _, image := range w.images {
		w.pending[image] = true
	}
	return w, nil
}

// Unlabelled returns the images that have no labels yet.
func (w *Writer) Unlabelled() []string { return slices.Clone(w.images) }

// Write labels the image whose path is l.Name.
func (w *Writer) Write(l labels.Image) error {
	switch pending, known := w.pending[l.Name]; {
	case !known:
		return fmt.Errorf("%s: not among the images that were to be labelled", l.Name)
	case !pending:
		return fmt.Errorf("%s: it is labelled already: %w", l.Name, fs.ErrExist)
	}
	var err error
	l.Objects, err = w.inside(l)
	switch {
	case err != nil:
		return problem.InFile(l.Name, err)
	case w.format == asCOCO:
		w.coco = append(w.coco, labels.Image{Name: filepath.ToSlash(w.names[l.Name]), Size: l.Size, Objects: l.Objects})
	default:
		err = w.writeOne(l)
	}
	w.pending[l.Name] = err != nil
	return err
}

func (w *Writer) writeOne(l labels.Image) error {
	if err := w.start(); err != nil {
		return err
	}
	file := w.files[l.Name]
	if w.format == asVOC {
		return w.writePrelabels(file, func(out io.Writer) error { return labels.EncodeVOC(out, l) })
	}
	list := w.lists[filepath.Dir(file)]
	if err := list.write(filepath.Dir(file), w.classes); err != nil {
		return err
	}
	return w.writePrelabels(file, func(out io.Writer) error { return yolo.Encode(out, l, list.numbers) })
}

// Close writes the one file of COCO, unless every image had labels
// already. The other formats are written as they come.
func (w *Writer) Close() error {
	if w.format != asCOCO || w.hasStarted || len(w.images) == 0 && len(w.pending) > 0 {
		return nil
	}
	if err := w.start(); err != nil {
		return err
	}
	return w.writePrelabels(w.cocoFile, func(out io.Writer) error { return labels.EncodeCOCO(out, w.coco, w.classes) })
}

// inside returns the objects, clipped to their image.
func (w *Writer) inside(l labels.Image) ([]labels.Object, error) {
	if l.Size.X < 1 || l.Size.Y < 1 {
		return nil, errors.New("the result does not give the image's size")
	}
	var objects []labels.Object
	for _, d := range l.Objects {
		if !slices.Contains(w.classes, d.Class) {
			return nil, fmt.Errorf("%q is not among the classes that were to be labelled", d.Class)
		}
		if err := geom.Check(d.Box); err != nil {
			return nil, err
		}
		if box := d.Box.Intersect(geom.Box{X1: float64(l.Size.X), Y1: float64(l.Size.Y)}); box.Area() > 0 {
			objects = append(objects, labels.Object{Class: d.Class, Box: box})
		}
	}
	return objects, nil
}

// start writes what the labels cannot be read without.
func (w *Writer) start() error {
	if w.hasStarted {
		return nil
	}
	if list := w.lists[w.dir]; list != nil {
		if err := list.write(w.dir, w.classes); err != nil {
			return err
		}
	}
	if err := record.AddImageFolders(w.dir, w.imageDirs); err != nil {
		return err
	}
	w.hasStarted = true
	return nil
}

func checkNew(file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s: labels are never overwritten: %w", file, fs.ErrExist)
	}
	return nil
}

func writeNew(file string, content []byte) error {
	if err := checkNew(file); err != nil {
		return err
	}
	return write(file, content)
}

func write(file string, content []byte) error {
	return outfile.Write(file, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// writePrelabels records the file first, as the reader must never meet it unrecorded.
func (w *Writer) writePrelabels(file string, encode func(io.Writer) error) error {
	var content bytes.Buffer
	if err := errors.Join(w.checkWritable(file), encode(&content)); err != nil {
		return err
	}
	if err := record.AddPrelabel(file, content.Bytes()); err != nil {
		return err
	}
	if err := w.checkWritable(file); err != nil {
		return err
	}
	return write(file, content.Bytes())
}

// checkWritable looks at a file again, since it may have been corrected while the detector ran.
func (w *Writer) checkWritable(file string) error {
	if w.replaceable[file] && w.recorded.IsUnchanged(file) {
		return nil
	}
	return checkNew(file)
}
