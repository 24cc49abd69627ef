package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// cocoID is an id as JSON text, so that strings and long numbers come back as
// they were written.
type cocoID string

func (id *cocoID) UnmarshalJSON(data []byte) error {
	switch {
	case string(data) == "null":
	case data[0] == '"':
		var text string
		if err := json.Unmarshal(data, &text); err != nil {
			return err
		}
		*id = textID(text)
	case data[0] == '-' || data[0] >= '0' && data[0] <= '9':
		*id = cocoID(strings.TrimSuffix(string(data), ".0"))
	default:
		return fmt.Errorf("an id is a number or a string, not %.40s", data)
	}
	return nil
}

func (id cocoID) MarshalJSON() ([]byte, error) { return []byte(id), nil }

func textID(text string) cocoID {
	quoted, _ := json.Marshal(text)
	return cocoID(quoted)
}

// key makes 7 and "7" the same id.
func (id cocoID) key() string {
	var text string
	if strings.HasPrefix(string(id), `"`) && json.Unmarshal([]byte(id), &text) == nil {
		return text
	}
	return string(id)
}

// compare puts whole numbers in order of value, and strings in order of text.
func (id cocoID) compare(other cocoID) int {
	if !strings.HasPrefix(string(id), `"`) && len(id) != len(other) {
		return cmp.Compare(len(id), len(other))
	}
	return cmp.Compare(id, other)
}

var digits = regexp.MustCompile(`^[0-9]{1,15}$`)

// stemID is the id of an image that has none, as in COCO's own file names.
func stemID(stem string) cocoID {
	if n, err := strconv.ParseUint(stem, 10, 64); err == nil && digits.MatchString(stem) {
		return cocoID(strconv.FormatUint(n, 10))
	}
	return textID(stem)
}

// number also reads a number in quotes, as spreadsheets' exports have them.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		*n = number(math.NaN())
		return nil
	}
	v, err := strconv.ParseFloat(strings.Trim(string(data), `" `), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return fmt.Errorf("%.40s is not a number", data)
	}
	*n = number(v)
	return nil
}

// orZero is for numbers that may be null.
func (n number) orZero() float64 {
	if v := float64(n); v > 0 {
		return min(v, maxCoordinate)
	}
	return 0
}

type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	v, err := parseFlag(strings.Trim(string(data), `"`))
	*f = flag(v)
	return err
}

// cocoBox reads [x, y, width, height].
func cocoBox(v []number) (Box, error) {
	if len(v) != 4 {
		return Box{}, fmt.Errorf("a bbox has 4 numbers, not %d", len(v))
	}
	box := Box{float64(v[0]), float64(v[1]), float64(v[0] + v[2]), float64(v[1] + v[3])}
	return box, box.check()
}

// explainJSON puts a decoder's error in JSON's terms, with its line if the
// text is given.
func explainJSON(text []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset, err = syntax.Offset, fmt.Errorf("not valid JSON: %w", err)
	} else if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = kind.Offset, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(kind.Field), "the document"), kind.Value)
	}
	if offset == 0 || offset > int64(len(text)) {
		return err
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:offset], []byte("\n")), err)
}
