package copies

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/raster"
)

func resized(img image.Image, size image.Point) *image.RGBA {
	return raster.Resample(img, size, image.Rectangle{Max: size})
}

// clouds is a smooth picture whose levels are under the limit.
func clouds(seed uint64, limit int) *image.RGBA {
	cells, random := image.NewGray(image.Rect(0, 0, 8, 6)), rand.New(rand.NewPCG(seed, 0))
	for i := range cells.Pix {
		cells.Pix[i] = uint8(random.IntN(limit))
	}
	return resized(cells, image.Pt(160, 120))
}

// save writes a JPEG of that quality, or for 0 a PNG.
func save(t *testing.T, img image.Image, quality int) string {
	var file bytes.Buffer
	if quality == 0 {
		require.NoError(t, png.Encode(&file, img))
	} else {
		require.NoError(t, jpeg.Encode(&file, img, &jpeg.Options{Quality: quality}))
	}
	path := filepath.Join(t.TempDir(), "image")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

func classified(t *testing.T, paths ...string) (images []Classified) {
	for _, path := range paths {
		mark, err := filemark.Of(path)
		require.NoError(t, err)
		images = append(images, Classified{Mark: mark, Sketch: *sketchSource(imagefile.Source{Path: path})})
	}
	return images
}

func boxed(paths ...string) (images []Boxed) {
	for _, path := range paths {
		images = append(images, Boxed{Path: path, Xs: []float64{0.1, 0.5}, Ys: []float64{0.2, 0.9}})
	}
	return images
}

func TestAPictureIsKnownInAnyFormatAndSize(t *testing.T) {
	one, dark := clouds(1, 256), clouds(2, 6)
	paths := []string{
		save(t, clouds(2, 256), 90), save(t, one, 90), save(t, one, 90), save(t, one, 0), save(t, resized(one, image.Pt(100, 100)), 50),
		save(t, dark, 0), save(t, clouds(3, 6), 0), save(t, dark, 0), save(t, clouds(4, 256), 90),
	}
	want := []int{0, 1, 1, 1, 1, 5, 6, 5, 8}
	require.Equal(t, want, AmongClassified(classified(t, paths...)))
	images := boxed(paths...)
	require.Equal(t, want, AmongBoxed(images))

	images[2].Xs, images[3].Xs, images[4].Xs = nil, []float64{0.2, 0.4}, []float64{0.105, 0.5}
	require.Equal(t, []int{0, 1, 1, 3, 1, 5, 6, 5, 8}, AmongBoxed(images), "only the same bytes make up for other boxes")
	require.Equal(t, []int{0, 1, 2, 3}, AmongBoxed(boxed("gone", "lost", paths[0], paths[1])))
}

func TestViewsOfAStillSceneAreNoCopies(t *testing.T) {
	views := func(still, others int) (images []Classified) {
		for i := range still + others {
			images = append(images, Classified{Mark: filemark.Mark{byte(i)}, Sketch: SketchOf(clouds(uint64(max(i-still+1, 0)), 256))})
		}
		return images
	}
	require.Equal(t, []int{0, 0, 0, 3, 4, 5}, AmongClassified(views(3, 3)))
	require.Equal(t, []int{0, 1, 2, 3, 4}, AmongClassified(views(3, 2)))
	require.Equal(t, 1, AmongClassified(views(mostCopies+1, 50))[1])
	ownClass := views(3, 3)
	ownClass[0].Class, ownClass[1].Class = 1, 1
	require.Equal(t, []int{0, 1, 2, 3, 4, 5}, AmongClassified(ownClass))
}

func TestComparisonsGrowOnlyAsTheImagesDo(t *testing.T) {
	const n = 8 * mostCompared
	originals, compared := make([]int, n), 0
	for i := range originals {
		originals[i] = i
	}
	require.Len(t, lookAlikes(originals, make([]float64, n), 1, func(int, int) bool { compared++; return false }), n)
	require.LessOrEqual(t, compared, n*mostCompared)
}

func TestRealPhotosMatchOnlyTheirOwnCopies(t *testing.T) {
	var paths []string
	var want []int
	for _, name := range []string{"pennfudan", "bccd", "cards", "aquarium", "chess", "thermal", "tables"} {
		photos, err := imagefile.Walk(fixture.Shared(t, "datasets", name, "JPEGImages"))
		require.NoError(t, err)
		for i := range 3 {
			img, err := imagefile.Open(photos[20*i])
			require.NoError(t, err)
			want = append(want, len(paths), len(paths), len(paths))
			paths = append(paths, photos[20*i], save(t, img, 50), save(t, resized(img, img.Bounds().Size().Div(2)), 75))
		}
	}
	require.Equal(t, want, AmongClassified(classified(t, paths...)))
}
