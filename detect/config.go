package detect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/training"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/network"
	"github.com/fishervec/fishervec/internal/feature/sift"
)

// Preset names a whole set of settings.
type Preset string

const (
	// PresetDefault needs no pretrained weights. A dense first stage scores every place and
	// shape, and the best get a Fisher vector and box regression, at a scale chosen from the labels.
	PresetDefault Preset = "default"
	// PresetFast is the same design at a lower resolution, for video.
	PresetFast Preset = "fast"
	// PresetDeep is the same design with a pretrained network beside SIFT, and takes [Config.Network].
	PresetDeep Preset = "deep"
	// PresetPaper is the pipeline of "Understanding the Fisher Vector: a multimodal part model".
	PresetPaper Preset = "paper"
)

// Sizing is how objects' sizes follow their image's.
type Sizing string

const (
	// SizingRelative is for objects that grow with the image, as in a sharper photo. Images are brought to one size.
	SizingRelative Sizing = "relative"
	// SizingFixed is for objects that keep their size in pixels, as in a larger scan.
	// Images are resampled by one factor.
	SizingFixed Sizing = "fixed"
)

// Switch forces a choice. If empty, the preset makes it, perhaps from the training data.
type Switch string

// The positions of a [Switch].
const (
	On  Switch = "on"
	Off Switch = "off"
)

func (s Switch) apply(on, chosen *bool) error {
	switch s {
	case On, Off:
		*on, *chosen = s == On, false
	case "":
	default:
		return fmt.Errorf("a switch is %q; want on or off", s)
	}
	return nil
}

func switchOf(on bool) Switch {
	if on {
		return On
	}
	return Off
}

// Validation is how a class fared on the training images that were held out before the last solve: one to five fifths.
type Validation struct {
	Class     string  `json:"class"`
	Objects   int     `json:"objects"`   // held out; with none, the figures mean nothing
	AP        float64 `json:"ap"`        // by [VOC07]
	Proposed  float64 `json:"proposed"`  // the share of them that the first stage passed on; 1 without one
	Threshold float64 `json:"threshold"` // the least score that [Detector.Detect] reports
	TooFew    bool    `json:"too_few"`   // under ten objects were held out, which is too few to judge by
}

// None is for a count in [Config] that is to be zero, since 0 there means the preset's.
const None = -1

// Config says how to train. A zero field takes the preset's value.
type Config struct {
	Preset Preset // "" is PresetDefault, or PresetDeep if there is a Network
	// Network is PresetDeep's. Components and PCADims are then those of its tokens.
	Network *fv.Network

	Components int     // K, the Gaussians of the SIFT vocabulary
	PCADims    int     // D, the dimensions that PCA keeps
	Grid       int     // R: a window has R × R cells
	Scales     int     // the most levels of dense SIFT
	MaxSide    int     // a photo's longer side is reduced to this; default and fast choose their own scale
	Proposals  int     // windows from selective search, or None
	Rounds     int     // of hard-negative mining, or None
	C          float64 // the SVM's cost of a mistake; if it is 0, a large set's held-out images may choose it
	// SignedSqrt normalises by signed square root, not block by block.
	SignedSqrt bool
	// MinPosterior shares each patch among the Gaussians whose posterior reaches
	// it. At 0 a patch goes to the most probable alone.
	MinPosterior float64
	// Sizing says how objects' sizes follow their image's. If empty, the labels decide.
	Sizing Sizing
	// Sizes are the least and the most times their labelled size at which objects are to be found:
	// 0.6 and 1.6 unless given. A least under 0.6 enlarges photos, which takes longer. PresetPaper takes none.
	Sizes [2]float64
	// Mirror and Turn say whether training also sees photos mirrored, and turned by quarters.
	// Only On turns them. Unless Turn is Off, default and fast also tilt objects a little.
	Mirror, Turn Switch

	Run
}

// Run is what training and pruning take besides a detector's settings.
type Run struct {
	// Seed decides every random choice. The same data, settings and seed give
	// the same model on the same kind of hardware, at any thread count.
	Seed uint64
	// WorkDir holds proposals, examples and each step's result, and is left in
	// place. A run that finds its own steps there resumes from them. If it is
	// empty, a temporary folder is used and removed.
	WorkDir string
	// Memory is the most bytes to use; 0 is 3 GiB. It changes speed and never
	// the result. Give debug.SetMemoryLimit the same, less a tenth, to hold the
	// garbage collector to it.
	Memory int64

	OnProgress func(fv.Progress)
	// OnWarning hears of each image that is left out because it cannot be read, and of a solver that did not converge.
	OnWarning func(error)
	// OnAdvice hears what makes a poor detector likely, with a remedy.
	OnAdvice func(string)
	// OnNote hears what training chose from the data.
	OnNote func(string)
	// OnValidation is called once the detector is finished.
	OnValidation func([]Validation)
}

// Paper is the configuration of [PresetPaper].
func Paper() Config { return Config{Preset: PresetPaper} }

func (c Config) preset() (*training.Plan, error) {
	switch isDeep := c.Preset == PresetDeep || c.Preset == "" && c.Network != nil; {
	case isDeep:
		weights, err := network.WeightsOf(c.Network)
		if err != nil {
			return nil, err
		}
		return training.Deep(weights), nil
	case c.Network != nil:
		return nil, fmt.Errorf("the preset %s takes no network", c.Preset)
	}
	p, known := training.Presets()[string(cmp.Or(c.Preset, PresetDefault))]
	if !known {
		return nil, fmt.Errorf("there is no preset %q; want default, fast, deep or paper", c.Preset)
	}
	return p, nil
}

// sized are the channels that Components and PCADims are for, the main one first: a network's, or else all.
func sized(p *training.Plan) feature.Channels {
	if t, isDeep := p.Tokens(); isDeep {
		return p.Channels[slices.IndexFunc(p.Channels, func(c feature.Channel) bool { return c.Descriptor == t }):]
	}
	return p.Channels
}

func (c Config) plan() (*training.Plan, error) {
	p, err := c.preset()
	if err != nil {
		return nil, err
	}
	channels := sized(p)
	components := cmp.Or(c.Components, channels[0].Components)
	for i := range channels {
		channel := &channels[i]
		channel.PCADims, channel.Components = cmp.Or(c.PCADims, channel.PCADims), min(channel.Components, components)
	}
	channels[0].Components = components
	if d, isSIFT := p.Channels[0].Descriptor.(sift.Dense); isSIFT && p.Pyramid.Layers == 0 {
		d.Scales = cmp.Or(c.Scales, d.Scales)
		p.Channels[0].Descriptor = d
	} else {
		p.Pyramid.Layers = cmp.Or(c.Scales, p.Pyramid.Layers)
	}
	p.Grid, p.SignedSqrt, p.MinPosterior = cmp.Or(c.Grid, p.Grid), c.SignedSqrt, c.MinPosterior
	p.MaxSide, p.Sizing = cmp.Or(c.MaxSide, p.MaxSide), detector.Sizing(c.Sizing)
	p.Selective.Proposals, p.Rounds = count(c.Proposals, p.Selective.Proposals), count(c.Rounds, p.Rounds)
	p.C, p.ChooseRegularisation = cmp.Or(c.C, p.C), p.ChooseRegularisation && c.C == 0
	p.Sizes = cmp.Or(c.Sizes, p.Sizes)
	if c.Turn == Off {
		p.TiltJitter = 0
	}
	return p, cmp.Or(c.Mirror.apply(&p.Flips, &p.ChooseFlips), c.Turn.apply(&p.Turns, new(bool)),
		check.Range("scales", cmp.Or(c.Scales, 1), 1, backend.MaxScales), p.Check())
}

func count(given, preset int) int {
	if given == None {
		return 0
	}
	return cmp.Or(given, preset)
}

func configOf(m *detector.Model) Config {
	p, _ := training.PlanOf(m) // What cannot be read of it stays zero.
	turn := switchOf(p.Turns)
	if !p.Turns && p.TiltJitter > 0 {
		turn = "" // Off would also stop the tilts.
	}
	var held *fv.Network
	if t, isDeep := p.Tokens(); isDeep {
		held = &fv.Network{Handle: t.Weights.Handle()}
	}
	first := sized(p)[0]
	d, _ := first.Descriptor.(sift.Dense)
	return Config{
		Preset: Preset(p.Preset), Network: held, Components: first.Components, PCADims: first.Dims(), Grid: m.Grid,
		Scales: cmp.Or(m.Pyramid.Layers, d.Scales), MaxSide: m.MaxSide, Sizing: Sizing(m.Sizing),
		Proposals: cmp.Or(m.Selective.Proposals, None), SignedSqrt: m.SignedSqrt, MinPosterior: m.MinPosterior,
		Rounds: cmp.Or(p.Rounds, None), C: p.C, Sizes: p.Sizes, Mirror: switchOf(p.Flips), Turn: turn,
	}
}

// Validate says which setting is out of range, before any data is read.
func (c Config) Validate() error {
	_, err := c.plan()
	return err
}
