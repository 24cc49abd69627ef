package classify

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/splitname"
)

// Example is an image and its class.
type Example struct {
	Path, Class string
	// Content, unless nil, is read in place of a file. Path is then only its name in results and errors.
	Content *dataset.Content `json:"-"`
}

func (e Example) source() imagefile.Source { return imagefile.Source{Path: e.Path, Content: e.Content} }

// named gives a name to each image in memory that has none.
func named(examples []Example) []Example {
	examples = slices.Clone(examples)
	for i, e := range examples {
		if e.Content != nil {
			examples[i].Path = cmp.Or(e.source().Name(), fmt.Sprint("example ", i))
		}
	}
	return examples
}

// Folder is a dataset with a folder of images for each class, named after it.
type Folder struct {
	Examples []Example
	// Split is the folder that they are from, such as "train", or "" if the dataset has no splits.
	Split string
	// Splits are the dataset's own, by their folders' names, without any that has no classes.
	Splits []string
	// Strays are the images that lie in no class's folder, and are left out.
	Strays []string
}

const wantClasses = "a classifier needs a folder of images for each class"

// OpenFolder lists the images under dir, at any depth. If dir holds splits such as train/
// and test/, it takes one: "train", "test" (or else val/), a folder's name, or "all" of them.
// A dataset with no splits is taken whole, for "train", "test" and "all" alike.
func OpenFolder(dir, split string) (Folder, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return Folder{}, fmt.Errorf("%s: it is a file, and %s", dir, wantClasses)
	}
	l, err := readFolderTree(dir)
	if err != nil {
		return Folder{}, err
	}
	f := Folder{Strays: l.strays}
	for _, s := range l.splits {
		if s.role != "" && len(s.classes) > 0 {
			f.Splits = append(f.Splits, s.name)
		}
	}
	chosen := l.choose(split)
	if len(chosen) == 0 {
		return f, fmt.Errorf("%s: it has no split %q; its folders are %q", dir, split, l.folders[:min(len(l.folders), 10)])
	}
	var names []string
	spell := l.speller()
	for _, s := range chosen {
		if err := f.add(s, spell); err != nil {
			return f, err
		}
		names = append(names, s.name)
	}
	if f.Split = strings.Join(names, "+"); split == "all" && f.Split != "" {
		f.Split = split
	}
	switch {
	case len(f.Examples) > 0:
		return f, nil
	case f.Split != "":
		return f, fmt.Errorf("%s: its split %s has no classes; %s", dir, strings.Join(names, ", "), wantClasses)
	}
	return f, fmt.Errorf("%s: %s", dir, wantClasses)
}

// choose returns the splits that a name stands for.
func (l folderTree) choose(name string) []splitFolder {
	if l.splits[0].name == "" {
		if slices.Contains([]string{splitname.Train, splitname.Trainval, splitname.Test, "all"}, name) {
			return l.splits
		}
		return nil
	}
	var choices [][]splitFolder
	switch name {
	case "all":
		return l.having(splitname.Test, splitname.Val, splitname.Train, splitname.Trainval)
	case splitname.Train, splitname.Trainval:
		choices = append(choices, l.having(splitname.Train), l.having(splitname.Trainval))
	case splitname.Test:
		choices = append(choices, l.having(splitname.Test), l.having(splitname.Val))
	case splitname.Val:
		choices = append(choices, l.having(splitname.Val))
	default:
		return l.where(func(s splitFolder) bool { return strings.EqualFold(s.name, name) })
	}
	for _, splits := range choices {
		labelled := slices.DeleteFunc(slices.Clone(splits), func(s splitFolder) bool { return len(s.classes) == 0 })
		// Beside train, a train_old or train2 is read only by its name.
		if i := slices.IndexFunc(labelled, func(s splitFolder) bool { return strings.EqualFold(s.name, s.role) }); i >= 0 {
			return labelled[i : i+1]
		} else if len(labelled) > 0 {
			return labelled
		}
	}
	return slices.Concat(choices...)
}

// speller names a class as the split for training does, where another split
// differs only in the case of its letters or in what parts its words.
func (l folderTree) speller() func(folder string) string {
	separators := strings.NewReplacer("_", " ", "-", " ")
	key := func(class string) string { return strings.ToLower(strings.TrimSpace(separators.Replace(class))) }
	spellings := map[string][]string{}
	for _, s := range l.having(splitname.Train, splitname.Trainval) {
		for _, c := range s.classes {
			if class := className(c.name); !slices.Contains(spellings[key(class)], class) {
				spellings[key(class)] = append(spellings[key(class)], class)
			}
		}
	}
	return func(folder string) string {
		class := className(folder)
		if known := spellings[key(class)]; len(known) == 1 {
			return known[0]
		}
		return class
	}
}

func className(folder string) string {
	// macOS spells accents apart from their letters, and a model file holds only UTF-8.
	class := norm.NFC.String(folder)
	if !utf8.ValidString(class) {
		return strings.Trim(strconv.Quote(class), `"`)
	}
	return class
}

func (f *Folder) add(s splitFolder, spell func(string) string) error {
	f.Strays = append(f.Strays, s.strays...)
	err := s.err
	for _, c := range s.classes {
		files, walkErr := imagefile.Walk(c.dir)
		err = cmp.Or(err, walkErr)
		class := spell(c.name)
		for _, path := range files {
			if imagefile.IsImage(path) {
				f.Examples = append(f.Examples, Example{Path: path, Class: class})
			}
		}
	}
	return err
}
