//go:build cuda && cgo && linux && amd64

package gpu

import (
	"image"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// photo is the pixels that a call has sent, which all its channels read.
type photo struct {
	pixels *image.RGBA
	at     arg
	index  int // among the work's temporary buffers
}

// sendPhoto sends an image unless it is on the card already.
func (w *work) sendPhoto(img *image.RGBA) arg {
	if w.photo.pixels == img {
		return w.photo.at
	}
	size, packed := img.Rect.Size(), img.Pix
	if img.Stride != size.X*word {
		packed = make([]byte, 0, size.X*size.Y*word)
		for y := range size.Y {
			packed = append(packed, img.Pix[y*img.Stride:][:size.X*word]...)
		}
	}
	index := len(w.temporary)
	w.photo = photo{img, w.alloc(size.X * size.Y), index}
	w.upload(w.photo.at, packed[:size.X*size.Y*word])
	return w.photo.at
}

// grey puts an image's grey pixels on the card.
func (w *work) grey(img *backend.Image) arg {
	if img.Colour == nil {
		return w.send(bytesOf(img.Pix))
	}
	count := img.Width * img.Height
	grey := w.alloc(count)
	w.launch("luma", count, w.sendPhoto(img.Colour), integer(count), grey)
	return grey
}

// colourBins makes that many bins of a mosaic, each layer from the one before.
func (w *work) colourBins(c *backend.ColourLayers, count int) arg {
	bins, source, from, first := w.alloc(count*backend.BinDims), w.sendPhoto(c.Pixels), c.Pixels.Rect.Size(), 0
	layers, room := make([]level, len(c.Sizes)), 0
	for i, size := range c.Sizes {
		across := size.X / backend.ColourBin
		layers[i] = level{int32(size.X), int32(size.Y), int32(across), int32(room), int32(first)}
		room, first = room+size.X*size.Y, first+across*(size.Y/backend.ColourBin)
	}
	pyramid, table := w.alloc(room), w.send(bytesOf(layers))
	for i, size := range c.Sizes {
		target := pyramid.plus(word * int(layers[i].firstPixel))
		w.launch("shrinkColour", size.X*size.Y,
			source, integer(from.X), integer(from.Y), integer(size.X), integer(size.Y), target)
		source, from = target, size
	}
	w.launch("colourBins", count, pyramid, table, integer(len(layers)), integer(count), bins)
	return bins
}
