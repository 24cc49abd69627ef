package classify

import (
	"context"
	"image"

	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/report/mistakes"
)

func (config EvalConfig) checkReport(examples []Example) error {
	if config.ReportDir == "" {
		return nil
	}
	var files []string
	for _, e := range examples {
		if e.Content == nil {
			files = append(files, e.Path)
		}
	}
	return mistakes.CheckClassified(config.ReportDir, files, config.Overwrite)
}

func classified(e Example, r Result) mistakes.Classified {
	return mistakes.Classified{
		Image: e.Path, Class: e.Class, TakenFor: r.Classes[0].Class, Score: r.Classes[0].Score,
		Familiarity: r.Familiarity, NoneOfThese: r.NoneOfThese,
		Load: func(side int) (image.Image, error) { return e.source().Open(imagefile.AtMost(side)) },
	}
}

func (c *Classifier) writeReport(
	ctx context.Context, e Evaluation, images []mistakes.Classified, config EvalConfig, monitor *progress.Monitor,
) error {
	if config.ReportDir == "" {
		return nil
	}
	return mistakes.WriteClassified(ctx, config.ReportDir, config.Overwrite, mistakes.Classification{
		Accuracy: e.Accuracy, MeanAccuracy: e.MeanAccuracy, Images: e.Images, TrainedOn: e.TrainedOn,
		Classes: e.Classes, Known: len(c.bias), Confusion: e.Confusion, Threshold: c.threshold, Results: images,
	}, monitor)
}
