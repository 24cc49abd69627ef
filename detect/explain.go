package detect

import (
	"cmp"
	"context"
	"image"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/report/evidence"
	"github.com/fishervec/fishervec/internal/report/explain"
)

// Explanation is a detection, and where its score comes from. Bias and the
// patches' contributions sum to its log-odds, log(Score / (1 − Score)).
type Explanation struct {
	dataset.Detection
	// Window holds the centres of the patches. It can differ from Box: a preset
	// may add context around a window, and let overlapping ones vote on the box.
	Window dataset.Box `json:"window"`
	// Bias is the part that no patch gives: a constant, what the window's size, shape and
	// template add, what rescoring its box as a crop changes, and what other windows add by
	// agreeing with it, or take by being better.
	Bias    float64 `json:"bias"`
	Patches []Patch `json:"patches"`
}

// Patch is a square of the image, and what it adds to a detection's log-odds.
type Patch struct {
	Box          dataset.Box `json:"box"`
	Contribution float64     `json:"contribution"`
}

// Explain returns what [Detector.DetectWith] does, with each score taken apart.
// A detection has thousands of patches, so a low threshold takes much memory.
func (d *Detector) Explain(ctx context.Context, img image.Image, o Options) (explanations []Explanation, err error) {
	if err := cmp.Or(ctx.Err(), o.Validate(d)); err != nil {
		return nil, err
	}
	m := d.core.Model()
	photo, err := o.photo(d, img)
	if err != nil {
		return nil, err
	}
	found, err := d.core.Find(ctx, photo, o.windowsIn(photo), o.filter())
	if err != nil || len(found) == 0 {
		return nil, err
	}
	explanations = make([]Explanation, len(found))
	for index, tile := range m.Tiles(photo) {
		if !slices.ContainsFunc(found, func(f detector.Found) bool { return f.Candidate.Tile == index }) {
			continue
		}
		err := d.core.WithScene(tile, func(scene *detector.Scene) error {
			patches, err := evidence.Read(scene, m)
			if err != nil {
				return err
			}
			return d.core.Device().Pool().Try(ctx, len(found), func(i int) error {
				if found[i].Candidate.Tile == index {
					explanations[i] = explainOne(m, photo, patches, found[i])
				}
				return nil
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return explanations, nil
}

func explainOne(m *detector.Model, photo detector.Photo, patches *evidence.Patches, f detector.Found) Explanation {
	e := Explanation{Detection: dataset.Detection(f.Detection), Window: photo.Enlarge(m.Padded(f.Candidate.Window))}
	class := &m.Classes[f.ClassIndex]
	e.Bias = patches.Contributions(class, f.Candidate.Window, func(patch dataset.Box, logOdds float64) {
		e.Patches = append(e.Patches, Patch{photo.Enlarge(patch), logOdds})
	})
	e.Bias += class.Slope * f.Candidate.Adjustment
	return e
}

// ReportConfig says what a report holds. The zero value is the default.
type ReportConfig struct {
	// Compare names a file of another detector's results, whose components are
	// shown beside this one's parts. It is JSON Lines of [dataset.Result], with
	// an integer "component" on each detection.
	Compare string
	// PruneOn, unless nil, adds the pruning curve, which trains on this set again several times.
	PruneOn *dataset.Set
	// Rescored is how many of each class's best windows in a photo are scored
	// again as their patches are dropped. 0 is 60, and fewer if there are many classes.
	Rescored int
	// Overwrite lets the report replace any file but an input. Otherwise it replaces only an earlier one's.
	Overwrite bool

	Run // WorkDir and Memory are the pruning curve's
}

// WriteReport shows what the detector has learnt and where it fails, on labelled
// images that it was not trained on. Into dir it writes index.html, which needs
// no other file, each figure as a PNG file, and the numbers as report.json.
func (d *Detector) WriteReport(ctx context.Context, set *dataset.Set, dir string, c ReportConfig) (Evaluation, error) {
	if err := cmp.Or(checkSet(set), d.core.Err()); err != nil {
		return Evaluation{}, err
	}
	r, err := explain.Write(ctx, d.core, completed(set), dir, explain.Options{
		Threshold: DefaultThreshold, Rescored: c.Rescored, Compare: c.Compare, PruneOn: c.PruneOn,
		Overwrite: c.Overwrite, Options: c.options(nil),
	})
	if err != nil {
		return Evaluation{}, err
	}
	e := Evaluation{Metric: Metric(r.Metric), MAP: r.MAP, AP: r.AP(), TooFew: r.TooFew, Images: r.Images}
	e.TrainedOn, err = d.countTrainedOn(ctx, set, c.OnWarning)
	return e, err
}
