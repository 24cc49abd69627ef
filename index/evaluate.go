package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/indexfile"
)

// Evaluation is how well images find the others of their group.
type Evaluation struct {
	Queries int     `json:"queries"`
	MAP     float64 `json:"map"`  // mean average precision, the query left out
	Top1    float64 `json:"top1"` // the share of queries whose best other match is of their group
	NS      float64 `json:"ns"`   // the mean number of the group among the first four, the query included
}

// EvalOptions says how to evaluate. The zero value is the default.
type EvalOptions struct {
	Rerank bool // as for a search

	Monitor
}

// Evaluate takes each folder under dir as a group, and queries the whole index with
// every image that has company in its own. The images must be in the index.
func (x *Index) Evaluate(ctx context.Context, dir string, o EvalOptions) (Evaluation, error) {
	v, err := x.enter(ctx)
	if err != nil {
		return Evaluation{}, err
	}
	defer x.mu.RUnlock()
	return v.evaluate(ctx, dir, o)
}

func (x *view) evaluate(ctx context.Context, dir string, o EvalOptions) (e Evaluation, err error) {
	images, err := x.allImages()
	if err != nil {
		return e, err
	}
	queries, err := x.queriesIn(ctx, dir, images, o.Monitor)
	if err != nil {
		return e, err
	}
	step := o.stage("searching", len(queries))
	for _, row := range queries {
		ranking, err := x.ranking(ctx, row, images, o)
		if err != nil {
			return Evaluation{}, err
		}
		e.add(images[row].Path, ranking)
		step()
	}
	n := float64(len(queries))
	return Evaluation{len(queries), e.MAP / n, e.Top1 / n, e.NS / n}, nil
}

func (x *view) queriesIn(
	ctx context.Context, dir string, images []indexfile.Image, m Monitor,
) (queries []int, err error) {
	paths, err := imagefile.ListAndWarn([]string{dir}, m.warn)
	if err != nil {
		return nil, err
	}
	rows, sizes, groups := map[string]int{}, map[string]int{}, map[string]bool{}
	for row, im := range images {
		rows[im.Path] = row
		sizes[filepath.Dir(im.Path)]++
	}
	var absent []string
	paths = distinct(x.here, paths)
	for _, path := range paths {
		whole := imageAt(x.here, path).Path
		row, isHeld := rows[whole]
		if !isHeld {
			absent = append(absent, path)
			continue
		}
		same, err := x.isAt(ctx, row, images[row], whole)
		if !same && err == nil {
			same, err = x.givesVector(ctx, row, whole)
		}
		if !same {
			return nil, cmp.Or(err, fmt.Errorf("%s: not the picture that was indexed; run fv index again", path))
		}
		if group := filepath.Dir(whole); sizes[group] > 1 && group != imageAt(x.here, dir).Path {
			queries, groups[group] = append(queries, row), true
		}
	}
	if len(absent) == len(paths) {
		return nil, fmt.Errorf("%s: none of its images is in the index", dir)
	}
	for _, path := range absent {
		m.skip(errors.New(path + ": it is not in the index"))
	}
	if len(groups) == 0 {
		return nil, fmt.Errorf("%s: want a folder for each group, with two or more images", dir)
	}
	return queries, nil
}

// ranking orders the whole index by likeness to one of its rows.
func (x *view) ranking(ctx context.Context, row int, images []indexfile.Image, o EvalOptions) ([]Match, error) {
	items, err := x.closest(ctx, x.vector(row), x.rows, nil)
	matches := make([]Match, len(items))
	for i, item := range items {
		matches[i] = Match{Image: images[item.Index].Path, Score: item.Score, hasID: images[item.Index].ID != ""}
	}
	if err != nil || !o.Rerank {
		return matches, err
	}
	query, err := x.photos.open(images[row].Path)
	if err != nil {
		return nil, err
	}
	return matches, x.photos.rerank(ctx, query, matches[:min(shortlist, len(matches))], o.Monitor)
}

// add sums one query's figures.
func (e *Evaluation) add(query string, ranking []Match) {
	group := filepath.Dir(query)
	var others, hits, precisions float64
	for rank, m := range ranking {
		isHit := filepath.Dir(m.Image) == group
		if isHit && rank < 4 {
			e.NS++
		}
		if m.Image == query {
			continue
		}
		if others++; isHit {
			hits++
			precisions += hits / others
			if others == 1 {
				e.Top1++
			}
		}
	}
	e.MAP += precisions / hits
}
