//go:build unix

package main

import (
	"context"
	"fmt"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/metric"
	"github.com/fishervec/fishervec/internal/feature"
)

// detectIn returns every detection in each image under a condition, in the image's own pixels.
func detectIn(
	ctx context.Context, dev *feature.Device, m *detector.Model, set *dataset.Set, c condition,
) ([][]dataset.Detection, error) {
	d, err := detector.Load(dev, m)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	found := make([][]dataset.Detection, len(set.Images))
	return found, dev.Pool().Try(ctx, len(found), func(i int) error {
		img, err := set.Images[i].Load()
		if err != nil {
			return nil // Its objects count as missed.
		}
		photo, err := c.photo(img, m.Scale)
		if err != nil {
			return err
		}
		all, err := d.Find(ctx, photo, nil, detector.Filter{})
		for _, f := range all {
			b := f.Box
			f.Box = dataset.Box{X0: b.X0 / c.size, Y0: b.Y0 / c.size, X1: b.X1 / c.size, Y1: b.Y1 / c.size}
			found[i] = append(found[i], dataset.Detection(f.Detection))
		}
		return err
	})
}

func storedThresholds(m *detector.Model) func(class string) float64 {
	stored := map[string]float64{}
	for _, c := range m.Classes {
		stored[c.Name] = c.DefaultThreshold()
	}
	return func(class string) float64 { return stored[class] }
}

// diagnosedFrom is the score from which a detection counts among the errors.
const diagnosedFrom = 0.2

// evaluate gives VOC07's mAP, VOC12's, COCO's, F1, each class's VOC07 AP, and the errors by cause.
func evaluate(ctx context.Context, dev *feature.Device, m *detector.Model, set *dataset.Set) (string, error) {
	found, err := detectIn(ctx, dev, m, set, unchanged)
	if err != nil {
		return "", err
	}
	ap := metric.VOC(set, found, true)
	text := fmt.Sprintf("%.4f\t%.4f\t", metric.Mean(ap), metric.Mean(metric.VOC(set, found, false)))
	text += fmt.Sprintf("COCO %.4f ", metric.COCO(set, found).Figures[0].Value)
	text += describeF1(m, set, found)
	var sum metric.ClassFigures
	diagnosis := metric.Diagnose(set, found, metric.MinIoU, func(string) float64 { return diagnosedFrom })
	for _, c := range diagnosis.Classes {
		text += fmt.Sprintf("%s %.3f ", c.Name, ap[c.Name])
		sum.Objects, sum.Missed, sum.Background = sum.Objects+c.Objects, sum.Missed+c.Missed, sum.Background+c.Background
		sum.LooseBox, sum.WrongClass = sum.LooseBox+c.LooseBox, sum.WrongClass+c.WrongClass
	}
	return text + fmt.Sprintf("(%d objects, %d missed; false: %d background, %d loose, %d wrong class)",
		sum.Objects, sum.Missed, sum.Background, sum.LooseBox, sum.WrongClass), nil
}

// describeF1 gives the classes' mean F1 at their stored thresholds, at 0.5, and at the best that hindsight finds.
func describeF1(m *detector.Model, set *dataset.Set, found [][]dataset.Detection) string {
	mean := func(threshold func(class string) float64) (f1, best float64) {
		classes := metric.Diagnose(set, found, metric.MinIoU, threshold).Classes
		for _, c := range classes {
			f1, best = f1+metric.F1(c.Precision, c.Recall), best+c.BestF1
		}
		return f1 / float64(len(classes)), best / float64(len(classes))
	}
	atStored, best := mean(storedThresholds(m))
	atHalf, _ := mean(func(string) float64 { return detector.EvenOdds })
	return fmt.Sprintf("F1 %.3f (%.3f at 0.5, best %.3f) ", atStored, atHalf, best)
}
