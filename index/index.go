package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/indexfile"
)

// Index is images' vectors, ready for queries. It is safe for concurrent use.
type Index struct {
	*tools
	latest atomic.Pointer[view]

	path             string  // absolute, of the file that it follows; or empty
	monitor          Monitor // for what happens to that file
	reading, writing *semaphore.Weighted
	mapped           *indexfile.Reader // or nil

	mu     sync.RWMutex // calls hold it, so that Close waits for them
	closed bool
}

// IsFile says whether a path is named like an index, or is a file that starts like one.
func IsFile(path string) bool { return indexfile.Is(path) }

// Open reads an index file into memory, and keeps no lock on it. The index can be changed while it is open, by
// [Index.Add] and [Index.Remove], by [Update] or by another program, and each call sees every change that has finished.
// Until it is closed, m.OnWarning is told of trouble with the file, from any goroutine that makes a call.
func Open(ctx context.Context, dev *fv.Device, path string, m Monitor) (*Index, error) {
	x, err := openFile(ctx, dev, path, m)
	if err != nil {
		return nil, err
	}
	contents, err := x.mapped.Copy(ctx, x.device.Pool(), nil)
	err, x.mapped = errors.Join(err, x.mapped.Close()), nil
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	x.path, x.monitor = imageAt(x.here, path).Path, m
	x.reading, x.writing = semaphore.NewWeighted(1), semaphore.NewWeighted(1)
	x.latest.Store(x.viewOf(contents))
	return x, nil
}

// OpenOrCreate is [Open], and first makes an empty index if there is none at path. The embedder
// is a new index's model, and must be an existing one's. If it is nil, a new index has [DefaultEmbedder].
func OpenOrCreate(ctx context.Context, dev *fv.Device, path string, e *fv.Embedder, m Monitor) (*Index, error) {
	old, _ := os.Stat(path)
	x, err := Open(ctx, dev, path, m)
	if err != nil {
		u := &update{UpdateOptions: UpdateOptions{Embedder: e, Monitor: m}, path: path}
		err := u.checkReplaceable(old, err, nil)
		if err == nil {
			err = u.create(ctx, dev, nil, old)
		}
		if err == nil {
			x, err = Open(ctx, dev, path, m)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := checkSameModel(e, path, x.latest.Load().contents.Model); err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

// OpenMapped is [Open] for a few queries. It copies nothing, so it is quick and takes
// little memory. The index cannot be changed, and all writers wait until it is closed.
func OpenMapped(ctx context.Context, dev *fv.Device, path string, m Monitor) (*Index, error) {
	x, err := openFile(ctx, dev, path, m)
	if err != nil {
		return nil, err
	}
	r := x.mapped
	blocks, err := r.Blocks(ctx, x.device.Pool())
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	x.latest.Store(&view{tools: x.tools, rows: r.Rows, dims: r.Dims, blockRows: r.BlockRows, blocks: blocks, file: r})
	return x, nil
}

// openFile returns an index that has its file and its embedder, and no view yet.
func openFile(ctx context.Context, dev *fv.Device, path string, m Monitor) (*Index, error) {
	x, err := newIndex(dev)
	if err != nil {
		return nil, err
	}
	if x.mapped, err = indexfile.Open(ctx, path, m.OnWarning); err != nil {
		return nil, err
	}
	if x.embedder, err = embedderOf(dev, path, x.mapped); err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

func newIndex(dev *fv.Device) (*Index, error) {
	device, err := feature.DeviceOf(dev)
	if err != nil {
		return nil, err
	}
	here, err := indexfile.WorkingFolder()
	return &Index{tools: &tools{device: device, here: here, photos: newPhotos(device)}}, err
}

func embedderOf(dev *fv.Device, path string, r *indexfile.Reader) (*fv.Embedder, error) {
	model, err := r.ModelFile()
	if err != nil {
		return nil, err
	}
	e, err := fv.ParseEmbedder(dev, path, model)
	if err == nil && e.Dims() != r.Dims {
		return nil, errors.Join(fmt.Errorf("%s: the index is inconsistent: its model gives %d numbers, not %d", path, e.Dims(), r.Dims), e.Close())
	}
	return e, err
}

// LoadEmbedder returns the embedder inside an index file. Close it.
func LoadEmbedder(ctx context.Context, dev *fv.Device, path string, m Monitor) (*fv.Embedder, error) {
	r, err := indexfile.Open(ctx, path, m.OnWarning)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return embedderOf(dev, path, r)
}

// Build indexes images and folders in memory, with the default embedder.
func Build(ctx context.Context, dev *fv.Device, sources []string, m Monitor) (*Index, error) {
	x, err := newIndex(dev)
	if err != nil {
		return nil, err
	}
	paths, err := imagefile.ListAndWarn(sources, m.warn)
	if err != nil {
		return nil, err
	}
	files, err := stamped(ctx, x.here, distinct(x.here, paths))
	if err != nil {
		return nil, err
	}
	if x.embedder, err = DefaultEmbedder(dev); err != nil {
		return nil, err
	}
	var vectors []int8
	v := &view{tools: x.tools}
	err = m.embedSources(ctx, x.embedder, files, func(im indexfile.Image, vector []float32, failure error) error {
		if failure == nil {
			v.images, vectors = append(v.images, im), append(vectors, toBytes(vector)...)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	v.rows, v.dims, v.blockRows = len(v.images), x.embedder.Dims(), indexfile.BlockRows(x.embedder.Dims())
	v.blocks = slices.Collect(slices.Chunk(vectors, v.blockRows*v.dims))
	x.latest.Store(v)
	return x, nil
}

// Close waits for the calls in flight.
func (x *Index) Close() (err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return nil
	}
	x.closed = true
	if x.embedder != nil {
		err = x.embedder.Close()
	}
	if x.mapped != nil {
		err = cmp.Or(err, x.mapped.Close())
	}
	return err
}

// begin starts a call, which ends with x.mu.RUnlock.
func (x *Index) begin() error {
	if x.mu.RLock(); x.closed {
		x.mu.RUnlock()
		return fmt.Errorf("the index: %w", fv.ErrClosed)
	}
	return nil
}

// enter is begin for a call that reads the rows.
func (x *Index) enter(ctx context.Context) (*view, error) {
	if err := x.begin(); err != nil {
		return nil, err
	}
	v, err := x.current(ctx)
	if err != nil {
		x.mu.RUnlock()
	}
	return v, err
}

// Len is the number of images.
func (x *Index) Len() int {
	v, err := x.enter(context.Background())
	if err != nil {
		return x.latest.Load().rows
	}
	defer x.mu.RUnlock()
	return v.rows
}

// Embedder is the index's own, and is closed with it.
func (x *Index) Embedder() *fv.Embedder { return x.embedder }

// Files lists the images that were indexed as files.
func (x *Index) Files() ([]string, error) { return x.names(false) }

// IDs lists the images that [Index.Add] was given, in no order.
func (x *Index) IDs() ([]string, error) { return x.names(true) }

func (x *Index) names(ofIDs bool) ([]string, error) {
	v, err := x.enter(context.Background())
	if err != nil {
		return nil, err
	}
	defer x.mu.RUnlock()
	images, err := v.allImages()
	names := []string{}
	for _, im := range images {
		if (im.ID != "") == ofIDs {
			names = append(names, shown(x.here, im))
		}
	}
	return names, err
}

func imageAt(here, path string) indexfile.Image {
	if filepath.IsAbs(path) {
		return indexfile.Image{Path: filepath.Clean(path)}
	}
	return indexfile.Image{Path: filepath.Join(here, path), Relative: true}
}

func byPath(a, b indexfile.Image) int { return cmp.Compare(a.Path, b.Path) }

// shown is an image's id, or a path that works from here, in the form that the image was named by.
func shown(here string, im indexfile.Image) string {
	if !im.Relative {
		return cmp.Or(im.ID, im.Path)
	}
	if path, err := filepath.Rel(here, im.Path); err == nil {
		return path
	}
	return im.Path
}

// distinct keeps the first mention of each file, under its most direct path.
func distinct(here string, paths []string) []string {
	seen := make(map[string]bool, len(paths))
	return filemark.Distinct(slices.DeleteFunc(paths, func(path string) bool {
		whole := imageAt(here, path).Path
		again := seen[whole]
		seen[whole] = true
		return again
	}))
}
