package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/parallel"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/indexfile"
)

// UpdateOptions says how to update an index. The zero value is the default.
type UpdateOptions struct {
	// Embedder is a new index's model, and must be an existing one's. If it is
	// nil, a new index takes that of the first index merged, or else [DefaultEmbedder].
	Embedder *fv.Embedder
	// With Shards above 0, only part Shard, from 0, of the sources' images is embedded.
	Shard, Shards int
	// DropMissing also drops the missing images of folders that look unmounted.
	DropMissing bool

	Monitor
}

// Summary counts what an update did with images.
type Summary struct {
	Images    int `json:"images"` // in the index now
	Added     int `json:"added"`
	Refreshed int `json:"refreshed"`
	Unchanged int `json:"unchanged"`
	Dropped   int `json:"dropped"`
	Skipped   int `json:"skipped"` // with the folders that could not be read
}

// Finished work is committed this often, or when this much waits.
const (
	commitInterval = time.Second
	commitBytes    = 16 << 20
)

// Update creates an index, or brings it in step with the sources: images, folders,
// and other indexes to merge. It embeds the files that are new or have changed, and
// drops those that were deleted from the sources' folders or have moved into them.
// However it ends, the index is whole, and the same call goes on from there.
func Update(ctx context.Context, dev *fv.Device, path string, sources []string, o UpdateOptions) (Summary, error) {
	device, err := feature.DeviceOf(dev)
	if err != nil {
		return Summary{}, err
	}
	if o.Shard < 0 || o.Shard >= max(o.Shards, 1) || o.Shards < 0 {
		return Summary{}, fmt.Errorf("there is no shard %d of %d", o.Shard, o.Shards)
	}
	here, err := indexfile.WorkingFolder()
	if err != nil {
		return Summary{}, err
	}
	u := &update{UpdateOptions: o, path: path, here: here, pool: device.Pool()}
	u.OnSkip = func(err error) {
		u.summary.Skipped++
		o.skip(err)
	}
	found := survey(here, sources, u.Monitor)
	if o.Shards > 0 && len(found.indexes) > 0 {
		return Summary{}, fmt.Errorf("%s: an index is merged whole, not in shards", found.indexes[0])
	}
	if err := u.start(ctx, dev, found); err != nil {
		return Summary{}, err
	}
	defer u.embedder.Close()
	for _, other := range found.indexes {
		if err := u.merge(ctx, other); err != nil {
			return u.summary, err
		}
	}
	err = u.embed(ctx, found.part(o.Shard, max(o.Shards, 1)))
	if err == nil {
		for _, im := range found.gone(u.held, o.DropMissing, u.Monitor) {
			u.drop(im)
		}
	}
	// What was embedded before an interrupt is still kept, if the lock is free.
	err = cmp.Or(err, u.commit(ctx))
	return u.summary, err
}

type update struct {
	UpdateOptions
	path, here string
	pool       *parallel.Pool
	hasMoved   bool         // the next commit records the new home
	embedder   *fv.Embedder // the index's own
	model      string       // its SHA-256
	held       map[string]indexfile.Image
	ids        map[string]bool // that are held
	pending    []indexfile.Change
	committed  time.Time
	summary    Summary
}

func (u *update) put(ctx context.Context, im indexfile.Image, vector []int8) error {
	if _, isHeld := u.held[im.Path]; isHeld {
		u.summary.Refreshed++
	} else {
		u.summary.Added++
	}
	if im.ID == "" {
		u.held[im.Path] = im
	} else {
		u.ids[im.ID] = true
	}
	u.pending = append(u.pending, indexfile.Change{Image: im, Vector: vector})
	return u.commitIfDue(ctx)
}

func (u *update) restamp(im indexfile.Image, now filemark.Version) {
	im.Version = now
	u.held[im.Path], u.pending = im, append(u.pending, indexfile.Change{Image: im, Restamp: true})
}

func (u *update) drop(im indexfile.Image) {
	if _, isHeld := u.held[im.Path]; isHeld {
		delete(u.held, im.Path)
		u.summary.Dropped, u.pending = u.summary.Dropped+1, append(u.pending, indexfile.Change{Image: im})
	}
}

func (u *update) commitIfDue(ctx context.Context) error {
	if time.Since(u.committed) < commitInterval && len(u.pending)*u.embedder.Dims() < commitBytes {
		return nil
	}
	return u.commit(ctx)
}

func (u *update) commit(ctx context.Context) error {
	changes := u.pending
	if u.pending = nil; len(changes) == 0 && !u.hasMoved {
		return nil
	}
	rows, err := indexfile.Commit(ctx, u.path, u.model, changes, u.OnWarning)
	if err == nil {
		u.summary.Images, u.committed, u.hasMoved = rows, time.Now(), false
	}
	return err
}

func (u *update) embed(ctx context.Context, paths []string) error {
	files, err := stamped(ctx, u.here, paths)
	if err != nil {
		return err
	}
	if files, err = u.stale(ctx, u.withoutAliases(files)); err != nil {
		return err
	}
	return u.embedSources(ctx, u.embedder, files, func(im indexfile.Image, vector []float32, failure error) error {
		if failure == nil {
			return u.put(ctx, im, toBytes(vector))
		}
		// Only a file that was read, and is no longer an image, loses its row.
		if _, isFileError := errors.AsType[*imagefile.Error](failure); isFileError && !imagefile.IsReadFailure(failure) {
			u.drop(im)
		}
		return nil
	})
}

// merge takes over another index's rows. An id that is held keeps its vector.
func (u *update) merge(ctx context.Context, path string) error {
	if filemark.IsSame(u.path, path) {
		return nil
	}
	r, err := indexfile.Open(ctx, path, u.OnWarning)
	if err != nil {
		return err
	}
	defer r.Close()
	if r.Model != u.model {
		return fmt.Errorf("%s: it was made with another model than %s, so they cannot be merged", path, u.path)
	}
	images, err := r.Images()
	if err != nil {
		return err
	}
	blocks, err := r.Blocks(ctx, nil)
	if err != nil {
		return err
	}
	for row, im := range images {
		if held, isHeld := u.held[im.Path]; isHeld && !supersedes(im, held) || u.ids[im.ID] {
			u.summary.Unchanged++
		} else {
			err = u.put(ctx, im, slices.Clone(blocks[row/r.BlockRows][row%r.BlockRows*r.Dims:][:r.Dims]))
		}
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return u.commit(ctx)
}

// supersedes chooses between two rows for one path: that of the file that is there now, or else that of the later file.
func supersedes(im, held indexfile.Image) bool {
	switch {
	case im.HasMark() && im.Mark == held.Mark:
		return false
	case held.HasMark() && held.IsAt(im.Path):
		return false
	case im.HasMark() && im.IsAt(im.Path):
		return true
	}
	return !im.LooksLike(held.Stamp) && im.Modified >= held.Modified
}
