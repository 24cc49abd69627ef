package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/isa"
)

func randomRows(random *rand.Rand, n int, spread float64) []Row {
	rows := make([]Row, n)
	for k := range rows {
		for token := 1; token < Strip; token++ { // The first token is all zeros, as padding is.
			rows[k][token] = float32(random.NormFloat64() * spread)
		}
	}
	return rows
}

func requireRows(t *testing.T, want, got []Row, tolerance float64) {
	t.Helper()
	for k := range want {
		require.InDeltaSlice(t, want[k][:], got[k][:], tolerance, "row %d", k)
	}
}

// checkProduct uses whole numbers and powers of two, so that every sum is exact in any order.
func checkProduct[T float32 | int32](t *testing.T, want, got Product[T], word func(*rand.Rand) T) {
	const outputs = 3 * OutputGroup
	random := rand.New(rand.NewPCG(1, 2))
	for _, depth := range []int{1, 7} {
		x, weights := make([][Strip]T, depth), make([][OutputGroup]T, outputs/OutputGroup*depth)
		var ranges Ranges
		for token := range Strip {
			ranges.Step[token], ranges.Low[token] = float32(int(1)<<(token%3)), float32(token)
			for k := range x {
				x[k][token] = word(random)
			}
		}
		terms := make([]Terms, outputs)
		for i := range terms {
			terms[i] = Terms{Scale: float32(1 + i%2), Sum: float32(i), Bias: float32(3 - i)}
			for k := range depth {
				weights[i/OutputGroup*depth+k][i%OutputGroup] = word(random)
			}
		}
		a, b := randomRows(random, outputs, 1), randomRows(random, outputs, 1)
		for _, add := range []bool{false, true} {
			want(a, x, &ranges, weights, terms, add)
			got(b, x, &ranges, weights, terms, add)
			require.Equal(t, a, b)
		}
	}
}

func randomShorts(random *rand.Rand) int32 {
	return (random.Int32N(601)-300)<<16 | (random.Int32N(601)-300)&0xffff
}

func TestNetworkKernelsEqualThePortableOnes(t *testing.T) {
	want := portable()
	for _, set := range isa.Available()[1:] {
		t.Run(set.String(), func(t *testing.T) {
			got, random := For(set), rand.New(rand.NewPCG(3, 4))
			checkProduct(t, want.MultiplyFloats, got.MultiplyFloats,
				func(r *rand.Rand) float32 { return float32(r.IntN(99) - 49) })
			checkProduct(t, want.MultiplyShorts, got.MultiplyShorts, randomShorts)
			checkProduct(t, want.MultiplyBytes, got.MultiplyBytes,
				func(r *rand.Rand) int32 { return int32(r.Uint32()) })

			x := randomRows(random, 40, 5)
			rounded := func(k *Table) (words [2][]Words, ranges [2]Ranges) {
				words = [2][]Words{make([]Words, len(x)/2), make([]Words, len(x)/4)}
				ranges[0].Low = x[0]
				k.ToShorts(words[0], &ranges[0], x)
				k.ToBytes(words[1], &ranges[1], x)
				return words, ranges
			}
			wantWords, wantRanges := rounded(want)
			gotWords, gotRanges := rounded(got)
			require.Equal(t, wantRanges, gotRanges)
			require.Equal(t, wantWords, gotWords)

			affine := randomRows(random, 2, 1)
			for name, run := range map[string]func(k *Table, x []Row){
				"norm":   func(k *Table, x []Row) { k.LayerNorm(x[:Strip], x[:Strip], affine[0][:], affine[1][:], 1e-3) },
				"gelu":   func(k *Table, x []Row) { k.Gelu(x) },
				"powers": func(k *Table, x []Row) { x[3][5] = -1e9; k.Powers(&x[0], x[1:]) },
			} {
				a, b := slices.Clone(x), slices.Clone(x)
				run(want, a)
				run(got, b)
				t.Run(name, func(t *testing.T) { requireRows(t, a, b, 2e-6) })
			}
		})
	}
}
