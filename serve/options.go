package serve

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// option is a parameter of the URL, or a field of the form. It has the name of the command's flag.
type option struct {
	name, about       string
	schema            schema
	repeats, required bool
	set               func(q *request, value string) error
}

func namesOf(options []option) (names []string) {
	for _, o := range options {
		names = append(names, o.name)
	}
	return names
}

func text(name, about string, set func(q *request, value string)) option {
	return option{name: name, about: about, schema: schema{Type: "string"}, set: func(q *request, value string) error {
		set(q, value)
		return nil
	}}
}

func count(name, about string, most int, set func(q *request, n int)) option {
	o := option{name: name, about: about, schema: schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(most))}}
	o.set = func(q *request, value string) error {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > most {
			return fmt.Errorf("want a whole number from 1 to %d", most)
		}
		set(q, n)
		return nil
	}
	return o
}

func share(name, about string, least float64, set func(q *request, x float64)) option {
	o := option{name: name, about: about, schema: schema{Type: "number", Minimum: &least, Maximum: new(1.0)}}
	o.set = func(q *request, value string) error {
		x, err := strconv.ParseFloat(value, 64)
		if err != nil || math.IsNaN(x) || x < least || x > 1 {
			return fmt.Errorf("want a number from %g to 1", least)
		}
		set(q, x)
		return nil
	}
	return o
}

// modelOption may be left out where there is one model. [chosen] then finds it.
func modelOption[Model any](models map[string]*Model) option {
	names := slices.Sorted(maps.Keys(models))
	return option{
		name: "model", about: fmt.Sprintf("one of %q", names), required: len(names) > 1,
		schema: schema{Type: "string", Enum: names},
		set: func(q *request, value string) error {
			if q.model = value; models[value] == nil {
				return fmt.Errorf("want one of %q", names)
			}
			return nil
		},
	}
}

func chosen[Model any](models map[string]*Model, q *request) *Model {
	if q.model == "" {
		for _, only := range models {
			return only
		}
	}
	return models[q.model]
}

func nameOption() option {
	return text("name", "what the answer calls the image; by default the form's file name, or upload",
		func(q *request, name string) { q.name = name })
}

func idOption(about string) option {
	return text("id", about, func(q *request, id string) { q.ids = append(q.ids, id) })
}

// maxResults bounds an answer, and the files that re-ranking reads.
const maxResults = 10_000

func topOption(about string) option {
	return count("top", about, maxResults, func(q *request, n int) { q.top = n })
}

func detectionOptions() []option {
	classes := option{name: "classes", about: "report only these, with commas between", schema: schema{Type: "string"}}
	classes.set = func(q *request, value string) (err error) {
		q.detection.Classes, err = csv.NewReader(strings.NewReader(value)).Read()
		return err
	}
	return []option{
		share("threshold", "the least score to report; by default the model's own for each class", 0,
			func(q *request, x float64) { q.detection.Threshold, q.detection.ClassThresholds = x, false }),
		count("max-detections", "report at most this many of the best", maxResults,
			func(q *request, n int) { q.detection.MaxDetections = n }),
		share("nms-overlap", "drop a detection whose IoU with a better one is over this", 0.001,
			func(q *request, x float64) { q.detection.NMSOverlap = x }),
		classes,
	}
}

func classOptions() []option {
	return []option{
		topOption("report only this many classes"),
		share("threshold", `the familiarity under which an image is "none of these"; by default 0.05`, 0,
			func(q *request, x float64) { q.familiarity = &x }),
	}
}

func searchOptions() []option {
	rerank := option{
		name: "rerank", about: "check the best matches by where their keypoints lie", schema: schema{Type: "boolean"},
	}
	rerank.set = func(q *request, value string) (err error) {
		if q.rerank, err = strconv.ParseBool(value); err != nil {
			return errors.New("want true or false")
		}
		return nil
	}
	ids := idOption("search only among these ids or paths")
	ids.repeats = true
	return []option{
		topOption("how many matches to report; by default 10"), rerank, ids,
		text("prefix", "search only among the ids or paths that start with this",
			func(q *request, prefix string) { q.prefix = prefix }),
	}
}

// filter is nil if every image is searched.
func (q *request) filter() func(image string) bool {
	if q.ids == nil && q.prefix == "" {
		return nil
	}
	slices.Sort(q.ids)
	return func(image string) bool {
		_, isListed := slices.BinarySearch(q.ids, image)
		return (isListed || q.ids == nil) && strings.HasPrefix(image, q.prefix)
	}
}
