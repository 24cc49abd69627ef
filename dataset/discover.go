package dataset

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/fishervec/fishervec/internal/imagefile"
)

// tree is the files in and under a dataset's folder.
type tree struct {
	root   string
	files  []string
	chosen *gallery // the images, if the user said where they are
}

func (t tree) relative(file string) string {
	if relative, err := filepath.Rel(t.root, file); err == nil {
		return relative
	}
	return file
}

func discover(path, _ string) (*source, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	files, err := imagefile.Walk(path)
	if err != nil {
		return nil, err
	}
	t := tree{root: filepath.Clean(path), files: files}
	if xml := vocLabels(files); len(xml) > 0 {
		return t.vocSource(xml, t.vocLists()), nil
	}
	return nil, errors.New("found no annotations")
}
