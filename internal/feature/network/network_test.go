package network

import (
	"bytes"
	"encoding/json"
	"errors"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/backendtest"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

func tiny(t *testing.T) *Weights {
	w, err := Open(fixture.Own(t, "reference", "tiny-dinov2"))
	require.NoError(t, err)
	return w
}

// counting is a back end that notes the tokens of each picture that its networks take.
type counting struct {
	backend.Device
	backend.Network
	tokens []int
}

func (c *counting) Close() error { return nil }

func (c *counting) LoadNetwork(t *backend.Transformer, p backend.Precision) (_ backend.Network, err error) {
	c.Network, err = c.Device.LoadNetwork(t, p)
	return c, err
}

func (c *counting) Tokens(pictures []*image.RGBA, taps []backend.Tap) ([][]backend.Matrix, error) {
	for _, p := range pictures {
		c.tokens = append(c.tokens, p.Rect.Dx()*p.Rect.Dy()/(14*14))
	}
	return c.Network.Tokens(pictures, taps)
}

func device(threads int) (*feature.Device, *counting) {
	pool := parallel.NewPool(threads)
	counter := &counting{Device: cpu.Open(backend.CPUOptions{Set: isa.Best(), Pool: pool})}
	return feature.NewDevice(counter, pool), counter
}

func noise(width, height int) *image.RGBA {
	img := backendtest.RandomPicture(image.Pt(width, height), 1)
	for i := 3; i < len(img.Pix); i += 4 {
		img.Pix[i] = 255
	}
	return raster.Fit(img, 0)
}

func describe(
	t *testing.T, dev *feature.Device, d feature.Descriptor, img *image.RGBA, layers feature.Layers,
) []backend.Source {
	t.Helper()
	require.NoError(t, d.Check())
	loaded, err := d.Load(dev)
	require.NoError(t, err)
	defer loaded.Close()
	sources, err := loaded.Describe(img, layers)
	require.NoError(t, err)
	return sources
}

func TestRowsWithoutAStrideAreTheTrunksOwnTokens(t *testing.T) {
	dev, _ := device(1)
	d, img := tiny(t).Tokens(3, 1), noise(5*14, 2*14)
	sources := describe(t, dev, d, img, feature.Layers{})
	trunk, err := dev.LoadTrunk(d.used())
	require.NoError(t, err)
	want, err := trunk.Tokens([]*image.RGBA{img}, []backend.Tap{{Block: 1, Unit: true}, {Block: 3, Unit: true}})
	require.NoError(t, err)
	assert.Equal(t, want[0][0].Data[32:], sources[d.Output(1)].Descriptors.Data)
	assert.Equal(t, want[0][1].Data[32:], sources[d.Output(3)].Descriptors.Data)
	assert.Equal(t, want[0][1].Row(0), sources[d.ClassOutput()].Descriptors.Data)
	assert.Equal(t, backend.Point{X: 21, Y: 21}, sources[0].Centres[6])
}

// Without attention or positions, a token depends on its own patch alone, so the parts must add up to the whole.
func TestNothingIsLostAtTheSeams(t *testing.T) {
	w := tiny(t)
	clear(w.trunk.Positions.Data)
	clear(w.trunk.Blocks[0].AttentionScale)
	dev, counter := device(2)
	whole, img := w.Tokens(1), noise(23*14, 17*14)
	want := describe(t, dev, whole, img, feature.Layers{})
	for _, overlap := range []int{0, 1, 3} {
		cut := whole
		cut.Part, cut.Overlap, counter.tokens = 6, overlap, nil
		for i, got := range describe(t, dev, cut, img, feature.Layers{}) {
			require.InDeltaSlice(t, want[i].Descriptors.Data, got.Descriptors.Data, 1e-6)
		}
		require.Greater(t, len(counter.tokens), partsAtOnce)
	}
}

func TestPartsAreBoundedAndOverlap(t *testing.T) {
	const most, overlap = 37, 8
	for tokens := 1; tokens < 400; tokens++ {
		c := newCuts(tokens, most, overlap)
		require.LessOrEqual(t, c.length, most)
		require.Equal(t, tokens, c.start(c.count-1)+c.length)
		require.LessOrEqual(t, c.count*c.length, tokens*(most+1)/(most-overlap)+overlap, "the work for %d tokens",
			tokens)
		for part := 1; part < c.count; part++ {
			require.GreaterOrEqual(t, c.start(part-1)+c.length-c.start(part), overlap)
		}
	}
}

// A map whose tokens hold their own centres must give each row its centre, in the image's pixels.
func TestRowsLieWhereTheyAreSaidTo(t *testing.T) {
	size, grid := image.Pt(400, 300), image.Pt(20, 12)
	m := tokenMap{grid: grid, tokens: backend.Matrix{Cols: 2}}
	for i := range grid.X * grid.Y {
		m.tokens.Data = append(m.tokens.Data, (float32(i%grid.X)+0.5)*20, (float32(i/grid.X)+0.5)*25)
	}
	dev, _ := device(1)
	d := tiny(t).Tokens(1)
	d.Stride = 8
	loaded, err := d.Load(dev)
	require.NoError(t, err)
	stack := feature.Layers{Count: 3, Factor: 2}.Stack(size)
	src, row := loaded.(*describer).rowsOf(m, stack), 0
	for g, layer := range stack {
		for range ceilDiv(layer.Width, 8) * ceilDiv(layer.Height, 8) {
			c := src.Centres[row]
			want := []float32{c.X * float32(int(1)<<g), (c.Y - layer.Top) * float32(int(1)<<g)}
			// Nearer the edge, it has tokens on one side only.
			if min(want[0], want[1], 400-want[0], 300-want[1]) > 40 {
				require.InDeltaSlice(t, want, src.Descriptors.Row(row), 1e-3, "layer %d", g)
			}
			row++
		}
	}
	require.Equal(t, row, src.Descriptors.Rows)
}

func TestAnyImageHasFiniteRowsOnAnyThreads(t *testing.T) {
	d := tiny(t).Tokens(2)
	d.Scale, d.Stride, d.Part, d.Overlap = 0.6, 8, 4, 1
	one, _ := device(1)
	many, _ := device(4)
	for _, size := range []image.Point{{1, 1}, {3, 200}, {201, 9}, {150, 131}} {
		img, layers := noise(size.X, size.Y), feature.Layers{Count: 6, Factor: 1.7}
		sources := describe(t, one, d, img, layers)
		require.Equal(t, sources, describe(t, many, d, img, layers))
		rows := sources[0].Descriptors
		require.GreaterOrEqual(t, rows.Rows, layers.Count)
		for i := range rows.Rows {
			require.True(t, slices.Max(rows.Row(i)) > 0 && slices.Max(rows.Row(i)) < 1, "%v, row %d", size, i)
		}
	}
	require.False(t, feature.HaveRows(describe(t, one, d, &image.RGBA{}, feature.Layers{})))
}

func learnt(t *testing.T, dev *feature.Device, d Tokens, img *image.RGBA) *feature.Bank {
	bank, err := dev.LoadChannels(feature.Channels{
		{Name: "late", Descriptor: d, Output: d.Output(2), PCADims: 9, Components: 1, Weight: 1},
		{Name: "early", Descriptor: d, Output: d.Output(1), Components: 1, Weight: 1},
		{Name: "short", Descriptor: d, Output: d.Output(2), PCADims: 4, Components: 1, Weight: 1},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, bank.Close()) })
	sources, err := bank.Describe(img, feature.Layers{})
	require.NoError(t, err)
	for c, src := range sources {
		require.NoError(t, bank.Learn(t.Context(), c, src.Descriptors, feature.Learning{Mixture: gmm.Options{}}))
	}
	return bank
}

func TestScenesProjectBeforeTheyResample(t *testing.T) {
	d, img, layers := tiny(t).Tokens(1, 2), noise(120, 100), feature.Layers{Count: 3, Factor: 1.5}
	d.Stride = 8
	dev, counter := device(1)
	bank := learnt(t, dev, d, img)
	counter.tokens = nil
	scenes, err := bank.Scenes(img, layers, backend.Assignment{})
	require.NoError(t, err)
	require.Equal(t, []int{9 * 7}, counter.tokens, "one run of the trunk")
	sources, err := bank.Describe(img, layers)
	require.NoError(t, err)
	for c, src := range sources {
		plain, err := bank.Vocabularies[c].Scene(src, backend.Assignment{})
		require.NoError(t, err)
		want, wantErr := plain.Entries()
		got, gotErr := scenes[c].Entries()
		require.NoError(t, errors.Join(wantErr, gotErr))
		require.InDeltaSlice(t, want.Z.Data, got.Z.Data, 1e-4)
		require.Equal(t, src.Centres, scenes[c].Centres())
	}
}

func TestAModelHoldsTheBlocksThatItUses(t *testing.T) {
	d, img := tiny(t).Tokens(1, 2), noise(120, 100)
	dev, _ := device(1)
	channels := learnt(t, dev, d, img).Channels
	settings, err := json.Marshal(channels)
	require.NoError(t, err)
	f := modelfile.New(modelfile.Embedder, settings)
	channels.Put(f, "")
	var file bytes.Buffer
	require.NoError(t, f.Write(&file))
	assert.Contains(t, file.String(), `"network.encoder.layer.1.mlp.fc1.weight":{"dtype":"F16"`)
	assert.NotContains(t, file.String(), "layer.2.")

	read := func(settings string) (c feature.Channels, err error) {
		f, err := modelfile.Parse("model", file.Bytes(), "")
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(settings), &c))
		return c, c.Get(f, "", feature.Kinds{d.Name(): Read})
	}
	got, err := read(string(settings))
	require.NoError(t, err)
	require.Equal(t, describe(t, dev, d, img, feature.Layers{}),
		describe(t, dev, got[0].Descriptor, img, feature.Layers{}))

	for from, to := range map[string]string{
		`"blocks":[1,2]`: `"blocks":[1,3]`, `[1,2]`: `[0,2]`, `"heads":2`: `"heads":0`, `"scale":1`: `"scale":1000`,
		`"overlap":8`: `"overlap":37`, `"part":37`: `"part":37,"weights":null`, `"side":5`: `"side":4`,
	} {
		require.Contains(t, string(settings), from)
		_, err := read(strings.ReplaceAll(string(settings), from, to))
		assert.ErrorContains(t, err, "model: ", to)
	}
}

func TestTokensThatOverflowAreAnError(t *testing.T) {
	w := tiny(t)
	w.trunk.LastNorm.Gain = slices.Repeat([]float32{3e38}, w.Dims)
	dev, _ := device(1)
	loaded, err := w.Tokens(1).Load(dev)
	require.NoError(t, err)
	_, err = loaded.Describe(noise(28, 28), feature.Layers{})
	require.ErrorIs(t, err, errOverflow)
}
