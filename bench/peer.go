//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"unsafe"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

// arrays are a peer's inputs, by the names that it knows.
type arrays map[string]backend.Matrix

func rowOf(values ...float32) backend.Matrix {
	return backend.Matrix{Rows: 1, Cols: len(values), Data: values}
}

// server is the Python process that runs the peers. peers/serve.py describes the messages.
type server struct {
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

type message struct {
	Shapes map[string][2]int `json:"shapes"`

	Peer    string  `json:"peer"`
	Path    string  `json:"path"`
	Repeats int     `json:"repeats"`
	Budget  float64 `json:"budget"`

	Seconds  float64 `json:"seconds"`
	Work     float64 `json:"work"`
	Versions string  `json:"versions"`
}

// result is a timed run, ours or a peer's.
type result struct {
	message
	output backend.Matrix
}

func startServer(o options) *server {
	s := &server{process: exec.Command(o.python, o.server, o.native)}
	s.process.Stderr = os.Stderr
	// Without these, malloc returns large arrays to the system, and the peers pay for fresh pages on every call.
	s.process.Env = append(os.Environ(), "MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=4000000000")
	s.in, s.out = must.Get(s.process.StdinPipe()), bufio.NewReader(must.Get(s.process.StdoutPipe()))
	must.Do(s.process.Start())
	return s
}

func (s *server) stop() {
	must.Do(s.in.Close())
	must.Do(s.process.Wait())
}

func bytesOf(m backend.Matrix) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(m.Data))), 4*len(m.Data))
}

func (s *server) time(peer, path string, inputs arrays, t timing) (r result) {
	request := message{Shapes: map[string][2]int{}, Peer: peer, Path: path, Repeats: t.repeats, Budget: t.budget.Seconds()}
	for name, m := range inputs {
		request.Shapes[name] = [2]int{m.Rows, m.Cols}
	}
	must.Do(json.NewEncoder(s.in).Encode(request))
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		must.Get(s.in.Write(bytesOf(inputs[name])))
	}
	must.Do(json.Unmarshal(must.Get(s.out.ReadBytes('\n')), &r.message))
	r.output = backend.NewMatrix(r.Shapes["output"][0], r.Shapes["output"][1])
	must.Get(io.ReadFull(s.out, bytesOf(r.output)))
	return r
}
