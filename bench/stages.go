//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature/keypoint"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/learn/gmm"
)

func stages() []stage {
	return []stage{
		{
			name: "detect", title: "photo file to 20-class detections", prepare: detectTrials,
			peers: []peer{{"pipeline", "OpenCV, VLFeat, NumPy, direct C", medianDifference, 1e-3}},
		},
		{
			name: "propose", title: "selective search", oneSet: true, prepare: proposeTrials,
			peers: []peer{{"opencv_proposals", "OpenCV, fast mode", shareUnmatched(sameObject), 0.5}},
		},
		{
			name: "sift", title: "dense SIFT, 15 scales", prepare: siftTrials,
			peers: []peer{{"vlfeat_sift", "VLFeat", rowDifference, 1e-3}},
		},
		{
			name: "assign", title: "PCA and assignment", prepare: assignTrials,
			peers: []peer{
				{"numpy_assign", "NumPy", shareDifferent, 1e-3},
				{"numpy_assign_tiles", "NumPy, 512 rows at a time", shareDifferent, 1e-3},
			},
		},
		scoreStage("score20", "pool and score, 20 classes", classes, backend.Intra),
		scoreStage("score1", "pool and score, 1 class", 1, backend.Intra),
		scoreStage("sqrt20", "the same by signed square root, 20 classes", classes, backend.SignedSqrt),
		encodeStage(64), encodeStage(256),
		{
			name: "em", title: "one EM step, 200,000 × 64, K=256", once: true, prepare: emTrials,
			peers: []peer{{"sklearn_em", "scikit-learn", rowDifference, 1e-3}},
		},
		{
			name: "keypoints", title: "keypoint SIFT", oneSet: true, prepare: keypointTrials,
			// OpenCV's thresholds and blur differ from scikit-image's, which ours follow.
			peers: []peer{
				{"skimage_keypoints", "scikit-image", shareUnmatched(samePlace), 0.02},
				{"opencv_keypoints", "OpenCV", shareUnmatched(samePlace), 0.5},
			},
		},
	}
}

// siftOperations is about what a patch costs: nine new pixels, then weighting, clamping and two lengths.
const siftOperations = 9*(25+6*backend.Orientations) + 7*backend.SIFTDims

// assignOperations is what a patch costs as two dense products.
func assignOperations() int {
	c := paper().Channels[0]
	return 2*backend.SIFTDims*c.Dims() + 4*c.Dims()*c.Components
}

func detectFile(d *detector.Detector, path string) []detector.Found {
	p := must.Get(detector.NewPhoto(must.Get(imagefile.Open(path)), d.Model().Scale, 0))
	return must.Get(d.Find(context.Background(), p, nil, detector.Filter{}))
}

// detectTrials compares each class's best margin. The two JPEG decoders and
// selective searches differ, so for that the peers run once more, untimed, on
// our pixels and windows. That run also counts the arithmetic of pooling them.
func detectTrials(b *bench) func(photo) trial {
	weights, loaded := linearModels(classes, backend.Intra).Weights, map[*device]*detector.Detector{}
	return func(p photo) trial {
		inputs := arrays{"size": p.size(), "weights": weights}.withVocabulary(b.vocabulary)
		return trial{
			inputs:     inputs,
			operations: float64(p.layout().Patches * (siftOperations + assignOperations())),
			ours: func(dev *device) (func(), func() backend.Matrix) {
				if loaded[dev] == nil {
					loaded[dev] = must.Get(detector.Load(dev.Device, b.model()))
				}
				var found []detector.Found
				return func() { found = detectFile(loaded[dev], p.path) }, func() backend.Matrix {
					margins := backend.NewMatrix(1, classes)
					for _, f := range slices.Backward(found) {
						margins.Data[must.Get(strconv.Atoi(f.Class))] = float32(math.Log(f.Score / (1 - f.Score)))
					}
					return margins
				}
			},
			theirs: func(result) result {
				inputs["boxes"], inputs["grey"] = boxMatrix(p.boxes), p.grey()
				return b.peers.time("pipeline", p.path, inputs, timing{1, b.budget})
			},
		}
	}
}

func boxOf(v []float32) dataset.Box {
	return dataset.Box{X0: float64(v[0]), Y0: float64(v[1]), X1: float64(v[2]), Y1: float64(v[3])}
}

func sameObject(a, b []float32) bool { return boxOf(a).IoU(boxOf(b)) >= 0.5 }

func proposeTrials(b *bench) func(photo) trial {
	return func(p photo) trial {
		return trial{
			inputs: arrays{"size": p.size()}, bytes: float64(len(p.Pixels().Pix)),
			theirs: func(timed result) result {
				b.opencvBoxes[p.path] = timed.output
				return timed
			},
			ours: func(dev *device) (func(), func() backend.Matrix) {
				var boxes []dataset.Box
				return func() { boxes = paper().Propose(p.Photo, dev.Pool()) }, func() backend.Matrix { return boxMatrix(boxes) }
			},
		}
	}
}

// keep is for work that returns its own output.
func keep(work func() backend.Matrix) (run func(), output func() backend.Matrix) {
	var last backend.Matrix
	return func() { last = work() }, func() backend.Matrix { return last }
}

func (p photo) grey() backend.Matrix {
	return backend.Matrix{Rows: p.image.Height, Cols: p.image.Width, Data: p.image.Pix}
}

func siftTrials(*bench) func(photo) trial {
	return func(p photo) trial {
		n := p.layout().Patches
		return trial{
			inputs:     arrays{"grey": p.grey()},
			operations: float64(n * siftOperations), bytes: float64(4 * (len(p.image.Pix) + n*backend.SIFTDims)),
			ours: func(dev *device) (func(), func() backend.Matrix) {
				return keep(func() backend.Matrix { return must.Get(dev.backend.Describe(p.image, nil)) })
			},
		}
	}
}

func samePlace(a, b []float32) bool { return largestBetween(a, b) <= 1 }

func keypointTrials(*bench) func(photo) trial {
	return func(p photo) trial {
		return trial{
			inputs: arrays{"grey": p.grey()}, bytes: float64(4 * len(p.image.Pix)),
			ours: func(dev *device) (func(), func() backend.Matrix) {
				var f keypoint.Features
				run := func() { f = keypoint.Detect(p.image.Pix, p.image.Width, p.image.Height, dev.Pool()) }
				return run, func() backend.Matrix {
					places := backend.Matrix{Rows: len(f.X), Cols: 2}
					for i, x := range f.X {
						places.Data = append(places.Data, x, f.Y[i])
					}
					return places
				}
			},
		}
	}
}

// assignTrials times building a whole scene, which also standardises and indexes the patches.
func assignTrials(b *bench) func(photo) trial {
	return func(p photo) trial {
		src := backend.Source{Descriptors: b.describe(p), Centres: p.layout().Centres()}
		return trial{
			inputs:     arrays{"descriptors": src.Descriptors}.withVocabulary(b.vocabulary),
			operations: float64(src.Descriptors.Rows * assignOperations()), bytes: float64(4 * len(src.Descriptors.Data)),
			ours: func(dev *device) (func(), func() backend.Matrix) {
				vocabulary := must.Get(dev.backend.LoadVocabulary(b.vocabulary.Projection, b.vocabulary.Mixture))
				build := func() backend.Scene { return must.Get(vocabulary.Scene(src, backend.Assignment{})) }
				return func() { must.Do(build().Close()) }, func() backend.Matrix { return gaussiansOf(takeEntries(build())) }
			},
		}
	}
}

func takeEntries(scene backend.Scene) backend.Entries {
	defer func() { must.Do(scene.Close()) }()
	return must.Get(scene.Entries())
}

// scoreStage gives the peer our entries. Another instruction set may settle a near tie the other way,
// which rowDifference allows.
func scoreStage(name, title string, count int, n backend.Normalization) stage {
	prepare := func(b *bench) func(photo) trial {
		models := linearModels(count, n)
		return func(p photo) trial {
			entries, windows := takeEntries(b.scene(b.helper, p)), p.tile.Windows(p.boxes)
			return trial{
				inputs: arrays{
					"size": p.size(), "boxes": boxMatrix(p.boxes), "z": entries.Z, "gaussians": gaussiansOf(entries),
					"priors": rowOf(b.vocabulary.Mixture.Weights...), "weights": models.Weights, "signed_sqrt": rowOf(float32(n)),
				},
				bytes: float64(4 * (len(entries.Z.Data) + len(models.Weights.Data))),
				ours: func(dev *device) (func(), func() backend.Matrix) {
					scene, loaded := b.scene(dev, p), must.Get(dev.backend.LoadModels(models))
					return keep(func() backend.Matrix { return must.Get(scene.Score(windows, loaded)) })
				},
			}
		}
	}
	peers := []peer{{"direct_score", "direct C", rowDifference, 1e-3}}
	return stage{name: name, title: title, prepare: prepare, peers: peers}
}

// encodeStage compares the means' and variances' parts, which are all that VLFeat has.
func encodeStage(components int) stage {
	prepare := func(b *bench) func(photo) trial {
		mixture := b.embedderMixture(components)
		return func(p photo) trial {
			points := must.Get(b.helper.backend.Project(b.describe(p), *b.vocabulary.Projection))
			return trial{
				inputs:     arrays{"points": points}.withMixture(mixture),
				operations: float64(4 * len(points.Data) * components), bytes: float64(4 * len(points.Data)),
				ours: func(*device) (func(), func() backend.Matrix) {
					embedder := b.embedder(components)
					return keep(func() backend.Matrix {
						return rowOf(must.Get(embedder.EmbedDescriptors(context.Background(), fv.Matrix(points)))[components:]...)
					})
				},
			}
		}
	}
	return stage{
		name: fmt.Sprint("encode", components), title: fmt.Sprint("whole-image soft encoding, K=", components),
		oneSet: true, prepare: prepare, peers: []peer{
			{"skimage_fisher", "scikit-image", cosineDistance, 1e-3}, {"vlfeat_fisher", "VLFeat", cosineDistance, 1e-3},
		},
	}
}

// emTrials compares the new means and deviations.
func emTrials(b *bench) func(photo) trial {
	mixture := b.embedderMixture(256)
	t := trial{
		inputs:     arrays{"points": b.samples}.withMixture(mixture),
		operations: float64(4 * len(b.samples.Data) * len(mixture.Weights)), bytes: float64(4 * len(b.samples.Data)),
		ours: func(dev *device) (func(), func() backend.Matrix) {
			samples := must.Get(dev.backend.LoadSamples(b.samples))
			return keep(func() backend.Matrix {
				next, _, err := gmm.Step(samples, mixture, gmm.DefaultVarianceFloor)
				must.Do(err)
				for _, variance := range next.Variances.Data {
					next.Means.Data = append(next.Means.Data, float32(math.Sqrt(float64(variance))))
				}
				next.Means.Rows *= 2
				return next.Means
			})
		},
	}
	return func(photo) trial { return t }
}
