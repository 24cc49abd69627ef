package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/outfile"
	"github.com/fishervec/fishervec/internal/report/page"
)

type evalFlags struct {
	data              dataFlags
	model, detections string
	threshold         float64
	config            detect.AnalysisConfig
	given             func(flag string) bool
}

func (a *app) evalCommand() *cobra.Command {
	f := &evalFlags{}
	f.config.Metric = detect.VOC07
	command := &cobra.Command{
		Use:   "eval --data PATH (--model MODEL | --detections PATH | --index INDEX | --audit)",
		Short: "Measure a detector, saved detections, a classifier or an index, or audit labels",
		Long: "Print each class's average precision; its precision and recall at the threshold; the best F1 and\n" +
			"the threshold that gives it; and the mean error in the number found in an image.\n" +
			"For a classifier or an index, --data holds a folder for each class or group.",
		Args:    cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error { return cmp.Or(refuseZeros(command, "iou"), f.settle()) },
		RunE:    a.onDevice(func(ctx context.Context, dev *fv.Device, _ []string) error { return f.run(ctx, a, dev) }),
	}
	f.data.add(command, "test")
	flags := command.Flags()
	f.given = flags.Changed
	flags.StringVar(&f.model, "model", "", "a detector or a classifier")
	flags.StringVar(&f.detections, "detections", "",
		"JSON Lines, COCO results, VOC result files or their folder, or a folder of YOLO .txt files with scores")
	choiceFlag(command, &f.config.Metric, "metric", "the definition of AP", "voc07", "voc12", "coco")
	flags.Float64Var(&f.config.IoU, "iou", 0, "the overlap at which an object counts as found (default 0.5)")
	flags.Float64Var(&f.threshold, "threshold", 0,
		"the least score that counts, for all but AP (default the model's own for each class, or 0.5)")
	flags.StringVar(&f.config.ReportDir, "report", "",
		"write a page of curves, causes and pictures of mistakes into this folder")
	a.addOtherEvaluations(command, &f.data, &f.model)
	a.addAudit(command, &f.data)
	command.MarkFlagsOneRequired("model", "detections", "index", "audit")
	command.MarkFlagsMutuallyExclusive("model", "detections")
	requireFlags(command, "data")
	return command
}

func (f *evalFlags) settle() error {
	if f.given("threshold") {
		f.config.Threshold = &f.threshold
	}
	// Other tools' scores may be on any scale.
	if probability := f.threshold >= 0 && f.threshold <= 1; f.model != "" && !probability {
		return errors.New("--threshold must be from 0 to 1")
	}
	return f.config.Validate()
}

func (f *evalFlags) run(ctx context.Context, a *app, dev *fv.Device) (err error) {
	c := f.config
	c.OnProgress, c.OnWarning, c.Overwrite = a.progress, a.warn, a.overwrite
	if c.ReportDir != "" {
		if err := outfile.CheckApart([]string{f.model, f.detections}, page.Files(c.ReportDir)...); err != nil {
			return err
		}
	}
	var analysis detect.Analysis
	if f.detections != "" {
		analysis, err = f.analyzeSaved(ctx, a, c)
	} else {
		analysis, err = f.analyzeModel(ctx, a, dev, c)
	}
	if err != nil {
		return err
	}
	if c.ReportDir != "" {
		a.notePage(c.ReportDir)
	}
	return report(a, analysis, func(w io.Writer) { printEvaluation(w, analysis.Evaluation, analysis.Classes) })
}

func (f *evalFlags) analyzeSaved(ctx context.Context, a *app, c detect.AnalysisConfig) (detect.Analysis, error) {
	f.data.options.AllIfUnsplit = !f.given("split")
	sets, err := f.data.open(a)
	if err != nil {
		return detect.Analysis{}, err
	}
	set, found, err := detect.ReadSaved(f.detections, sets, a.warn)
	if err != nil {
		return detect.Analysis{}, err
	}
	a.describeSet(set)
	return detect.Analyze(ctx, set, found, c)
}

func (f *evalFlags) analyzeModel(
	ctx context.Context, a *app, dev *fv.Device, c detect.AnalysisConfig,
) (detect.Analysis, error) {
	d, err := loadDetector(a, dev, f.model)
	if err != nil {
		return detect.Analysis{}, err
	}
	defer d.Close()
	f.data.followModel(a, d)
	set, err := f.data.load(a)
	if err != nil {
		return detect.Analysis{}, err
	}
	if _, known := d.TrainingSeed(); !known && len(set.Splits) == 0 && !a.seedGiven && !f.given("split") {
		a.warn(errors.New("the model is too old to know its training images; if they are among these, give its --seed"))
	}
	return d.Analyze(ctx, set, c)
}

// followModel makes a hold-out the model's own, unless a seed is given to choose another.
func (f *dataFlags) followModel(a *app, d *detect.Detector) {
	if !a.seedGiven {
		f.options.Model = d
	}
}

func (a *app) notePage(dir string) {
	a.note("wrote " + filepath.Join(dir, page.Name) + "; open it in a browser")
}

const tooFew = "too few to judge"

// printEvaluation adds columns for the details, unless they are nil.
func printEvaluation(w io.Writer, e detect.Evaluation, details map[string]detect.ClassAnalysis) {
	fmt.Fprintf(w, "class\tAP (%s)", e.Metric)
	if details != nil {
		fmt.Fprint(w, "\tthreshold\tprecision\trecall\tbest F1\tat threshold\tcount error")
	}
	for _, class := range slices.Sorted(maps.Keys(e.AP)) {
		fmt.Fprintf(w, "\n%s\t%.4f", printable(class), e.AP[class])
		if c, ok := details[class]; ok {
			fmt.Fprintf(w, "\t%.3f\t%.3f\t%.3f\t%.3f\t%g\t%.2f",
				c.Threshold, c.Precision, c.Recall, c.BestF1, c.BestThreshold, c.CountError)
		}
		if slices.Contains(e.TooFew, class) {
			fmt.Fprint(w, "\t", tooFew)
		}
	}
	fmt.Fprintf(w, "\nmean\t%.4f\n", e.MAP)
	if e.TrainedOn != nil {
		fmt.Fprintf(w, "\nimages\t%d\ntrained on\t%d\n", e.Images, *e.TrainedOn)
	}
	if e.COCO != nil {
		fmt.Fprintln(w)
		for name := range strings.FieldsSeq("AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl") {
			fmt.Fprintf(w, "%s\t%.4f\n", name, e.COCO[name])
		}
	}
}
