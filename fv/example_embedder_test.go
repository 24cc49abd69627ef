package fv_test

import (
	"context"
	"fmt"
	"image"
	"log"
	"math"

	"github.com/fishervec/fishervec/fv"
)

// wavesAt stands in for a photo: waves that run at an angle, in degrees.
func wavesAt(angle float64) image.Image {
	img := image.NewGray(image.Rect(0, 0, 64, 48))
	sin, cos := math.Sincos(angle * math.Pi / 180)
	for i := range img.Pix {
		img.Pix[i] = uint8(128 + 100*math.Sin((float64(i%64)*cos+float64(i/64)*sin)/2))
	}
	return img
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleLearn() {
	ctx := context.Background()
	dev := must(fv.Open(fv.Auto))
	defer dev.Close()

	photos := fv.Images(wavesAt(0), wavesAt(45), wavesAt(90)) // or fv.Files(paths...)
	embedder := must(fv.Learn(ctx, dev, photos, fv.Config{Components: 8, PCADims: 16}))
	defer embedder.Close()

	near := must(embedder.Similarity(ctx, wavesAt(45), wavesAt(47)))
	far := must(embedder.Similarity(ctx, wavesAt(45), wavesAt(90)))
	fmt.Println(embedder.Dims(), "numbers;", near > far)
	// Output: 264 numbers; true
}

func ExampleMetric_Rank() {
	ctx := context.Background()
	dev := must(fv.Open(fv.Auto))
	defer dev.Close()
	photos := fv.Images(wavesAt(0), wavesAt(45), wavesAt(90))
	embedder := must(fv.Learn(ctx, dev, photos, fv.Config{Components: 8, PCADims: 16}))
	defer embedder.Close()

	collection := must(embedder.EmbedAll(ctx, photos))
	query := must(embedder.Embed(ctx, wavesAt(44)))
	fmt.Println("closest: photo", must(fv.Cosine.Rank(query, collection))[0].Index)
	// Output: closest: photo 1
}

func ExampleEmbedder_EmbedEach() {
	ctx := context.Background()
	dev := must(fv.Open(fv.Auto))
	defer dev.Close()

	// Descriptors of any dimension will do, such as a network's features.
	features := fv.Matrix{Rows: 4, Cols: 2, Data: []float32{0, 0, 0, 1, 1, 0, 9, 9}}
	config := fv.Config{Components: 2, Encoding: fv.Encoding{Method: fv.VLAD}}
	embedder := must(fv.Learn(ctx, dev, fv.Descriptors(features), config))
	defer embedder.Close()

	inputs := []fv.Input{{Name: "blank"}, {Name: "cat", Descriptors: features}}
	err := embedder.EmbedEach(ctx, inputs, func(i int, vector []float32, err error) error {
		if err != nil {
			fmt.Println("left out", err)
			return nil // go on with the rest
		}
		fmt.Println(inputs[i].Name, "has", len(vector), "numbers")
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// left out blank: it has no descriptors
	// cat has 4 numbers
}
