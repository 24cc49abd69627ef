// Package indexfile keeps a model and a vector of bytes for each image in one bbolt file.
//
// Rows are numbered from 0 with no gap: the last takes the place of one that is
// removed. Integers are big-endian. The buckets:
//
//	about    "header": JSON; "checksum": its CRC-32C
//	model    "embedder": a model file
//	vectors  block number: the CRC-32C of the block, then its rows' vectors
//	images   row: the file's [filemark.Version], the vector's CRC-32C, flags, key, and the CRC-32C of
//	         the row's number and all that
//	rows     key: row
//
// An image's key is its path from the header's home if it lies under that, and otherwise its absolute path.
// That of an image with an id of the caller's is a zero byte, which no path has, and the id.
// format1.go has what differed in the first format.
package indexfile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/fishervec/fishervec/internal/format/outfile"
)

const (
	formatName = "fishervec index"
	version    = 2

	// blockBytes of vectors lie together, so that a scan seldom looks anything up and a commit rewrites little.
	blockBytes = 32 << 10
)

// The buckets, and the keys of the first two.
const (
	aboutBucket, headerKey = "about", "header"
	headerSumKey           = "checksum"
	modelBucket, modelKey  = "model", "embedder"
	vectorsBucket          = "vectors"
	imagesBucket           = "images"
	rowsBucket             = "rows"
)

var (
	errNotIndex = errors.New("it is not a fishervec index")
	errDamaged  = errors.New("the index is damaged; delete it and index the images again")
)

// IsForeign says whether an error means that a file is no index.
func IsForeign(err error) bool { return errors.Is(err, errNotIndex) }

// IsDamaged says whether an error means that an index cannot be trusted.
func IsDamaged(err error) bool { return errors.Is(err, errDamaged) }

// Header describes an index.
type Header struct {
	Format    string `json:"format"`
	Version   int    `json:"format_version"`
	Model     string `json:"model"` // the SHA-256 of its file
	Dims      int    `json:"dims"`
	BlockRows int    `json:"block_rows"`
	Rows      int    `json:"rows"`
	Home      string `json:"home"`
}

// CheckModel takes the SHA-256 of the model that the index had when it was first read.
func (h Header) CheckModel(model string) error {
	if h.Model != model {
		return errors.New("it has been replaced by an index of another model")
	}
	return nil
}

// BlockRows is how many vectors of that length a block holds.
func BlockRows(dims int) int { return max(1, blockBytes/dims) }

// Is says whether a path is named like an index, or is a file that starts like one.
func Is(path string) bool {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return false
	}
	return strings.EqualFold(filepath.Ext(path), ".index") || startsLikeIndex(path)
}

func startsLikeIndex(path string) bool {
	const boltMagic, boltMagicAt = 0xed0cdaed, 16
	return outfile.HasAt(path, boltMagicAt, string(binary.NativeEndian.AppendUint32(nil, boltMagic)))
}

// file is one transaction on an open index.
type file struct {
	Header
	path string
	db   *bbolt.DB
	tx   *bbolt.Tx

	written  time.Time
	revision revision
	move
}

// patience is how long a lock is waited for in silence. A commit takes less.
const patience = 2 * time.Second

// open waits for the lock, which readers share, and tells waiting if that takes long.
func open(ctx context.Context, path string, writable bool, waiting func(error)) (f *file, err error) {
	f = &file{path: path}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, f.named(err)
	case !info.Mode().IsRegular() || info.Size() == 0:
		return nil, f.named(errNotIndex)
	}
	options := &bbolt.Options{ReadOnly: !writable, Timeout: 200 * time.Millisecond, OpenFile: func(name string, flag int, mode fs.FileMode) (*os.File, error) {
		return os.OpenFile(name, flag&^os.O_CREATE, mode)
	}}
	for start := time.Now(); ; {
		err = f.guard(func() (err error) {
			if f.db, err = bbolt.Open(path, 0, options); err != nil {
				return err
			}
			return f.begin(writable)
		})
		if !errors.Is(err, bolterrors.ErrTimeout) {
			break
		}
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if waiting != nil && time.Since(start) > patience {
			waiting(fmt.Errorf("%s: waiting for another program, which has the index open", path))
			waiting = nil
		}
	}
	if f.db == nil && !errors.Is(err, fs.ErrPermission) && !startsLikeIndex(path) {
		err = f.named(errNotIndex)
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *file) begin(writable bool) (err error) {
	f.db.AllocSize = blockBytes // the file grows by what it needs, not by doubling
	if f.tx, err = f.db.Begin(writable); err != nil {
		return err
	}
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	if f.written = info.ModTime(); info.Size() < f.tx.Size() {
		return fmt.Errorf("the file is cut off: %w", errDamaged)
	}
	if err := f.readHeader(); err != nil {
		return err
	}
	f.revision, err = revisionOf(f.path, f.db.Info().PageSize)
	if err := cmp.Or(err, f.findHome()); err != nil || !writable {
		return err
	}
	return f.migrate()
}

func (f *file) readHeader() error {
	about := f.bucket(aboutBucket)
	if about == nil {
		return errNotIndex
	}
	header, sum := about.Get([]byte(headerKey)), about.Get([]byte(headerSumKey))
	switch {
	case json.Unmarshal(header, &f.Header) != nil, sum != nil && !bytes.Equal(sum, storedChecksum(header)):
		return errDamaged
	case f.Format != formatName:
		return errNotIndex
	case f.Version > version:
		return fmt.Errorf("its format version %d is newer than this release reads (%d); upgrade fishervec", f.Version, version)
	case f.Version < 1 || (f.Version == 1) != (sum == nil):
		return errDamaged
	case f.Dims < 1 || f.BlockRows < 1 || f.Rows < 0 || int64(f.Rows) > f.tx.Size()/int64(f.Dims):
		return errDamaged
	}
	return nil
}

func (f *file) close() error {
	if f.tx != nil {
		_ = f.tx.Rollback() // it fails only after a commit
	}
	if f.db == nil {
		return nil
	}
	return f.named(f.db.Close())
}

func (f *file) bucket(name string) *bbolt.Bucket { return f.tx.Bucket([]byte(name)) }

// guard names the file in an error. bbolt trusts its pages, so damage to them shows as a panic or a fault.
func (f *file) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = f.named(errDamaged)
		}
	}()
	return f.named(use())
}

func (f *file) named(err error) error {
	switch system, isSystem := errors.AsType[*fs.PathError](err); {
	case err == nil:
		return nil
	case isSystem:
		err = system.Err
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum):
		err = errDamaged
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

func number(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
