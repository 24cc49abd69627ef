package backendtest

import (
	"image"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// testTogether requires of two channels in one call, bit for bit, the scores of single calls.
// The first channel's pixels are colour in the one, and their luma in the others.
func testTogether(t *testing.T, dev backend.Device) {
	p, random := imageProblem(50, 41), rand.New(rand.NewPCG(1, 2))
	grey, colour := *p.source.Image, *p.source.Image
	wider := image.NewRGBA(image.Rect(0, 0, grey.Width+3, grey.Height+1))
	for i := range wider.Pix {
		wider.Pix[i] = uint8(random.Uint32())
	}
	colour.Pix, colour.Colour = nil, wider.SubImage(image.Rect(2, 1, grey.Width+2, grey.Height+1)).(*image.RGBA)
	grey.Pix = make([]float32, grey.Width*grey.Height)
	for i := range grey.Pix {
		c := wider.RGBAAt(2+i%grey.Width, 1+i/grey.Width)
		grey.Pix[i] = float32(299*int(c.R)+587*int(c.G)+114*int(c.B)) / 255000
	}
	mosaic, _ := p.newMosaic([2]int{9, 7})
	v, windows := load(t, dev, p.projection, p.mixture), p.newWindows()
	scenes, err := backend.Scenes(dev, []backend.SceneRequest{
		{Vocabulary: v, Source: backend.Source{Image: &colour}}, {Vocabulary: v, Source: mosaic},
	}, backend.Assignment{})
	require.NoError(t, err)
	var requests []backend.ScoreRequest
	var want []backend.Matrix
	for i, src := range []backend.Source{{Image: &grey}, mosaic} {
		closeLater(t, scenes[i])
		models, err := dev.LoadModels(p.newModels([]backend.Normalization{backend.Intra, backend.SignedSqrt}[i], "whole"))
		require.NoError(t, err)
		closeLater(t, models)
		alone, _ := newScene(t, v, src, backend.Assignment{})
		scores, err := alone.Score(windows, models)
		require.NoError(t, err)
		requests, want = append(requests, backend.ScoreRequest{Scene: scenes[i], Models: models}), append(want, scores)
	}
	got, err := backend.Scores(dev, requests, windows)
	require.NoError(t, err)
	require.Equal(t, want, got)
}
