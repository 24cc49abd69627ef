package dataset

import (
	"image"
	"io/fs"

	"github.com/fishervec/fishervec/internal/format/imagefile"
)

// Content is an image to train or evaluate on that is not a file of the operating system's. It comes
// from [FromImage], [FromBytes] or [FromFS], and what it was made from must not change while it is in use.
type Content = imagefile.Content

// FromImage takes pixels that are upright.
func FromImage(img image.Image) *Content { return imagefile.OfPixels(img) }

// FromBytes takes an image file's bytes, such as an upload's. They give what the file gives.
func FromBytes(data []byte) *Content { return imagefile.OfBytes(data) }

// FromFS takes a file of an embed.FS, a zip archive or the like. It is read each time that
// it is needed, from several goroutines at once, and gives what the same file gives on a disk.
func FromFS(files fs.FS, name string) *Content { return imagefile.OfFS(files, name) }

func (im Image) source() imagefile.Source {
	return imagefile.Source{Path: im.Path, Content: im.Content}
}
