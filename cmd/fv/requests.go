package main

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

// request is one input of a command that answers for each.
type request struct {
	name   string
	data   []byte                      // an image file's bytes
	failed func() (image.Image, error) // stands for the image of a bad request
	drawTo string
}

func (r request) isFile() bool { return r.data == nil && r.failed == nil }

// input is the request for an embedder, or why it is bad.
func (r request) input() (fv.Input, error) {
	switch {
	case r.failed != nil:
		_, err := r.failed()
		return fv.Input{}, err
	case r.data != nil:
		return fv.Input{Name: r.name, Data: r.data}, nil
	}
	return fv.Input{Path: r.name}, nil
}

// newRequest takes a path, or an image's bytes as a data URL, which is named by its place among the inputs.
func newRequest(input string, place int) request {
	head, encoded, found := strings.Cut(input, ";base64,")
	if !found || !strings.HasPrefix(head, "data:") {
		return request{name: input}
	}
	name := fmt.Sprint("input-", place)
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return failedRequest(name, fmt.Errorf("%s: %w", name, err))
	}
	return request{name: name, data: data}
}

func failedRequest(name string, err error) request {
	return request{name: name, failed: func() (image.Image, error) { return nil, err }}
}

// requestFlags are inputFlags for a command that another program can talk to, line by line.
type requestFlags struct {
	inputFlags
	answer bool
}

func (f *requestFlags) add(command *cobra.Command) {
	f.inputFlags.add(command)
	command.Flags().BoolVar(&f.answer, "answer", false, `with --list -, print exactly one line of JSON for each line read, with "error" for a bad one`)
}

// live reports whether the inputs can be taken as their lines arrive. A shard has to count them first.
func (f *requestFlags) live() bool { return f.list == standardInput && f.shard.count == 0 }

// liveWithDrawings is live for a command that may draw. With --overwrite all inputs must be known first,
// or a drawing could replace one that is yet to be named. A caller that waits for answers cannot give them first.
func (f *requestFlags) liveWithDrawings(a *app) bool { return f.live() && (!a.overwrite || f.answer) }

func (f *requestFlags) check(args []string) error {
	if f.answer && (!f.live() || len(args) > 0) {
		return usageError{errors.New("--answer needs --list -, with no other inputs and no --shard")}
	}
	return nil
}

// requests are the inputs of one run.
type requests struct {
	known []request         // before the work, of all shards
	own   []request         // this shard's part of known
	late  iter.Seq[request] // as their lines arrive; nil unless they are live
	files []string          // that are read, by any shard

	// These may be read once all have been yielded.
	lateCount int
	err       error
}

// read takes all the inputs at once, or if live is set, leaves standard input's to arrive later.
func (f *requestFlags) read(a *app, args []string, live bool) (r *requests, err error) {
	var paths []string
	if r = (&requests{}); live {
		r.late = f.listen(a, r)
		paths, err = f.expand(a, args)
	} else {
		paths, err = f.all(a, args)
	}
	for i, path := range paths {
		r.known = append(r.known, newRequest(path, i+1))
	}
	r.own, r.files = partOf(f.shard, r.known), append([]string{f.listFile()}, paths...)
	return r, err
}

func (f *requestFlags) listen(a *app, r *requests) iter.Seq[request] {
	return func(yield func(request) bool) {
		for line, err := range listLines(a.stdin) {
			if r.err = err; err != nil {
				return
			}
			for _, next := range f.requestsIn(a, line, r.count()+1) {
				if r.lateCount++; !yield(next) {
					return
				}
			}
		}
		if r.lateCount == 0 && !f.answer {
			r.err = emptyListError(f.list)
		}
	}
}

func (r *requests) count() int { return len(r.own) + r.lateCount }

// outcome is the error, if any, of a run in which so many requests failed.
func (r *requests) outcome(failed int) error { return cmp.Or(r.err, batchError(failed, r.count())) }

// sourcesOf yields what each request stands for.
func sourcesOf[T any](r *requests, source func(request) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, part := range []iter.Seq[request]{slices.Values(r.own), r.late} {
			if part == nil {
				continue
			}
			for next := range part {
				if !yield(source(next)) {
					return
				}
			}
		}
	}
}

// drawInto names each request's drawing after the file that like gives. It checks those that are
// known now, before any work. A late one is checked as it arrives, and a refusal is its alone.
func (r *requests) drawInto(output outfile.Kind, dir string, like func(request) (file, extension string)) error {
	names := outfile.Namer{Dir: dir}
	for i, next := range r.known { // of all shards, which then never choose the same name
		r.known[i].drawTo = names.Next(like(next))
	}
	if late := r.late; late != nil {
		r.late = func(yield func(request) bool) {
			for next := range late {
				next.drawTo = names.Next(like(next))
				if err := output.Check(append(slices.Clip(r.files), next.name), next.drawTo); err != nil {
					next = failedRequest(next.name, err)
				}
				if !yield(next) {
					return
				}
			}
		}
	}
	var drawings []string
	for _, next := range r.own {
		drawings = append(drawings, next.drawTo)
	}
	return cmp.Or(outfile.Check(filepath.Join(dir, "picture.png")), output.Check(r.files, drawings...))
}

func (f *requestFlags) requestsIn(a *app, line string, place int) (batch []request) {
	first := newRequest(line, place)
	switch {
	case !first.isFile():
		return []request{first}
	case f.answer && line == "":
		return []request{failedRequest(line, errors.New("the line is empty"))}
	case f.answer: // A folder would have many answers, and is an error when it is read.
		return []request{first}
	case line == "":
		return nil
	}
	paths, err := f.expand(a, []string{line})
	if err != nil {
		return []request{failedRequest(line, err)}
	}
	for _, path := range paths {
		batch = append(batch, request{name: path})
	}
	return batch
}

// decline reports an input that has no result. With --answer the caller gets a line for it.
func (f *requestFlags) decline(a *app, name string, cause error) error {
	a.warn(cause)
	if !f.answer {
		return nil
	}
	return writeJSON(a.stdout, struct {
		Image string `json:"image"`
		Error string `json:"error"`
	}{name, cause.Error()})
}
