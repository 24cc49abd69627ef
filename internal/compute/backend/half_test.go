package backend

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHalvesRoundToTheNearestAndTiesToEven(t *testing.T) {
	for h, v := range map[Half]float32{0x3c00: 1, 0xc000: -2, 0x7bff: 65504, 0x0001: 0x1p-24, 0x3555: 0.333251953125} {
		assert.Equal(t, v, h.Float())
	}
	for h := Half(0); AllFinite([]Half{h + 1}); h++ {
		between := (h.Float() + (h + 1).Float()) / 2
		got := [...]Half{
			ToHalf(h.Float()), ToHalf(-h.Float()),
			ToHalf(math.Nextafter32(between, 0)), ToHalf(between), ToHalf(math.Nextafter32(between, 1e9)),
		}
		require.Equal(t, [...]Half{h, h | halfSign, h, h + h&1, h + 1}, got)
	}
	for _, v := range []float64{65520, -1e30, math.Inf(1), math.NaN()} {
		assert.False(t, AllFinite([]Half{1, ToHalf(float32(v)), 2}), v)
	}
}
