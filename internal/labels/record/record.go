// Package record keeps the hidden files that say which labels are pre-labels, and where their images are.
package record

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/outfile"
	"github.com/fishervec/fishervec/internal/labels/parse"
	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/seq"
)

// prelabelRecord is the hidden file in which a prelabel.Writer lists the labels
// that it put in a folder, each with a checksum.
const prelabelRecord = ".fv-labels"

func checksum(content []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(content)) }

// AddPrelabel appends, so that shards can fill one folder.
func AddPrelabel(file string, content []byte) error {
	dir := filepath.Dir(file)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	record, err := os.OpenFile(filepath.Join(dir, prelabelRecord), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(record, "%s %q\n", checksum(content), filepath.Base(file))
	return errors.Join(err, record.Close())
}

// Prelabels reads each folder's record once: the checksums by folder and name. A file that was
// refreshed has several, and any counts, since a refresh may be killed between the record and the file.
type Prelabels map[string]map[string][]string

func (p Prelabels) in(dir string) map[string][]string {
	sums, known := p[dir]
	if !known {
		text, _ := parse.ReadText(filepath.Join(dir, prelabelRecord), parse.MaxListBytes) // most folders have none
		sums = map[string][]string{}
		for _, line := range parse.Lines(text) {
			sum, quoted, _ := strings.Cut(line, " ")
			if name, err := strconv.Unquote(quoted); err == nil {
				sums[name] = append(sums[name], sum)
			}
		}
		p[dir] = sums
	}
	return sums
}

// Has is true of a file that began as pre-labels, though it may have been corrected.
func (p Prelabels) Has(file string) bool { return p.in(filepath.Dir(file))[filepath.Base(file)] != nil }

// HasMost allows for a few labels that were added by hand.
func (p Prelabels) HasMost(files []string) bool { return 2*len(seq.Filter(files, p.Has)) > len(files) }

// IsUnchanged is true of pre-labels that nobody has corrected.
func (p Prelabels) IsUnchanged(file string) bool {
	if !p.Has(file) {
		return false
	}
	content, err := parse.ReadBytes(file, parse.MaxListBytes)
	return err == nil && slices.Contains(p.in(filepath.Dir(file))[filepath.Base(file)], checksum(content))
}

// imageRecord is the hidden file in which a prelabel.Writer lists the folders of
// images that are not under its own.
const imageRecord = ".fv-images"

func readImageRecord(dir string) []string {
	text, _ := parse.ReadText(filepath.Join(dir, imageRecord), parse.MaxConfigBytes) // most datasets have none
	var dirs []string
	for _, line := range parse.Lines(text) {
		dirs = append(dirs, line)
	}
	return dirs
}

// HasImages is true of a folder that records where its images are.
func HasImages(dir string) bool { return paths.IsFile(filepath.Join(dir, imageRecord)) }

// ImageFolders returns the folders of images that dir records.
func ImageFolders(dir string) []string { return recordedFolders(dir, readImageRecord(dir)) }

// recordedFolders turns the lines of root's imageRecord into paths.
func recordedFolders(root string, record []string) []string {
	return seq.Map(record, func(dir string) string {
		if dir = filepath.FromSlash(dir); filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(root, dir)
	})
}

// Images lists the images in the folders that dir records.
func Images(dir string) []string { return ImagesIn(dir, readImageRecord(dir)) }

// ImagesIn lists the images in folders that are written as root's record has them.
func ImagesIn(root string, record []string) (files []string) {
	for _, dir := range recordedFolders(root, record) {
		inside, _ := paths.Children(dir)
		files = append(files, seq.Filter(inside, imagefile.IsImage)...)
	}
	return files
}

// NotCopiedTo leaves out the files whose names are in a tree: they were copied in.
func NotCopiedTo(present, files []string) []string {
	if len(files) == 0 {
		return nil
	}
	own := seq.SetOf(seq.Map(present, filepath.Base))
	return seq.Filter(files, func(file string) bool { return !own[filepath.Base(file)] })
}

// AddImageFolders lists more folders of images in the record of dir.
func AddImageFolders(dir string, imageDirs []string) error {
	recorded := readImageRecord(dir)
	all := seq.Distinct(slices.Concat(recorded, imageDirs))
	if len(all) <= len(recorded) {
		return nil
	}
	return outfile.Write(filepath.Join(dir, imageRecord), func(out io.Writer) error {
		_, err := io.WriteString(out, strings.Join(all, "\n")+"\n")
		return err
	})
}
