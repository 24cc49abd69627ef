package detector

import (
	"cmp"
	"context"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
)

// Rescoring is a second, smaller classifier, which sees each likely detection as a Crop.
// There the patches fall the same way on every box, so its mistakes are not the first's.
type Rescoring struct {
	Weight    float64 `json:"weight"`     // the share of a margin that it gives; 0 for no rescoring
	MinMargin float64 `json:"min_margin"` // up to which a detection is not worth a crop
	// A box is warped to a square of Side pixels, with Border more of its surroundings on each side. The crop's
	// height should be a multiple of each channel's stride, so that the patches of every crop in a strip fall alike.
	Side   int `json:"side"`
	Border int `json:"border"`
	Head
}

func (r Rescoring) size() int { return r.Side + 2*r.Border }

func (r Rescoring) check() error {
	if r.Weight == 0 {
		return nil
	}
	return cmp.Or(
		check.Range("rescoring", r.Weight, 0, 1),
		check.Range("a crop's side", r.Side, 8, backend.MaxSide/StripCrops),
		check.Range("a crop's border", r.Border, 0, (backend.MaxSide/StripCrops-r.Side)/2),
		r.Head.check(),
	)
}

// NewRescorer returns the model's Rescorer, with classifiers of zero, or nil if it has no Rescoring.
func (m *Model) NewRescorer() *Model {
	if m.Rescoring.Weight == 0 {
		return nil
	}
	rescorer := &Model{Architecture: Architecture{Head: m.Rescoring.Head}}
	for _, c := range m.Classes {
		class := Class{Name: c.Name, Locator: Locator{Sizes: c.Sizes}, Classifier: rescorer.Shape().NewWeights()}
		rescorer.Classes = append(rescorer.Classes, class)
	}
	return rescorer
}

// Rescorer is the model's on the same device, or nil. Its scenes are of strips.
func (d *Detector) Rescorer() *Detector { return d.rescorer }

// rescore moves the margins of each class's likelier boxes towards those of their crops, and ranks them again.
func (d *Detector) rescore(ctx context.Context, p Photo, classes [][]Candidate) error {
	type entry struct {
		*Candidate
		class int
	}
	var likely []entry
	for class, kept := range classes {
		for i := 0; i < len(kept) && kept[i].Margin > d.model.Rescoring.MinMargin; i++ {
			likely = append(likely, entry{&kept[i], class})
		}
	}
	strips := slices.Collect(slices.Chunk(likely, StripCrops))
	err := d.device.Pool().Try(ctx, len(strips), func(strip int) error {
		var crops []Crop
		for _, e := range strips[strip] {
			crops = append(crops, Crop{Box: e.Box})
		}
		tile, windows := d.model.Strip(p, crops)
		return d.rescorer.WithScene(tile, func(s *Scene) error {
			margins, err := s.Margins(windows)
			if err != nil {
				return err
			}
			for i, e := range strips[strip] {
				// What its votes gave a box stays whole.
				change := d.model.Rescoring.Weight * (float64(margins.Row(i)[e.class]) - (e.Margin - e.Adjustment))
				e.Margin, e.Adjustment = e.Margin+change, e.Adjustment+change
			}
			return nil
		})
	})
	for _, kept := range classes {
		Rank(kept)
	}
	return err
}
