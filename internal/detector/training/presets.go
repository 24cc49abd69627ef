package training

import (
	"math"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/detector/selective"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/colour"
	"github.com/fishervec/fishervec/internal/feature/sift"
)

// Presets returns the plans that have a name. A model stores all that it takes from one, so they may be tuned.
func Presets() map[string]*Plan {
	return map[string]*Plan{"default": Default(), "fast": Fast(), "paper": Paper()}
}

// usualSizes are the least and the most times its labelled size at which an object is to be found.
var usualSizes = [2]float64{0.6, 1.6}

func usualScale() detector.Scale {
	// An image that is wider than any cinema's picture is a panorama.
	panorama := detector.Panorama{Aspect: 2.4, PhotoAspect: 4.0 / 3, MaxPhotos: 64}
	return detector.Scale{MaxEnlargement: 4, MaxPixels: 1 << 27, Panorama: panorama}
}

// Paper is the pipeline of "Understanding the Fisher Vector: a multimodal part model".
func Paper() *Plan {
	p := &Plan{Preset: "paper", C: 10, RootWeight: 1, Rounds: 3, Mined: 2, NegativeOverlap: 0.3}
	p.Scale, p.Grid = usualScale(), 4
	p.MaxSide, p.LongestSide = 500, backend.MaxSide
	p.Channels = feature.Channels{
		{Name: "sift", Descriptor: sift.Dense{Scales: 15, Factor: sift.Factor}, PCADims: 64, Components: 64, Weight: 1},
	}
	p.Selective = selective.Settings{Proposals: 1500}
	p.Suppression = detector.Suppression{Overlap: 0.3, MaxDetections: 100}
	return p
}

// Default is the cascade that docs/method.md describes.
func Default() *Plan {
	p := &Plan{
		Preset: "default", TinySide: 23, UsualSide: 500, FineBin: 4, Survivors: 150,
		Rounds: 2, Mined: 6, FirstStageNegatives: 30, NegativeOverlap: 0.45,
		Jitters: 1, NearMisses: 1, HardPositives: 2,
		ScaledQuotas: true, SharedNegatives: true, ChooseRescoring: true,
		Flips: true, ChooseFlips: true, ZoomJitter: 0.3, Sizes: usualSizes,
		CloseUps: 4, TiltJitter: 0.2, GammaJitter: 0.5,
		C: 10, FirstStageC: 1, Ridge: 0.4, RoughSolves: true, ChooseRegularisation: true, Folds: 3,
		TemplateWeight: 0.06, RootWeight: 0.5, OverlapWeight: 0.5, EdgeReach: 0.3,
	}
	p.Scale = usualScale()
	p.Direct, p.Exposure.MaxGain = true, 4
	p.Pyramid = detector.Pyramid{
		Layers: backend.MaxScales, Factor: math.Sqrt2, WindowSide: 84,
		TilePixels: 5 << 19, Reach: 1.25, MaxOverlap: 384,
	}
	rootSIFT := sift.Dense{Scales: 1, Factor: sift.Factor, Root: true, Staggered: true}
	p.Head = detector.Head{Grid: 4, Padding: 0.1, Channels: feature.Channels{
		{Name: "sift", Descriptor: rootSIFT, PCADims: 32, Components: 64, Weight: 1},
		{Name: "colour", Descriptor: colour.Moments{}, PCADims: 32, Components: 16, Weight: 0.16},
	}}
	p.Selective = selective.Settings{Side: 500}
	p.Dense = dense.Settings{
		Channel: "sift", CoarseBin: 6, SideStep: math.Sqrt2, AspectStep: math.Sqrt2, Overhang: 0.75,
		MinMargin: -0.85, Overlap: 0.6, MinSurvivors: 8, Crowd: dense.Crowd{Margin: 0.25, Overlap: 0.25, PerObject: 3},
		PeaksPerSurvivor: 3, SharedPeaks: 1000, MinPeaks: 200, MaxPeaks: 1 << 16,
	}
	p.Regression = detector.Regression{
		Steps: 2, Overlap: 0.85, Windows: 80, Megapixels: usualMegapixels,
		Crowd: dense.Crowd{Margin: -0.25, Overlap: 0.25, PerObject: 3},
		Least: 20, MinMargin: -1.2, CandidateMargin: -1.2,
	}
	p.Suppression = detector.Suppression{
		Overlap: 0.4, VoteOverlap: 0.5, VoteSharpness: 3, Support: 0.25,
		Nesting: 1, CrossClass: 0.7, CrossClassOverlap: 0.5,
	}
	p.Rescoring = detector.Rescoring{Weight: 0.4, MinMargin: -0.25, Side: 40, Border: 10}
	return p
}

// Fast is Default with smaller windows on a smaller photo, fewer of them, and no rescoring.
func Fast() *Plan {
	p := Default()
	p.Preset = "fast"
	p.Pyramid.WindowSide, p.TinySide, p.UsualSide = 52, 20, 320
	p.Survivors, p.Regression.Windows, p.Regression.Least = 60, 15, 10
	p.Rescoring.Weight, p.ChooseRescoring = 0, false
	return p
}
