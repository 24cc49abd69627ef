package mistakes

import (
	"bytes"
	"context"
	"fmt"
	"html/template"
	"image"
	"image/png"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/detector/metric"
	"github.com/fishervec/fishervec/internal/report/figure"
	"github.com/fishervec/fishervec/internal/report/page"
)

const shownMiscounts = 20

// view is what the page shows besides the report's numbers.
type view struct {
	*report
	Notes                   []string
	Curves                  []curve
	Causes, Sizes, Matrix   table
	AlarmTiles, MissedTiles []*tile
	WorstCounts             []miscount
}

type curve struct {
	Class   class
	Picture template.HTMLAttr
}

// table is numbers on shaded cells.
type table struct {
	Corner  string
	Columns []string
	Rows    []row
}

type row struct {
	Name  string
	Cells []cell
}

type cell struct {
	Text  string
	Shade float64 // from 0 to 1
	Good  bool
}

// Opacity leaves even a count of one in thousands visible, and dark text readable.
func (c cell) Opacity() float64 { return math.Round(100*(0.1+0.5*c.Shade)) / 100 }

func newView(ctx context.Context, in Input, r *report) (*view, error) {
	v := &view{report: r, Causes: causeTable(r), Sizes: sizeTable(r), Matrix: confusionTable(r), WorstCounts: r.Miscounts[:min(len(r.Miscounts), shownMiscounts)]}
	for _, c := range r.Classes {
		if c.AP == nil {
			continue
		}
		var picture bytes.Buffer
		if err := png.Encode(&picture, drawCurve(c, len(r.Classes))); err != nil {
			return nil, err
		}
		v.Curves = append(v.Curves, curve{c, page.Source("image/png", picture.Bytes())})
	}
	return v, v.addGalleries(ctx, in)
}

func drawCurve(c class, classes int) image.Image {
	var line, mark []figure.Point
	for _, p := range c.Curve {
		if line == nil {
			line = append(line, figure.Point{Y: p.Precision})
		}
		line = append(line, figure.Point{X: p.Recall, Y: p.Precision})
	}
	if c.Detections > 0 {
		mark = append(mark, figure.Point{X: c.Recall, Y: c.Precision})
	}
	size := image.Pt(240, 210)
	if classes <= 2 {
		size = image.Pt(480, 340)
	}
	return figure.Axes{X: figure.EvenAxis("recall", 1), Y: figure.EvenAxis("precision", 1), Size: size}.
		Lines(figure.Series{Points: line}, figure.Series{Points: mark, Marked: true})
}

// countRow shades each count by its share of the row.
func countRow(name string, good int, counts ...int) row {
	out, total := row{Name: name}, 0
	for _, n := range counts {
		total += n
	}
	for i, n := range counts {
		out.Cells = append(out.Cells, cell{})
		if n > 0 {
			out.Cells[i] = cell{fmt.Sprint(n), float64(n) / float64(total), i == good}
		}
	}
	return out
}

func causeTable(r *report) table {
	t := table{Corner: "class", Columns: []string{"correct", "missed", "background", "loose box", "wrong class", "duplicate"}}
	totals := make([]int, len(t.Columns))
	for _, c := range r.Classes {
		counts := []int{c.Objects - c.Missed, c.Missed, c.Background, c.LooseBox, c.WrongClass, c.Duplicate}
		for i, n := range counts {
			totals[i] += n
		}
		t.Rows = append(t.Rows, countRow(c.Name, 0, counts...))
	}
	if len(t.Rows) > 1 {
		t.Rows = append(t.Rows, countRow("(all)", 0, totals...))
	}
	return t
}

func sizeTable(r *report) table {
	sizeRow := func(name string, sizes []metric.SizeRecall) row {
		out := row{name, make([]cell, len(sizes))}
		for i, s := range sizes {
			if s.Objects > 0 {
				recall := float64(s.Found) / float64(s.Objects)
				out.Cells[i] = cell{fmt.Sprintf("%.0f%% of %d", 100*recall, s.Objects), math.Abs(2*recall - 1), recall >= 0.5}
			}
		}
		return out
	}
	t, totals := table{Corner: "class"}, slices.Clone(r.Classes[0].Sizes)
	for i, s := range totals {
		if i+1 < len(totals) {
			t.Columns = append(t.Columns, fmt.Sprintf("%g to %g", s.From, totals[i+1].From))
		} else {
			t.Columns = append(t.Columns, fmt.Sprintf("from %g", s.From))
		}
		for _, c := range r.Classes[1:] {
			totals[i].Objects += c.Sizes[i].Objects
			totals[i].Found += c.Sizes[i].Found
		}
	}
	for _, c := range r.Classes {
		t.Rows = append(t.Rows, sizeRow(c.Name, c.Sizes))
	}
	if len(t.Rows) > 1 {
		t.Rows = append(t.Rows, sizeRow("(all)", totals))
	}
	return t
}

func confusionTable(r *report) table {
	t := table{Corner: "labelled ↓ detected →"}
	for i, c := range r.Classes {
		t.Columns, t.Rows = append(t.Columns, c.Name), append(t.Rows, countRow(c.Name, i, r.Confusion[i]...))
	}
	t.Columns, t.Rows = append(t.Columns, "(missed)"), append(t.Rows, countRow("(no object)", -1, r.Confusion[len(r.Classes)]...))
	return t
}
