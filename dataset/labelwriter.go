package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/internal/labels"
	"github.com/fishervec/fishervec/internal/labels/prelabel"
	"github.com/fishervec/fishervec/internal/labels/seq"
)

// LabelFormat is a form in which detections are written as labels.
type LabelFormat string

// The formats of a LabelWriter.
const (
	YOLO        LabelFormat = "yolo"         // a text file for each image, and classes.txt
	VOCXML      LabelFormat = "voc-xml"      // an XML file for each image
	COCODataset LabelFormat = "coco-dataset" // one JSON file
)

// LabelWriter writes detections as labels, for people to correct in a labelling
// tool and for Open to read. It never replaces what a person wrote, and what it writes never
// hides other labels from Open. It is not safe for concurrent use.
type LabelWriter struct{ writer *prelabel.Writer }

// NewLabelWriter prepares to label these image files with these classes, and
// reports what would stop it. It writes nothing yet.
//
// out is a folder: the dataset's, the images' own, the labels folder beside
// their images folder, or any other. For COCODataset it is a .json file, or the
// folder for an annotations.json, and that file must not exist unless nothing is left to label.
//
// It leaves out the images that have labels in any format, under out or in a
// dataset round the images.
func NewLabelWriter(out string, format LabelFormat, images, classes []string) (*LabelWriter, error) {
	return NewLabelWriterFor(nil, out, format, images, classes)
}

// NewLabelWriterFor is NewLabelWriter that also leaves out the images that have
// labels in any split of the dataset that set was read from. The set may be nil.
func NewLabelWriterFor(set *Set, out string, format LabelFormat, images, classes []string) (*LabelWriter, error) {
	return newLabelWriter(set, out, format, images, classes, false)
}

// NewLabelRefresher is NewLabelWriterFor that also labels again the images whose pre-labels under out, in this
// format, nobody has changed. Unlabelled lists them too. A COCODataset is replaced whole, so give all its images.
func NewLabelRefresher(set *Set, out string, format LabelFormat, images, classes []string) (*LabelWriter, error) {
	return newLabelWriter(set, out, format, images, classes, true)
}

func newLabelWriter(
	set *Set, out string, format LabelFormat, images, classes []string, refresh bool,
) (*LabelWriter, error) {
	if !slices.Contains([]LabelFormat{YOLO, VOCXML, COCODataset}, format) {
		return nil, fmt.Errorf("no label format is called %q", format)
	}
	if out == "" {
		return nil, errors.New("labels need a folder to be written to")
	}
	readAs, _, _ := strings.Cut(string(format), "-")
	writer, err := prelabel.NewWriter(out, readAs, images, classes, cmp.Or(set, &Set{}).labelled, refresh)
	if err != nil {
		return nil, err
	}
	return &LabelWriter{writer}, nil
}

// Unlabelled returns the images that have no labels yet, in the order given.
// Only they can be written.
func (w *LabelWriter) Unlabelled() []string { return w.writer.Unlabelled() }

// Write labels one image. A result without detections labels it as holding nothing.
func (w *LabelWriter) Write(r Result) error {
	objects := seq.Map(r.Detections, func(d Detection) labels.Object { return labels.Object{Class: d.Class, Box: d.Box} })
	return w.writer.Write(labels.Image{Name: r.Image, Size: image.Pt(r.Width, r.Height), Objects: objects})
}

// Close writes the one file of a COCODataset, unless every image had labels
// already. The other formats are written as they come.
func (w *LabelWriter) Close() error { return w.writer.Close() }
