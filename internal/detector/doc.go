// Package detector is a trained Fisher-vector detector: its settings, its file, and how it finds objects.
//
// A [Photo] is cut into [Tile]s, and each is quantised into a [Scene]. Then:
//
//	candidates.go   windows: a dense first stage's survivors (survivors.go, lattice.go), or selective search's
//	scoring.go      margin = ⟨w, Fisher vector of the window⟩ + ⟨v, features of its size⟩
//	regression.go   ridge regressors move the best boxes, as in Girshick et al., "Rich feature hierarchies", CVPR 2014
//	nms.go          non-maximum suppression, and box voting as in Gidaris and Komodakis, ICCV 2015
//	rescoring.go    a second classifier scores each likely box again, warped to a square (crops.go)
//	calibration.go  Platt scaling
//
// The pipeline without a first stage is that of "Understanding the Fisher Vector: a multimodal part model".
package detector
