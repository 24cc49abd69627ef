package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
)

func uniform(n int) []float32 {
	random, v := rand.New(rand.NewPCG(uint64(n), 1)), make([]float32, n)
	for i := range v {
		v[i] = random.Float32()
	}
	return v
}

// counting is first, first+step, and so on.
func counting(n, first, step int) []int32 {
	v := make([]int32, n)
	for i := range v {
		v[i] = int32(first + i*step)
	}
	return v
}

// BenchmarkKernel times one call of each kernel at the paper's sizes, on data in the cache.
func BenchmarkKernel(b *testing.B) {
	const width, dims, sift, entries, run, tileRows = 496, 64, backend.SIFTDims, 1024, 16, 64
	var (
		in, out, spare = uniform(entries * sift), uniform(entries * sift), make([]float32, entries*sift)
		flags          = slices.Repeat([]uint32{0x11111111}, 2*dims)
		found          = make([]int32, StripColumns*(BatchWindows*entries/4+2*Lanes))
		rows, ends     = counting(entries, 0, 1), counting(StripColumns*EndsStride, 0, run)
		slots, stops   = counting(BatchWindows, 0, 1), counting(BatchWindows, run, run)
		ones           = slices.Repeat([]float32{1}, dims)
		ys             = append(slices.Sorted(slices.Values(uniform(entries))), slices.Repeat([]float32{2}, Lanes)...)
		bands          = slices.Repeat([]int32{0, 1}, BatchWindows)
		edges          = slices.Repeat([]float32{0, ys[entries/4], 0.2, 0.3, 0.4, 0.5, 0.6, 0}, BatchWindows)
		starts         = []int32{0, entries / 4}
	)
	for _, c := range []struct {
		name       string
		operations int // 0 where counting them says little
		call       func(k *Table)
	}{
		{"blend", 2 * 5 * width, func(k *Table) { k.Blend(spare[:width], in, width, in[:5]) }},
		{"gradients", 0, func(k *Table) { k.Gradients(spare[:width], spare[width:], in, in[width:], in[2*width:], 0.5) }},
		{"spread", 0, func(k *Table) { k.Spread(spare[:width/3*backend.Orientations], in, in[width:]) }},
		{"describe", 0, func(k *Table) { k.Describe(spare[:tileRows*sift], in, 1336, 8, out, false) }},
		{"standardize", 2 * tileRows * dims, func(k *Table) { k.Standardize(spare, in, rows[:tileRows], out[:dims], ones) }},
		{"project", 2 * tileRows * sift * dims, func(k *Table) {
			for j := 0; j < dims; j += k.Panel {
				k.Project(spare[j:], dims, in[:tileRows*sift], sift, out[j*sift:], k.Panel, sift)
			}
		}},
		{"logDensities", 4 * tileRows * dims * dims, func(k *Table) {
			for j := 0; j < dims; j += k.Panel {
				k.LogDensities(spare[j:], dims, in[:tileRows*dims], dims, out[j*sift:], k.Panel, dims, in)
			}
		}},
		{"largest", 0, func(k *Table) { k.Largest(found[:tileRows], in, dims) }},
		{"softmax", 0, func(k *Table) { k.Softmax(spare[:tileRows], spare[tileRows:], out, dims) }},
		{"atLeast", 0, func(k *Table) { k.AtLeast(found, in[:tileRows*dims], 0.9) }},
		{"flagRows", 0, func(k *Table) { k.FlagRows(make([]uint32, dims), in[:tileRows/2*dims], 0.9) }},
		{"moments", 5 * tileRows / 4 * dims * dims, func(k *Table) {
			k.Moments(spare[dims:], spare[:dims], in, in[tileRows*dims:], out, dims, flags, 1<<tileRows-1)
		}},
		{"split", 0, func(k *Table) { k.Split(slices.Clone(ends), found, in, ys, starts, bands, edges) }},
		{"occupied", 0, func(k *Table) { k.Occupied(found, found[BatchWindows:], ends[:BatchWindows+1]) }},
		{"pool", 3 * entries * dims, func(k *Table) {
			k.Pool(spare, spare[BatchWindows*sift:], in, nil, rows, slots, stops, ones, 1, 1, 0)
		}},
		{"squares", 2 * BatchWindows * sift, func(k *Table) { k.Squares(spare[:BatchWindows], in, sift) }},
		{"signedRoots", 0, func(k *Table) { k.SignedRoots(spare[:BatchWindows], out, sift) }},
		{"score", 2 * BatchWindows * ModelGroup * sift, func(k *Table) {
			k.Score(spare, ModelGroup, slots, ones, in, out[:ModelGroup*sift])
		}},
	} {
		for _, set := range isa.Available() {
			b.Run(c.name+"/"+set.String(), func(b *testing.B) {
				k := For(set)
				for b.Loop() {
					c.call(k)
				}
				if c.operations > 0 {
					b.ReportMetric(float64(c.operations)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
				}
			})
		}
	}
}
