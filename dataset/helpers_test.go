package dataset_test

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
)

// files maps paths to contents.
type files map[string]string

// write returns a folder with no siblings, since readers look next door.
func (f files) write(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "data")
	for name, content := range f {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	}
	return dir
}

func (f files) open(t testing.TB, entry string, o dataset.Options) *dataset.Set {
	t.Helper()
	set, err := dataset.Open(filepath.Join(f.write(t), entry), o)
	require.NoError(t, err)
	return set
}

func blank(width, height int) string {
	var b bytes.Buffer
	_ = png.Encode(&b, image.NewGray(image.Rect(0, 0, width, height)))
	return b.String()
}

func withOrientation(stored image.Image, orientation int) string {
	var b bytes.Buffer
	_ = jpeg.Encode(&b, stored, nil)
	return fmt.Sprintf("\xff\xd8\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00%c\x00\x00\x00\x00\x00\x00%s",
		orientation, b.Bytes()[2:])
}

// One cat in a 64×32 picture, as each format writes it.
var (
	picture = blank(64, 32)
	catBox  = dataset.Box{X0: 8, Y0: 4, X1: 40, Y1: 20}
	cat     = dataset.Object{Class: "cat", Box: catBox}
	catXML  = voc(size(64, 32), object("cat", 9, 5, 40, 20))
)

const catYOLO = "1 0.375 0.375 0.5 0.5\n"

func voc(elements ...string) string {
	return "<annotation>\n" + strings.Join(elements, "\n") + "\n</annotation>\n"
}

func size(width, height int) string {
	return fmt.Sprintf("<size><width>%d</width><height>%d</height></size>", width, height)
}

func bndbox(xmin, ymin, xmax, ymax float64) string {
	return fmt.Sprintf("<bndbox><xmin>%v</xmin><ymin>%v</ymin><xmax>%v</xmax><ymax>%v</ymax></bndbox>", xmin, ymin, xmax, ymax)
}

func object(class string, xmin, ymin, xmax, ymax float64) string {
	return "<object><name>" + class + "</name>" + bndbox(xmin, ymin, xmax, ymax) + "</object>"
}

func catCOCO(file string) string {
	return fmt.Sprintf(`{"images": [{"id": 7, "file_name": %q, "width": 64, "height": 32}],
"categories": [{"id": 3, "name": "cat"}],
"annotations": [{"image_id": 7, "category_id": 3, "bbox": [8, 4, 32, 16]}]}`, file)
}

func ids(set *dataset.Set) []string {
	var ids []string
	for _, im := range set.Images {
		ids = append(ids, im.ID)
	}
	return ids
}

func assertProblem(t *testing.T, set *dataset.Set, file, message string) {
	t.Helper()
	assert.True(t, slices.ContainsFunc(set.Problems, func(p dataset.Problem) bool {
		return strings.HasSuffix(filepath.ToSlash(p.File), file) && strings.Contains(p.Message, message)
	}), "no %q for %s among %v", message, file, set.Problems)
}
