package classify

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/feature"
)

// arbitrary is noise under labels that cannot be learnt. Each image has a copy of its bytes, and one that was saved again.
func arbitrary(t *testing.T, images int) (examples []Example) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	for i := range images {
		img := image.NewGray(image.Rect(0, 0, side, side))
		for p := range img.Pix {
			img.Pix[p] = uint8(random.IntN(256))
		}
		for n, level := range []png.CompressionLevel{png.BestSpeed, png.BestSpeed, png.NoCompression} {
			var file bytes.Buffer
			require.NoError(t, (&png.Encoder{CompressionLevel: level}).Encode(&file, img))
			e := Example{Path: filepath.Join(dir, fmt.Sprint(i, "-", n, ".png")), Class: fmt.Sprint(i % 2)}
			require.NoError(t, os.WriteFile(e.Path, append(file.Bytes(), make([]byte, n/2)...), 0o666))
			examples = append(examples, e)
		}
	}
	return examples
}

func TestCopiesDoNotFlatterValidation(t *testing.T) {
	s := kept(t)(Train(t.Context(), device(t, 1), arbitrary(t, 24), small)).Settings()
	require.Equal(t, 24, s.HeldOut)
	require.Less(t, s.HeldOutAccuracy, 0.8)
}

func TestALargeSetLearnsNoCopyOfWhatItHoldsOut(t *testing.T) {
	core, err := feature.DeviceOf(device(t, 1))
	require.NoError(t, err)
	tr := newTraining(core, small)
	tr.sampleSize = 20
	kept(t)(tr.run(t.Context(), arbitrary(t, 40)))
	held, rest, all := tr.holdOut()
	require.Equal(t, []int{4, 108, 120}, []int{len(held), len(rest), len(all)})
	for _, learnt := range rest {
		for _, h := range held {
			require.NotEqual(t, h/3, learnt/3)
		}
	}
}

func TestClassesOfOneImageAndItsCopiesHaveNoAccuracy(t *testing.T) {
	examples := arbitrary(t, 2)
	c := kept(t)(Train(t.Context(), device(t, 1), []Example{examples[0], examples[1], examples[3], examples[4]}, small))
	require.Zero(t, c.Settings().HeldOut)
	require.NoError(t, c.Write(&bytes.Buffer{}))
}
