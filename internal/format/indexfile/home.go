package indexfile

import (
	"os"
	"path/filepath"

	"github.com/fishervec/fishervec/internal/format/filemark"
)

// move is the header's home as it is stored, and the folder that the index is in. Home is one of the two.
type move struct{ storedHome, folder string }

// findHome follows an index that was moved or copied together with its images. One that moved alone
// keeps its home, whatever names recur in the new place: a sample of the files decides, by their bytes.
func (f *file) findHome() error {
	target, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(target) {
		here, err := WorkingFolder()
		if err != nil {
			return err
		}
		target = filepath.Join(here, target)
	}
	folder, name := filepath.Split(target)
	folder = filepath.Clean(folder)
	if f.storedHome, f.folder = f.Home, folder; folder == f.Home || f.Rows == 0 {
		f.Home = folder
		return nil
	}
	sample, err := f.sampleUnderHome()
	if err != nil {
		return err
	}
	var here, there int
	for _, r := range sample {
		here, there = here+r.evidenceAt(folder), there+r.evidenceAt(f.Home)
	}
	// The first of two copies still has all its files, so the second needs only most of them.
	isCopy := startsLikeIndex(filepath.Join(f.Home, name))
	if here > 0 && (here >= there || isCopy && 2*here > there) {
		f.Home = folder
	}
	return nil
}

// HasMoved says whether a commit would record another home.
func (r *Reader) HasMoved() bool { return r.Home != r.storedHome }

// OtherPlaces lists where an image is if it did not move as the home did:
// it stayed behind, or it lies outside the home and moved with the index.
func (m move) OtherPlaces(path string) []string {
	if m.folder == m.storedHome {
		return nil
	}
	var places []string
	for _, ends := range [][2]string{{m.storedHome, m.folder}, {m.folder, m.storedHome}} {
		if way, err := filepath.Rel(ends[0], path); err == nil {
			places = append(places, filepath.Join(ends[1], way))
		}
	}
	return places
}

// sampleUnderHome returns a few records, spread over those whose keys start from the home.
func (f *file) sampleUnderHome() ([]record, error) {
	const looks, most = 1024, 16
	var found, sample []record
	for i := range min(looks, f.Rows) {
		r, err := f.record(i * f.Rows / min(looks, f.Rows))
		if err != nil {
			return nil, err
		}
		if r.isUnderHome() {
			found = append(found, r)
		}
	}
	for i := range min(most, len(found)) {
		sample = append(sample, found[i*len(found)/min(most, len(found))])
	}
	return sample, nil
}

// evidenceAt weighs the file that the record would name under that home.
func (r record) evidenceAt(home string) int {
	const sameSize, same = 2, 3
	path := r.pathFrom(home)
	if r.IsAt(path) {
		return same
	}
	// Where the bytes are not known, the size and the time must do. A plain copy keeps only the size.
	switch now, _, err := filemark.StampOf(path); {
	case err != nil || r.HasMark() || now.Size != r.Size:
		return 0
	case now.LooksLike(r.Stamp):
		return same
	}
	return sameSize
}

// WorkingFolder is what relative paths start from, by whatever link it was entered.
func WorkingFolder() (string, error) {
	folder, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(folder)
}
