package main

import (
	"math/rand/v2"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/kernel"
)

type call struct {
	kernel, input string
	run           func(k *kernel.Table)
}

// Every instruction is logged, those that make the inputs too, so all are small.
const room = 4608

func uniform(seed uint64) []float32 {
	random, v := rand.New(rand.NewPCG(seed, 1)), make([]float32, room)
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

func calls() []call {
	x, y, out := uniform(1), uniform(2), make([]float32, room)
	return slices.Concat(sceneCalls(x, y, out), windowCalls(x, y, out), vectorCalls(x, y, out), pixelCalls(x, out), keypointCalls(x, y, out))
}

// The sizes are the default detector's.
const dims, gaussians, sift, width = 32, 64, backend.SIFTDims, 496

func sceneCalls(x, y, out []float32) []call {
	const patches = kernel.RowGroup
	rows, flags, logs := counting(16, 0, 1), slices.Repeat([]uint32{0x1111}, 2*kernel.Lanes), slices.Clone(x)
	return []call{
		{"Gradients", "496 pixels", func(k *kernel.Table) { k.Gradients(out[:width], out[width:], x, x[width:], y, 0.5) }},
		{"Spread", "496 pixels", func(k *kernel.Table) { k.Spread(out[:width/3*backend.Orientations], x, y) }},
		{"Blend", "5 rows of 496", func(k *kernel.Table) { k.Blend(out[:width], x, width, y[:5]) }},
		{"Describe", "4 patches", func(k *kernel.Table) { k.Describe(out[:patches*sift], x, width, 8, y, true) }},
		{"Standardize", "16 × 32", func(k *kernel.Table) { k.Standardize(out, x, rows, y[:dims], y) }},
		{"Project", "4 patches, 128 to 32", func(k *kernel.Table) {
			for j := 0; j < dims; j += k.Panel {
				k.Project(out[j:], dims, x[:patches*sift], sift, y[j*sift:], min(k.Panel, dims), sift)
			}
		}},
		{"LogDensities", "4 × 32, 64 Gaussians", func(k *kernel.Table) {
			for j := 0; j < gaussians; j += k.Panel {
				k.LogDensities(out[j:], gaussians, x[:patches*dims], dims, y[j*(2*dims+1):], k.Panel, dims, nil)
			}
		}},
		{"Largest", "16 × 64", func(k *kernel.Table) { k.Largest(make([]int32, 16), x, gaussians) }},
		{"Softmax", "4 × 64", func(k *kernel.Table) { k.Softmax(out[:patches], out[patches:], logs, gaussians) }},
		{"Moments", "4 Gaussians, 8 × 32 each", func(k *kernel.Table) { k.Moments(out[dims:], out[:4], x, y, y, dims, flags, 1<<64-1) }},
	}
}

func windowCalls(x, y, out []float32) []call {
	const blocks, run, entries = 8, 8, 64
	var (
		members, slots, stops = counting(entries, 0, 1), counting(blocks, 0, 1), counting(blocks, run, run)
		ends, lists, table    = make([]int32, kernel.StripColumns*kernel.EndsStride), make([]int32, room), make([]int32, room)
		ys                    = append(slices.Sorted(slices.Values(y[:entries])), slices.Repeat([]float32{3}, kernel.Lanes)...)
		bands, starts         = slices.Repeat([]int32{0, 1}, blocks), []int32{0, entries}
		edges                 = slices.Repeat([]float32{0, 2, 0.2, 0.3, 0.4, 0.5, 0.6, 0}, blocks)
	)
	return []call{
		{"UnitRows", "16 patches", func(k *kernel.Table) { k.UnitRows(out, x, dims, y[:16], y, 1) }},
		{"AddVotes", "64 patches", func(k *kernel.Table) { k.AddVotes(table, members, x) }},
		{"CellNorms", "496 places", func(k *kernel.Table) { k.CellNorms(out[:width], table, 4, width, 1, 1) }},
		{"AddCells", "496 places", func(k *kernel.Table) { k.AddCells(out[:width], x, table, 2*width, 4, width) }},
		{"Split", "8 strips of 64 patches", func(k *kernel.Table) { k.Split(ends, lists, x, ys, starts, bands, edges) }},
		{"Pool", "8 blocks of 8 × 32", func(k *kernel.Table) { k.Pool(out, out[room/2:], x, nil, members, slots, stops, y[:dims], 1, 1, 0) }},
		{"Squares", "8 blocks of 64", func(k *kernel.Table) { k.Squares(out[:blocks], x, 2*dims) }},
		{"Score", "8 blocks, 4 models", func(k *kernel.Table) { k.Score(out, kernel.ModelGroup, slots, y, x, y[:kernel.ModelGroup*2*dims]) }},
	}
}

func vectorCalls(x, y, out []float32) []call {
	const n = 1024
	values, blocks := make([]int8, n), counting(16, 0, 2)
	return []call{
		{"DotQuantized", "16 blocks of 64", func(k *kernel.Table) { k.DotQuantized(x, blocks, y, values) }},
		{"AxpyQuantized", "16 blocks of 64", func(k *kernel.Table) { k.AxpyQuantized(out, 1, blocks, y, values) }},
		{"Products", "1,024 floats", func(k *kernel.Table) { k.Products(x[:n], y) }},
		{"ByteProducts", "1,024 bytes", func(k *kernel.Table) { k.ByteProducts(values, values) }},
	}
}

func pixelCalls(x, out []float32) []call {
	const taps = 3
	var (
		row, pixels, sums   = make([]uint8, 4*width), make([]uint8, 4*width), make([]int32, 4*width)
		first, weights      = counting(width/4, 0, taps), slices.Repeat([]float64{1}, width)
		coefficients, quant = make([]int16, 4*64), (*[64]int32)(counting(64, 1, 0))
	)
	for i := range row {
		row[i] = uint8(256 * x[i])
	}
	return []call{
		{"InverseDCT", "4 blocks to 8 × 8", func(k *kernel.Table) { k.InverseDCT(pixels, 32, coefficients, quant, 8) }},
		{"InverseDCT", "4 blocks to 2 × 2", func(k *kernel.Table) { k.InverseDCT(pixels, 32, coefficients, quant, 2) }},
		{"ToRGBA", "496 pixels", func(k *kernel.Table) { k.ToRGBA(pixels, row[:width], row[width:], row[2*width:], 1) }},
		{"AddRow", "496 pixels", func(k *kernel.Table) { k.AddRow(sums, row, 1) }},
		{"Combine", "124 pixels, 3 taps", func(k *kernel.Table) { k.Combine(pixels, sums, first, weights, taps, 0.1) }},
		{"ColourBins", "16 bins", func(k *kernel.Table) { k.ColourBins(make([]kernel.ColourMoments, 16), row, 320) }},
		{"Luma", "496 pixels", func(k *kernel.Table) { k.Luma(out[:width], row) }},
	}
}

func keypointCalls(x, y, out []float32) []call {
	const stride, side = 256, 16
	var (
		across, down = make([]kernel.Tap, 6), make([]kernel.Tap, 6)
		runs, marks  = make([]kernel.Run, side), make([]uint8, width/kernel.KeypointLanes)
		sums, frame  = new(kernel.CornerSums), &kernel.PatchFrame{ColumnStep: 0.25}
	)
	for i := range across {
		across[i] = kernel.Tap{Before: 5 - i, After: 5 + i, Weight: 0.1}
		down[i] = kernel.Tap{Before: (5 - i) * stride, After: (4 + kernel.RowGroup + i) * stride, Weight: 0.1}
	}
	for i := range runs {
		runs[i] = kernel.Run{At: int32(i * side), Count: side, Row: 0.5 + float32(i)/4, Column: 0.5, Weight: 1}
	}
	return []call{
		{"Convolve", "496 pixels, 6 taps", func(k *kernel.Table) { k.Convolve(out[:width], x, across) }},
		{"ConvolveDown", "4 × 256 pixels, 6 taps", func(k *kernel.Table) { k.ConvolveDown(out, stride, x, stride, down) }},
		{"MarkPeaks", "496 pixels of noise", func(k *kernel.Table) { k.MarkPeaks(marks, x, y, width, 0.5) }},
		{"PolarRow", "496 pixels", func(k *kernel.Table) { k.PolarRow(out[:width], out[width:], x, x[width:], y, 0.5) }},
		{"Vote", "16 × 16 samples", func(k *kernel.Table) { k.Vote(sums, x, y, x, runs, frame) }},
	}
}
