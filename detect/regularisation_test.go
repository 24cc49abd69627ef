package detect_test

import (
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
)

// discs are noisy images of twelve like discs each, of which only some have a label.
func discs(t *testing.T, images, labelled int) *dataset.Set {
	const columns, rows, cell, radius = 4, 3, 28, 9
	set, dir, random := &dataset.Set{Classes: []string{"disc"}}, t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for i := range images {
		im, pixels := dataset.Image{Path: filepath.Join(dir, strconv.Itoa(i)+".png")}, image.NewGray(image.Rect(0, 0, columns*cell, rows*cell))
		for p := range pixels.Pix {
			pixels.Pix[p] = uint8(random.IntN(100))
		}
		for n, place := range random.Perm(columns * rows) {
			x, y := place%columns*cell+radius+random.IntN(cell-2*radius), place/columns*cell+radius+random.IntN(cell-2*radius)
			for p := range pixels.Pix {
				if dx, dy := p%pixels.Stride-x, p/pixels.Stride-y; dx*dx+dy*dy < radius*radius {
					pixels.Pix[p] += 70
				}
			}
			if n < labelled {
				im.Objects = append(im.Objects, dataset.Object{Class: "disc", Box: dataset.BoxOf(image.Rect(x-radius, y-radius, x+radius, y+radius))})
			}
		}
		file, err := os.Create(im.Path)
		require.NoError(t, err)
		require.NoError(t, png.Encode(file, pixels))
		require.NoError(t, file.Close())
		set.Images = append(set.Images, im)
	}
	return set
}

func TestRegularisationIsComparedOnlyOnEnoughObjectsAndWithoutACost(t *testing.T) {
	dev, set := openCPU(t, 0), discs(t, 100, 8)
	passes := func(images int, cost float64) int {
		job, err := detect.NewJob(t.Context(), dev, &dataset.Set{Classes: set.Classes, Images: set.Images[:images]}, detect.Config{C: cost, Run: detect.Run{WorkDir: t.TempDir()}})
		require.NoError(t, err)
		return job.Passes()
	}
	require.Equal(t, 5, passes(100, 0))
	require.Equal(t, 4, passes(100, 10))
	require.Equal(t, 4, passes(99, 0))
	for i := range set.Images {
		set.Images[i].Objects = set.Images[i].Objects[:7]
	}
	require.Equal(t, 4, passes(100, 0))
}

func TestMissingLabelsGetStrongerRegularisation(t *testing.T) {
	dev, set, c := openCPU(t, 0), discs(t, 100, 8), small(detect.PresetFast)
	var notes string
	var validation []detect.Validation
	c.WorkDir, c.MaxSide = t.TempDir(), 112
	c.OnNote, c.OnValidation = func(note string) { notes += note }, func(v []detect.Validation) { validation = v }
	d := mustTrain(t, dev, set, c)
	require.InDelta(t, 0.3, d.Config().C, 1e-9)
	require.Contains(t, notes, "stronger regularisation")

	// The choice is made again from the work folder, even if that has lost what it was made by.
	want, wantValidation := saved(t, d), validation
	for _, lost := range []string{"comparison/*", "final.model"} {
		paths, err := filepath.Glob(filepath.Join(c.WorkDir, "run-*", lost))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		require.NoError(t, os.Remove(paths[0]))
	}
	require.Equal(t, want, saved(t, mustTrain(t, dev, set, c)))
	require.Equal(t, wantValidation, validation)
}
