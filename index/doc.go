// Package index finds images by likeness.
//
// [Update] keeps an index file in step with folders of images, and [Open] reads
// it for [Index.Search], [Index.Duplicates] and [Index.Evaluate]. The file holds
// its embedder, and each image's vector rounded to bytes. Search is exact.
//
// A service starts with [OpenOrCreate], and calls [Index.Add] and [Index.Remove] with its own ids.
//
// A [Collection] searches without an index: among images, or among the rows of
// the .npy files that [WriteVectors] writes.
package index
