package detector

import (
	"cmp"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/detector/boxindex"
	"github.com/fishervec/fishervec/internal/geom"
)

// Suppression reduces each class's candidates to one for each object.
type Suppression struct {
	Overlap       float64 `json:"overlap"`                  // the IoU over which the weaker of two windows goes
	MaxDetections int     `json:"max_detections,omitempty"` // of a class in a photo; 0 for no limit

	// Box voting. Each window with an IoU over VoteOverlap has a weight of exp(VoteSharpness · its lag in margin), and
	// the box is their weighted mean. It gains a margin of Support · log(the sum of the weights).
	VoteOverlap   float64 `json:"vote_overlap,omitempty"` // 0 for no voting
	VoteSharpness float64 `json:"vote_sharpness,omitempty"`
	Support       float64 `json:"support,omitempty"`

	// Nesting is the margin that a box loses wholly inside or around a better one.
	Nesting float64 `json:"nesting,omitempty"`

	// A box loses CrossClass times the lead of another class's box, if their IoU is over CrossClassOverlap.
	CrossClass        float64 `json:"cross_class,omitempty"`
	CrossClassOverlap float64 `json:"cross_class_overlap,omitempty"`
}

func (s Suppression) check() error {
	return cmp.Or(
		check.Range("suppression", s.Overlap, 0, 1),
		check.Range("max detections", s.MaxDetections, 0, backend.MaxWindows),
		check.Range("vote overlap", s.VoteOverlap, 0, 1),
		check.Range("vote sharpness", s.VoteSharpness, 0, 100),
		check.Range("support", s.Support, 0, 100),
		check.Range("nesting", s.Nesting, 0, 100),
		check.Range("cross-class suppression", s.CrossClass, 0, 100),
	)
}

// Limit is the most detections of a class in a photo.
func (s Suppression) Limit() int { return cmp.Or(s.MaxDetections, math.MaxInt) }

// Vote reduces one class's ranked candidates by NMS, then box voting.
func (s Suppression) Vote(ranked []Candidate) []Candidate {
	kept := NMS(ranked, s.Overlap, s.Limit())
	if s.VoteOverlap > 0 {
		windows := boxindex.Of(ranked, func(c Candidate) geom.Box { return c.Window })
		for i, peak := range kept {
			var votes float64
			kept[i].Box, votes = vote(peak, ranked, windows.Overlapping(peak.Window, s.VoteOverlap), s.VoteSharpness)
			if gain := s.Support * math.Log(max(votes, 1)); gain > 0 {
				kept[i].Margin, kept[i].Adjustment = peak.Margin+gain, gain
			}
		}
		Rank(kept)
	}
	return kept
}

// Apply is Vote, and then demotion of nested boxes.
func (s Suppression) Apply(ranked []Candidate) []Candidate {
	kept := s.Vote(ranked)
	s.demote([][]Candidate{kept})
	return kept
}

// demote takes margin from each class's nested boxes, and then from those that another class explains better.
func (s Suppression) demote(classes [][]Candidate) {
	for i := 0; i < len(classes) && s.Nesting > 0; i++ {
		demoteNested(classes[i], s.Nesting)
	}
	if s.CrossClass > 0 && len(classes) > 1 {
		s.demoteAcrossClasses(classes)
	}
}

// NMS is greedy non-maximum suppression. It returns at most limit of the ranked candidates,
// none overlapping a better one by more than overlap.
func NMS(ranked []Candidate, overlap float64, limit int) []Candidate {
	var kept []Candidate
	for _, i := range distinct(ranked, overlap, limit) {
		kept = append(kept, ranked[i])
	}
	return kept
}

// distinct is the places of those that NMS keeps.
func distinct(ranked []Candidate, overlap float64, limit int) (kept []int) {
	var taken boxindex.Index
	for i := 0; i < len(ranked) && len(kept) < limit; i++ {
		if !taken.Overlaps(ranked[i].Window, overlap) {
			kept = append(kept, i)
			taken.Add(ranked[i].Window)
		}
	}
	return kept
}

func (s Suppression) demoteAcrossClasses(classes [][]Candidate) {
	type entry struct {
		*Candidate
		class  int
		margin float64 // before any demotion
	}
	var all []entry
	for class, kept := range classes {
		for i := range kept {
			all = append(all, entry{&kept[i], class, kept[i].Margin})
		}
	}
	slices.SortStableFunc(all, func(a, b entry) int { return cmp.Compare(b.margin, a.margin) })
	boxes := boxindex.Of(all, func(e entry) geom.Box { return e.Box })
	for place, e := range all {
		for _, i := range boxes.Overlapping(e.Box, s.CrossClassOverlap) {
			if i < place && all[i].class != e.class {
				loss := s.CrossClass * (all[i].margin - e.margin)
				e.Margin, e.Adjustment = e.Margin-loss, e.Adjustment-loss
				break
			}
		}
	}
	for _, kept := range classes {
		Rank(kept)
	}
}

// vote returns the weighted mean of some of the ranked windows, and the sum of their weights.
func vote(peak Candidate, ranked []Candidate, neighbours []int, sharpness float64) (geom.Box, float64) {
	var sum geom.Box
	total := 0.0
	for _, i := range neighbours {
		v := ranked[i]
		weight := math.Exp(sharpness * min(v.Margin-peak.Margin, 0))
		sum.X0, sum.Y0 = sum.X0+weight*v.Window.X0, sum.Y0+weight*v.Window.Y0
		sum.X1, sum.Y1 = sum.X1+weight*v.Window.X1, sum.Y1+weight*v.Window.Y1
		total += weight
	}
	if total == 0 {
		return peak.Window, 0
	}
	return geom.Box{X0: sum.X0 / total, Y0: sum.Y0 / total, X1: sum.X1 / total, Y1: sum.Y1 / total}, total
}
