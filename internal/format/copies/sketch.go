package copies

import (
	"image"

	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/raster"
)

const (
	sketchSide = 16
	// decodedSide keeps a JPEG's blocks much smaller than a sketch's cells.
	decodedSide = 16 * sketchSide
	// Saving again moves no cell by over mostChange levels, and
	// all of them by under noiseShare of the picture's contrast.
	mostChange, noiseShare = 5, 0.2
	// brightnessReach is the most that it moves their mean.
	brightnessReach = 1.5
)

// Sketch is an image's grey levels on a coarse grid, which neither its format nor its size changes.
type Sketch [sketchSide * sketchSide]uint8

// SketchOf stretches an image over the grid.
func SketchOf(img image.Image) (s Sketch) {
	grid := image.Rect(0, 0, sketchSide, sketchSide)
	for i, grey := range raster.Grey(raster.Resample(img, grid.Max, grid)) {
		s[i] = uint8(255*grey + 0.5)
	}
	return s
}

// sketchSource gives a file that cannot be read a blank sketch, which matches none.
func sketchSource(s imagefile.Source) *Sketch {
	img, err := s.Open(imagefile.AtMost(decodedSide))
	if err != nil {
		return &Sketch{}
	}
	return new(SketchOf(img))
}

func (s *Sketch) brightness() float64 {
	sum := 0
	for _, grey := range s {
		sum += int(grey)
	}
	return float64(sum) / float64(len(s))
}

// matches goes by contrast too, since all dark photos and all fine textures have much the same sketch.
func (s *Sketch) matches(other *Sketch) bool {
	noise := 0
	for i := range s {
		change := int(s[i]) - int(other[i])
		if max(change, -change) > mostChange {
			return false
		}
		noise += change * change
	}
	mean, contrast := s.brightness(), 0.0
	for _, grey := range s {
		contrast += (float64(grey) - mean) * (float64(grey) - mean)
	}
	return float64(noise) < noiseShare*noiseShare*contrast
}
