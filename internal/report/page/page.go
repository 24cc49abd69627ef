// Package page writes what every report has: one HTML page that needs no other
// file, no script and no network, and its numbers as JSON.
package page

import (
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"strings"

	"github.com/fishervec/fishervec/internal/format/outfile"
)

// The names in a report's folder.
const (
	Name    = "index.html"
	Numbers = "report.json"
)

//go:embed shared.html
var shared string

// Files lists what WriteAs writes.
func Files(dir string) []string {
	return []string{filepath.Join(dir, Name), filepath.Join(dir, Numbers)}
}

// Explanation is the kind of fv explain's report.
func Explanation() outfile.Kind {
	return kind("an explanation", "What the detector has learnt", "preset")
}

// Evaluation is the kind of fv eval's report.
func Evaluation() outfile.Kind {
	return kind("a report of mistakes", "Where the detections go wrong", "images")
}

// Confusions is the kind of fv eval's report on a classifier.
func Confusions() outfile.Kind {
	return kind("a report on a classifier", "Where the classifier goes wrong", "accuracy")
}

// Audit is the kind of fv eval's report on labels.
func Audit() outfile.Kind {
	return kind("an audit of labels", "Labels worth a second look", "suspects")
}

// kind tells reports apart by their page's title, and the first of their numbers.
func kind(name, title, firstKey string) outfile.Kind {
	k := outfile.Own()
	k.Name = "part of " + name
	k.Is = func(path string) bool {
		sign := map[string]string{Name: "<title>" + title + "<", Numbers: `"fishervec","` + firstKey + `"`}
		return strings.Contains(outfile.Head(path), sign[filepath.Base(path)]) // A figure needs only its mark.
	}
	return k
}

// WriteAs saves the numbers, and the template text filled from view. The text may use the
// templates "head" and "notes", and the functions decimal and percent, besides its own.
func WriteAs[N, V any](k outfile.Kind, dir, text string, numbers N, view V, functions template.FuncMap) error {
	page, err := template.New("page").Funcs(functions).Funcs(template.FuncMap{
		"decimal": func(v float64) string { return fmt.Sprintf("%.3f", v) },
		"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
	}).Parse(text + shared)
	if err != nil {
		return err
	}
	if err := k.Write(filepath.Join(dir, Numbers), func(w io.Writer) error { return json.NewEncoder(w).Encode(numbers) }); err != nil {
		return err
	}
	return k.Write(filepath.Join(dir, Name), func(w io.Writer) error { return page.Execute(w, view) })
}

// Source is the attribute of an img element that holds its own picture.
func Source(mediaType string, data []byte) template.HTMLAttr {
	return template.HTMLAttr(`src="data:` + mediaType + `;base64,` + base64.StdEncoding.EncodeToString(data) + `"`)
}
