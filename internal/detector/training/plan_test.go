package training

import (
	"image"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature/network"
)

func TestTheWorkingScaleFollowsTheLabels(t *testing.T) {
	choose := func(side func(imageSide int) float64, imageSides ...int) detector.Scale {
		var objects []sighting
		for _, n := range imageSides {
			objects = append(objects, sighting{detector.Shape{side(n), side(n)}, image.Pt(n, n*3/4)})
		}
		return Default().chooseScale([][]sighting{objects})
	}
	aims := Default()
	framed := choose(func(n int) float64 { return float64(n) / 4 }, 4000, 4000)
	require.Equal(t, detector.Relative, framed.Sizing)
	require.InDelta(t, 4*aims.Pyramid.WindowSide, framed.MaxSide, 1)
	require.Equal(t, detector.Relative, choose(func(n int) float64 { return float64(n) / 20 }, 500, 1000, 2000).Sizing)

	scan := choose(func(int) float64 { return 14 }, 500, 1000, 2000)
	require.Equal(t, detector.Fixed, scan.Sizing)
	require.InDelta(t, aims.TinySide/14, scan.WorkingScale(image.Pt(3000, 100)), 0.01)

	aims.MaxSide = 300
	given := aims.chooseScale([][]sighting{{{detector.Shape{5, 5}, image.Pt(200, 200)}}})
	require.InDelta(t, 1, given.WorkingScale(image.Pt(200, 200)), 0)
}

func TestPanoramasGiveTheScaleThatTheirPhotosWould(t *testing.T) {
	in := func(width, height int) detector.Scale {
		return Default().chooseScale([][]sighting{
			slices.Repeat([]sighting{{detector.Shape{200, 400}, image.Pt(width, height)}}, 9),
		})
	}
	require.Equal(t, detector.Relative, in(1200, 900).Sizing)
	require.Equal(t, in(1200, 900), in(7200, 900))
	require.Equal(t, in(1200, 900), in(900, 7200))
}

func TestAWideCropAmongTheTrainingImagesIsOnePhoto(t *testing.T) {
	crop, object := image.Pt(623, 200), detector.Shape{150, 180}
	classes := [][]sighting{
		{{detector.Shape{200, 400}, image.Pt(800, 600)}, {object, crop}, {object, image.Pt(500, 200)}},
	}
	for name, plan := range Presets() {
		scale := plan.chooseScale(classes)
		require.InDelta(t, 3.12, scale.Panorama.Aspect, 0, name)
		require.InDelta(t, 623, scale.PhotoSide(crop), 0, name)
		require.InDelta(t, 800, scale.PhotoSide(image.Pt(8*800, 600)), 1e-9, name)
	}
}

func TestAWindowsVectorHasALimit(t *testing.T) {
	p := Paper()
	p.Channels[0].Components, p.Channels[0].PCADims, p.Grid = 4096, 128, 8
	require.ErrorContains(t, p.Check(), "length of a window's vector")
}

func TestTheNetworksPartFollowsTheLabels(t *testing.T) {
	weights, err := network.Open(fixture.Own(t, "reference", "tiny-dinov2"))
	require.NoError(t, err)
	choose := func(imageSide int, objectSides ...float64) (firstStage string, scale float64) {
		var objects []sighting
		for _, side := range objectSides {
			objects = append(objects, sighting{detector.Shape{side, side}, image.Pt(imageSide, imageSide)})
		}
		p := Deep(weights)
		p.Architecture = p.architecture([][]sighting{objects})
		tokens, _ := p.Tokens()
		return p.Dense.Channel, tokens.Scale
	}
	firstStage, scale := choose(500, 100)
	require.Equal(t, "tokens", firstStage)
	require.InDelta(t, 1, scale, 0)
	firstStage, scale = choose(800, 23)
	require.Equal(t, "sift", firstStage)
	require.InDelta(t, 0.65, scale, 0)
	firstStage, _ = choose(800, 23, 23, 50, 50, 50, 50)
	require.Equal(t, "tokens", firstStage)
	firstStage, _ = choose(1920, 23, 23, 50, 50, 50, 50)
	require.Equal(t, "sift", firstStage, "at half the scale, the small ones are under a token")
}
