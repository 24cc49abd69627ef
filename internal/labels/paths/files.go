package paths

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"github.com/fishervec/fishervec/internal/format/imagefile"
)

// IsFile follows links.
func IsFile(file string) bool {
	info, err := os.Stat(file)
	return err == nil && !info.IsDir()
}

// IsFolder follows links.
func IsFolder(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.IsDir()
}

// Children lists one folder. It serves searches outside the dataset, where a
// folder that cannot be read is none of ours.
func Children(dir string) (files, dirs []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch child := filepath.Join(dir, entry.Name()); {
		case imagefile.IsClutter(entry.Name()):
		case imagefile.IsFolder(dir, entry):
			dirs = append(dirs, child)
		default:
			files = append(files, child)
		}
	}
	return files, dirs
}

// SameBytes is false if a file cannot be opened.
func SameBytes(a, b string) bool {
	var files [2]*os.File
	for i, name := range []string{a, b} {
		var err error
		if files[i], err = os.Open(name); err != nil {
			return false
		}
		defer files[i].Close()
	}
	var chunkA, chunkB [1 << 12]byte
	for {
		n, err := io.ReadFull(files[0], chunkA[:])
		m, _ := io.ReadFull(files[1], chunkB[:])
		if same := bytes.Equal(chunkA[:n], chunkB[:m]); !same || err != nil {
			return same
		}
	}
}

// WorkingDir makes many paths absolute for one question to the system.
type WorkingDir string

// GetWorkingDir asks the system.
func GetWorkingDir() WorkingDir {
	dir, _ := os.Getwd() // without it, paths are compared as they are written
	return WorkingDir(dir)
}

// Absolute also cleans the path.
func (w WorkingDir) Absolute(file string) string {
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return filepath.Join(string(w), file)
}
