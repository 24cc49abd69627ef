package training

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"

	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/selective"
)

// Plan is how training makes a model. The model keeps its JSON as provenance, from which pruning trains again.
type Plan struct {
	Preset string `json:"preset"`

	// The draft of the model's. It may leave its scale, its dense search's Bin and its rescorer's Head to the labels.
	detector.Architecture `json:"-"`

	// Aims. Small objects are brought to the pyramid's WindowSide if that keeps
	// a usual image within UsualSide, and to TinySide whatever that costs.
	TinySide        float64 `json:"tiny_side,omitempty"`
	UsualSide       float64 `json:"usual_side,omitempty"`
	NetworkSide     float64 `json:"network_side,omitempty"`     // a network sees a usual image within this
	FineBin         int     `json:"fine_bin,omitempty"`         // the dense search's Bin for small objects
	Survivors       int     `json:"survivors,omitempty"`        // the most in a usual photo, crowds apart
	ChooseRescoring bool    `json:"choose_rescoring,omitempty"` // the labels say whether it pays

	// Sizes are the least and the most times their labelled size at which usual objects are to be found.
	Sizes [2]float64 `json:"sizes,omitzero"`

	// Examples.
	Rounds              int     `json:"rounds"`                          // of hard-negative mining
	Mined               int     `json:"mined"`                           // negatives from each image, class and round
	FirstStageNegatives int     `json:"first_stage_negatives,omitempty"` // from each view, at random or mined
	NegativeOverlap     float64 `json:"negative_overlap"`                // IoU under which a window is a negative
	Jitters             int     `json:"jitters,omitempty"`               // slightly moved positives, for each varied object
	NearMisses          int     `json:"near_misses,omitempty"`           // negatives that overlap it a little
	HardPositives       int     `json:"hard_positives,omitempty"`        // well-placed detections that score least, from each view
	// With ScaledQuotas, an image gives fewer examples in a large set and more in a small one.
	ScaledQuotas bool `json:"scaled_quotas,omitempty"`
	// With SharedNegatives, classes learn from each other's objects and hard negatives.
	SharedNegatives bool `json:"shared_negatives,omitempty"`

	// Augmentation.
	Flips       bool    `json:"flips"`
	ChooseFlips bool    `json:"choose_flips,omitempty"` // the objects decide Flips
	Turns       bool    `json:"turns,omitempty"`        // photos are also turned by quarters
	ZoomJitter  float64 `json:"zoom_jitter,omitempty"`  // the most that the log of a photo's size grows
	CloseUps    int     `json:"close_ups,omitempty"`    // of objects, from each image and pass
	TiltJitter  float64 `json:"tilt_jitter,omitempty"`  // they are turned by up to so many radians
	GammaJitter float64 `json:"gamma_jitter,omitempty"` // and the logarithm of their gamma is up to this

	// Solvers.
	C              float64 `json:"c"`
	FirstStageC    float64 `json:"first_stage_c,omitempty"`
	Ridge          float64 `json:"ridge"`
	RoughSolves    bool    `json:"rough_solves,omitempty"`    // they stop sooner
	TemplateWeight float64 `json:"template_weight,omitempty"` // what they see a template multiplied by; 0 for none
	RootWeight     float64 `json:"root_weight"`               // and the whole window's blocks, against its cells'
	OverlapWeight  float64 `json:"overlap_weight,omitempty"`  // the share of a margin that predicts the IoU
	// Each edge is regressed mostly from EdgeReach of the window; 0 for all of it alike.
	EdgeReach float64 `json:"edge_reach,omitempty"`
	// ChooseRegularisation lets held-out images, if there are enough, lower C and FirstStageC and raise Ridge.
	ChooseRegularisation bool `json:"choose_regularisation,omitempty"`
	// Folds is the most fifths of a large set that are held out in turn, to calibrate; 0 is 1.
	// Unless it is 1, a small set may use all five.
	Folds int `json:"folds,omitempty"`
}

// PlanOf is the plan that trained a model, with the choices that it made. Unknown settings are passed over.
func PlanOf(m *detector.Model) (*Plan, error) {
	p := &Plan{Architecture: m.Clone()}
	if err := json.Unmarshal(m.Provenance.Plan, p); err != nil {
		return p, fmt.Errorf("the model's training plan: %w", err)
	}
	return p, nil
}

// shareLocator readies the plan of a model whose classes each had a locator, since training now gives them one.
func (p *Plan) shareLocator(m *detector.Model) {
	if m.Shared != nil || !m.Dense.Used() {
		return
	}
	usual := cmp.Or(Presets()[p.Preset], Default())
	p.FirstStageNegatives, p.Survivors, p.Regression = usual.FirstStageNegatives, usual.Survivors, usual.Regression
}

func (p *Plan) recordIn(m *detector.Model) (err error) {
	m.Provenance.Plan, err = json.Marshal(p)
	return err
}

// architecture makes the choices that the draft leaves to the labels, given each class's objects.
func (p *Plan) architecture(classes [][]sighting) detector.Architecture {
	a := p.Clone()
	a.Scale = p.chooseScale(classes)
	p.fitNetwork(&a, classes)
	if a.Dense.Used() && a.Dense.Bin == 0 {
		if a.Dense.Bin = a.Dense.CoarseBin; smallestSide(a.Scale, classes) < finelyBinned {
			a.Dense.Bin = p.FineBin
		}
	}
	if a.Template = ""; p.TemplateWeight > 0 {
		a.Template = detector.ForegroundHOG
	}
	switch {
	case a.Rescoring.Weight == 0 || p.Rounds == 0 || p.ChooseRescoring && !rescoringPays(classes):
		a.Rescoring = detector.Rescoring{}
	case a.Rescoring.Channels == nil:
		a.Rescoring.Head = rescorerHead(a.Head)
	}
	return a
}

// Objects under finelyBinned pixels need the dense search's windows closer together.
const finelyBinned = 40

// Check says which setting is out of range.
func (p *Plan) Check() error {
	a := p.architecture([][]sighting{{{detector.Shape{100, 100}, image.Pt(500, 375)}}})
	err := cmp.Or(
		a.Check(),
		check.Range("C", p.C, 1e-6, 1e6),
		check.Range("ridge", p.Ridge, 0, 1e6),
		check.Range("rounds", p.Rounds, 0, 100),
		check.Range("mined negatives", p.Mined, 0, 1000),
		check.Range("the first stage's negatives", p.FirstStageNegatives, 0, 1000),
		check.Range("negative overlap", p.NegativeOverlap, 0.01, 1),
		check.Range("jitters", p.Jitters, 0, 100),
		check.Range("near misses", p.NearMisses, 0, 100),
		check.Range("hard positives", p.HardPositives, 0, 100),
		check.Range("zoom jitter", p.ZoomJitter, 0, 1),
		check.Range("close-ups", p.CloseUps, 0, 100),
		check.Range("tilt jitter", p.TiltJitter, 0, 1),
		check.Range("gamma jitter", p.GammaJitter, 0, 2),
		check.Range("template weight", p.TemplateWeight, 0, 10),
		check.Range("root weight", p.RootWeight, 0.01, 100),
		check.Range("overlap weight", p.OverlapWeight, 0, 1),
		check.Range("edge reach", p.EdgeReach, 0, 100),
		check.Range("folds", p.Folds, 0, fifths),
	)
	switch {
	case err != nil:
		return err
	case p.Dense.Used():
		return cmp.Or(
			p.checkSizes(),
			check.Range("survivors", p.Survivors, 1, selective.MaxProposals),
			check.Range("the first stage's C", p.FirstStageC, 1e-6, 1e6))
	case p.CloseUps > 0 || p.ChooseFlips:
		return errors.New("only a cascade learns from close-ups, or chooses its views")
	case p.Sizes != [2]float64{}:
		return fmt.Errorf("the preset %s searches all sizes, and takes no range of them", p.Preset)
	}
	return nil
}

func (p *Plan) checkSizes() error {
	if p.Sizes == [2]float64{} {
		return nil
	}
	return cmp.Or(check.Range("the least size", p.Sizes[0], 0.2, 1), check.Range("the most size", p.Sizes[1], 1, 5))
}
