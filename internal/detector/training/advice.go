package training

import (
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
)

// From these on, a user is warned.
const (
	fewExamples  = 15
	tinySide     = 16 // pixels at the working scale: hardly more than one patch
	tinyShare    = 0.2
	poorAP       = 0.4
	poorProposed = 0.75
)

// sightings lists each class's examples. An image of no size is left out.
func sightings(images []dataset.Image, sizes []image.Point, classes []string) [][]sighting {
	all := make([][]sighting, len(classes))
	for i, im := range images {
		for _, o := range im.Objects {
			b := o.Box.Intersect(dataset.BoxOf(image.Rectangle{Max: sizes[i]}))
			if class := slices.Index(classes, o.Class); class >= 0 && isExample(o) && b.Area() > 0 {
				all[class] = append(all[class], sighting{Shape: detector.ShapeOf(b), Image: sizes[i]})
			}
		}
	}
	return all
}

// Advise says, from the labels and the images' sizes alone, why a training on a set might fail.
func Advise(set *dataset.Set, plan *Plan) []string {
	sizes := make([]image.Point, len(set.Images))
	for i, im := range set.Images {
		if sizes[i] = image.Pt(im.Width, im.Height); im.Width == 0 || im.Height == 0 {
			sizes[i], _ = SourceOf(im).Size() // Training reports an image that cannot be read.
		}
	}
	classes := sightings(set.Images, sizes, set.Classes)
	census, scale := plan.takeCensus(classes, len(set.Images)), plan.Scale
	if len(census.Deciding) > 0 {
		scale = plan.chooseScale(census.Deciding)
	}
	strays := adviseOnStrays(set.Images, sizes, set.Classes, census.Strays)
	return slices.Concat(adviseOnLabels(scale, set.Classes, classes), adviseOnNegatives(set.Images, set.Classes), strays)
}

func adviseOnNegatives(images []dataset.Image, classes []string) []string {
	isLearnt := func(o dataset.Object) bool { return slices.Contains(classes, o.Class) }
	if slices.ContainsFunc(images, func(im dataset.Image) bool { return !slices.ContainsFunc(im.Objects, isLearnt) }) {
		return nil
	}
	return []string{"every image holds an object, so other scenes may raise false alarms; " +
		"if the detector will meet any, add about 30 photos with no object by --negatives"}
}

// adviseOnStrays names the first stray box of each class, and its image.
func adviseOnStrays(images []dataset.Image, sizes []image.Point, names []string, strays [][]sighting) []string {
	var named []string
	for class, own := range strays {
		for i := 0; i < len(images) && len(own) > 0; i++ {
			if slices.Contains(sightings(images[i:i+1], sizes[i:i+1], names[class:class+1])[0], own[0]) {
				named = append(named, fmt.Sprintf("%d of %q (%.0f×%.0f pixels in %s)", len(own), names[class],
					own[0].Shape[0], own[0].Shape[1], images[i].Path))
				break
			}
		}
	}
	if named == nil {
		return nil
	}
	return []string{fmt.Sprintf("stray boxes, whose size or shape is not searched for: %s; "+
		"mend them, or label more like them", listed(named))}
}

func adviseOnLabels(scale detector.Scale, names []string, classes [][]sighting) (advice []string) {
	var rare, small []string
	for i, objects := range classes {
		tiny := 0
		for _, o := range objects {
			if o.Shape.Side()*scale.WorkingScale(o.Image) < tinySide {
				tiny++
			}
		}
		if len(objects) < fewExamples {
			rare = append(rare, fmt.Sprintf("%q has %d", names[i], len(objects)))
		}
		if float64(tiny) > tinyShare*float64(len(objects)) {
			small = append(small, fmt.Sprintf("%d of %d of %q", tiny, len(objects), names[i]))
		}
	}
	if rare != nil {
		advice = append(advice, fmt.Sprintf("too few examples: %s; label at least %d of a class, and better 50, "+
			"or leave it out with --classes", listed(rare), fewExamples))
	}
	if small != nil {
		remedy := "raise --max-side, or train the default preset without it"
		if scale.Sizing != "" {
			remedy = "photograph them closer, or at a higher resolution"
		}
		advice = append(advice, fmt.Sprintf("objects too small to find, under %d pixels at the working scale: %s; %s",
			tinySide, listed(small), remedy))
	}
	return advice
}

func adviseOnValidation(all []Validation, isDeep bool) (advice []string) {
	var missed, poor []string
	for _, v := range all {
		switch {
		case v.Objects == 0:
		case v.Proposed < poorProposed && v.Objects >= fewObjects:
			missed = append(missed, fmt.Sprintf("%.0f%% of %q", 100*(1-v.Proposed), v.Class))
		case v.AP < poorAP:
			poor = append(poor, fmt.Sprintf("%q has %.2f", v.Class, v.AP))
		}
	}
	if missed != nil {
		advice = append(advice, fmt.Sprintf("on held-out images the first stage misses %s; label more, "+
			"split a class whose shapes differ widely, or add --proposals 500", listed(missed)))
	}
	if poor != nil {
		advice = append(advice, fmt.Sprintf("poor AP on held-out images: %s; "+
			"label more images and every object in them, and see the mistakes with fv eval --report", listed(poor)))
	}
	if advice != nil && !isDeep {
		advice[len(advice)-1] += ". --preset deep, which uses a pretrained network, is likely to do better"
	}
	return advice
}

func listed(items []string) string {
	const shown = 6
	if len(items) > shown {
		return fmt.Sprintf("%s, and %d more classes", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// describeChoices says what training chose from the data.
func (p *Plan) describeChoices() string {
	scale := fmt.Sprintf("photos are reduced to %d pixels", p.MaxSide)
	switch p.Sizing {
	case detector.Fixed:
		scale = fmt.Sprintf("objects keep their size in pixels, so images are worked at %.2f times their size", p.Zoom)
	case detector.Relative:
		scale = fmt.Sprintf("objects grow with the photo, so photos are worked with a longer side of %d pixels",
			p.MaxSide)
	}
	onOff := map[bool]string{true: "on", false: "off"}
	return fmt.Sprintf("%s; rescoring is %s, and mirroring is %s", scale, onOff[p.Rescoring.Weight > 0], onOff[p.Flips])
}

func (j *Job) advise(advice []string) {
	for i := 0; i < len(advice) && j.OnAdvice != nil; i++ {
		j.OnAdvice(advice[i])
	}
}
