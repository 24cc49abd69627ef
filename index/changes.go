package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/indexfile"
)

// ErrInvalid is wrapped by the error for an id or a vector that an index cannot take.
var ErrInvalid = errors.New("an index cannot take it")

const maxIDBytes = 1024

func checkID(id string) error {
	if id == "" || len(id) > maxIDBytes || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("the id %.40q: %w; want 1 to %d bytes of UTF-8 with no control characters",
			id, ErrInvalid, maxIDBytes)
	}
	return nil
}

// rounded takes a caller's vector.
func (x *Index) rounded(vector []float32) ([]int8, error) {
	if dims := x.embedder.Dims(); len(vector) != dims {
		return nil, fmt.Errorf("the vector: %w; it has %d numbers, not %d", ErrInvalid, len(vector), dims)
	}
	var largest float64
	for _, v := range vector {
		largest = max(largest, math.Abs(float64(v)))
	}
	if usable := largest > 0 && !math.IsInf(largest, 0); !usable {
		return nil, fmt.Errorf("the vector: %w; its numbers must be finite, and not all 0", ErrInvalid)
	}
	// A power of two changes no rounding, and keeps that of a tiny vector from overflowing.
	_, exponent := math.Frexp(largest)
	vector = slices.Clone(vector)
	for i, v := range vector {
		vector[i] = float32(math.Ldexp(float64(v), -exponent))
	}
	return toBytes(vector), nil
}

// Add embeds an image and keeps its vector under an id, in place of any that the id had. An id is up to
// 1,024 bytes of UTF-8 with no control characters, and is never taken for a path. Once Add has
// returned, the image is on the disk and every search sees it. Searches go on meanwhile.
func (x *Index) Add(ctx context.Context, id string, image fv.Input) error {
	if err := checkID(id); err != nil {
		return err
	}
	image.Name = cmp.Or(image.Name, image.Path, id)
	vector, err := x.embedder.EmbedAll(ctx, []fv.Input{image})
	if err != nil {
		return err
	}
	return x.AddVector(ctx, id, vector.Data)
}

// AddVector is [Index.Add] for a vector from the index's embedder.
func (x *Index) AddVector(ctx context.Context, id string, vector []float32) error {
	rounded, err := x.rounded(vector)
	if err := cmp.Or(checkID(id), err); err != nil {
		return err
	}
	return x.commit(ctx, func(*indexfile.Writer) []indexfile.Change {
		return []indexfile.Change{{Image: indexfile.Image{ID: id}, Vector: rounded}}
	})
}

// Remove drops the image with an id or, if there is none, the file with that path, and says whether it found
// one. It is as lasting as [Index.Add]. No file is touched, so an [Update] that finds the file indexes it again.
func (x *Index) Remove(ctx context.Context, id string) (found bool, err error) {
	err = x.commit(ctx, func(w *indexfile.Writer) []indexfile.Change {
		for _, im := range []indexfile.Image{{ID: id}, imageAt(x.here, id)} {
			if found = id != "" && !strings.ContainsRune(id, 0) && w.Has(im); found {
				return []indexfile.Change{{Image: im}}
			}
		}
		return nil
	})
	return found && err == nil, err
}

// commit makes the changes that are chosen under the file's lock, and then the view that has them.
func (x *Index) commit(ctx context.Context, choose func(*indexfile.Writer) []indexfile.Change) error {
	if err := x.begin(); err != nil {
		return err
	}
	defer x.mu.RUnlock()
	if x.path == "" {
		return fmt.Errorf("changing an index that is built in memory or mapped: %w; use Open", errors.ErrUnsupported)
	}
	if err := x.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer x.writing.Release(1)
	w, err := indexfile.Begin(ctx, x.path, x.latest.Load().contents.Model, x.monitor.OnWarning)
	if err != nil {
		return err
	}
	changes, before := choose(w), x.latest.Load()
	if len(changes) == 0 {
		return w.Close()
	}
	// A view that is behind stays so, and the next call reads the file again.
	isCurrent := w.IsAt(before.contents)
	before.isEnding.Store(isCurrent)
	if err = errors.Join(w.Commit(changes), w.Close()); err == nil && isCurrent {
		x.latest.Store(x.viewOf(w.After(before.contents)))
	} else {
		before.isEnding.Store(false)
	}
	return err
}
