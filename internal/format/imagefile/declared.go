package imagefile

import (
	"bytes"
	"image"
	"io"

	"github.com/fishervec/fishervec/internal/format/imagefile/heif"
)

// DeclaredSize is the size that a file's header gives, however large, for a caller with a limit
// of its own. It decodes nothing, and so refuses the formats whose headers we do not read.
func DeclaredSize(data []byte) (image.Point, error) {
	return withSource(bytes.NewReader(data), int64(len(data)), func(file *io.SectionReader) (image.Point, error) {
		if begins(data, jp2Boxes, jp2Stream, jxlBoxes, jxlStream) {
			return image.Point{}, &unreadable{why: "JPEG 2000 and JPEG XL are not taken here", command: magick}
		}
		if begins(peek(file, 4, 4), "ftyp") {
			if f, err := heif.Open(file); err == nil {
				return f.Size, nil // All of it is decoded, however little its crop shows.
			}
		}
		p, err := recognise(file)
		if err != nil {
			return image.Point{}, explain(err)
		}
		return p.orientation.Size(p.size), nil
	})
}
