package detector

import (
	"context"
	"slices"
)

// rescoredMargin is that under which a detection is too unlikely to be worth a crop. Stored models depend on it.
const rescoredMargin = -0.25

// rescorer is the recipe of a second, smaller classifier, which sees each detection as a Crop. There
// the patches fall the same way on every box, so its mistakes are not the first's. Stored models depend on these numbers.
func (r Recipe) rescorer() Recipe {
	const components, colourComponents, dims, grid = 16, 4, 16, 5
	const padding = 0.07 // With more, the outer patches would see the next crop in the strip.
	return Recipe{
		Scales: 1, WindowSide: cropSize, LayerFactor: 1, RootSIFT: r.RootSIFT,
		Components: min(r.Components, components), ColourComponents: min(r.ColourComponents, colourComponents), Dims: min(r.Dims, dims),
		Grid: grid, Padding: padding, SizeFeatures: r.SizeFeatures, TemplateWeight: r.TemplateWeight,
		ColourWeight: r.ColourWeight, RootWeight: r.RootWeight,
	}
}

// NewRescorer returns the model's Rescorer, without vocabularies and with classifiers of zero, or nil if the recipe has none.
func (m *Model) NewRescorer() *Model {
	if m.Recipe.Rescoring == 0 {
		return nil
	}
	rescorer := &Model{Recipe: m.Recipe.rescorer()}
	for _, c := range m.Classes {
		rescorer.Classes = append(rescorer.Classes, Class{Name: c.Name, Sizes: c.Sizes, Classifier: rescorer.Recipe.Shape().NewWeights()})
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
		for i := 0; i < len(kept) && kept[i].Margin > rescoredMargin; i++ {
			likely = append(likely, entry{&kept[i], class})
		}
	}
	strips := slices.Collect(slices.Chunk(likely, StripCrops))
	err := d.device.Pool().Try(ctx, len(strips), func(strip int) error {
		var crops []Crop
		for _, e := range strips[strip] {
			crops = append(crops, Crop{Box: e.Box})
		}
		tile, windows := d.model.Rescorer.Strip(p, crops)
		return d.rescorer.WithScene(tile, func(s *Scene) error {
			margins, err := s.Margins(windows)
			if err != nil {
				return err
			}
			for i, e := range strips[strip] {
				// What its votes gave a box stays whole.
				change := d.model.Recipe.Rescoring * (float64(margins.Row(i)[e.class]) - (e.Margin - e.Adjustment))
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
