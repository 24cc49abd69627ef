package index

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/indexfile"
)

// tools are what all the views of an index share.
type tools struct {
	device   *feature.Device
	embedder *fv.Embedder
	here     string // the working folder
	photos   *photos
	listings memo[listed, listing]
}

// view is an index's rows at one time. A call keeps the view that it began with, so no change holds it up.
type view struct {
	*tools
	rows, dims, blockRows int
	blocks                [][]int8
	file                  imageTable // or nil, with images
	images                []indexfile.Image
	verdicts              memo[judged, bool]

	contents *indexfile.Contents // the same rows, if the index follows its file
	// isEnding is set as the index's own commit changes the file. Until that returns, the view serves as it is.
	isEnding atomic.Bool
}

// imageTable is a mapped file, or a copy of one.
type imageTable interface {
	Image(row int) (indexfile.Image, error)
	Images() ([]indexfile.Image, error)
	OtherPlaces(path string) []string
}

func (t *tools) viewOf(c *indexfile.Contents) *view {
	return &view{tools: t, rows: c.Rows, dims: c.Dims, blockRows: c.BlockRows, blocks: c.Blocks, file: c, contents: c}
}

// current returns a view with every commit that has finished, by any program.
// If the file can no longer be read, that is a warning, and the rows stay as they were.
func (x *Index) current(ctx context.Context) (*view, error) {
	isBehind := func(v *view) bool { return x.path != "" && v.contents.IsBehind(x.path) && !v.isEnding.Load() }
	if v := x.latest.Load(); !isBehind(v) {
		return v, nil
	}
	if err := x.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer x.reading.Release(1)
	v := x.latest.Load()
	if !isBehind(v) {
		return v, nil
	}
	contents, err := x.readAgain(ctx, v.contents)
	if err != nil && ctx.Err() == nil {
		x.monitor.warn(fmt.Errorf("going on with the index as it was: %w", err))
		return v, nil
	} else if err != nil {
		return nil, err
	}
	read := x.viewOf(contents)
	x.latest.CompareAndSwap(v, read)
	return read, nil
}

func (x *Index) readAgain(ctx context.Context, earlier *indexfile.Contents) (*indexfile.Contents, error) {
	r, err := indexfile.Open(ctx, x.path, x.monitor.OnWarning)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.CheckModel(earlier.Model); err != nil {
		return nil, fmt.Errorf("%s: %w", x.path, err)
	}
	return r.Copy(ctx, x.device.Pool(), earlier)
}

func (x *view) allImages() ([]indexfile.Image, error) {
	if x.file == nil {
		return x.images, nil
	}
	return x.file.Images()
}

func (x *view) image(row int) (indexfile.Image, error) {
	if x.file == nil {
		return x.images[row], nil
	}
	return x.file.Image(row)
}

func (x *view) vector(row int) []int8 {
	return x.blocks[row/x.blockRows][row%x.blockRows*x.dims:][:x.dims]
}
