// Command network times DINOv2's trunk on photos of 448 × 336 pixels, and compares its fast
// tokens with those in float32. peer.py does the same for ONNX Runtime.
//
//	go run ./bench/network PHOTO...
package main

import (
	"context"
	"flag"
	"fmt"
	"image"
	"log"
	"math"
	"slices"
	"time"

	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/gpu"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/compute/kernel"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/format/dinov2"
	"github.com/fishervec/fishervec/internal/format/hub"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/raster"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	name := flag.String("network", "small", "small or base")
	threads := flag.Int("threads", 1, "for each photo; 0 is every core")
	repeats := flag.Int("repeats", 5, "runs of each photo; the median of all is reported")
	lower := flag.Int("lower", 0, "use the instruction set so many below the best")
	card := flag.Bool("gpu", false, "run the photos as one batch on the GPU, in a build with -tags cuda")
	flag.Parse()
	model, known := dinov2.Published()[*name]
	if flag.NArg() == 0 || !known {
		log.Fatal("usage: network [flags] PHOTO...")
	}
	var photos []*image.RGBA
	for _, path := range flag.Args() {
		area := image.Rect(0, 0, 448, 336)
		photos = append(photos, raster.Resample(must(imagefile.Open(path)), area.Max, area))
	}
	trunk := must(model.Fetch(context.Background(), must(hub.FromEnvironment(""))))
	dev, batch := cpu.Open(backend.CPUOptions{Set: isa.Best() - isa.Set(*lower), Pool: parallel.NewPool(*threads)}), 1
	if *card {
		dev, batch = must(gpu.Open(backend.GPUOptions{})), len(photos)
	}

	exact := run(dev, trunk, backend.Float32, photos, batch, *repeats)
	if err := dinov2.Halve(trunk); err != nil { // as a model stores it
		log.Fatal(err)
	}
	fast := run(dev, trunk, backend.Fast, photos, batch, *repeats)
	fmt.Printf("%s\nfloat32: %.1f ms a photo\nfast: %.1f ms a photo, loaded in %.0f ms\n", dev.Name(), exact.each,
		fast.each, fast.load)
	var all []float64
	for i, path := range flag.Args() {
		own := cosines(exact.tokens[i], fast.tokens[i])
		fmt.Printf("cosine: mean %.4f, least %.3f, %s\n", mean(own), slices.Min(own), path)
		all = append(all, own...)
	}
	fmt.Printf("cosine: mean %.4f, least %.3f, over all\n", mean(all), slices.Min(all))
}

type result struct {
	tokens     []backend.Matrix
	load, each float64 // milliseconds
}

func run(
	dev backend.Device, trunk *backend.Transformer, p backend.Precision, photos []*image.RGBA, batch, repeats int,
) (r result) {
	start := time.Now()
	network := must(dev.LoadNetwork(trunk, p))
	defer network.Close()
	r.load = 1000 * time.Since(start).Seconds()
	var times []float64
	for range max(1, repeats) {
		r.tokens = nil
		for some := range slices.Chunk(photos, batch) {
			start = time.Now()
			tapped := must(network.Tokens(some, []backend.Tap{{Block: len(trunk.Blocks)}}))
			times = append(times, 1000*time.Since(start).Seconds()/float64(len(some)))
			r.tokens = append(r.tokens, slices.Concat(tapped...)...)
		}
	}
	slices.Sort(times)
	r.each = times[len(times)/2]
	return r
}

func cosines(a, b backend.Matrix) (values []float64) {
	products := kernel.Best().Products
	for i := range a.Rows {
		ab, bb := products(a.Row(i), b.Row(i))
		_, aa := products(b.Row(i), a.Row(i))
		values = append(values, ab/math.Sqrt(aa*bb))
	}
	return values
}

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v / float64(len(values))
	}
	return m
}
