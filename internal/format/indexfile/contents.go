package indexfile

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/fishervec/fishervec/internal/compute/parallel"
)

// Contents is a copy in memory of an index at one time. It holds no lock, and never changes.
type Contents struct {
	Header
	Blocks [][]int8 // the vectors, BlockRows to a block

	images   [][]Image // likewise, so that a commit copies little
	revision revision
	move
}

// Copy checks and copies every row. It shares the vectors that are as they were in earlier, which may be nil.
func (r *Reader) Copy(ctx context.Context, pool *parallel.Pool, earlier *Contents) (*Contents, error) {
	blocks, err := r.Blocks(ctx, pool)
	if err != nil {
		return nil, err
	}
	c := &Contents{Header: r.Header, Blocks: blocks, revision: r.revision, move: r.move}
	err = r.read(func() error {
		cursor := r.bucket(imagesBucket).Cursor()
		key, stored := cursor.First()
		for i, block := range blocks {
			if ctx.Err() != nil {
				return nil
			}
			if earlier != nil && i < len(earlier.Blocks) && bytes.Equal(recast[byte](block), recast[byte](earlier.Blocks[i])) {
				blocks[i] = earlier.Blocks[i]
			} else {
				blocks[i] = slices.Clone(block)
			}
			images := make([]Image, 0, len(block)/r.Dims)
			for vector := range slices.Chunk(blocks[i], r.Dims) {
				row := i*r.BlockRows + len(images)
				decoded, err := r.decode(row, stored)
				if err != nil || !bytes.Equal(key, number(row)) || decoded.vectorSum != checksum(recast[byte](vector)) {
					return errDamaged
				}
				images = append(images, r.imageOf(decoded))
				key, stored = cursor.Next()
			}
			c.images = append(c.images, images)
		}
		return nil
	})
	if err := errors.Join(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	return c, nil
}

// Image returns one row's image. It has the form of a Reader's, and never fails.
func (c *Contents) Image(row int) (Image, error) {
	return c.images[row/c.BlockRows][row%c.BlockRows], nil
}

// Images returns every row's.
func (c *Contents) Images() ([]Image, error) { return slices.Concat(c.images...), nil }

// IsBehind says whether the file at path has changed since the copy was made. One that is gone has not.
func (c *Contents) IsBehind(path string) bool {
	now, err := revisionOf(path, c.revision.pageSize)
	return now != c.revision && !errors.Is(err, fs.ErrNotExist)
}

// IsAt says whether the contents are those that the writer found.
func (w *Writer) IsAt(c *Contents) bool { return w.revision == c.revision }

// After returns what the contents that the writer found became by a commit without restamps. Call it after
// Close, since some systems stamp a file only then. Its work grows with the changes, and hardly with the rows.
func (w *Writer) After(c *Contents) *Contents {
	count := (w.Rows + w.BlockRows - 1) / w.BlockRows
	next := &Contents{Header: w.Header, Blocks: make([][]int8, count), images: make([][]Image, count), move: c.move}
	copy(next.Blocks, c.Blocks)
	copy(next.images, c.images)
	for i, block := range w.blocks {
		if i < count {
			images := make([]Image, len(block)/w.Dims)
			copy(images, next.images[i])
			next.Blocks[i], next.images[i] = slices.Clone(block), images // without the room that appending left
		}
	}
	for row, im := range w.placed {
		if row < w.Rows {
			next.images[row/w.BlockRows][row%w.BlockRows] = im
		}
	}
	// If this fails, or another commit came between, the contents are behind, and are read again.
	next.revision, _ = revisionOf(w.path, c.revision.pageSize)
	next.revision.pageSize, next.revision.roots = c.revision.pageSize, w.committed
	return next
}
