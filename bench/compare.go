//go:build linux

package main

import (
	"fmt"
	"runtime"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

// stage is one row of the table for each of its peers.
type stage struct {
	name, title string
	peers       []peer
	once        bool // one trial, not one for each photo
	oneSet      bool // the stage chooses its own instruction set
	// prepare does what all photos share, and returns what makes each one's trial.
	prepare func(b *bench) func(p photo) trial
}

// peer is a function in peers/, and how far its output may be from ours.
type peer struct {
	function, title string
	measure         measure
	limit           float64
}

// trial is one stage on one photo.
type trial struct {
	inputs arrays
	// ours returns the work to time, and then its output.
	ours func(dev *device) (run func(), output func() backend.Matrix)
	// theirs, if set, chooses the run whose output and work count.
	theirs func(timed result) result
	// The arithmetic that the method calls for, beyond what the peer counts, and the bytes that go in and out.
	operations, bytes float64
}

// totals are sums over a stage's trials.
type totals struct {
	trials                   float64
	ours, theirs, difference []float64 // for each set; for each peer; the worst for each peer
	floor                    float64
}

type ceilings struct{ operations, bytes float64 } // a second

// compare prints the stages' table, and reports whether every output agreed.
func (b *bench) compare(stages []stage) bool {
	if len(stages) == 0 {
		return true
	}
	arithmetic := b.peers.time("arithmetic_ceiling", "", nil, b.timing)
	memory := b.peers.time("memory_ceiling", "", nil, b.timing)
	c := ceilings{arithmetic.Work / arithmetic.Seconds, memory.Work / memory.Seconds}
	var patches, windows int
	for _, p := range b.chosen {
		patches, windows = patches+p.layout().Patches, windows+len(p.boxes)
	}
	fmt.Printf("%s; %s.\n", runtime.Version(), arithmetic.Versions)
	fmt.Printf("%d photos, with %d patches and %d windows each on average.\n",
		b.photos, patches/b.photos, windows/b.photos)
	fmt.Printf("One core's ceilings: %.0f GFLOP/s of float32 multiply-adds, %.0f GB/s of reads from memory.\n",
		c.operations/1e9, c.bytes/1e9)

	columns := []string{"stage"}
	for _, set := range b.sets {
		columns = append(columns, set.String())
	}
	printHeader("Milliseconds a photo, on one thread:",
		append(columns, "peer", "its time", "ratio", "share of ceiling", "difference (limit)")...)
	agreed := true
	for _, s := range stages {
		t := b.run(s, c)
		for i, peer := range s.peers {
			b.printStage(s, t, i)
			agreed = agreed && t.difference[i] <= peer.limit
		}
	}
	return agreed
}

func (b *bench) run(s stage, c ceilings) totals {
	sets, photos := b.sets, b.chosen
	if s.oneSet {
		sets = sets[:1]
	}
	if s.once {
		photos = photos[:1]
	}
	var devices []*device
	for _, set := range sets {
		devices = append(devices, openDevice(set, 1))
	}
	t := totals{
		trials: float64(len(photos)), ours: make([]float64, len(sets)),
		theirs: make([]float64, len(s.peers)), difference: make([]float64, len(s.peers)),
	}
	newTrial := s.prepare(b)
	for _, p := range photos {
		trial := newTrial(p)
		var outputs []backend.Matrix
		for i, dev := range devices {
			run, output := trial.ours(dev)
			runtime.GC() // the preparation's garbage is not the stage's
			t.ours[i] += b.best(run)
			outputs = append(outputs, output())
		}
		for i, peer := range s.peers {
			r := b.peers.time(peer.function, p.path, trial.inputs, b.timing)
			t.theirs[i] += r.Seconds
			if trial.theirs != nil {
				r = trial.theirs(r)
			}
			if i == 0 {
				t.floor += max((trial.operations+r.Work)/c.operations, trial.bytes/c.bytes)
			}
			for _, output := range outputs {
				t.difference[i] = max(t.difference[i], peer.measure(output, r.output))
			}
		}
	}
	return t
}

func (b *bench) printStage(s stage, t totals, peer int) {
	cells := make([]string, 1+len(b.sets))
	share := ""
	if peer == 0 {
		cells[0], share = s.title, fmt.Sprintf("%.2g%%", 100*t.floor/t.ours[0])
		for i, seconds := range t.ours {
			cells[1+i] = milliseconds(seconds / t.trials)
		}
	}
	ratio := t.theirs[peer] / t.ours[0]
	printRow(append(cells, s.peers[peer].title, milliseconds(t.theirs[peer]/t.trials), times(ratio), share,
		fmt.Sprintf("%.2g (%g)", t.difference[peer], s.peers[peer].limit))...)
}
