// Package imagefile finds and decodes image files.
package imagefile

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"

	// The formats that image.Decode knows.
	_ "image/gif"
	_ "image/jpeg"
	_ "image/png"

	_ "golang.org/x/image/bmp"
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"

	"github.com/fishervec/fishervec/internal/raster"
)

// MaxPixels is the largest image that is decoded. The largest phone sensors
// have 200 megapixels.
const MaxPixels = 250_000_000

// Header is what a file says about itself before its pixels.
type Header struct {
	Size        image.Point // upright
	Orientation raster.Orientation
}

// Open decodes a file, whatever its name, and turns it upright. Its errors are
// of type *Error.
func Open(path string) (image.Image, error) { return withFile(path, decode) }

// ReadHeader is Open without the pixels, so it misses damage among them.
func ReadHeader(path string) (Header, error) { return withFile(path, readHeader) }

// Size returns the upright size of an image, from its header.
func Size(path string) (width, height int, err error) {
	header, err := ReadHeader(path)
	return header.Size.X, header.Size.Y, err
}

// Error is a file and why it cannot be read.
type Error struct {
	Path  string
	Cause error
}

func (e *Error) Error() string { return e.Path + ": " + e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

func withFile[T any](path string, read func(*io.SectionReader) (T, error)) (result T, err error) {
	defer func() {
		// A decoder's fault on one damaged file must not end a batch.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the image is damaged (%v)", fault)
		}
		if system, ok := errors.AsType[*fs.PathError](err); ok {
			err = system.Err
		}
		if err != nil {
			err = &Error{path, err}
		}
	}()
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return result, err
	case info.IsDir():
		return result, errors.New("is a folder, not an image")
	case !info.Mode().IsRegular():
		return result, errors.New("is a pipe or a device; save the image to a file")
	}
	file, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer file.Close()
	return read(io.NewSectionReader(file, 0, info.Size()))
}

func rewound(file *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(file, 0, file.Size())
}

func readHeader(file *io.SectionReader) (Header, error) {
	config, format, err := image.DecodeConfig(rewound(file))
	switch {
	case err != nil:
		return Header{}, explain(file, err)
	case config.Width <= 0 || config.Height <= 0:
		return Header{}, errors.New("the image has no pixels")
	case float64(config.Width)*float64(config.Height) > MaxPixels:
		return Header{}, fmt.Errorf("the image is too large: %d×%d pixels is over the limit of %d megapixels",
			config.Width, config.Height, MaxPixels/1_000_000)
	}
	orientation := readOrientation(file, format)
	return Header{orientation.Size(image.Pt(config.Width, config.Height)), orientation}, nil
}

func decode(file *io.SectionReader) (image.Image, error) {
	header, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	img, _, err := image.Decode(rewound(file))
	if err != nil {
		return nil, explain(file, err)
	}
	return header.Orientation.Turn(img), nil
}

// explain puts a decoder's error in terms of what happened to the file.
func explain(file *io.SectionReader, err error) error {
	start := make([]byte, 64)
	n, _ := file.ReadAt(start, 0)
	start = start[:n]
	switch {
	case file.Size() == 0:
		return errors.New("the file is empty")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errors.New("the image is cut short (truncated file)")
	case !errors.Is(err, image.ErrFormat):
		return fmt.Errorf("the image is damaged, cut short or of an unsupported kind: %w", err)
	case bytes.HasPrefix(bytes.TrimSpace(start), []byte("<")):
		return errors.New("not an image: it holds HTML or XML, as a failed download does")
	case bytes.HasPrefix(start, []byte("version https://git-lfs")):
		return errors.New("not an image: it is a Git LFS pointer; run git lfs pull")
	case n >= 8 && string(start[4:8]) == "ftyp":
		return errors.New("HEIC, AVIF and video are not supported; convert it to JPEG or PNG")
	}
	return errors.New("not an image in a known format (JPEG, PNG, WebP, TIFF, BMP, GIF)")
}
