package index

import (
	"context"
	"math"
	"slices"

	"github.com/fishervec/fishervec/internal/feature/geometry"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/indexfile"
	"github.com/fishervec/fishervec/internal/learn/nearest"
)

// In a crowd, such as one form filled in many times, the vectors say less of which picture
// a copy is of than of how it was saved. There the closest thumbnails name suspects too.
const (
	crowdCosine    = 0.7 // with the last neighbour
	closestInCrowd = 2
	thumbnailSide  = 64
)

func (x *view) crowdSuspects(
	ctx context.Context, neighbours []nearest.Top, images []indexfile.Image, m Monitor,
) ([]suspect, error) {
	var rows []int
	for row := range neighbours {
		if x.rows > neighbourCount && neighbours[row].Bar() > crowdCosine {
			rows = append(rows, row)
		}
	}
	thumbnails, step := make([]thumbnail, len(rows)), m.stage("sorting lookalikes", 2*len(rows))
	err := x.device.Pool().Try(ctx, len(rows), func(i int) error {
		defer step()
		thumbnails[i] = thumbnailOf(images[rows[i]].Path)
		return nil
	})
	if err != nil {
		return nil, err
	}
	pairs := make([][]suspect, len(rows))
	err = x.device.Pool().Try(ctx, len(rows), func(i int) error {
		defer step()
		// Copies that were reduced alike are closer to each other than to their originals.
		for _, item := range append(closestThumbnails(thumbnails, i, 1), closestThumbnails(thumbnails, i, thumbnails[i].area+1)...) {
			pairs[i] = append(pairs[i], suspect{a: rows[i], b: rows[item.Index]})
		}
		return nil
	})
	return slices.Concat(pairs...), err
}

type thumbnail struct {
	levels []uint8
	area   int // of its picture
}

// thumbnailOf is zero for a file that cannot be read, which is reported if it is a suspect.
func thumbnailOf(path string) thumbnail {
	for page, err := range imagefile.Pages(path, imagefile.AtMost(8*thumbnailSide)) {
		if err == nil {
			size := page.Image.Bounds().Size()
			return thumbnail{geometry.NewPicture(page).Thumbnail(thumbnailSide), size.X * size.Y}
		}
	}
	return thumbnail{}
}

func closestThumbnails(thumbnails []thumbnail, query, leastArea int) []nearest.Item {
	top, bar := nearest.Top{K: closestInCrowd}, math.Inf(-1)
	for i, other := range thumbnails {
		if i == query || other.area < leastArea || thumbnails[query].area == 0 {
			continue
		}
		distance := 0
		for at := 0; at < len(other.levels) && -float64(distance) > bar; at += thumbnailSide {
			for x, v := range thumbnails[query].levels[at:][:thumbnailSide] {
				d := int(v) - int(other.levels[at+x])
				distance += d * d
			}
		}
		if -float64(distance) > bar {
			top.Add(nearest.Item{Index: i, Score: -float64(distance)})
			bar = top.Bar()
		}
	}
	return top.Sorted()
}
