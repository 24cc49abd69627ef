package index

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fishervec/fishervec/internal/feature/geometry"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/indexfile"
)

// suspectFile is a file that may have copies.
type suspectFile struct {
	path, shown string
	bytes       int64
	linked      bool // its path is a symbolic link
	mark        func() (filemark.Mark, error)

	described sync.Once
	quality   geometry.Quality // known once it has been previewed
}

// filePair is two different files.
type filePair [2]*suspectFile

// filePairs turns rows into files. It leaves out the files that are missing or in a bin, and a file's pairs with itself.
func (x *view) filePairs(
	ctx context.Context, suspects []suspect, images []indexfile.Image, m Monitor,
) (pairs []filePair, _ error) {
	files := map[int]*suspectFile{}
	for _, s := range suspects {
		files[s.a], files[s.b] = nil, nil
	}
	byID, inBin := map[filemark.ID]*suspectFile{}, binFilter(images, m)
	for _, row := range slices.Sorted(maps.Keys(files)) {
		// Whatever is at the path is compared, so a file that has changed since it was indexed does no harm.
		im, _, err := x.locate(ctx, row)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		path := im.Path
		if im.ID != "" || inBin(path) {
			continue
		}
		stamp, id, err := filemark.StampOf(path)
		if err != nil {
			m.skip(fmt.Errorf("not compared: %w", err))
			continue
		}
		file := byID[id]
		if file == nil {
			file = &suspectFile{bytes: stamp.Size, mark: sync.OnceValues(func() (filemark.Mark, error) { return filemark.Of(path) })}
		}
		if file.path == "" || filemark.IsMoreDirect(path, file.path) {
			info, err := os.Lstat(path)
			file.path, file.shown, file.linked = path, shown(x.here, im), err == nil && info.Mode()&os.ModeSymlink != 0
		}
		byID[id], files[row] = file, file
	}
	seen := map[filePair]bool{}
	for _, s := range suspects {
		if a, b := files[s.a], files[s.b]; a != nil && b != nil && a != b && !seen[filePair{a, b}] && !seen[filePair{b, a}] {
			pairs, seen[filePair{a, b}] = append(pairs, filePair{a, b}), true
		}
	}
	return pairs, nil
}

// binFilter says whether a path leads into a recycle bin or a snapshot, and warns once of each.
// One that holds the whole library is what the user asked about, and does not count.
func binFilter(images []indexfile.Image, m Monitor) func(path string) bool {
	binOf := func(path string) string {
		target, _ := filepath.EvalSymlinks(path)
		return cmp.Or(imagefile.BinOf(target), imagefile.BinOf(path))
	}
	holdsAll := sync.OnceValue(func() bool {
		bin := binOf(images[0].Path)
		return !slices.ContainsFunc(images, func(im indexfile.Image) bool { return binOf(im.Path) != bin })
	})
	told := map[string]bool{}
	return func(path string) bool {
		bin := binOf(path)
		if bin == "" || holdsAll() {
			return false
		}
		if !told[bin] {
			told[bin] = true
			m.warn(fmt.Errorf("%s is a recycle bin or holds snapshots, so its images are left out", bin))
		}
		return true
	}
}

func (f *suspectFile) hasBytesOf(other *suspectFile) bool {
	if f.bytes != other.bytes {
		return false
	}
	mark, err := f.mark()
	otherMark, otherErr := other.mark()
	return err == nil && otherErr == nil && mark == otherMark
}

// byWorth puts first the file that is better to keep, if both show the same.
// Of equals that is the one with the shorter name, since copying adds to names.
func byWorth(a, b *suspectFile) int {
	links := func(f *suspectFile) int {
		if f.linked {
			return 1
		}
		return 0
	}
	return cmp.Or(b.quality.Compare(a.quality), cmp.Compare(b.bytes, a.bytes), links(a)-links(b),
		len(filepath.Base(a.path))-len(filepath.Base(b.path)), cmp.Compare(a.path, b.path))
}

func (f *suspectFile) member(differs []Difference) Member {
	return Member{f.shown, f.quality.Size.X, f.quality.Size.Y, f.bytes, differs}
}
