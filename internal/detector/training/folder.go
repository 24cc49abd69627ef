package training

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

// folderVersion goes up when a release would write other files for the same inputs.
const folderVersion = 7

const (
	runPrefix = "run-"
	// markName is in each folder that a job made. No other is written in or deleted.
	markName = "made-by-fishervec"
	lockName = "fishervec.lock"
)

// folder names a job's files. Every name holds a digest of all that the file
// depends on, so what was made from other data or settings is never found.
type folder struct {
	root, run string
	digests   []string // of each image file; empty for one that could not be read
	verified  sync.Map // of paths
}

func (f *folder) model(s stage) string      { return filepath.Join(f.run, s.model+".model") }
func (f *folder) shardCount(s stage) string { return filepath.Join(f.run, s.pass+".shards") }

func (f *folder) examples(s stage, image int) string {
	return filepath.Join(f.run, s.pass, strconv.Itoa(image))
}

func (f *folder) proposals(a *detector.Architecture) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %+v %+v", folderVersion, a.Scale, a.Selective))
	return filepath.Join(f.root, "proposals-"+digest(sum[:]))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isOurs(dir string) bool { return exists(filepath.Join(dir, markName)) }

// claim makes a folder, or takes one that a job made.
func claim(dir string) error {
	if isOurs(dir) {
		return nil
	}
	return outfile.Write(filepath.Join(dir, markName), func(io.Writer) error { return nil })
}

func (f *folder) holdsAnotherRun() bool {
	entries, _ := os.ReadDir(f.root) // A folder that is not there holds no earlier run.
	return !exists(f.run) && slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return strings.HasPrefix(e.Name(), runPrefix) && isOurs(filepath.Join(f.root, e.Name()))
	})
}

// lock keeps other trainings out of a work folder. The steps of a training in shards share it.
func lock(dir string, shared bool, warn func(error)) (unlock func(), err error) {
	path := filepath.Join(dir, lockName)
	if err := outfile.Check(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	file := flock.New(path, flock.SetPermissions(0o666))
	try := file.TryLock
	if shared {
		try = file.TryRLock
	}
	if taken, err := try(); err != nil {
		warn(fmt.Errorf("%s cannot be locked, so run no other training in it: %w", dir, err))
	} else if !taken {
		return nil, fmt.Errorf("another training is running in %s; wait for it, or give this one another output", dir)
	}
	return func() { _ = file.Close() }, nil
}

// RemoveFolder deletes what jobs wrote in a work folder, and the folder too if nothing else is in it.
// It leaves one that another training has taken.
func RemoveFolder(dir string) error {
	unlock, err := lock(dir, false, func(error) {})
	if err != nil {
		return nil
	}
	entries, err := os.ReadDir(dir)
	left := len(entries) - 1
	for _, e := range entries {
		if path := filepath.Join(dir, e.Name()); e.IsDir() && isOurs(path) {
			err = errors.Join(err, os.RemoveAll(path))
			left--
		}
	}
	unlock()
	if err = errors.Join(err, os.Remove(filepath.Join(dir, lockName))); err != nil || left > 0 {
		return err
	}
	return os.Remove(dir)
}
