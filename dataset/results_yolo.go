package dataset

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/fishervec/fishervec/internal/geom"
	"github.com/fishervec/fishervec/internal/labels/parse"
	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/problem"
	"github.com/fishervec/fishervec/internal/labels/yolo"
)

// areYOLO tells a file for each image from VOC's file for each class.
func (c *collector) areYOLO(files []string) bool {
	return slices.ContainsFunc(paths.LabelTexts(files), func(file string) bool {
		if slices.Contains(c.set.Classes, c.classOf(file)) || !c.images.paths.Has(paths.TrimExt(file)) {
			return yolo.HasRows(file)
		}
		text, _ := parse.ReadText(file, parse.MaxLabelBytes)
		return yolo.EachRow(text, func([]float64) error { return nil }) == nil
	})
}

// readYOLO reads files in or under dir that are named after images.
func (c *collector) readYOLO(dir string, files []string) error {
	classes, err := c.yoloClasses(dir, filepath.Dir(files[0]))
	if err != nil {
		return err
	}
	layout := yolo.SurveyRows(files)
	for _, file := range files {
		name, _ := paths.Within(dir, paths.TrimExt(file))
		if err := c.addYOLO(file, filepath.ToSlash(name), classes, layout); err != nil {
			return problem.InFile(file, err)
		}
	}
	return nil
}

func (c *collector) addYOLO(file, name string, classes yolo.Classes, layout yolo.RowLayout) error {
	image, err := c.images.byName(name)
	if err != nil || image == absent {
		return errors.Join(err, c.add(absent, name))
	}
	text, err := parse.ReadText(file, parse.MaxLabelBytes)
	if err != nil {
		return err
	}
	rows, err := classes.Parse(text, layout)
	if err != nil {
		return err
	}
	im := c.set.Images[image]
	if im.Width == 0 { // the objects of an image that cannot be read count as missed
		size, _ := im.source().Size()
		im.Width, im.Height = size.X, size.Y
	}
	var detections []Detection
	for _, row := range rows {
		if !row.Scored {
			return errors.New("a row has no score; expected CLASS X Y WIDTH HEIGHT SCORE, which YOLO writes with save_conf")
		}
		box := geom.Scale(geom.Ordered(row.Box), float64(im.Width), float64(im.Height))
		detections = append(detections, Detection{row.Class, row.Score, box})
	}
	return c.add(image, name, detections...)
}

// Classes returns what the detector's numbers mean: the names that are with
// its files, or else the dataset's.
func (c *collector) yoloClasses(dirs ...string) (yolo.Classes, error) {
	classes, file, err := yolo.NearestNames(dirs)
	if file != "" || len(c.set.numbering) == 1 {
		if file == "" {
			classes.Names = c.set.numbering[0]
		}
		return classes, err
	}
	var declared []string
	for _, category := range c.set.categories {
		if !category.Root && !slices.Contains(declared, category.Name) {
			declared = append(declared, category.Name)
		}
	}
	if len(declared) == 0 && len(c.set.Classes) == 1 {
		declared = c.set.Classes
	}
	if len(declared) == 0 || len(c.set.numbering) > 1 {
		return classes, errors.New("the dataset does not say which class each number is; put the detector's classes.txt in " +
			"this folder")
	}
	if len(declared) > 1 {
		c.problems.Add(problem.AffectsAll, dirs[0], "its classes are taken to count from 0 in the dataset's order (%s); a "+
			"classes.txt in this folder settles it", problem.Few(declared))
	}
	classes.Names = map[int]string{}
	for i, name := range declared {
		classes.Names[i] = name
	}
	return classes, nil
}
