//go:build linux

package main

import (
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/internal/builtin"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector/stored"
	"github.com/fishervec/fishervec/internal/feature/descriptors"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/format/raster"
)

const (
	// quarterTurn is an EXIF segment with orientation 6, as a phone held upright writes.
	quarterTurn = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08" +
		"\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	// maxLevels is how far 99 pixels in 100 may be from OpenCV's, whose conversion to RGB rounds differently.
	maxLevels = 2
)

// largeJPEG times the decoding of 12 megapixels, in full and as the built-in detector asks for them.
func (b *bench) largeJPEG() {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	file := func(name string) string { return filepath.Join(b.scratch, name+".jpg") }
	listing := filepath.Join(b.scratch, "photos.txt")
	must.Do(os.WriteFile(listing, []byte(strings.Join(b.paths, "\n")), 0o600))
	b.peers.time("write_mosaic", listing, nil, timing{1, b.budget})
	turned := slices.Insert(must.Get(os.ReadFile(file("baseline"))), 2, []byte(quarterTurn)...)
	must.Do(os.WriteFile(file("turned"), turned, 0o600))

	builtIn := must.Get(modelfile.Parse("the built-in detector", builtin.Pedestrians(), modelfile.Detector))
	side, patient := must.Get(stored.Read(builtIn, descriptors.Known())).DecodedSide(0), timing{b.repeats, time.Second}
	printHeader("A JPEG of 4032 × 3024 pixels, in milliseconds on one thread:", "file", "MB",
		"decoding in full", "at an eighth", "floor", "OpenCV at an eighth", "ratio", "difference (limit)")
	for _, name := range []string{"baseline", "turned", "progressive"} {
		path := file(name)
		var img image.Image
		full := patient.best(func() { must.Get(imagefile.Open(path)) })
		ours := patient.best(func() { img = must.Get(imagefile.OpenReduced(path, side)) })
		theirs := b.peers.time("opencv_eighth", path, nil, patient)
		difference, bytes := rowDifference(eighthOf(img), theirs.output), int(must.Get(os.Stat(path)).Size())
		printRow(name, fmt.Sprintf("%.1f", float64(bytes)/1e6), milliseconds(full), milliseconds(ours),
			milliseconds(b.huffmanFloor(bytes)), milliseconds(theirs.Seconds), times(theirs.Seconds/ours),
			fmt.Sprintf("%g (%d)", difference, maxLevels))
		if !(difference <= maxLevels) {
			must.Do(errors.New("the pixels differ from OpenCV's by more than the limit"))
		}
	}
}

// eighthOf has a row for each pixel.
func eighthOf(img image.Image) backend.Matrix {
	size := img.Bounds().Size().Div(8)
	m := backend.Matrix{Rows: size.X * size.Y, Cols: 3}
	for pixel := range slices.Chunk(raster.Resample(img, size, image.Rectangle{Max: size}).Pix, 4) {
		m.Data = append(m.Data, float32(pixel[0]), float32(pixel[1]), float32(pixel[2]))
	}
	return m
}

// huffmanFloor is the time of one look-up for each 16 bits, the longest code. Each waits
// for the last, since a code starts where the one before it ends.
func (b *bench) huffmanFloor(bytes int) float64 {
	var table [256]uint8
	for i := range table {
		table[i] = uint8(i + 1)
	}
	return b.best(func() {
		at := table[0]
		for range bytes / 2 {
			at = table[at]
		}
		table[0] = at
	})
}
