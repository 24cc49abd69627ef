package detector

import (
	"image"
	"image/draw"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/geom"
)

func cascade(sizing Sizing, span dense.Span) *Model {
	m := Preset("default")
	m.Sizing, m.Zoom, m.MaxSide, m.Dense.Bin = sizing, 1, 400, m.Dense.CoarseBin
	m.Classes = []Class{{Span: span}}
	return m
}

func blank(t *testing.T, m *Model, width, height int) Photo {
	p, err := NewPhoto(image.Rect(0, 0, width, height), m.Scale, 0)
	require.NoError(t, err)
	return p
}

func randomBox(random *rand.Rand, p Photo, span dense.Span) geom.Box {
	within := func(r [2]float64) float64 { return r[0] * math.Pow(r[1]/r[0], random.Float64()) }
	side, stretch := within(span.Sides), math.Sqrt(within(span.Aspects))
	w, h := side*stretch, side/stretch
	x, y := random.Float64()*(float64(p.Size.X)-w), random.Float64()*(float64(p.Size.Y)-h)
	return box(x, y, x+w, y+h)
}

func TestEachWindowIsWholeInExactlyOneTile(t *testing.T) {
	span, random := dense.Span{Sides: [2]float64{20, 400}, Aspects: [2]float64{0.4, 2.5}}, rand.New(rand.NewPCG(1, 1))
	m := cascade(Fixed, span)
	for _, size := range []image.Point{{900, 700}, {5400, 3700}, {30000, 700}} {
		p := blank(t, m, size.X, size.Y)
		tiles := m.Tiles(p)
		for _, tile := range tiles {
			require.LessOrEqual(t, tile.part.Dx()*tile.part.Dy(), m.Pyramid.TilePixels)
		}
		for range 300 {
			window := randomBox(random, p, span)
			holders := slices.DeleteFunc(slices.Clone(tiles), func(tile Tile) bool { return !tile.Holds(window) })
			require.Len(t, holders, 1)
			padded := m.Padded(window).Intersect(p.Bounds())
			require.InDelta(t, 1, padded.Intersect(holders[0].Bounds()).IoU(padded), 1e-9)
		}
	}
}

func TestTheLatticesHaveAWindowOnAnyObject(t *testing.T) {
	span, random := dense.Span{Sides: [2]float64{45, 200}, Aspects: [2]float64{0.35, 1.5}}, rand.New(rand.NewPCG(2, 2))
	m := cascade(Relative, span)
	p := blank(t, m, 2000, 1800)
	tile := m.Tiles(p)[0]
	noBias := func(int, geom.Box) float32 { return 0 }
	search := m.Dense.Lay(tile, nil, m.Padding, []dense.Target{{Spans: []dense.Span{p.span(span)}}}, noBias)
	for range 200 {
		object, best := randomBox(random, p, span), 0.0
		for _, place := range search.Slides() {
			best = max(best, search.Window(search.Nearest(place, object)).IoU(object))
		}
		require.Greater(t, best, 0.55, "%v", object)
	}
}

func TestAViewMovesBoxesWithTheirPixels(t *testing.T) {
	img, mark := image.NewGray(image.Rect(0, 0, 40, 30)), image.Rect(4, 2, 14, 8)
	draw.Draw(img, mark, image.White, image.Point{}, draw.Src)
	p, err := NewPhoto(img, asIs(), 0)
	require.NoError(t, err)
	for i := range 8 {
		seen, move := p.Seen(View{Mirrored: i%2 == 1, Turns: i / 2})
		r := move(geom.BoxOf(mark)).Rectangle()
		require.Equal(t, []uint8{255, 255}, []uint8{
			seen.Pixels().RGBAAt(r.Min.X, r.Min.Y).R, seen.Pixels().RGBAAt(r.Max.X-1, r.Max.Y-1).R,
		}, "view %d", i)

		zoomed := View{Zoom: 0.3, Mirrored: i%2 == 1, Turns: i / 2}
		_, move = p.Seen(zoomed)
		require.InDelta(t, 1, p.Unseen(zoomed, move(geom.BoxOf(mark))).IoU(geom.BoxOf(mark)), 1e-9, "view %d", i)
	}
}

func TestTheWeakerOfTwoNamesIsDemoted(t *testing.T) {
	at := func(x, margin float64) Candidate {
		return Candidate{Window: box(x, 0, x+10, 10), Box: box(x, 0, x+10, 10), Margin: margin}
	}
	kept := [][]Candidate{{at(0, 1)}, {at(1, 0.5), at(50, 0.25)}}
	Suppression{CrossClass: 1, CrossClassOverlap: 0.5}.demote(kept)
	require.Equal(t, []float64{1, 0.25, 0}, []float64{kept[0][0].Margin, kept[1][0].Margin, kept[1][1].Margin})
}

// Training must see the vector that the back end scores.
func TestFirstStageExamplesScoreAsTheirPeaks(t *testing.T) {
	d, photo := storedDetector(t, "v2", "default")
	m := d.model
	require.NoError(t, d.WithScene(m.Tiles(photo)[0], func(s *Scene) error {
		_, err := s.Candidates(nil)
		require.NoError(t, err)
		search := s.FirstStage()
		for i, ranked := range search.Survivors {
			require.NotEmpty(t, ranked)
			for _, survivor := range ranked[:min(len(ranked), 5)] {
				x, err := search.Encode([]backend.Peak{survivor.Peak})
				require.NoError(t, err)
				x[0].Dense = m.Classes[i].DenseFeatures(&m.Head, photo.Nominal(search.FirstWindow(survivor.Peak)))
				require.InDelta(t, survivor.Score, m.Classes[i].FirstStage.Dot(&x[0]), 0.01)
			}
		}
		return nil
	}))
}
