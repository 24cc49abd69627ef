// Package filemark knows a file again: by its bytes, whatever its name; by its stamp, which says that it has
// not changed; and by its identity, whatever the path to it. A model keeps the marks of its training images,
// so that an evaluation on them can say so, and an index keeps a version of each of its files.
package filemark

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
)

// Mark is the start of a file's SHA-256.
type Mark [8]byte

// Of reads a whole file.
func Of(path string) (Mark, error) {
	return ofPart(path, func(size int64) (int64, int64) { return 0, size })
}

func ofPart(path string, part func(size int64) (offset, length int64)) (Mark, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Mark{}, err
	} else if !info.Mode().IsRegular() {
		return Mark{}, fmt.Errorf("%s: not a regular file", path) // Opening a pipe may wait for ever.
	}
	file, err := os.Open(path)
	if err != nil {
		return Mark{}, err
	}
	defer file.Close()
	offset, length := part(info.Size())
	hash := sha256.New()
	_, err = io.Copy(hash, io.NewSectionReader(file, offset, length))
	return Mark(hash.Sum(nil)), err
}

// Set is marks in ascending order.
type Set []Mark

func compare(a, b Mark) int { return bytes.Compare(a[:], b[:]) }

// NewSet has each of the marks once.
func NewSet(marks []Mark) Set {
	return slices.Compact(slices.SortedFunc(slices.Values(marks), compare))
}

// Holds says whether a file has the bytes of one in the set. One that cannot be read has not.
func (s Set) Holds(path string) bool {
	if len(s) == 0 {
		return false
	}
	mark, err := Of(path)
	return err == nil && s.Has(mark)
}

// Has says whether a mark is in the set.
func (s Set) Has(mark Mark) bool {
	_, found := slices.BinarySearchFunc(s, mark, compare)
	return found
}
