package classify

import (
	"fmt"
	"image"

	"github.com/fishervec/fishervec/internal/compute/memory"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/internal/learn/multiclass"
)

const (
	// overheadBytes are the program's own, and the garbage collector's room to work in.
	overheadBytes   = 64 << 20
	bytesPerExample = 800 // its path, class, sketch and places in lists
	// bytesPerFittedPixel bounds the memory of describing the reduced image.
	bytesPerFittedPixel = 150
)

// budgetFor refuses a memory that the largest stage, or the largest image, does not fit in.
func budgetFor(c Config, channels feature.Channels, all []Example, classes int) (*memory.Room, error) {
	examples := len(all)
	var dims, profile, sampling, reduced int64
	for _, channel := range channels {
		profile += int64(channel.Components)
	}
	for _, p := range allParts(len(channels)) {
		dims += int64(2 * channels[p.channel].Components * channels[p.channel].Dims())
	}
	for _, run := range channels.Runs() {
		var width int
		for _, i := range run {
			width += channels[i].Input().Dims
			reduced = max(reduced, int64(samples(channels, run)*channels[i].Dims()))
		}
		sampling = max(sampling, 4*int64(samples(channels, run)*width))
	}
	weights := 4 * dims * int64(classes)
	if weights > modelfile.MaxTensorBytes*9/10 {
		return nil, fmt.Errorf("a model of %d classes would take %d MiB, over the limit; use fewer components",
			classes, weights>>20)
	}
	sample := int64(min(examples, sampleSize))
	var (
		always     = overheadBytes + (bytesPerExample+profile)*int64(examples)
		perImage   = bytesPerFittedPixel*int64(c.MaxSide*c.MaxSide) + 48*dims
		learning   = sampling + 8*reduced
		validating = 4*sample*sample*int64(len(channels)*int(roles)+2) + 12*sample*gramColumns
		// Saving copies the weights and the profiles.
		solving = 2*weights + multiclass.Batch*dims + multiclass.BytesPerPair*int64(examples)*int64(classes) +
			8*sample*int64(classes) + profile*int64(examples)
	)
	if tokens, isDeep := tokensOf(channels); isDeep {
		network, each := tokens.Memory(image.Pt(c.MaxSide, c.MaxSide), feature.Layers{})
		always, perImage = always+network, perImage+each
	}
	pixels := make(memory.Pixels, examples)
	for i, e := range all {
		file, _ := e.source().Footprint(imagefile.AtMost(c.MaxSide)) // One that cannot be read needs none.
		pixels[i] = memory.Resident(file.Bytes)
	}
	largest, decoding := pixels.Largest()
	others := max(learning, validating, solving)
	if need := always + max(sampling+perImage+decoding, others); need > c.Memory {
		err := fmt.Errorf("%d images of %d classes need %d MiB of memory, and %d are allowed",
			examples, classes, need>>20+1, c.Memory>>20)
		if always+max(sampling+perImage, others) <= c.Memory {
			err = fmt.Errorf("%w; the largest is %s", err, all[largest].Path)
		}
		return nil, err
	}
	return memory.NewRoom(c.Memory-always-sampling, c.Memory, perImage, pixels), nil
}
