package index

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fishervec/fishervec/internal/format/indexfile"
)

// Member is an image in a group of copies.
type Member struct {
	Image  string `json:"image"`
	Width  int    `json:"width"` // upright, of its first page
	Height int    `json:"height"`
	Bytes  int64  `json:"bytes"`
	// Differs says how it differs from the first of its group, whose own list is empty.
	Differs []Difference `json:"differs"`
}

// Difference is one way in which a copy differs from the image to keep.
type Difference string

// SameBytes and Recompressed stand alone, and the others may come together.
const (
	SameBytes    Difference = "same bytes"
	Recompressed Difference = "recompressed" // saved again, perhaps in another format, and otherwise the same
	Resized      Difference = "resized"
	Cropped      Difference = "cropped"
	Turned       Difference = "turned"
	CutShort     Difference = "cut short" // the file lacks its end
)

// Copies returns the groups of images that are resized, recompressed, cropped or turned copies.
// The first of a group is the one to keep: whole, uncropped and largest. The vectors name
// suspects, and each other member was compared with the first pixel by pixel, on every page.
// A file is one image whatever its paths, and those in recycle bins and snapshots are left out.
func (x *Index) Copies(ctx context.Context, m Monitor) ([][]Member, error) {
	v, err := x.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer x.mu.RUnlock()
	return v.copies(ctx, m)
}

func (x *view) copies(ctx context.Context, m Monitor) ([][]Member, error) {
	images, err := x.allImages()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(images, func(im indexfile.Image) bool { return im.ID != "" }) {
		m.warn(errors.New("the images that were added under an id have no file to compare, and are left out"))
	}
	neighbours, err := x.neighbours(ctx, m)
	if err != nil {
		return nil, err
	}
	twins, err := x.twins(ctx, images)
	if err != nil {
		return nil, err
	}
	lookalikes, err := x.crowdSuspects(ctx, neighbours, images, m)
	if err != nil {
		return nil, err
	}
	pairs, err := x.filePairs(ctx, slices.Concat(suspects(neighbours), twins, lookalikes), images, m)
	if err != nil {
		return nil, err
	}
	groups, err := newComparer(x.device).groups(ctx, pairs, m)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(groups, func(a, b []Member) int { return cmp.Compare(a[0].Image, b[0].Image) })
	return groups, nil
}

// Duplicates is [Index.Copies] with the paths alone.
func (x *Index) Duplicates(ctx context.Context, m Monitor) ([][]string, error) {
	groups, err := x.Copies(ctx, m)
	if err != nil {
		return nil, err
	}
	return PathsOf(groups), nil
}

// PathsOf returns the members' paths, as [WriteGroupSheet] takes them.
func PathsOf(groups [][]Member) [][]string {
	paths := make([][]string, len(groups))
	for i, group := range groups {
		for _, member := range group {
			paths[i] = append(paths[i], member.Image)
		}
	}
	return paths
}
