//go:build linux

// Command bench times each stage of the CPU back end beside its peers, on the
// same photos, and checks that their outputs agree. Start it with bench/run.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/internal/compute/isa"
)

type options struct {
	python, server, native string
	data, split            string
	photos                 int
	sets                   []isa.Set // fastest first
	timing
}

// A section is a table of its own, after the stages'.
type section struct {
	name  string
	print func(*bench)
}

func sections() []section {
	return []section{
		{"jpeg", (*bench).largeJPEG},
		{"quality", (*bench).proposalQuality}, {"pruning", (*bench).pruning}, {"threads", (*bench).threads},
		{"growth", (*bench).growth}, {"memory", (*bench).memory},
	}
}

func main() {
	log.SetFlags(0)
	var o options
	var names, setNames []string
	for _, s := range stages() {
		names = append(names, s.name)
	}
	for _, s := range sections() {
		names = append(names, s.name)
	}
	for _, set := range slices.Backward(isa.Available()) {
		setNames = append(setNames, set.String())
	}
	flag.StringVar(&o.data, "data", filepath.Join(os.Getenv("FV_TESTDATA"), "datasets", "voc100"),
		"a labelled dataset of photos")
	flag.StringVar(&o.split, "split", "all", "the part of it to use")
	flag.IntVar(&o.photos, "photos", 10, "how many photos to time, evenly spaced")
	flag.IntVar(&o.repeats, "repeats", 5, "the most runs of one stage on one photo; the best counts")
	flag.DurationVar(&o.budget, "budget", 150*time.Millisecond, "no run is repeated once the runs have taken this long")
	chosen := flag.String("stages", strings.Join(names, ","), "what to measure")
	sets := flag.String("sets", strings.Join(setNames, ","), "instruction sets; the ratios are the first one's")
	profile := flag.String("cpuprofile", "", "write a profile to this file")
	flag.StringVar(&o.python, "python", "", "the peers' interpreter (bench/run sets it)")
	flag.StringVar(&o.server, "server", "", "peers/serve.py (bench/run sets it)")
	flag.StringVar(&o.native, "native", "", "peers/native.c, compiled (bench/run sets it)")
	flag.Parse()
	if flag.Arg(0) == workerCommand {
		detectAndPrintPeak(flag.Args()[1:])
		return
	}
	if o.python == "" || o.photos < 1 || o.repeats < 1 || o.budget <= 0 {
		log.Fatal("start this with bench/run, and with -photos, -repeats and -budget above zero")
	}
	for _, name := range choose(*sets, setNames) {
		o.sets = append(o.sets, isa.Best()-isa.Set(slices.Index(setNames, name)))
	}
	wanted := choose(*chosen, names)
	if *profile != "" {
		must.Do(pprof.StartCPUProfile(must.Get(os.Create(*profile))))
	}

	b := newBench(o)
	// On one thread the collector's work is ours too.
	cores := runtime.GOMAXPROCS(1)
	agreed := b.compare(slices.DeleteFunc(stages(), func(s stage) bool { return !slices.Contains(wanted, s.name) }))
	runtime.GOMAXPROCS(cores)
	for _, s := range sections() {
		if slices.Contains(wanted, s.name) {
			s.print(b)
		}
	}
	b.close()
	pprof.StopCPUProfile()
	if !agreed {
		log.Fatal("an output differs from its peer's by more than the limit")
	}
}

func choose(list string, known []string) []string {
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.Contains(known, name) {
			log.Fatalf("%q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return names
}

// printHeader starts a Markdown table.
func printHeader(title string, columns ...string) {
	fmt.Printf("\n%s\n\n", title)
	printRow(columns...)
	printRow(slices.Repeat([]string{"---"}, len(columns))...)
}

func printRow(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func milliseconds(seconds float64) string {
	if seconds < 0.1 {
		return fmt.Sprintf("%.1f", 1000*seconds)
	}
	return fmt.Sprintf("%.0f", 1000*seconds)
}

func times(ratio float64) string {
	if ratio < 3 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.1f×", ratio)
}
