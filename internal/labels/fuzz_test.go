package labels

import (
	"image"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/geom"
)

// requireSound holds whatever a parser accepts to the promises of Open.
func requireSound(t *testing.T, l Image) {
	size := image.Pt(32, 64)
	if l.Err != nil || l.Reconcile(imagefile.Header{Size: size, Orientation: 6}) != nil {
		return
	}
	for _, o := range l.Clip(size) {
		require.NotEmpty(t, o.Class)
		require.Positive(t, o.Box.Area())
		require.Zero(t, geom.Overhang(o.Box, 32, 64))
		require.False(t, math.IsNaN(o.Area) || math.IsInf(o.Area, 0))
	}
}

// FuzzFormats starts from each format's files in testdata.
func FuzzFormats(f *testing.F) {
	formats := Formats("")
	for i, format := range formats {
		files, err := filepath.Glob(filepath.Join("testdata", format.Traits().Name+"*"))
		require.NoError(f, err)
		require.NotEmpty(f, files)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(f, err)
			f.Add(uint8(i), text)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text []byte) {
		format := formats[int(which)%len(formats)]
		format.Recognises(text)
		if doc, err := format.Parse(text); err == nil {
			for _, l := range doc.Images {
				requireSound(t, l)
			}
		}
	})
}
