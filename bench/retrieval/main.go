// Retrieval measures how often an altered copy of a photo finds its original
// first, for each encoding of each embedder's vocabulary.
//
//	go run ./bench/retrieval PHOTOS [MODEL...]
//
// The model "builtin", which is the default, is the one that fv carries.
// With the word "duplicates" for a model, it measures fv duplicates on such copies.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/builtin"
	"github.com/fishervec/fishervec/internal/format/imagefile"
)

const (
	crop               = 0.7 // of each side, so half of the area
	minScale, maxScale = 0.6, 1.2
	quality            = 50
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: retrieval PHOTOS [MODEL...]")
	}
	ctx, photos, models := context.Background(), must.Get(imagefile.List(os.Args[1:2])), os.Args[2:]
	dev := must.Get(fv.Open(fv.Auto))
	defer dev.Close()
	if len(models) == 0 {
		models = []string{"builtin"}
	}
	if models[0] == "duplicates" {
		must.Do(measureDuplicates(ctx, dev, photos))
		return
	}
	fmt.Printf("originals found first, of %d\n\n", len(photos))
	fmt.Println("| descriptor | encoding | numbers | cropped | cropped and rotated |\n| --- | --- | --- | --- | --- |")
	for _, model := range models {
		compareEncodings(ctx, must.Get(load(dev, model)), photos)
	}
}

func load(dev *fv.Device, model string) (*fv.Embedder, error) {
	if model == "builtin" {
		return fv.ParseEmbedder(dev, model, builtin.Vocabulary())
	}
	return fv.LoadEmbedder(dev, model)
}

func compareEncodings(ctx context.Context, base *fv.Embedder, photos []string) {
	defer base.Close()
	for _, method := range []fv.Method{fv.Fisher, fv.VLAD, fv.BagOfWords} {
		encoding := base.Config().Encoding
		encoding.Method, encoding.Intra = method, encoding.Intra && method != fv.BagOfWords
		report(ctx, must.Get(base.WithEncoding(encoding)), photos)
	}
}

func report(ctx context.Context, embedder *fv.Embedder, photos []string) {
	defer embedder.Close()
	originals := must.Get(embedder.EmbedAll(ctx, fv.Files(photos...)))
	c := embedder.Config()
	fmt.Printf("| %s | %s | %d |", c.Features.Descriptor, c.Encoding.Method, embedder.Dims())
	for _, rotate := range []bool{false, true} {
		queries := make([]fv.Input, len(photos))
		for i, path := range photos {
			queries[i] = fv.Input{Name: path, Load: func() (fv.Input, error) {
				img, err := alter(path, rotate, rand.New(rand.NewPCG(1, uint64(i))))
				return fv.Input{Image: img}, err
			}}
		}
		found := 0
		must.Do(embedder.EmbedEach(ctx, queries, func(i int, query []float32, err error) error {
			if errors.Is(err, fv.ErrNoDescriptors) {
				return nil // a miss
			}
			if err == nil && must.Get(c.Encoding.Metric.Rank(query, originals))[0].Index == i {
				found++
			}
			return err
		}))
		fmt.Printf(" %d |", found)
	}
	fmt.Println()
}

// alter crops a photo at a random place, rescales it and recompresses it. If
// rotate is set, the crop is turned by any angle, on a black canvas that holds all of it.
func alter(path string, rotate bool, rng *rand.Rand) (image.Image, error) {
	img, err := imagefile.Open(path)
	if err != nil {
		return nil, err
	}
	full := img.Bounds()
	w, h := crop*float64(full.Dx()), crop*float64(full.Dy())
	corner := full.Min.Add(image.Pt(rng.IntN(full.Dx()-int(w)), rng.IntN(full.Dy()-int(h))))
	scale, angle := minScale+(maxScale-minScale)*rng.Float64(), 0.0
	if rotate {
		angle = 2 * math.Pi * rng.Float64()
	}

	sin, cos := scale*math.Sin(angle), scale*math.Cos(angle)
	width, height := w*math.Abs(cos)+h*math.Abs(sin), w*math.Abs(sin)+h*math.Abs(cos)
	x, y := float64(corner.X)+w/2, float64(corner.Y)+h/2
	altered := image.NewRGBA(image.Rect(0, 0, int(width), int(height)))
	draw.BiLinear.Transform(altered, f64.Aff3{cos, -sin, width/2 - cos*x + sin*y, sin, cos, height/2 - sin*x - cos*y},
		img, image.Rect(0, 0, int(w), int(h)).Add(corner), draw.Src, nil)

	var compressed bytes.Buffer
	if err := jpeg.Encode(&compressed, altered, &jpeg.Options{Quality: quality}); err != nil {
		return nil, err
	}
	return jpeg.Decode(&compressed)
}
