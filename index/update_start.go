package index

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/indexfile"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

// start reads the index. It makes one where there is none, or a file that may be replaced.
func (u *update) start(ctx context.Context, dev *fv.Device, found sources) error {
	old, _ := os.Stat(u.path)
	unread := u.read(ctx, dev)
	if unread == nil {
		return nil
	}
	if err := u.checkReplaceable(old, unread, slices.Concat(found.images, found.indexes)); err != nil {
		return err
	}
	if len(found.images)+len(found.indexes) == 0 {
		return fmt.Errorf("no image was found, so %s was not made", u.path)
	}
	if err := u.create(ctx, dev, found.indexes, old); err != nil {
		return err
	}
	return u.read(ctx, dev)
}

// checkReplaceable says why no new index may take the place of old, which is
// nil if nothing was at the path. unread is why that could not be read as one.
func (u *update) checkReplaceable(old fs.FileInfo, unread error, inputs []string) error {
	if old == nil && errors.Is(unread, fs.ErrNotExist) {
		return nil
	}
	isReplaceable := indexfile.IsForeign(unread) || indexfile.IsDamaged(unread) && u.Overwrite
	if !isReplaceable || old == nil || !old.Mode().IsRegular() {
		return unread
	}
	// What is an index is updated, so no file is known as an earlier one here.
	return outfile.Kind{Name: "an index"}.Overwriting(u.Overwrite).Check(inputs, u.path)
}

func checkSameModel(given *fv.Embedder, path, model string) error {
	if given == nil {
		return nil
	}
	if sum, err := given.Fingerprint(); err != nil || sum != model {
		return cmp.Or(err, fmt.Errorf("%s: it was made with another model; leave the model out, or make a new index", path))
	}
	return nil
}

func (u *update) read(ctx context.Context, dev *fv.Device) error {
	r, err := indexfile.Open(ctx, u.path, u.OnWarning)
	if err != nil {
		return err
	}
	defer r.Close()
	images, err := r.Images()
	if err != nil {
		return err
	}
	u.held, u.ids = make(map[string]indexfile.Image, len(images)), map[string]bool{}
	for _, im := range images {
		if im.ID == "" { // An update leaves alone what was added under an id.
			u.held[im.Path] = im
		} else {
			u.ids[im.ID] = true
		}
	}
	if _, err := r.Blocks(ctx, nil); err != nil {
		return err
	}
	u.model, u.summary.Images, u.committed, u.hasMoved = r.Model, r.Rows, time.Now(), r.HasMoved() && r.Rows > 0
	if err := checkSameModel(u.Embedder, u.path, r.Model); err != nil {
		return err
	}
	u.embedder, err = embedderOf(dev, u.path, r)
	return err
}

// create takes the place of old, unless that is nil.
func (u *update) create(ctx context.Context, dev *fv.Device, merged []string, old fs.FileInfo) (err error) {
	e := u.Embedder
	if e == nil {
		if len(merged) > 0 {
			e, err = LoadEmbedder(ctx, dev, merged[0], u.Monitor)
		} else {
			e, err = DefaultEmbedder(dev)
		}
		if err != nil {
			return err
		}
		defer e.Close()
	}
	var model bytes.Buffer
	if err := cmp.Or(checkIndexable(e), e.Write(&model)); err != nil {
		return err
	}
	if old != nil {
		return indexfile.Replace(u.path, old, model.Bytes(), e.Dims())
	}
	return indexfile.Create(u.path, model.Bytes(), e.Dims())
}
