package detect_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/report/overlay"
)

func streamDetector(t testing.TB) *detect.Detector {
	dev, err := fv.OpenWith(fv.DeviceConfig{Target: fv.CPU, Threads: 2})
	require.NoError(t, err)
	d, err := detect.Load(dev, fixture.Own(t, "v1", "detector-paper.safetensors"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(d.Close(), dev.Close())) })
	return d
}

func TestAnEndlessStreamKeepsItsOrderAndIsReadOnlyALittleAhead(t *testing.T) {
	var read atomic.Int64
	broken, enough := errors.New("broken"), errors.New("enough")
	endless := func(yield func(detect.Source) bool) {
		for i := 0; yield(detect.Source{Name: fmt.Sprint(i), Image: func() (image.Image, error) {
			if i%5 == 4 {
				return nil, broken
			}
			return image.NewGray(image.Rect(0, 0, 40-i, 20)), nil
		}}); i++ {
			read.Add(1)
		}
	}
	next := 0
	require.ErrorIs(t, streamDetector(t).DetectStream(t.Context(), endless, detect.StreamConfig{}, func(r detect.StreamResult, err error) error {
		require.Equal(t, fmt.Sprint(next), r.Image)
		require.Equal(t, next%5 == 4, errors.Is(err, broken))
		require.True(t, err != nil || r.Width == 40-next)
		require.LessOrEqual(t, int(read.Load()), next+4*2)
		if next++; next == 20 {
			return enough
		}
		return nil
	}), enough)
}

func TestALargeHeatMapIsReduced(t *testing.T) {
	d, path := streamDetector(t), filepath.Join(t.TempDir(), "wide.png")
	wide := detect.Source{Image: func() (image.Image, error) { return image.NewGray(image.Rect(0, 0, 8192, 32)), nil }, DrawTo: path}
	require.NoError(t, d.DetectStream(t.Context(), slices.Values([]detect.Source{wide}), detect.StreamConfig{Heatmap: true}, func(r detect.StreamResult, err error) error {
		require.Equal(t, 8192, r.Width)
		return err
	}))
	drawn, err := dataset.ReadImage(path)
	require.NoError(t, err)
	require.Equal(t, 4096, drawn.Bounds().Dx())
}

// BenchmarkHeatmapOf100Megapixels is fv detect --draw --heatmap, less the reading of the file.
func BenchmarkHeatmapOf100Megapixels(b *testing.B) {
	scene, err := dataset.ReadImage(fixture.Own(b, "v1", "detector-scene.jpg"))
	require.NoError(b, err)
	size := image.Pt(10_000, 10_000)
	d, large := streamDetector(b), raster.Resample(scene, size, image.Rectangle{Max: size})
	sources := []detect.Source{{Image: func() (image.Image, error) { return large, nil }, DrawTo: filepath.Join(b.TempDir(), "large.png")}}
	config := detect.StreamConfig{Options: detect.Options{ClassThresholds: true}, Heatmap: true}
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, d.DetectStream(b.Context(), slices.Values(sources), config, func(_ detect.StreamResult, err error) error { return err }))
	}
}

// enlargedScene is a JPEG of eight times the size of a drawn scene, whose pixels need a quarter turn.
func enlargedScene(t *testing.T, im dataset.Image) []byte {
	img, err := im.Load()
	require.NoError(t, err)
	size := img.Bounds().Size().Mul(8)
	var file bytes.Buffer
	require.NoError(t, jpeg.Encode(&file, raster.Rotate(raster.Resample(img, size, image.Rectangle{Max: size}), -1), nil))
	const exif = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	return slices.Insert(file.Bytes(), 2, []byte(exif)...)
}

func TestOnlyACascadeDecodesALargeJPEGReduced(t *testing.T) {
	train, unseen := scenes(t, 24, 1)
	config := small(detect.PresetFast)
	config.Sizing = detect.SizingRelative
	cascade := mustTrain(t, openCPU(t, 2), train, config)
	data, path, drawing := enlargedScene(t, unseen.Images[0]), filepath.Join(t.TempDir(), "large.jpg"), filepath.Join(t.TempDir(), "large.png")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	whole, err := dataset.ReadImage(path)
	require.NoError(t, err)

	run := func(d *detect.Detector, s detect.Source) (found []dataset.Detection) {
		c := detect.StreamConfig{Options: detect.Options{Threshold: 0.5}}
		require.NoError(t, d.DetectStream(t.Context(), slices.Values([]detect.Source{s}), c, func(r detect.StreamResult, err error) error {
			require.Equal(t, whole.Bounds().Max, image.Pt(r.Width, r.Height))
			found = r.Detections
			return err
		}))
		require.NotEmpty(t, found)
		return found
	}
	file, decoded := detect.Source{Name: path}, detect.Source{Image: func() (image.Image, error) { return whole, nil }}
	released := streamDetector(t)
	require.Equal(t, run(released, decoded), run(released, file))

	reduced, full := run(cascade, file), run(cascade, decoded)
	require.NotEqual(t, full, reduced)
	require.Len(t, reduced, len(full))
	for _, want := range full { // Objects that are all but sure may change places.
		isSame := func(d dataset.Detection) bool { return d.Class == want.Class && d.Box.IoU(want.Box) > 0.9 }
		require.True(t, slices.ContainsFunc(reduced, isSame), "%v is not among %v", want, reduced)
	}
	require.Equal(t, reduced, run(cascade, detect.Source{Name: "upload", Data: data, DrawTo: drawing}))
	drawn, err := dataset.ReadImage(drawing)
	require.NoError(t, err)
	require.Equal(t, overlay.Draw(whole, reduced).Pix, raster.Fit(drawn, 0).Pix)
}

func TestADrawingReplacesAPictureOnlyIfAskedAndNeverItsSource(t *testing.T) {
	d, dir := streamDetector(t), t.TempDir()
	photo, err := os.ReadFile(fixture.Own(t, "v1", "detector-scene.jpg"))
	require.NoError(t, err)
	source, other := filepath.Join(dir, "a.png"), filepath.Join(dir, "b.png")
	require.NoError(t, errors.Join(os.WriteFile(source, photo, 0o600), os.WriteFile(other, photo, 0o600)))
	draw := func(to string, overwrite bool) error {
		return d.DetectStream(t.Context(), slices.Values([]detect.Source{{Name: source, DrawTo: to}}), detect.StreamConfig{Overwrite: overwrite},
			func(_ detect.StreamResult, err error) error { return err })
	}
	require.ErrorContains(t, draw(source, true), "overwrite the input")
	require.ErrorIs(t, draw(other, false), os.ErrExist)
	require.NoError(t, draw(other, true))
	require.NoError(t, draw(other, false))
}
