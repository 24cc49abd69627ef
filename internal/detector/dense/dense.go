// Package dense is a cascade's first stage: a quick linear model of each class, which scores windows of every
// place and shape on each layer of a pyramid, and passes the best on.
//
// A layer is cut into square bins. A window, with its padding, is backend.VoteGrid cells a side, each a whole number
// of bins, and it slides one bin at a time. A place is a window's layer, shape and top left bin: a backend.Peak.
// The search sees one channel's quantised patches and their centres, so any descriptor can feed it.
package dense

import (
	"cmp"

	"github.com/fishervec/fishervec/internal/compute/check"
)

// Settings are part of a detector's architecture.
type Settings struct {
	Channel    string  `json:"channel"`     // that feeds it; empty for no dense search
	Bin        int     `json:"bin"`         // pixels between windows on the finest layer, where they are smallest
	CoarseBin  int     `json:"coarse_bin"`  // and on the others, unless Bin is more
	SideStep   float64 `json:"side_step"`   // the most that shapes are apart, as a ratio of their sides
	AspectStep float64 `json:"aspect_step"` // and of their aspect ratios
	Overhang   float64 `json:"overhang"`    // the share of a cell by which a window may leave its layer

	MinMargin    float32 `json:"min_margin"`    // under which no window survives
	Overlap      float64 `json:"overlap"`       // the most IoU of two survivors of a class
	MinSurvivors int     `json:"min_survivors"` // a class's least quota in a tile
	Crowd        Crowd   `json:"crowd"`

	// A class's survivors are chosen among its best peaks: PeaksPerSurvivor times the largest quota, and its share of
	// SharedPeaks or else MinPeaks. A greater crowd is searched again for more, up to MaxPeaks.
	PeaksPerSurvivor int `json:"peaks_per_survivor"`
	SharedPeaks      int `json:"shared_peaks"`
	MinPeaks         int `json:"min_peaks"`
	MaxPeaks         int `json:"max_peaks"`
}

// Crowd raises a quota of windows, so that a crowd is never cut short. A window that reaches Margin, and has an IoU of
// at most Overlap with any better such one, is a likely object. Each makes room for PerObject more.
type Crowd struct {
	Margin    float64 `json:"margin"`
	Overlap   float64 `json:"overlap"`
	PerObject int     `json:"per_object"`
}

// Used says whether there is a dense search.
func (s *Settings) Used() bool { return s.Channel != "" }

// Check says which setting is out of range.
func (s *Settings) Check() error {
	const mostPeaks = 1 << 16
	return cmp.Or(
		check.Range("bin", s.Bin, 1, 16),
		check.Range("coarse bin", s.CoarseBin, 1, 16),
		check.Range("side step", s.SideStep, 1.1, 4),
		check.Range("aspect step", s.AspectStep, 1.1, 4),
		check.Range("overhang", s.Overhang, 0, 1),
		check.Range("min survivors", s.MinSurvivors, 1, mostPeaks),
		check.Range("survivors per object", s.Crowd.PerObject, 0, 100),
		check.Range("peaks per survivor", s.PeaksPerSurvivor, 1, 100),
		check.Range("shared peaks", s.SharedPeaks, 0, mostPeaks),
		check.Range("min peaks", s.MinPeaks, 0, mostPeaks),
		check.Range("max peaks", s.MaxPeaks, 1, mostPeaks),
	)
}

// Target is what one model searches for: a class, or several.
type Target struct {
	Spans     []Span
	Survivors float64 // the windows that it passes on for each megapixel of layers
}

// Span is the least and the most of a class's sides, and of its widths over heights.
type Span struct {
	Sides   [2]float64 `json:"sides"`
	Aspects [2]float64 `json:"aspects"`
}

// The limits of a class.
const (
	MaxAspect    = 16
	MaxSurvivors = 1e6
)

// Check says which number is out of range.
func (s Span) Check() error {
	return cmp.Or(
		check.Range("a class's least side", s.Sides[0], 1e-3, s.Sides[1]),
		check.Range("a class's largest side", s.Sides[1], 0, 1e6),
		check.Range("a class's least aspect ratio", s.Aspects[0], 0.5/MaxAspect, s.Aspects[1]),
		check.Range("a class's largest aspect ratio", s.Aspects[1], 0, 2*MaxAspect),
	)
}
