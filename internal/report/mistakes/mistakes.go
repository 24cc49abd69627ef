// Package mistakes writes a report on where detections, from any tool, or classes differ from the labels.
package mistakes

import (
	"context"
	_ "embed"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/detector/metric"
	"github.com/fishervec/fishervec/internal/report/page"
)

//go:embed page.html
var pageTemplate string

//go:embed tables.html
var tablesTemplate string

// Input is an evaluation to report on.
type Input struct {
	Set       *dataset.Set
	Found     [][]dataset.Detection
	Diagnosis *metric.Diagnosis
	Metric    string
	AP        map[string]float64
	TooFew    []string // the classes whose AP has too few objects to judge by
	TrainedOn *int     // of the images; nil if unknown
	IoU       float64
	Monitor   *progress.Monitor
}

// Check reports, before any work, why a report on the set could not be written into dir.
func Check(dir string, set *dataset.Set, overwrite bool) error {
	return page.Evaluation().Overwriting(overwrite).Check(set.Files(), page.Files(dir)...)
}

// Write saves the page and its numbers. An image that cannot be read is a warning.
func Write(ctx context.Context, dir string, overwrite bool, in Input) error {
	r := newReport(in)
	v, err := newView(ctx, in, r)
	if err != nil {
		return err
	}
	return page.WriteAs(page.Evaluation().Overwriting(overwrite), dir, pageTemplate+tablesTemplate, r, v, nil)
}

// report is report.json.
type report struct {
	Images      int        `json:"images"`
	TrainedOn   *int       `json:"trained_on,omitempty"`
	Metric      string     `json:"metric"`
	IoU         float64    `json:"iou"`
	MAP         float64    `json:"map"`
	Classes     []class    `json:"classes"`
	Confusion   [][]int    `json:"confusion"`
	FalseAlarms []mistake  `json:"false_alarms"`
	Misses      []mistake  `json:"misses"`
	Miscounts   []miscount `json:"miscounts"`
}

type class struct {
	Name   string   `json:"name"`
	AP     *float64 `json:"ap"` // nil without objects
	TooFew bool     `json:"too_few"`
	metric.ClassFigures
	Sizes []metric.SizeRecall `json:"recall_by_size"`
	Curve []metric.Point      `json:"precision_recall"`
}

// mistake is a false alarm or a miss.
type mistake struct {
	Image string       `json:"image"`
	Class string       `json:"class"`
	Box   dataset.Box  `json:"box"`
	Score *float64     `json:"score"` // nil for a miss that no threshold finds
	Cause metric.Cause `json:"cause"`
	image int
}

type miscount struct {
	Image    string `json:"image"`
	Class    string `json:"class"`
	Labelled int    `json:"labelled"`
	Detected int    `json:"detected"`
}

func newReport(in Input) *report {
	d, images := in.Diagnosis, in.Set.Images
	r := &report{
		Images: len(images), Metric: in.Metric, IoU: in.IoU, MAP: metric.Mean(in.AP), Confusion: d.Confusion,
		FalseAlarms: []mistake{}, Misses: []mistake{}, Miscounts: []miscount{}, TrainedOn: in.TrainedOn,
	}
	for _, c := range d.Classes {
		entry := class{Name: c.Name, ClassFigures: c.ClassFigures, Sizes: c.Sizes[:], Curve: corners(c.Curve)}
		if ap, ok := in.AP[c.Name]; ok {
			entry.AP, entry.TooFew = &ap, slices.Contains(in.TooFew, c.Name)
		}
		r.Classes = append(r.Classes, entry)
	}
	for _, a := range d.FalseAlarms {
		r.FalseAlarms = append(r.FalseAlarms, mistake{images[a.Image].Path, a.Class, a.Box, &a.Score, a.Cause, a.Image})
	}
	for _, m := range d.Misses {
		entry := mistake{images[m.Image].Path, m.Class, m.Box, nil, m.Cause, m.Image}
		if m.Cause == metric.ScoredLow {
			entry.Score = &m.Score
		}
		r.Misses = append(r.Misses, entry)
	}
	for _, m := range d.Miscounts {
		r.Miscounts = append(r.Miscounts, miscount{images[m.Image].Path, m.Class, m.Labelled, m.Detected})
	}
	return r
}

// corners drops the points inside a curve's upright stretches, which are most of them.
func corners(curve []metric.Point) []metric.Point {
	kept := []metric.Point{}
	for i, p := range curve {
		if i == 0 || i == len(curve)-1 || curve[i-1].Recall != p.Recall || curve[i+1].Recall != p.Recall {
			kept = append(kept, p)
		}
	}
	return kept
}
