package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

const formatJSONL, formatCOCO, formatVOC = "jsonl", "coco", "voc"

// writesOneFile reports whether the format is one that could go to standard output.
func (f *detectFlags) writesOneFile() bool { return f.format == formatJSONL || f.format == formatCOCO }

func (f *detectFlags) writesLabels() bool { return !f.writesOneFile() && f.format != formatVOC }

// resultsKind knows our results by their exact form, which labels, other programs' results and edited ones lack.
func resultsKind(format string) outfile.Kind {
	const text, number = `"(?:[^"\\]|\\.)*"`, `[-+.e0-9]+`
	const box, id = `\[` + number + `(?:,` + number + `){3}\]`, `(?:` + number + `|` + text + `)`
	if format == formatCOCO {
		return outfile.Lines("a file of COCO results", `\[|\]|\{"image_id":`+id+`,"category_id":`+id+`,"bbox":`+box+
			`,"score":`+number+`,"file_name":`+text+`,"category_name":`+text+`\},?`)
	}
	const detection = `\{"class":` + text + `,"score":` + number + `,"box":` + box + `\},?`
	return outfile.Lines("a file of detections as JSON Lines", `\{(?:"frame":\d+,"time":`+number+`,)?"image":`+text+
		`,"width":\d+,"height":\d+,"detections":\[(?:`+detection+`)*\]\}`)
}

// detectAll runs the detector over the inputs, and gives emit each result in order.
type detectAll func(emit func(detect.StreamResult) error) error

// write checks that the results can be written, and only then runs the detector.
func (f *detectFlags) write(a *app, in *detectInputs, classes []string, run detectAll) error {
	switch {
	case f.format == formatVOC:
		return a.writeVOC(f.out, in, classes, run)
	case f.writesLabels():
		return f.writeLabels(a, in, classes, run)
	}
	live := false
	write := func(w io.Writer) error {
		if f.format == formatJSONL {
			return run(func(r detect.StreamResult) error {
				live = live || r.Live
				return writeResult(w, r)
			})
		}
		results, err := run.collect(in, func(r []dataset.Result) error { return dataset.WriteCOCO(io.Discard, r, classes, in.set) })
		if err != nil {
			return err
		}
		return dataset.WriteCOCO(w, results, classes, in.set)
	}
	if f.out == "" {
		return write(a.stdout)
	}
	if err := outfile.CheckApart(in.files, f.out); err != nil {
		return err
	}
	var stopped error
	err := a.output(resultsKind(f.format)).Write(f.out, func(w io.Writer) error {
		if stopped = write(w); live {
			return nil // A live video's results cannot be had again.
		}
		return stopped
	})
	if err == nil && stopped != nil {
		a.note("kept the results so far in " + f.out)
	}
	return cmp.Or(err, stopped)
}

func writeResult(w io.Writer, r detect.StreamResult) error {
	if !r.IsFrame {
		return dataset.WriteJSONL(w, r.Result)
	}
	r.Detections = append([]dataset.Detection{}, r.Detections...)
	return writeJSON(w, struct {
		Frame int     `json:"frame"`
		Time  float64 `json:"time"`
		dataset.Result
	}{r.Frame, float64(r.Time.Microseconds()) / 1e6, r.Result})
}

// collect runs the detector, after a trial without detections has shown that every image has an id.
func (run detectAll) collect(in *detectInputs, trial func([]dataset.Result) error) (results []dataset.Result, err error) {
	empty := make([]dataset.Result, len(in.own))
	for i, r := range in.own {
		empty[i].Image = r.name
	}
	if err := trial(empty); err != nil {
		return nil, err
	}
	err = run(func(r detect.StreamResult) error {
		results = append(results, r.Result)
		return nil
	})
	return results, err
}

func (a *app) writeVOC(dir string, in *detectInputs, classes []string, run detectAll) error {
	files := dataset.VOCResultFiles(dir, classes)
	if err := a.output(outfile.Own()).Check(in.files, files...); err != nil {
		return err
	}
	results, err := run.collect(in, func(r []dataset.Result) error { return dataset.WriteVOC(dir, r, nil, in.set) })
	if err != nil {
		return err
	}
	for _, file := range files {
		if _, err := os.Stat(file); err == nil && a.overwrite { // WriteVOC replaces only what is on record as its own.
			if err := outfile.RecordOwn(file); err != nil {
				return err
			}
		}
	}
	return dataset.WriteVOC(dir, results, classes, in.set)
}

// writeLabels passes over the images that have labels already.
func (f *detectFlags) writeLabels(a *app, in *detectInputs, classes []string, run detectAll) error {
	var paths []string // of every shard, so that all lay their files out alike
	for _, r := range in.known {
		if !r.isFile() {
			return usageError{errors.New("labels belong to image files, and cannot be written for bytes")}
		}
		paths = append(paths, r.name)
	}
	newWriter, kept := dataset.NewLabelWriterFor, "which are never overwritten; --refresh replaces unchanged pre-labels"
	if f.refresh {
		newWriter, kept = dataset.NewLabelRefresher, "which are not unchanged pre-labels of this format under --out"
	}
	w, err := newWriter(in.set, f.out, dataset.LabelFormat(f.format), paths, classes)
	if err != nil {
		return err
	}
	pending := map[string]bool{}
	for _, path := range w.Unlabelled() {
		pending[path] = true
	}
	given := len(in.own)
	in.own = slices.DeleteFunc(in.own, func(r request) bool {
		defer delete(pending, r.name)
		return !pending[r.name]
	})
	if skipped := given - len(in.own); skipped > 0 {
		a.warn(fmt.Errorf("%d of %d images have labels already, %s", skipped, given, kept))
	}
	if err := run(func(r detect.StreamResult) error { return w.Write(r.Result) }); err != nil {
		return err
	}
	return w.Close()
}
