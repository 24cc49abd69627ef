package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/feature/geometry"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/learn/nearest"
)

// SearchOptions says what to return. The zero value is the default.
type SearchOptions struct {
	Top int // the most matches; 0 is 10
	// Rerank reads the 30 best images, or Top if that is more, and raises the
	// score of those whose keypoints lie as the query's do. It needs the cosine.
	Rerank bool
	// Filter, unless nil, says which images may be returned, by the id or path that a match would have.
	// The search is still exact among those. It is called from several goroutines at once.
	Filter func(image string) bool

	Monitor
}

// Match is an image and its likeness to a query.
type Match struct {
	Image string `json:"image"` // its path, or the id that it was added under
	// Score is by the embedder's metric. Re-ranking adds up to 1 to it.
	Score float64 `json:"score"`
	// Inliers, after re-ranking, counts the keypoints that one transform lays on the query's.
	Inliers int `json:"inliers,omitempty"`

	file  string // where the image is, if not at Image
	hasID bool   // and no file
}

func (m Match) path() string {
	if m.hasID {
		return ""
	}
	return cmp.Or(m.file, m.Image)
}

func (o SearchOptions) top() (int, error) {
	if o.Top < 0 {
		return 0, fmt.Errorf("cannot return %d matches", o.Top)
	}
	return cmp.Or(o.Top, 10), nil
}

func (o SearchOptions) allows(image string) bool { return o.Filter == nil || o.Filter(image) }

// search is a query from start to end. closest finds that many matches for its vector.
func search(ctx context.Context, e *fv.Embedder, cache *photos, query fv.Input, o SearchOptions, closest func(vector []float32, k int) ([]Match, error)) ([]Match, error) {
	top, err := o.top()
	if err != nil {
		return nil, err
	}
	if metric := e.Config().Encoding.Metric; o.Rerank && metric != fv.Cosine {
		return nil, fmt.Errorf("re-ranking needs the metric cosine, not %s", metric)
	}
	k := top
	var photo *geometry.Photo
	if o.Rerank {
		if photo, query, err = cache.query(query); err != nil {
			return nil, err
		}
		k = max(top, shortlist)
	}
	vector, err := e.EmbedAll(ctx, []fv.Input{query})
	if err != nil {
		return nil, err
	}
	matches, err := closest(vector.Data, k)
	if err == nil && o.Rerank {
		if len(matches) > 0 && !slices.ContainsFunc(matches, func(m Match) bool { return !m.hasID }) {
			return nil, fmt.Errorf("re-ranking images that were added under an id, and have no file: %w", errors.ErrUnsupported)
		}
		err = cache.rerank(ctx, photo, matches, o.Monitor)
	}
	if err != nil {
		return nil, err
	}
	return matches[:min(top, len(matches))], nil
}

// Search returns the images most like the query, best first. Each that has a file is checked against it: one
// that was renamed has its new path, and one whose path leads to another picture is left out. The
// monitor is warned of those, and of any that are not at hand.
func (x *Index) Search(ctx context.Context, query fv.Input, o SearchOptions) ([]Match, error) {
	v, err := x.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer x.mu.RUnlock()
	return search(ctx, x.embedder, x.photos, query, o, func(vector []float32, k int) ([]Match, error) {
		return v.matches(ctx, toBytes(vector), k, o)
	})
}

// SearchVector is [Index.Search] for a vector from the index's embedder. It cannot re-rank.
func (x *Index) SearchVector(ctx context.Context, vector []float32, o SearchOptions) ([]Match, error) {
	if o.Rerank {
		return nil, fmt.Errorf("re-ranking without an image for the query: %w", errors.ErrUnsupported)
	}
	top, topErr := o.top()
	query, err := x.rounded(vector)
	if err := cmp.Or(topErr, err); err != nil {
		return nil, err
	}
	v, err := x.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer x.mu.RUnlock()
	return v.matches(ctx, query, top, o)
}

// matches returns the k closest rows that have an id or still stand for a file, each file once.
func (x *view) matches(ctx context.Context, query []int8, k int, o SearchOptions) ([]Match, error) {
	matches := []Match{}
	seen, doubted := map[filemark.ID]bool{}, map[presence][]string{}
	// A few rows to spare save a second scan.
	for done, want := 0, min(k, x.rows)+16; len(matches) < k; want *= 8 {
		items, err := x.closest(ctx, query, want, o.Filter)
		if err != nil {
			return nil, err
		}
		for ; done < len(items) && len(matches) < k; done++ {
			im, state, err := x.locate(ctx, items[done].Index)
			if err != nil {
				return nil, err
			}
			if im.ID != "" {
				matches = append(matches, Match{Image: im.ID, Score: items[done].Score, hasID: true})
				continue
			} else if !o.allows(shown(x.here, im)) { // by its new path
				continue
			}
			doubted[state] = append(doubted[state], shown(x.here, im))
			if _, id, err := filemark.StampOf(im.Path); state == replaced || err == nil && seen[id] {
				continue
			} else if err == nil {
				seen[id] = true
			}
			matches = append(matches, Match{Image: shown(x.here, im), Score: items[done].Score, file: im.Path})
		}
		if len(items) < want {
			break
		}
	}
	if paths := doubted[replaced]; len(paths) > 0 {
		o.warn(fmt.Errorf("%s: not the picture that was indexed, so left out; run fv index again", firstOf(paths)))
	}
	if paths := doubted[missing]; len(paths) > 0 {
		o.warn(fmt.Errorf("%s: not there now; if moved or deleted, run fv index again", firstOf(paths)))
	}
	return matches, nil
}

func firstOf(paths []string) string {
	if len(paths) == 1 {
		return paths[0]
	}
	return fmt.Sprintf("%s and %d more", paths[0], len(paths)-1)
}

// blocksPerTask make about 16 MiB.
const blocksPerTask = 512

// closest asks the filter, unless it is nil, only about the rows that would be kept.
func (x *view) closest(ctx context.Context, query []int8, k int, filter func(string) bool) ([]nearest.Item, error) {
	cosine := nearest.ByteCosines(query)
	tops := make([]nearest.Top, (len(x.blocks)+blocksPerTask-1)/blocksPerTask)
	err := x.device.Pool().Try(ctx, len(tops), func(task int) error {
		top, first := nearest.Top{K: k}, task*blocksPerTask
		row := first * x.blockRows
		for _, block := range x.blocks[first:min(first+blocksPerTask, len(x.blocks))] {
			for ; len(block) > 0; block, row = block[x.dims:], row+1 {
				score := cosine(block[:x.dims])
				if filter != nil && score >= top.Bar() {
					if im, err := x.image(row); err != nil {
						return err
					} else if !filter(shown(x.here, im)) {
						continue
					}
				}
				top.Add(nearest.Item{Index: row, Score: score})
			}
		}
		tops[task] = top
		return nil
	})
	all := nearest.Top{K: k}
	for i := range tops {
		all.Merge(&tops[i])
	}
	return all.Sorted(), err
}
