package indexfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.etcd.io/bbolt"
)

// Create puts an empty index at path, whole or not at all. If another program was quicker, its file stays.
func Create(path string, model []byte, dims int) error {
	return create(path, model, dims, func(temporary string) error {
		if err := os.Link(temporary, path); err == nil || errors.Is(err, fs.ErrExist) {
			return nil
		}
		return os.Rename(temporary, path) // the file system has no links
	})
}

// Replace is Create in the place of that regular file, to which path may be a link.
func Replace(path string, old fs.FileInfo, model []byte, dims int) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return create(target, model, dims, func(temporary string) error {
		if now, err := os.Stat(target); err == nil && !os.SameFile(now, old) {
			return nil
		}
		_ = os.Chmod(temporary, old.Mode().Perm()) // some file systems have no permissions
		return os.Rename(temporary, target)
	})
}

func create(path string, model []byte, dims int, place func(temporary string) error) error {
	f := &file{path: path, Header: Header{Format: formatName, Version: version, Model: digest(model), Dims: dims, BlockRows: BlockRows(dims)}}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return f.named(err)
	}
	temporary := filepath.Join(filepath.Dir(path), ".fv-"+rand.Text()+".tmp")
	defer os.Remove(temporary)
	db, err := bbolt.Open(temporary, 0o666, nil)
	if err != nil {
		return f.named(err)
	}
	db.AllocSize = blockBytes
	err = db.Update(func(tx *bbolt.Tx) error {
		f.tx = tx
		for _, name := range []string{aboutBucket, modelBucket, vectorsBucket, imagesBucket, rowsBucket} {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return cmp.Or(f.bucket(modelBucket).Put([]byte(modelKey), model), f.putHeader())
	})
	if err := cmp.Or(err, db.Close()); err != nil {
		return f.named(err)
	}
	return f.named(place(temporary))
}

func (f *file) putHeader() error {
	header, err := json.Marshal(f.Header)
	about := f.bucket(aboutBucket)
	return cmp.Or(err, about.Put([]byte(headerKey), header), about.Put([]byte(headerSumKey), storedChecksum(header)))
}

// Change gives an image a vector, or removes it if Vector is nil.
type Change struct {
	Image
	Vector []int8
	// Restamp, in place of either, gives the image's version to its row, unless that now has another mark.
	Restamp bool
}

// Commit makes all the changes or none, to an index of the model with that
// SHA-256, and returns its number of rows. It holds the lock only meanwhile.
func Commit(ctx context.Context, path, model string, changes []Change, waiting func(error)) (rows int, err error) {
	w, err := Begin(ctx, path, model, waiting)
	if err != nil {
		return 0, err
	}
	err = w.Commit(changes)
	return w.Rows, errors.Join(err, w.Close())
}

// Writer is [Commit] in steps. It holds the lock until it is closed.
type Writer struct {
	*file
	blocks    map[int][]int8 // those that change
	placed    map[int]Image  // by row
	committed roots
}

// Begin waits for the lock.
func Begin(ctx context.Context, path, model string, waiting func(error)) (*Writer, error) {
	f, err := open(ctx, path, true, waiting)
	if err != nil {
		return nil, err
	}
	if err := f.CheckModel(model); err != nil {
		return nil, errors.Join(f.named(err), f.close())
	}
	return &Writer{file: f, blocks: map[int][]int8{}, placed: map[int]Image{}}, nil
}

// Close lets go of the lock.
func (w *Writer) Close() error { return w.close() }

// Has says whether an image has a row. Damage counts as one, so that the commit reports it.
func (w *Writer) Has(im Image) (has bool) {
	err := w.guard(func() error {
		has = slices.ContainsFunc(w.keys(im), func(key string) bool { return w.bucket(rowsBucket).Get([]byte(key)) != nil })
		return nil
	})
	return has || err != nil
}

// Commit makes all the changes or none. Call it once.
func (w *Writer) Commit(changes []Change) error {
	return w.guard(func() error {
		w.bucket(imagesBucket).FillPercent, w.bucket(rowsBucket).FillPercent = 1, 0.9 // most rows are appended
		for _, c := range changes {
			if err := w.apply(c); err != nil {
				return err
			}
		}
		if err := w.store(); err != nil {
			return err
		}
		w.committed, _ = readRoots(w.path, w.revision.pageSize) // The commit stands, even if they cannot be read.
		return nil
	})
}

func (w *Writer) apply(c Change) error {
	if c.Vector != nil && len(c.Vector) != w.Dims {
		return fmt.Errorf("its vectors have %d numbers, not %d", w.Dims, len(c.Vector))
	}
	for _, key := range w.keys(c.Image) {
		if err := w.restampOrRemove(key, c); err != nil {
			return err
		}
	}
	if c.Vector == nil {
		return nil
	}
	i := w.Rows / w.BlockRows
	if err := w.load(i); err != nil {
		return err
	}
	w.blocks[i] = append(w.blocks[i], c.Vector...)
	w.Rows++
	return w.putRecord(w.Rows-1, w.recordOf(c.Image, c.Vector))
}

func (w *Writer) restampOrRemove(key string, c Change) error {
	stored := w.bucket(rowsBucket).Get([]byte(key))
	if stored == nil {
		return nil
	}
	row := int(binary.BigEndian.Uint64(stored))
	switch r, err := w.record(row); {
	case err != nil || r.key != key:
		return errDamaged
	case !c.Restamp:
		return w.remove(row, key)
	case r.Mark == c.Mark || !r.HasMark():
		r.Version = c.Version
		return w.putRecord(row, r)
	}
	return nil
}

func (w *Writer) putRecord(row int, r record) error {
	w.placed[row] = w.imageOf(r)
	return cmp.Or(w.bucket(imagesBucket).Put(number(row), r.encode(row)), w.bucket(rowsBucket).Put([]byte(r.key), number(row)))
}

func (w *Writer) remove(row int, key string) error {
	last := w.Rows - 1
	moved, err := w.record(last)
	if err := cmp.Or(err, w.load(row/w.BlockRows), w.load(last/w.BlockRows)); err != nil {
		return err
	}
	end := w.blocks[last/w.BlockRows]
	copy(w.blocks[row/w.BlockRows][row%w.BlockRows*w.Dims:], end[len(end)-w.Dims:])
	w.blocks[last/w.BlockRows] = end[:len(end)-w.Dims]
	w.Rows--
	return cmp.Or(w.putRecord(row, moved), w.bucket(imagesBucket).Delete(number(last)), w.bucket(rowsBucket).Delete([]byte(key)))
}

func (w *Writer) load(i int) error {
	if _, loaded := w.blocks[i]; loaded || i*w.BlockRows >= w.Rows {
		return nil
	}
	vectors, err := w.vectorsOf(i, w.bucket(vectorsBucket).Get(number(i)))
	w.blocks[i] = slices.Clone(vectors)
	return err
}

func (w *Writer) store() error {
	vectors := w.bucket(vectorsBucket)
	for _, i := range slices.Sorted(maps.Keys(w.blocks)) {
		var err error
		if block := recast[byte](w.blocks[i]); len(block) == 0 {
			err = vectors.Delete(number(i))
		} else {
			err = vectors.Put(number(i), append(storedChecksum(block), block...))
		}
		if err != nil {
			return err
		}
	}
	if err := w.putHeader(); err != nil {
		return err
	}
	return w.tx.Commit()
}
