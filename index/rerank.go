package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/geometry"
	"github.com/fishervec/fishervec/internal/feature/keypoint"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
)

const (
	shortlist = 30
	// With n inliers beyond what chance gives, a score rises by n/(n + halfwayInliers).
	chanceInliers, halfwayInliers = 5, 20

	keptPhotos = 256
)

// photos keeps the images last read, as the geometric checks take them.
type photos struct {
	device *feature.Device
	recent recent[stampedPath, *geometry.Photo]
}

type stampedPath struct {
	path  string
	stamp filemark.Stamp
}

func newPhotos(device *feature.Device) *photos {
	return &photos{device, recent[stampedPath, *geometry.Photo]{most: keptPhotos}}
}

func (p *photos) of(img image.Image) *geometry.Photo { return geometry.NewPhoto(p.device, img) }

func (p *photos) open(path string) (*geometry.Photo, error) {
	stamp, _, _ := filemark.StampOf(path) // reading says why a file is not there
	return p.recent.get(stampedPath{path, stamp}, func() (*geometry.Photo, error) {
		img, err := imagefile.OpenReduced(path, keypoint.Detail(geometry.MaxSide))
		if err != nil {
			return nil, err
		}
		return p.of(img), nil
	})
}

// query returns a query's photo, and the input to embed in its place, so that Load is called once.
func (p *photos) query(in fv.Input) (_ *geometry.Photo, _ fv.Input, err error) {
	name := cmp.Or(in.Name, in.Path, "the query")
	for in.Load != nil {
		if in, err = in.Load(); err != nil {
			return nil, in, fmt.Errorf("%s: %w", name, err)
		}
	}
	img := in.Image
	if in.Path != "" || in.Data != nil {
		img, err = imagefile.Load(cmp.Or(in.Path, name), in.Data, keypoint.Detail(geometry.MaxSide))
	} else if img == nil {
		err = errors.New("re-ranking needs an image for its query")
	}
	if in.Name = name; err != nil || img.Bounds().Empty() { // embedding refuses an empty image
		return nil, in, err
	}
	return p.of(img), in, nil
}

// rerank raises the matches' scores and sorts them. One that cannot be read keeps its score.
func (p *photos) rerank(ctx context.Context, query *geometry.Photo, matches []Match, m Monitor) error {
	unread := make([]error, len(matches))
	err := p.device.Pool().Try(ctx, len(matches), func(i int) (err error) {
		match := &matches[i]
		if match.hasID {
			return nil
		}
		var photo *geometry.Photo
		if photo, unread[i] = p.open(match.path()); unread[i] != nil {
			return nil
		}
		match.Inliers, err = geometry.Inliers(query, photo)
		evidence := float64(max(0, match.Inliers-chanceInliers))
		match.Score += evidence / (evidence + halfwayInliers)
		return err
	})
	if at := slices.IndexFunc(matches, func(m Match) bool { return m.hasID }); at >= 0 {
		unread[at] = errors.New("the images that were added under an id have no file to read")
	}
	for _, cause := range unread {
		if cause != nil {
			m.warn(fmt.Errorf("not re-ranked: %w", cause))
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
	return err
}
