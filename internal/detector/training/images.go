package training

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/stored"
	"github.com/fishervec/fishervec/internal/format/imagefile"
)

func digest(sum []byte) string { return hex.EncodeToString(sum[:12]) }

// identity digests everything but the images' bytes.
func (j *Job) identity() string {
	hash := sha256.New()
	// What cannot be encoded cannot be stored, and the first solve says so.
	settings := json.NewEncoder(hash)
	_, _ = settings.Encode(j.Plan), settings.Encode(j.Plan.Architecture)
	fmt.Fprintf(hash, "%d %d %q\n", folderVersion, j.Seed, j.classes)
	if j.Pruning != nil {
		_ = stored.Write(hash, j.Pruning.Model)
	}
	for _, im := range j.images {
		fmt.Fprintf(hash, "%#v\n", im.Objects)
	}
	return digest(hash.Sum(nil))
}

// digestsPath is where the latest solve left the images' digests, so that a shard need read only its own.
func (j *Job) digestsPath() string {
	return filepath.Join(j.WorkDir, "images-"+j.identity(), "digests")
}

func (j *Job) useDigests(digests []string) {
	sum := sha256.Sum256([]byte(j.identity() + strings.Join(digests, "\n")))
	j.folder = &folder{root: j.WorkDir, run: filepath.Join(j.WorkDir, runPrefix+digest(sum[:])), digests: digests}
}

// checkImages reads every image, and finds the run that is theirs.
func (j *Job) checkImages(ctx context.Context) error {
	digests := make([]string, len(j.images))
	step := j.Monitor.Stage("checking images", len(j.images))
	err := j.device.Pool().Try(ctx, len(j.images), func(i int) (err error) {
		defer step()
		// A file that is gone or forbidden is left out of this run. With it back, there is another run.
		digests[i], err = digestImage(j.images[i])
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			j.warn(i, err)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if j.useDigests(digests); j.folder.holdsAnotherRun() {
		j.Monitor.Warn(fmt.Errorf("%s holds a run with other data or settings, which is not reused", j.WorkDir))
	}
	path := j.digestsPath()
	if err := errors.Join(claim(j.folder.run), claim(filepath.Dir(path))); err != nil {
		return err
	}
	return writeWork(path, func(w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(digests, "\n"))
		return err
	})
}

// SourceOf is where an image is read from: its Path need not be a file's.
func SourceOf(im dataset.Image) imagefile.Source {
	return imagefile.Source{Path: im.Path, Content: im.Content}
}

func digestImage(im dataset.Image) (string, error) {
	sum, err := SourceOf(im).Digest()
	if err != nil {
		return "", err
	}
	return digest(sum), nil
}

// readImage calls read on one of the run's images. It is usable unless its
// content is bad, which is a warning. Any other failure ends the step, since
// the next try may succeed, and the model must not lack the image for good.
func (j *Job) readImage(index int, read func(dataset.Image) error) (usable bool, err error) {
	im := j.images[index]
	if j.folder.digests[index] == "" {
		return false, nil
	}
	readErr := read(im)
	now, err := digestImage(im)
	switch {
	case err != nil:
		return false, err
	case imagefile.IsReadFailure(readErr):
		return false, readErr
	case now != j.folder.digests[index]:
		return false, fmt.Errorf("%s has changed since the training began", im.Path)
	case readErr != nil:
		j.warn(index, readErr)
	}
	return readErr == nil, nil
}

func (j *Job) imageSize(index int) (size image.Point, usable bool, err error) {
	usable, err = j.readImage(index, func(im dataset.Image) (err error) {
		size, err = SourceOf(im).Size()
		return err
	})
	return size, usable, err
}

func (j *Job) photo(index int, scale detector.Scale) (p detector.Photo, usable bool, err error) {
	usable, err = j.readImage(index, func(im dataset.Image) (err error) {
		p, err = detector.LoadPhoto(im.LoadReduced, scale)
		return err
	})
	return p, usable, err
}

// warn reports an image that is left out, once however many passes meet it.
func (j *Job) warn(image int, err error) {
	if _, again := j.warned.LoadOrStore(image, true); !again {
		j.Monitor.Warn(fmt.Errorf("left out: %w", err))
	}
}

// proposals runs selective search once for each image.
func (j *Job) proposals(image int, p detector.Photo, a *detector.Architecture) ([]dataset.Box, error) {
	if !a.Selective.Used() {
		return nil, nil
	}
	path := filepath.Join(j.folder.proposals(a), j.folder.digests[image])
	if data, whole := readWork(path); whole {
		boxes := make([]dataset.Box, len(data)/binary.Size(dataset.Box{}))
		_, err := binary.Decode(data, binary.LittleEndian, boxes)
		return boxes, err
	}
	if err := claim(filepath.Dir(path)); err != nil {
		return nil, err
	}
	boxes := a.Propose(p, j.device.Pool())
	return boxes, writeWork(path, func(w io.Writer) error { return binary.Write(w, binary.LittleEndian, boxes) })
}
