package indexfile

import (
	"encoding/binary"
	"hash/fnv"
	"os"

	"github.com/fishervec/fishervec/internal/format/filemark"
)

// roots are the checksums of bbolt's two first pages. Every commit changes one.
type roots [2]uint64

// readRoots verifies those pages. Where the later is damaged, bbolt
// takes the earlier in silence, and the last commit's images would be missing.
func readRoots(path string, pageSize int) (sums roots, err error) {
	const pageHeader, fields, sumBytes = 16, 56, 8
	file, err := os.Open(path)
	if err != nil {
		return sums, err
	}
	defer file.Close()
	for page := range sums {
		var root [fields + sumBytes]byte
		if _, err := file.ReadAt(root[:], int64(page*pageSize+pageHeader)); err != nil {
			return sums, errDamaged
		}
		sum := fnv.New64a()
		_, _ = sum.Write(root[:fields])
		if sums[page] = sum.Sum64(); sums[page] != binary.NativeEndian.Uint64(root[fields:]) {
			return sums, errDamaged
		}
	}
	return sums, nil
}

// revision tells one state of an index from the next. The roots show a commit
// within one tick of the file system's clock, and the stamp shows another file.
type revision struct {
	pageSize int
	roots    roots
	stamp    filemark.Stamp
}

// revisionOf needs no lock.
func revisionOf(path string, pageSize int) (r revision, err error) {
	if r.stamp, _, err = filemark.StampOf(path); err == nil {
		r.pageSize = pageSize
		r.roots, err = readRoots(path, pageSize)
	}
	return r, err
}
