package training

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/learn/svm"
)

// role is what a window teaches one class. A window can have several.
type role int32

const (
	positive role = 1 << iota
	negative
	regression // Target is the offsets to its object
	rightDetection
	wrongDetection // of a held-out image, like rightDetection; Target[0] is its margin
	heldOutObject  // Target[0] is the Survivors that it needed, or +Inf
	firstPositive  // of a cascade's first stage, like firstNegative
	firstNegative
	rescored // a crop, for the rescorer
)

// anyClass is the Class of the first stage's labels. Asking for it finds those of every class.
const anyClass = -1

// label is one use of a window. An image's file is the number of labels, the
// labels, and then an svm.Record for each distinct window, whose extra bytes are its template.
type label struct {
	Class   int32
	Role    role
	Window  dataset.Box
	Shape   detector.Shape // the window's, as DenseFeatures takes it
	Target  [4]float64
	Overlap float64 // the window's with its nearest object
	Offset  int64   // of the blocks, from the end of the labels
	Blocks  int32
}

var labelSize = int64(binary.Size(label{}))

// exampleFile is what one image yields in one pass.
type exampleFile struct {
	labels   []label
	examples svm.Store
}

// spillBytes of examples are too many to hold. A large image's tiles give many times that.
const spillBytes = 8 << 20

// spill moves the examples to a folder's disk if there are many. They wait there, since the labels come first.
func (out *exampleFile) spill(dir string) error { return out.examples.Spill(dir, spillBytes) }

func (out *exampleFile) close() { out.examples.Close() }

// add stores an example once, for all its labels.
func (out *exampleFile) add(x svm.Example, template detector.Template, labels []label) {
	offset := out.examples.Add(svm.Record{Example: x, Extra: template})
	for _, l := range labels {
		l.Offset, l.Blocks = offset, int32(len(x.Blocks))
		out.labels = append(out.labels, l)
	}
}

func (out *exampleFile) save(path string) error {
	return writeWork(path, func(w io.Writer) error {
		err := binary.Write(w, binary.LittleEndian, int64(len(out.labels)))
		if err := errors.Join(err, binary.Write(w, binary.LittleEndian, out.labels)); err != nil {
			return err
		}
		return out.examples.Write(w)
	})
}

// storedLabel is a label and the file that it is in. Its Offset counts from the file's start.
type storedLabel struct {
	label
	path string
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s changed while it was in use; run again to have it mended: %w", path, cause)
}

// readLabels returns a file's labels of one class that have one of the roles.
func readLabels(path string, class int, roles role) (found []storedLabel, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, record := bufio.NewReader(file), make([]byte, labelSize)
	var count int64
	if err := binary.Read(r, binary.LittleEndian, &count); err != nil {
		return nil, damaged(path, err)
	}
	for range count {
		if _, err := io.ReadFull(r, record); err != nil {
			return nil, damaged(path, err)
		}
		if class != anyClass && int(binary.LittleEndian.Uint32(record)) != class {
			continue
		}
		s := storedLabel{path: path}
		if _, err := binary.Decode(record, binary.LittleEndian, &s.label); err != nil {
			return nil, damaged(path, err)
		}
		if s.Offset += 8 + count*labelSize; s.Role&roles != 0 {
			found = append(found, s)
		}
	}
	return found, nil
}

// read fills x's blocks, reusing its memory, and as much of a template as it has room for.
func (s storedLabel) read(x *svm.Record, shape svm.Shape) error {
	n := int(s.Blocks)
	if n < 0 || n > shape.Blocks {
		return damaged(s.path, errors.New("too many blocks"))
	}
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	x.Resize(n, n*shape.Width)
	if err := x.Read(file, s.Offset, 0); err != nil {
		return damaged(s.path, err)
	}
	for i, block := range x.Blocks {
		if uint32(block) >= uint32(shape.Blocks) || i > 0 && block <= x.Blocks[i-1] {
			return damaged(s.path, errors.New("blocks out of order"))
		}
	}
	return nil
}
