//go:build cuda && cgo && linux && amd64

package gpu

import (
	"errors"
	"slices"

	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

// box is a half-open rectangle.
type box struct{ x0, y0, x1, y1 float32 }

type sums struct {
	backend.Statistics
	logLikelihood float64 // less packMixture's logOffset for each patch
}

// statistics sums the rows whose centres lie in each box. With null centres, every row counts.
func (w *work) statistics(r rows, m mixture, a backend.Assignment, centres arg, boxes []box) []sums {
	l := m.layout()
	recordSize := m.components*(2*l.pitch+1) + 2
	s := w.assigner(r, m, a, divideUp(recordSize, chunk))
	records, totals := w.alloc(divideUp(s.size, chunk)*recordSize), w.filled(2*len(boxes)*recordSize, 0)
	slabs, groups := divideUp(l.pitch, slab), divideUp(m.components, stagedGaussians)
	// Staging pays when rows have several shares, and there are enough to fill the card.
	staged := a.Soft && centres == null && divideUp(r.count, chunk)*slabs*groups >= w.card.leastStaged &&
		!w.card.replaced.Has(trial.StagedMoments)
	w.batches(r.count, s.size, func(first, count int) {
		s.assign(first, count)
		batchCentres := centres
		if centres != null {
			batchCentres = centres.plus(2 * first * word)
		}
		for i, b := range boxes {
			args := []arg{s.logLikelihoods, s.x, integer(l.pitch), m.part(l.means), m.part(l.precisions)}
			if staged {
				s.launch(w.card.stagedKernel(), slabs*groups*stagedWarps, append(args, records)...)
			} else {
				s.launch("moments", (m.components+1)*slabs, append(args, batchCentres, float(b.x0), float(b.y0), float(b.x1), float(b.y1), records)...)
			}
			w.launch("accumulate", recordSize, records, integer(divideUp(count, chunk)), integer(recordSize), totals.plus(2*i*recordSize*word))
		}
	})
	host := make([]float64, len(boxes)*recordSize)
	w.download(bytesOf(host), totals)
	w.wait()

	var out []sums
	for record := range slices.Chunk(host, recordSize) {
		st := backend.NewStatistics(m.components, m.dims)
		for k := range m.components {
			copy(st.First[k*m.dims:][:m.dims], record[2*k*l.pitch:])
			copy(st.Second[k*m.dims:][:m.dims], record[(2*k+1)*l.pitch:])
		}
		copy(st.Mass, record[2*m.components*l.pitch:])
		st.Patches = int(record[recordSize-1])
		out = append(out, sums{st, record[recordSize-2]})
	}
	return out
}

func (info cardInfo) stagedKernel() string {
	if info.capability() == oldestCapability {
		return "stagedMomentsShort"
	}
	return "stagedMoments"
}

// samples stay on one card if they take at most half of its memory, and are
// otherwise streamed from a copy on the host at every step.
type samples struct {
	card     *card
	x        backend.Matrix // without its data when they are resident
	resident *resident
}

func (d *device) LoadSamples(x backend.Matrix) (backend.Samples, error) {
	s := &samples{card: d.pick(), x: backend.Matrix{Rows: x.Rows, Cols: x.Cols}}
	words := x.Rows * pitchOf(x.Cols)
	err := errOutOfMemory
	if sizeClass(words*word) <= s.card.pool.limit/2 {
		s.resident, err = compute(s.card, func(w *work) *resident {
			r, at := w.allocResident(words)
			w.uploadRows(at, x, nil, 0, x.Rows)
			return r
		})
	}
	if errors.Is(err, errOutOfMemory) {
		s.x.Data = slices.Clone(x.Data)
	} else if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *samples) rows(w *work) rows {
	if s.resident == nil {
		return w.hostRows(s.x, nil)
	}
	at := w.use(s.resident)
	load := func(first, _ int) arg { return at.plus(first * pitchOf(s.x.Cols) * word) }
	return rows{count: s.x.Rows, dims: s.x.Cols, prepare: func(int) loader { return load }}
}

func (s *samples) Statistics(m backend.Mixture, a backend.Assignment) (backend.Statistics, float64, error) {
	packed, logOffset := packMixture(m)
	total, err := compute(s.card, func(w *work) sums {
		onCard := mixture{components: m.Means.Rows, dims: m.Means.Cols, at: w.send(bytesOf(packed))}
		if a.Soft { // An expansion would break a hard assignment's ties by its rounding.
			onCard.expansion = w.expand(m, packed[onCard.layout().logConstants:])
		}
		return w.statistics(s.rows(w), onCard, a, null, make([]box, 1))[0]
	})
	return total.Statistics, total.logLikelihood + logOffset*float64(total.Patches), err
}

func (s *samples) Close() error {
	s.resident.release()
	return nil
}
