package mistakes

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"image"
	"image/jpeg"
	"path/filepath"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/progress"
	"github.com/fishervec/fishervec/internal/format/raster"
	"github.com/fishervec/fishervec/internal/report/page"
)

//go:embed classes.html
var classesTemplate string

const (
	shownConfusions, shownOfEach, shownBeside = 20, 4, 2
	shownByFamiliarity                        = 18
	thumbnailSide                             = 150 // as in the page's style
)

// Classification is a classifier's evaluation, and its report.json.
type Classification struct {
	Accuracy     float64      `json:"accuracy"`
	MeanAccuracy float64      `json:"mean_accuracy"`
	Images       int          `json:"images"`
	TrainedOn    int          `json:"trained_on"`
	Classes      []string     `json:"classes"`
	Known        int          `json:"-"` // the first so many are the classifier's
	Confusion    [][]int      `json:"confusion"`
	Threshold    float64      `json:"-"`
	Results      []Classified `json:"results"`
}

// Classified is one image and its likeliest class.
type Classified struct {
	Image       string                              `json:"image"`
	Class       string                              `json:"class"`
	TakenFor    string                              `json:"taken_for"`
	Score       float64                             `json:"score"`
	Familiarity *float64                            `json:"familiarity,omitempty"`
	NoneOfThese bool                                `json:"none_of_these,omitempty"`
	Load        func(side int) (image.Image, error) `json:"-"` // with detail enough for that long side
}

// CheckClassified reports, before any work, why a report on those files could not be written into dir.
func CheckClassified(dir string, files []string, overwrite bool) error {
	return page.Confusions().Overwriting(overwrite).Check(files, page.Files(dir)...)
}

// WriteClassified saves the page and its numbers. An image that cannot be read again is a warning.
func WriteClassified(ctx context.Context, dir string, overwrite bool, c Classification, m *progress.Monitor) error {
	v := &classesView{Classification: c, thumbnails: map[int]*thumbnail{}}
	v.addTables()
	v.addConfusions()
	v.addFamiliarity()
	if err := v.draw(ctx, m); err != nil {
		return err
	}
	return page.WriteAs(page.Confusions().Overwriting(overwrite), dir, classesTemplate+tablesTemplate, c, v, nil)
}

// classesView is what the page shows besides the numbers.
type classesView struct {
	Classification
	Notes          []string
	Matrix         table
	Worst          []classFigures
	Confusions     []confusion
	AllConfusions  int
	HasFamiliarity bool
	// Of the images of the classifier's classes, and of those of others.
	Own, Others strangeness

	thumbnails map[int]*thumbnail // by result
}

type classFigures struct {
	Name, TakenFor string
	Images         int
	Accuracy       float64
}

// confusion is the images of one class that were taken for another, beside some that are of that other.
type confusion struct {
	Class, TakenFor string
	Count, Of       int
	Wrong, Right    []*thumbnail
}

type strangeness struct {
	Images, Refused int
	Shown           []*thumbnail
}

type thumbnail struct {
	Classified
	File    string
	Picture template.HTMLAttr // empty if the image cannot be read
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func (v *classesView) addTables() {
	v.Matrix = table{Corner: "labelled ↓ taken for →", Columns: v.Classes[:v.Known]}
	for i, counts := range v.Confusion {
		v.Matrix.Rows = append(v.Matrix.Rows, countRow(v.Classes[i], i, counts[:v.Known]...))
		if images := sum(counts); images > 0 && i < v.Known {
			f := classFigures{Name: v.Classes[i], Images: images, Accuracy: float64(counts[i]) / float64(images)}
			wrong := slices.Clone(counts)
			if wrong[i] = 0; slices.Max(wrong) > 0 {
				f.TakenFor = v.Classes[slices.Index(wrong, slices.Max(wrong))]
			}
			v.Worst = append(v.Worst, f)
		}
	}
	slices.SortStableFunc(v.Worst, func(a, b classFigures) int { return cmp.Compare(a.Accuracy, b.Accuracy) })
}

// pick returns the thumbnails of the results that pass a test and have the highest keys.
func (v *classesView) pick(most int, passes func(Classified) bool, key func(Classified) float64) (shown []*thumbnail) {
	var picked []int
	for i, r := range v.Results {
		if passes(r) {
			picked = append(picked, i)
		}
	}
	slices.SortStableFunc(picked, func(a, b int) int { return cmp.Compare(key(v.Results[b]), key(v.Results[a])) })
	for _, i := range picked[:min(len(picked), most)] {
		if v.thumbnails[i] == nil {
			v.thumbnails[i] = &thumbnail{Classified: v.Results[i], File: filepath.Base(v.Results[i].Image)}
		}
		shown = append(shown, v.thumbnails[i])
	}
	return shown
}

func (v *classesView) addConfusions() {
	for i, counts := range v.Confusion[:v.Known] {
		for j, n := range counts {
			if i != j && n > 0 {
				c := confusion{Class: v.Classes[i], TakenFor: v.Classes[j], Count: n, Of: sum(counts)}
				v.Confusions = append(v.Confusions, c)
			}
		}
	}
	slices.SortStableFunc(v.Confusions, func(a, b confusion) int { return b.Count - a.Count })
	v.AllConfusions, v.Confusions = len(v.Confusions), v.Confusions[:min(len(v.Confusions), shownConfusions)]
	surest := func(most int, class, takenFor string) []*thumbnail {
		return v.pick(most, func(r Classified) bool { return r.Class == class && r.TakenFor == takenFor },
			func(r Classified) float64 { return r.Score })
	}
	for i := range v.Confusions {
		c := &v.Confusions[i]
		c.Wrong, c.Right = surest(shownOfEach, c.Class, c.TakenFor), surest(shownBeside, c.TakenFor, c.TakenFor)
	}
}

// addFamiliarity shows the strangest images of the classifier's classes, and the most familiar of others.
func (v *classesView) addFamiliarity() {
	if v.HasFamiliarity = v.Results[0].Familiarity != nil; !v.HasFamiliarity {
		return
	}
	known := map[string]bool{}
	for _, class := range v.Classes[:v.Known] {
		known[class] = true
	}
	for _, r := range v.Results {
		group := &v.Others
		if known[r.Class] {
			group = &v.Own
		}
		if group.Images++; r.NoneOfThese {
			group.Refused++
		}
	}
	v.Own.Shown = v.pick(shownByFamiliarity, func(r Classified) bool { return known[r.Class] && r.NoneOfThese },
		func(r Classified) float64 { return -*r.Familiarity })
	v.Others.Shown = v.pick(shownByFamiliarity, func(r Classified) bool { return !known[r.Class] && !r.NoneOfThese },
		func(r Classified) float64 { return *r.Familiarity })
}

// draw reads each image that is shown once, and holds one at a time.
func (v *classesView) draw(ctx context.Context, m *progress.Monitor) error {
	step := m.Stage("drawing the mistakes", len(v.thumbnails))
	for i := range v.Results {
		t := v.thumbnails[i]
		if t == nil {
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if img, unreadable := t.Load(thumbnailSide); unreadable != nil {
			m.Warn(fmt.Errorf("no picture in the report: %w", unreadable))
			v.Notes = append(v.Notes, "There is no picture of "+unreadable.Error())
		} else {
			var picture bytes.Buffer
			if err := jpeg.Encode(&picture, raster.Fit(img, thumbnailSide), &jpeg.Options{Quality: 85}); err != nil {
				return err
			}
			t.Picture = page.Source("image/jpeg", picture.Bytes())
		}
		step()
	}
	return nil
}
