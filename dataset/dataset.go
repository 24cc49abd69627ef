// Package dataset reads labelled images in the formats that labelling tools
// export, reads and writes detections, and writes them as labels.
package dataset

import (
	"fmt"
	"image"
	"io"

	"github.com/fishervec/fishervec/internal/format/copies"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/geom"
	"github.com/fishervec/fishervec/internal/labels"
	"github.com/fishervec/fishervec/internal/labels/parse"
	"github.com/fishervec/fishervec/internal/labels/problem"
	"github.com/fishervec/fishervec/internal/labels/seq"
)

// Box is a half-open rectangle in the 0-based pixels of the upright image:
//
//	struct{ X0, Y0, X1, Y1 float64 }
//
// Width, Height and Area are 0 for a box that is inside out. Intersect returns the part inside another box,
// IoU the area of that part over the union's, and Rectangle the whole pixels that cover the box.
// Its JSON form is [x0, y0, x1, y1].
type Box = geom.Box

// BoxOf returns the box that covers the same pixels as r.
func BoxOf(r image.Rectangle) Box { return geom.BoxOf(r) }

// Set is a list of labelled images. Open reads one. To make one by hand, fill
// in each image's Objects, and its Path or Content.
type Set struct {
	Classes []string // those that have an object in Images; a set made by hand may leave it empty
	Images  []Image

	Problems []Problem // what Open mended or left out, for the user to see; the worst first
	// Format is "voc", "coco", "yolo", "labelme", "cvat", "labelstudio", "csv", "createml", "via", "dlib" or "kitti".
	Format string
	Splits []string // the dataset's own; empty if Open has to hold out a share for testing
	Note   string   // how the images were chosen, if not by the split's own name
	Part   *Set     // see Options.AllIfUnsplit; it has this set's classes and problems

	categories []labels.Category
	numbering  []map[int]string // YOLO's class names, once for each different list
	files      []string
	kinds      map[Problem]problem.Kind
	path       string
	labelled   map[string]bool // the images that have labels, in every split
	reserved   map[string]bool // if this is the default split for training, the images of that for testing
}

// Files lists what the set was read from, so that a program can refuse to write
// over it: the images, label files, lists, class names and configuration of its
// dataset, in every split.
func (s *Set) Files() []string {
	files := seq.Filter(s.Images, func(im Image) bool { return im.Content == nil })
	return seq.Distinct(append(seq.Map(files, func(im Image) string { return im.Path }), s.files...))
}

// Image is one labelled picture. Without objects it is a negative example.
type Image struct {
	ID            string // distinct in its set: the file's name without extension, where that is enough
	Path          string
	Width, Height int // upright; 0 if unknown
	Objects       []Object
	// Prelabelled says that its labels are as a [LabelWriter] wrote them: nobody has changed their file.
	Prelabelled bool `json:",omitempty"`
	// Content, unless nil, is read in place of a file. Path is then only its name in results and errors.
	Content *Content `json:"-"`

	cocoID  parse.ID
	failure error // why the file and its boxes cannot be used
}

// Object is one labelled thing.
type Object struct {
	Class     string
	Box       Box
	Difficult bool    // VOC: neither finding it nor missing it counts
	Crowd     bool    // COCO: a region of many objects, ignored likewise
	Area      float64 // COCO: the area of its outline; 0 stands for the box's
}

// Detection is one thing that a detector found.
type Detection struct {
	Class string  `json:"class"`
	Score float64 `json:"score"`
	Box   Box     `json:"box"`
}

// Result is the detections in one image file: one line of JSON Lines.
type Result struct {
	Image      string      `json:"image"`
	Width      int         `json:"width"`
	Height     int         `json:"height"`
	Detections []Detection `json:"detections"`
}

// Load returns the upright pixels that the boxes fit, or an error that names
// the file.
func (im Image) Load() (image.Image, error) { return im.LoadReduced(nil) }

// LoadReduced is Load for a caller that will reduce an image of that size to a long
// side. A JPEG of twice that or more is decoded with less detail, which is quicker.
// Its bounds are still the full ones. A nil function asks for every pixel.
func (im Image) LoadReduced(side func(size image.Point) int) (image.Image, error) {
	if im.failure != nil {
		return nil, im.failure
	}
	pixels, err := im.source().Open(side)
	if err != nil {
		return nil, err
	}
	if size := pixels.Bounds().Size(); im.Width > 0 && im.Height > 0 && size != image.Pt(im.Width, im.Height) {
		return nil, fmt.Errorf("%s: the image is %d×%d, but its boxes are for %d×%d",
			im.source().Name(), size.X, size.Y, im.Width, im.Height)
	}
	return pixels, nil
}

// ReadImage decodes a JPEG, PNG, WebP, TIFF, BMP, GIF or Netpbm file, and turns
// it upright as its EXIF orientation says. A deep image with a narrow range of
// values, such as a thermal camera's, is stretched from black to white.
//
// HEIC, AVIF and some rarer formats are read if ffmpeg is on the PATH. AVIF
// needs no ffmpeg in a program that imports github.com/gen2brain/avif.
func ReadImage(path string) (image.Image, error) { return imagefile.Open(path) }

// DecodeImage is ReadImage for an image that is not in a file, such as an
// upload. It reads r to its end, and refuses more than 1 GiB. If r fails, the
// error wraps r's own.
func DecodeImage(r io.Reader) (image.Image, error) { return imagefile.Decode(r) }

// Originals gives, for each image, the place of the first that holds the same picture: a file with
// the same bytes, or one that was saved again or resized and has the same boxes. Use it to make folds.
func (s *Set) Originals() []int {
	return copies.AmongBoxed(seq.Map(s.Images, func(im Image) copies.Boxed {
		objects := seq.Map(im.Objects, func(o Object) labels.Object { return labels.Object(o) })
		labelled := labels.Image{Size: image.Pt(im.Width, im.Height), Objects: objects}
		if im.Content != nil && im.Width*im.Height == 0 {
			var err error
			if labelled.Size, err = im.source().Size(); err != nil {
				return copies.Boxed{Content: im.Content}
			}
		}
		boxed := labelled.Boxed(im.Path)
		boxed.Content = im.Content
		return boxed
	}))
}
