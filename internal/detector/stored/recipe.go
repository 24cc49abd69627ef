package stored

import (
	"cmp"
	"encoding/json"
	"math"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/detector/selective"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/colour"
	"github.com/fishervec/fishervec/internal/feature/sift"
)

// Versions 1 and 2 hold a flat recipe, and their releases had the rest of an architecture as constants.
// Those are the numbers in this file. Users' models depend on them, so they never follow the presets.

type recipe struct {
	MaxSide          int     `json:"max_side"`
	Scales           int     `json:"scales"`
	RootSIFT         bool    `json:"root_sift"`
	Components       int     `json:"components"`
	ColourComponents int     `json:"colour_components"`
	ColourWeight     float64 `json:"colour_weight"`
	Dims             int     `json:"dims"`
	MinPosterior     float64 `json:"min_posterior"`
	Grid             int     `json:"grid"`
	SignedSqrt       bool    `json:"signed_sqrt"`
	Padding          float64 `json:"padding"`
	SizeFeatures     float64 `json:"size_features"`
	TemplateWeight   float64 `json:"template_weight"`
	Proposals        int     `json:"proposals"`
	ShapeWindows     int     `json:"shape_windows"`
	RegressionSteps  int     `json:"regression_steps"`
	Refined          int     `json:"refined"`
	RefinedAlone     int     `json:"refined_alone"`
	Suppression      float64 `json:"suppression"`
	Voting           float64 `json:"voting"`
	VoteSharpness    float64 `json:"vote_sharpness"`
	Support          float64 `json:"support"`
	Nesting          float64 `json:"nesting"`
	CrossClass       float64 `json:"rivalry"`
	Rescoring        float64 `json:"rescoring"`
	WindowSide       float64 `json:"window_side"` // 0 unless it is a cascade
	LayerFactor      float64 `json:"layer_factor"`
	Bin              int     `json:"bin"`
	Zoom             float64 `json:"zoom"`

	Sizing detector.Sizing `json:"sizing"`
}

// planKeys are a recipe's that only training read. They mean the same in a plan.
var planKeys = []string{
	"preset", "c", "first_stage_c", "ridge", "rounds", "mined", "negative_overlap", "jitters", "near_misses", "folds",
	"flips", "turns", "zoom_jitter", "stretch_jitter", "close_ups", "turn_close_ups", "tilt_jitter", "gamma_jitter",
	"survivors", "tiny_side", "usual_side", "unsigned_side", "root_weight", "edge_reach", "overlap_weight",
}

func fromRecipe(text []byte) (s settings, err error) {
	var file struct {
		Recipe  map[string]json.RawMessage `json:"recipe"`
		Shapes  [][2]float64               `json:"shapes"`
		Classes []detector.Class           `json:"classes"`
	}
	if err := feature.Decode(text, &file); err != nil {
		return s, err
	}
	plan := map[string]json.RawMessage{"root_weight": []byte("1"), "template_weight": file.Recipe["template_weight"]}
	for _, key := range planKeys {
		if value, given := file.Recipe[key]; given {
			plan[key] = value
			delete(file.Recipe, key)
		}
	}
	var r recipe
	if text, err = json.Marshal(file.Recipe); err == nil {
		err = feature.Decode(text, &r)
	}
	if err != nil {
		return s, err
	}
	s.Architecture, s.Classes = r.architecture(file.Shapes), file.Classes
	if r.WindowSide > 0 {
		r.addCascade(&s.Architecture)
		yes := []byte("true")
		plan["scaled_quotas"], plan["shared_negatives"], plan["rough_solves"] = yes, yes, yes
	}
	s.Training.Plan, err = json.Marshal(plan)
	return s, err
}

func (r recipe) architecture(shapes [][2]float64) detector.Architecture {
	return detector.Architecture{
		Scale: detector.Scale{
			Sizing: r.Sizing, MaxSide: r.MaxSide, Zoom: r.Zoom,
			MaxEnlargement: 4, MaxPixels: 1 << 27, LongestSide: 4096,
		},
		Head:      r.head(r.Scales),
		Selective: selective.Settings{Proposals: r.Proposals, ShapeWindows: r.ShapeWindows, Shapes: shapes},
		Regression: detector.Regression{
			Steps: r.RegressionSteps, Overlap: 0.7, Windows: r.Refined,
			SharedBy: 4, MaxCover: 20, Least: 10, LeastOfAll: 10_000,
		},
		Suppression: detector.Suppression{
			Overlap: r.Suppression, MaxDetections: 100, Nesting: r.Nesting,
			CrossClass: r.CrossClass, CrossClassOverlap: 0.5,
			VoteOverlap: r.Voting, VoteSharpness: cmp.Or(r.VoteSharpness, 3), Support: r.Support,
		},
	}
}

func (r recipe) addCascade(a *detector.Architecture) {
	crowd := dense.Crowd{Margin: -0.25, Overlap: 0.25, PerObject: 3}
	a.Head, a.Direct, a.LongestSide, a.Selective.Side, a.Suppression.MaxDetections = r.head(1), true, 0, 500, 0
	a.Pyramid = detector.Pyramid{
		Layers: r.Scales, Factor: r.LayerFactor, WindowSide: r.WindowSide,
		TilePixels: 1 << 20, Reach: 1.25, MaxOverlap: 384,
	}
	a.Dense = dense.Settings{
		Channel: "sift", Bin: r.Bin, CoarseBin: 6, SideStep: math.Sqrt2, AspectStep: math.Sqrt2, Overhang: 0.75,
		MinMargin: -1.5, Overlap: 0.6, MinSurvivors: 8, Crowd: crowd,
		PeaksPerSurvivor: 3, SharedPeaks: 6000, MinPeaks: 200, MaxPeaks: 1 << 16,
	}
	a.Regression = detector.Regression{
		Steps: r.RegressionSteps, Overlap: 0.7, Windows: r.Refined, Megapixels: 0.4, LoneClassWindows: r.RefinedAlone,
		Crowd: crowd, SharedBy: 2, Least: 10, LeastOfAll: 20, KeepRest: true,
	}
	if r.Rescoring != 0 {
		r.Components, r.ColourComponents, r.Dims = min(r.Components, 16), min(r.ColourComponents, 4), min(r.Dims, 16)
		r.Grid, r.Padding, r.MinPosterior, r.SignedSqrt = 5, 0.07, 0, false
		a.Rescoring = detector.Rescoring{Weight: r.Rescoring, MinMargin: -0.25, Side: 40, Border: 10, Head: r.head(1)}
	}
}

func (r recipe) head(scales int) detector.Head {
	h := detector.Head{
		Channels: feature.Channels{{
			Name: "sift", Descriptor: sift.Dense{Scales: scales, Factor: 1.2, Root: r.RootSIFT},
			PCADims: r.Dims, Components: r.Components, Weight: 1,
		}},
		MinPosterior: r.MinPosterior, Grid: r.Grid, SignedSqrt: r.SignedSqrt,
		Padding: r.Padding, SizeFeatures: r.SizeFeatures,
	}
	if length := cmp.Or(r.ColourWeight, 1); r.ColourComponents != 0 {
		h.Channels = append(h.Channels, feature.Channel{
			Name: "colour", Descriptor: colour.Moments{},
			PCADims: r.Dims, Components: r.ColourComponents, Weight: length * length,
		})
	}
	if r.TemplateWeight != 0 {
		h.Template = detector.ForegroundHOG
	}
	return h
}
