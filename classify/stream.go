package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"iter"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/format/input"
)

// Source is one image of a stream. Package detect takes the same type.
//
//	Name      string                      // of its results; also its file, if none of the next three is set
//	Data      []byte                      // an image file's bytes, such as an upload's
//	Image     func() (image.Image, error) // called once, on any goroutine; its error should name the image
//	Video     io.Reader                   // refused here
//	DrawTo    string                      // a PNG file to draw the image and its likeliest class in
//	Heatmap   bool                        // draw as [Heatmap] does
//	Overwrite bool                        // replace any file but the source, and not only an earlier drawing
type Source = input.Source

// Result is an image's classes, likeliest first.
type Result struct {
	Image   string       `json:"image"`
	Classes []Prediction `json:"classes"`
	// Familiarity, from 0 to 1, is how like the training images it is: 0.5 for a usual image of the classes.
	// It is nil for a classifier of format 2, or one that was trained on under ten images.
	Familiarity *float64 `json:"familiarity,omitempty"`
	// NoneOfThese says that the familiarity is under the threshold. Classes still says which it is most like.
	NoneOfThese bool `json:"none_of_these,omitempty"`
}

// ClassifyEach classifies sources in parallel as they arrive, and gives use each one's
// result, with an error that names it if it has no classes. Calls come one at a time, in
// order, and memory does not grow. An error from use, from drawing or from the device ends the stream.
func (c *Classifier) ClassifyEach(
	ctx context.Context, sources iter.Seq[Source], use func(r Result, unusable error) error,
) error {
	if sources == nil || use == nil {
		return fmt.Errorf("the sources or the callback: %w", fv.ErrNil)
	}
	if err := c.bank.Err(); err != nil {
		return err
	}
	type outcome struct {
		Result
		unusable, err error
	}
	return parallel.OrderedSeq(ctx, c.device.Pool(), sources, func(_ int, s Source) (o outcome) {
		o.Image = s.Name
		var img image.Image
		if img, o.unusable = input.Load(s, c.decodedSide()); o.unusable != nil {
			return o
		}
		o.Result, o.unusable = c.Recognize(ctx, img)
		if o.Image = s.Name; o.unusable != nil {
			o.unusable = fmt.Errorf("%s: %w", s.Name, o.unusable)
		} else if s.DrawTo != "" {
			o.err = c.draw(ctx, img, o.Result, s)
		}
		return o
	}, func(_ int, o outcome) error {
		if errors.Is(o.unusable, fv.ErrDevice) || o.err != nil {
			return cmp.Or(o.err, o.unusable)
		}
		return use(o.Result, o.unusable)
	})
}

func (c *Classifier) draw(ctx context.Context, img image.Image, r Result, s Source) error {
	if err := input.CheckDrawnApart(s); err != nil {
		return err
	}
	sharp, err := input.Sharp(s, img)
	if err != nil {
		return err
	}
	best, caption := r.Classes[0], r.Classes[0]
	if r.NoneOfThese {
		caption.Class = "none of these; most like " + best.Class
	}
	if !s.Heatmap {
		return input.SavePicture(s, Draw(sharp, caption))
	}
	e, err := c.Explain(ctx, img, best.Class)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	e.Class = caption.Class
	return input.SavePicture(s, Heatmap(sharp, e))
}
