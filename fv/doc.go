// Package fv computes Fisher vectors, on a GPU where there is one and on the CPU otherwise.
//
// [Open] chooses the hardware. An [Embedder], from [Learn] or a file, turns
// each image into one vector, for similarity and search. A [Vocabulary] turns
// an image into a [Scene], whose patches are quantised once and then pooled and
// scored for thousands of windows. Package detect builds object detectors on that.
// A [Network] puts a pretrained network's tokens in the place of SIFT.
//
// Positions are in pixels from the top left corner of an image's bounds.
// Everything here is safe for concurrent use, and a result does not depend on
// the number of threads.
package fv
