package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/npyfile"
	"github.com/fishervec/fishervec/internal/learn/nearest"
)

// matrix is a .npy file of vectors.
type matrix struct {
	path   string
	dims   int
	names  []string
	folder string // that relative names start from; "" is the working folder
}

func openMatrix(ctx context.Context, e *fv.Embedder, own npyfile.Maker, path string, m Monitor) (matrix, error) {
	stored := matrix{path: path, dims: e.Dims()}
	f, err := npyfile.Open(path)
	if err != nil {
		return stored, err
	}
	defer f.Close()
	if len(f.Shape) != 2 || f.Shape[1] != e.Dims() {
		return stored, fmt.Errorf("its shape is %v, and this embedder's vectors have %d numbers; %s", f.Shape, e.Dims(), sameModelAdvice)
	}
	if stored.names, err = npyfile.Names(path); err != nil {
		return stored, fmt.Errorf("the names of its rows: %w", err)
	}
	if len(stored.names) != f.Shape[0] {
		return stored, fmt.Errorf("it has %d rows, and %s has %d names", f.Shape[0], npyfile.NamesPath(path), len(stored.names))
	}
	return stored, stored.check(ctx, e, own, f, m)
}

func within(folder, name string) string {
	if folder == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(folder, name)
}

func (stored matrix) match(row int) Match {
	return Match{Image: stored.names[row], file: within(stored.folder, stored.names[row])}
}

// unmistakable gives a match its whole path if its name, from the working folder, is another file's.
func (m Match) unmistakable() Match {
	if _, err := os.Stat(m.Image); err == nil && !filemark.IsSame(m.Image, m.path()) {
		m.Image = m.path()
	}
	return m
}

// viewValues are in memory at a time, for each thread.
const viewValues = 1 << 22

// scan offers every row that the filter allows, numbered from first.
// Threads share a file that can be read at any place.
func (stored matrix) scan(
	ctx context.Context, pool *parallel.Pool, all *nearest.Scan, newScan func() *nearest.Scan,
	first int, filter func(string) bool,
) error {
	f, err := npyfile.Open(stored.path)
	if err != nil {
		return err
	}
	defer f.Close()
	rows, dims := len(stored.names), stored.dims
	if !slices.Equal(f.Shape, []int{rows, dims}) {
		return errors.New("the file has changed since it was opened")
	}
	parts := make([]*nearest.Scan, 1)
	if f.IsPlain() {
		parts = make([]*nearest.Scan, pool.Threads())
	}
	failures := make([]error, len(parts))
	pool.For(len(parts), func(part int) {
		parts[part] = newScan()
		row, end := rows*part/len(parts), rows*(part+1)/len(parts)
		offer := func(values []float32) error {
			for vector := range slices.Chunk(values, dims) {
				if filter == nil || filter(stored.match(row).unmistakable().Image) {
					if err := parts[part].Add(first+row, vector); err != nil {
						return fmt.Errorf("row %d: %w", row, err)
					}
				}
				row++
			}
			return context.Cause(ctx)
		}
		for row < end && failures[part] == nil {
			failures[part] = f.View(int64(row)*int64(dims), min(max(1, viewValues/dims), end-row)*dims, offer)
		}
	})
	for _, part := range parts {
		all.Merge(part)
	}
	return cmp.Or(failures...)
}
