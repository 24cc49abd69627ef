package imagefile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// Content is an image that is not at a path of the operating system's.
// It has no exported methods, since a public alias would export them.
type Content struct {
	pixels image.Image
	data   []byte
	files  fs.FS
	name   string // among the files

	digest func() ([]byte, error)
}

// OfPixels is an image that is already decoded and upright.
func OfPixels(img image.Image) *Content {
	return &Content{pixels: img, digest: sync.OnceValues(func() ([]byte, error) { return digestPixels(img) })}
}

// OfBytes is an image file's bytes.
func OfBytes(data []byte) *Content {
	return &Content{data: data, digest: sync.OnceValues(func() ([]byte, error) {
		return digestOf(io.NopCloser(bytes.NewReader(data)), nil)
	})}
}

// OfFS is a file that is read each time that it is needed.
func OfFS(files fs.FS, name string) *Content {
	if files == nil {
		return OfBytes(nil)
	}
	return &Content{files: files, name: name, digest: func() ([]byte, error) { return digestOf(files.Open(name)) }}
}

// Source is the file at Path or, unless it is nil, the Content, which errors then call Path.
type Source struct {
	Path    string
	Content *Content
}

// Name is the Path, or else a file's name in its fs.FS. It may be empty.
func (s Source) Name() string {
	if s.Path == "" && s.Content != nil {
		return s.Content.name
	}
	return s.Path
}

// Open is [OpenReduced].
func (s Source) Open(side Side) (image.Image, error) {
	return withContent(s, side.decode, func(img image.Image) image.Image { return img })
}

// Size is the upright size, from the header.
func (s Source) Size() (image.Point, error) {
	header, err := withContent(s, readHeader, func(img image.Image) Header { return Header{Size: img.Bounds().Size()} })
	return header.Size, err
}

// Footprint is [FootprintOf]. Pixels that the caller holds count for nothing.
func (s Source) Footprint(side Side) (Footprint, error) {
	return withContent(s, side.footprint, func(img image.Image) Footprint {
		size := img.Bounds().Size()
		return Footprint{size, sideBytes * int64(size.X+size.Y)}
	})
}

// Digest is the SHA-256 of a file's bytes, wherever they lie, or of an image's size and pixels.
func (s Source) Digest() ([]byte, error) {
	switch {
	case s.Content == nil:
		return digestOf(os.Open(s.Path))
	case s.Content.digest == nil: // the zero Content
		return OfBytes(nil).digest()
	}
	return s.Content.digest()
}

// Mark is the start of the digest.
func (s Source) Mark() (filemark.Mark, error) {
	if s.Content == nil {
		return filemark.Of(s.Path)
	}
	sum, err := s.Digest()
	if err != nil {
		return filemark.Mark{}, err
	}
	return filemark.Mark(sum), nil
}

// IsIn says whether the set has the image's mark. One that cannot be read has none.
func (s Source) IsIn(set filemark.Set) bool {
	if len(set) == 0 {
		return false
	}
	mark, err := s.Mark()
	return err == nil && set.Has(mark)
}

func withContent[T any](
	s Source, read func(*io.SectionReader) (T, error), ofPixels func(image.Image) T,
) (result T, err error) {
	switch c := s.Content; {
	case c == nil:
		return withFile(s.Path, read)
	case c.files != nil:
		result, err = withFS(c.files, c.name, read)
	case c.pixels == nil:
		result, err = withSource(bytes.NewReader(c.data), int64(len(c.data)), read)
	default:
		if err = checkSize(c.pixels.Bounds().Size()); err == nil {
			result = ofPixels(c.pixels)
		}
	}
	if err != nil {
		err = &Error{s.Name(), err}
	}
	return result, err
}

func withFS[T any](files fs.FS, name string, read func(*io.SectionReader) (T, error)) (result T, err error) {
	file, err := files.Open(name)
	if err != nil {
		return result, failedRead(err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch source, seeks := file.(io.ReaderAt); {
	case err != nil:
		return result, failedRead(err)
	case info.IsDir():
		return result, errors.New("is a folder, not an image")
	case seeks:
		return withSource(source, info.Size(), read)
	}
	return withStream(file, read)
}

func digestOf(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil, err
	}
	return hash.Sum(nil), nil
}

// digestPixels takes the pixels as the pipeline reads them, a band at a time. It leaves out
// those of an image that cannot be used, which is refused when it is opened.
func digestPixels(img image.Image) ([]byte, error) {
	const bandRows = 64
	hash := sha256.New()
	if img != nil && checkSize(img.Bounds().Size()) == nil {
		size := img.Bounds().Size()
		fmt.Fprintln(hash, size)
		for top := 0; top < size.Y; top += bandRows {
			hash.Write(raster.Resample(img, size, image.Rect(0, top, size.X, min(top+bandRows, size.Y))).Pix)
		}
	}
	return hash.Sum(nil), nil
}
