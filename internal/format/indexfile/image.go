package indexfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/internal/format/filemark"
)

// Image is a file as it was when it was embedded, or has an ID and nothing else.
type Image struct {
	ID   string
	Path string // absolute
	filemark.Version
	Relative bool // it was named by a relative path, and is shown by one
}

// record is an image as it is stored.
type record struct {
	filemark.Version
	relative  bool
	vectorSum uint32 // which ties it to its row's vector
	key       string
}

func (f *file) recordOf(im Image, vector []int8) record {
	return record{im.Version, im.Relative, checksum(recast[byte](vector)), f.keys(im)[0]}
}

const idPrefix = "\x00"

func (f *file) imageOf(r record) Image {
	if id, isID := strings.CutPrefix(r.key, idPrefix); isID {
		return Image{ID: id}
	}
	return Image{Path: r.pathFrom(f.Home), Version: r.Version, Relative: r.relative}
}

// keys lists an image's key, and then its absolute path, which is its key if it was outside an earlier home.
func (f *file) keys(im Image) []string {
	if im.ID != "" {
		return []string{idPrefix + im.ID}
	}
	return []string{f.key(im.Path), filepath.ToSlash(im.Path)}
}

func (f *file) key(path string) string {
	if inside, err := filepath.Rel(f.Home, path); err == nil && filepath.IsLocal(inside) {
		path = inside
	}
	return filepath.ToSlash(path)
}

func (r record) isUnderHome() bool {
	return !strings.HasPrefix(r.key, idPrefix) && filepath.IsLocal(filepath.FromSlash(r.key))
}

func (r record) pathFrom(home string) string {
	if r.isUnderHome() {
		return filepath.Join(home, filepath.FromSlash(r.key))
	}
	return filepath.FromSlash(r.key)
}

func (r record) encode(row int) []byte {
	var flags byte
	if r.relative {
		flags = 1
	}
	stored := binary.BigEndian.AppendUint32(r.Append(nil), r.vectorSum)
	stored = append(append(stored, flags), r.key...)
	return binary.BigEndian.AppendUint32(stored, checksum(slices.Concat(number(row), stored)))
}

// record reads a row's, and checks it and the way back from its key.
func (f *file) record(row int) (record, error) {
	r, err := f.decode(row, f.bucket(imagesBucket).Get(number(row)))
	if err == nil && !bytes.Equal(f.bucket(rowsBucket).Get([]byte(r.key)), number(row)) {
		return record{}, errDamaged
	}
	return r, err
}

func (f *file) decode(row int, stored []byte) (record, error) {
	if f.Version == 1 {
		return f.decodeFormat1(row, stored)
	}
	const sumAt, flagsAt, keyAt = filemark.VersionBytes, filemark.VersionBytes + 4, filemark.VersionBytes + 5
	end := len(stored) - crc32.Size
	if end <= keyAt || binary.BigEndian.Uint32(stored[end:]) != checksum(slices.Concat(number(row), stored[:end])) {
		return record{}, errDamaged
	}
	return record{
		Version: filemark.ParseVersion(stored), vectorSum: binary.BigEndian.Uint32(stored[sumAt:]),
		relative: stored[flagsAt] == 1, key: string(stored[keyAt:end]),
	}, nil
}

// vectorSum is the checksum of a row's vector as it is stored.
func (f *file) vectorSum(row int) uint32 {
	block := f.bucket(vectorsBucket).Get(number(row / f.BlockRows))
	return checksum(block[crc32.Size+row%f.BlockRows*f.Dims:][:f.Dims])
}
