package imagefile

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"
	"strings"

	"github.com/fishervec/fishervec/internal/format/imagefile/bmp"
	"github.com/fishervec/fishervec/internal/format/imagefile/heif"
	"github.com/fishervec/fishervec/internal/format/imagefile/netpbm"
	"github.com/fishervec/fishervec/internal/format/imagefile/samples"
	"github.com/fishervec/fishervec/internal/format/raster"
)

// picture is a file whose header has been read.
type picture struct {
	size        image.Point // as stored
	orientation raster.Orientation
	pixels      func(side int) (image.Image, error) // side is what a Side gives
}

// recognise goes by the content alone.
func recognise(file *io.SectionReader) (picture, error) {
	start := peek(file, 0, 256)
	switch {
	case file.Size() == 0:
		return picture{}, refusal("the file is empty")
	case startsLikeRaw(start):
		return picture{}, rawFile()
	case begins(start, "\xff\xd8"):
		return openJPEG(file)
	case begins(start, pngSignature):
		return openPNG(file)
	case begins(start, "RIFF") && begins(start[8:], "WEBP"):
		return openWebP(file)
	case begins(start, "GIF87a", "GIF89a"):
		return openGIF(file)
	case isTIFF(start):
		return openTIFF(file)
	case bmp.Matches(start):
		size, err := bmp.Size(file)
		return picture{size, raster.Upright, orFFmpeg(file, "bmp_pipe", bmp.Decode)}, err
	case netpbm.Matches(start):
		size, err := netpbm.Size(file)
		return picture{size, raster.Upright, func(int) (image.Image, error) { return netpbm.Decode(file) }}, err
	case heif.HasBrand(start, "avif", "avis"):
		return openAVIF(file)
	case heif.HasBrand(start, "heic", "heix", "heim", "heis", "hevc", "mif1", "msf1"):
		return openHEIC(file)
	}
	return openOther(file, start)
}

func begins(start []byte, signatures ...string) bool {
	for _, signature := range signatures {
		if bytes.HasPrefix(start, []byte(signature)) {
			return true
		}
	}
	return false
}

const (
	jp2Boxes, jp2Stream = "\x00\x00\x00\x0cjP  ", "\xff\x4f\xff\x51"
	jxlBoxes, jxlStream = "\x00\x00\x00\x0cJXL ", "\xff\x0a"
)

// openOther tries the formats that the program has registered with the image
// package, and then those that are left to ffmpeg.
func openOther(file *io.SectionReader, start []byte) (picture, error) {
	if config, _, err := image.DecodeConfig(rewound(file)); !errors.Is(err, image.ErrFormat) {
		return picture{image.Pt(config.Width, config.Height), raster.Upright, func(int) (image.Image, error) {
			img, _, err := image.Decode(rewound(file))
			return img, err
		}}, err
	}
	switch {
	case begins(start, jp2Boxes, jp2Stream):
		return openByFFmpeg(file, "JPEG 2000", "j2k_pipe")
	case begins(start, jxlBoxes, jxlStream):
		return openByFFmpeg(file, "JPEG XL", "jpegxl_pipe")
	case begins(bytes.TrimLeft(start, "\ufeff \t\r\n"), "<"):
		return picture{}, refusal("not an image: it holds HTML or XML, as a failed download does")
	case begins(start, "version https://git-lfs"):
		return picture{}, refusal("not an image: it is a Git LFS pointer; run git lfs pull")
	case begins(start[4:], "ftyp"):
		return picture{}, &unreadable{why: "not an image: it is a video", command: "ffmpeg -i %s -frames:v 1 %s"}
	}
	return picture{}, &unreadable{
		why:     "not an image in a known format (JPEG, PNG, WebP, TIFF, BMP, GIF, Netpbm, AVIF, HEIC)",
		command: magick,
	}
}

func open(file *io.SectionReader) (picture, error) {
	p, err := recognise(file)
	if err != nil {
		return p, explain(err)
	}
	return p, checkSize(p.size)
}

func checkSize(size image.Point) error {
	switch {
	case size.X <= 0 || size.Y <= 0:
		return refusal("the image has no pixels")
	case float64(size.X)*float64(size.Y) > MaxPixels:
		return refusal(fmt.Sprintf("the image is too large: %d×%d pixels is over the limit of %d megapixels", size.X, size.Y, MaxPixels/1_000_000))
	case max(size.X, size.Y) > MaxSide:
		return refusal(fmt.Sprintf("the image is too long: %d×%d pixels is over the limit of %d a side",
			size.X, size.Y, MaxSide))
	}
	return nil
}

func readHeader(file *io.SectionReader) (Header, error) {
	p, err := open(file)
	if err != nil {
		return Header{}, err
	}
	return Header{p.orientation.Size(p.size), p.orientation}, nil
}

func decode(file *io.SectionReader) (image.Image, error) { return Side(nil).decode(file) }

func (s Side) decode(file *io.SectionReader) (image.Image, error) {
	p, err := open(file)
	if err != nil {
		return nil, err
	}
	img, _, err := s.upright(p)
	return img, err
}

func (s Side) upright(p picture) (image.Image, samples.Levels, error) {
	side := 0
	if s != nil {
		side = s(p.orientation.Size(p.size))
	}
	img, err := p.pixels(side)
	if err != nil {
		return nil, samples.Levels{}, explain(err)
	}
	stretched, is := img.(samples.Stretched)
	if is {
		img = stretched.Image
	}
	if size := img.Bounds().Size(); size != p.size {
		return nil, samples.Levels{}, fmt.Errorf("the image is damaged: it has %d×%d pixels, and its header says %d×%d",
			size.X, size.Y, p.size.X, p.size.Y)
	}
	return p.orientation.Turn(img), stretched.Levels, nil
}

func rewound(file *io.SectionReader) *io.SectionReader { return from(file, 0) }

func from(file *io.SectionReader, at int64) *io.SectionReader {
	return io.NewSectionReader(file, at, max(0, file.Size()-at))
}

// patched reads a file with some of its bytes replaced.
func patched(file *io.SectionReader, at int64, with string) io.Reader {
	return io.MultiReader(io.NewSectionReader(file, 0, at), strings.NewReader(with), from(file, at+int64(len(with))))
}

// peek returns n bytes, which are zero past the end of the file.
func peek(file io.ReaderAt, at int64, n int) []byte {
	b := make([]byte, n)
	_, _ = file.ReadAt(b, at)
	return b
}
