package index

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/indexfile"
)

// otherPlaces lists where a file may be after one move: of the index with it, of the file
// to another name or a folder next to its own, or of a folder above it to another name.
func (x *view) otherPlaces(im indexfile.Image) []string {
	const levels, mostPlaces = 3, 16
	var places []string
	if x.file != nil {
		places = x.file.OtherPlaces(im.Path)
	}
	folder, below := filepath.Dir(im.Path), ""
	for level := 0; level < levels && folder != filepath.Dir(folder); {
		if inside, err := x.list(folder, below == ""); err == nil {
			places = append(places, inside.lookAlikes(im, folder, below)...)
			level++
		}
		// The next folder up may know this one by another name.
		below, _ = filepath.Rel(folder, im.Path)
		folder = filepath.Dir(folder)
	}
	places = slices.DeleteFunc(places, func(path string) bool { return path == im.Path })
	return places[:min(len(places), mostPlaces)]
}

// listing is a folder's images, by what renaming them keeps, and its folders.
type listing struct {
	images  map[filemark.Look][]indexfile.Image
	folders []string
}

// listed is a folder as it was when it was read.
type listed struct {
	path       string
	withImages bool
	filemark.Stamp
}

func (x *view) list(folder string, withImages bool) (listing, error) {
	now, _, err := filemark.StampOf(folder)
	if err != nil {
		return listing{}, err
	}
	l, known := x.listings.get(listed{folder, withImages, now})
	if known {
		return l, nil
	}
	entries, err := os.ReadDir(folder)
	l.images = map[filemark.Look][]indexfile.Image{}
	for _, entry := range entries {
		im := indexfile.Image{Path: filepath.Join(folder, entry.Name())}
		switch {
		case imagefile.IsClutter(entry.Name()):
		case entry.IsDir():
			l.folders = append(l.folders, im.Path)
		case withImages && imagefile.IsImage(im.Path):
			im.Stamp, _, _ = filemark.StampOf(im.Path)
			l.images[im.Look()] = append(l.images[im.Look()], im)
		}
	}
	if err == nil {
		x.listings.put(listed{folder, withImages, now}, l)
	}
	return l, err
}

// lookAlikes returns the files with an image's size and time, its own inode first. They are among
// the listed images, or at below in root, the listed folder, or one of its folders. "" is the image's name.
func (l listing) lookAlikes(im indexfile.Image, root, below string) (paths []string) {
	offer := func(path string, now filemark.Stamp) {
		if now.LooksLike(im.Stamp) && now.Inode == im.Inode {
			paths = slices.Insert(paths, 0, path)
		} else if now.LooksLike(im.Stamp) {
			paths = append(paths, path)
		}
	}
	for _, other := range l.images[im.Look()] {
		offer(other.Path, other.Stamp)
	}
	below = cmp.Or(below, filepath.Base(im.Path))
	for _, folder := range append([]string{root}, l.folders...) {
		if now, _, err := filemark.StampOf(filepath.Join(folder, below)); err == nil {
			offer(filepath.Join(folder, below), now)
		}
	}
	return paths
}
