package yolo

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/splitname"
	"github.com/fishervec/fishervec/internal/labels/parse"
	"github.com/fishervec/fishervec/internal/labels/paths"
	"github.com/fishervec/fishervec/internal/labels/problem"
	"github.com/fishervec/fishervec/internal/labels/seq"
	"github.com/fishervec/fishervec/internal/labels/source"
)

var (
	yoloSetting  = regexp.MustCompile(`(?m)^\s*["']?(names|nc)["']?\s*[:=]`)
	absolutePath = regexp.MustCompile(`^(/|~|[A-Za-z]:)`)
)

// IsConfig is true of a data.yaml, and of another YAML or .data file that names classes.
func IsConfig(file string) bool {
	if !paths.HasExtension(file, ".yaml", ".yml", ".data") {
		return false
	}
	text, _ := parse.ReadBytes(file, parse.MaxConfigBytes)
	return filepath.Base(file) == "data.yaml" || yoloSetting.Match(text)
}

// FindConfigured reads the data.yaml or .data file nearest to the root, if any.
func FindConfigured(t source.Tree) (*source.Source, error) {
	places := map[string][]string{}
	configs := seq.Filter(t.Files, IsConfig)
	if len(configs) == 0 {
		return nil, nil
	}
	for _, file := range configs {
		config, _ := ReadConfig(file) // a fault is reported if this one is chosen
		found, _ := config.resolve(file)
		places[file] = seq.Distinct(slices.Collect(maps.Values(found)))
	}
	rank := func(file string) []int {
		isData := filepath.Base(file) == "data.yaml"
		return []int{seq.OneIf(len(places[file]) == 0 && !isData), strings.Count(file, string(filepath.Separator)),
			seq.OneIf(!isData)}
	}
	best := slices.MinFunc(configs, func(a, b string) int { return slices.Compare(rank(a), rank(b)) })
	src, err := FromConfig(t, best)
	others := seq.Filter(configs, func(file string) bool {
		return slices.ContainsFunc(places[file], func(place string) bool { return !slices.Contains(places[best], place) })
	})
	if err == nil && len(others) > 0 {
		src.Problems.Add(problem.AffectsAll, best, "it is read, and not %s, which names other images; give the one that you "+
			"want as the dataset, or each with a --data of its own", problem.Few(others))
	}
	return src, err
}

// existing returns a file or folder, or else the labels of a folder whose images are elsewhere, or "".
func existing(place string) string {
	if paths.IsFile(place) || paths.IsFolder(place) {
		return place
	}
	if labels := paths.LabelFolder(place); paths.IsFolder(labels) {
		return labels
	}
	return ""
}

// resolve finds the paths of a configuration, which may have been written for
// another folder or machine. It returns a place for each path that has one, and
// the originals that it passed over for copies.
func (c Config) resolve(file string) (found map[string]string, originals []string) {
	written := seq.Distinct(append(slices.Concat(slices.Collect(maps.Values(c.Splits))...), c.namesFile))
	dir := filepath.Dir(file)
	base := c.chooseBase(dir, written)

	// Roboflow writes ../train/images for the folder beside its data.yaml.
	upwards := seq.Filter(written, func(p string) bool { return strings.HasPrefix(paths.Slashed(p), "../") })
	inside := func(p string) string {
		return existing(filepath.Join(dir, strings.TrimPrefix(paths.Slashed(p), "../")))
	}
	roboflow := slices.ContainsFunc(upwards, func(p string) bool { return inside(p) != "" })

	found = map[string]string{}
	moved := true // no relative path to a split is right as it stands
	for _, p := range written {
		if roboflow && slices.Contains(upwards, p) && strings.Count(path.Clean(paths.Slashed(p)), "/") <= 2 &&
			paths.FileRole(path.Clean(paths.Slashed(p))) != "" {
			found[p] = inside(p)
		} else if !absolutePath.MatchString(p) {
			if place := existing(filepath.Join(base, paths.Slashed(p))); place != "" {
				found[p], moved = place, moved && p == c.namesFile
			}
		}
	}
	dropped := map[string]string{}
	for _, p := range written {
		_, settled := found[p]
		isAbsolute := absolutePath.MatchString(p)
		if !settled && (moved || p == c.namesFile || isAbsolute && existing(p) == "") {
			found[p], dropped[p] = shorten(p, base, dir)
		}
	}
	guesses := maps.Clone(found)
	for _, p := range written {
		if isMistaken(p, guesses, dropped) {
			found[p] = ""
		}
		if !filepath.IsAbs(p) || existing(p) == "" {
			continue
		}
		if found[p] == "" {
			found[p] = existing(p)
		} else if !filemark.IsSame(found[p], existing(p)) {
			originals = append(originals, p)
		}
	}
	return found, originals
}

// chooseBase returns the one folder that relative paths start from. A copied
// dataset still names its original, so its own folder comes before any outside.
func (c Config) chooseBase(dir string, written []string) string {
	base := filepath.FromSlash(paths.Slashed(c.base))
	bases := []string{filepath.Join(dir, base), dir, filepath.Join(dir, filepath.Base(base))}
	if filepath.IsAbs(base) {
		bases = []string{dir, base, bases[2]}
	} else if !filepath.IsLocal(base) {
		bases[0], bases[1] = bases[1], bases[0]
	}
	for _, base := range bases {
		if slices.ContainsFunc(written, func(p string) bool {
			return p != c.namesFile && !absolutePath.MatchString(p) && existing(filepath.Join(base, paths.Slashed(p))) != ""
		}) {
			return base
		}
	}
	return dir
}

// shorten drops a path's leading folders, short of the split's own, until it is found.
func shorten(written string, bases ...string) (place, dropped string) {
	isSplit := func(name string) bool { return splitname.Of(name) != "" }
	all := strings.Split(path.Clean(paths.Slashed(written)), "/")
	for i := range all {
		names := all[i:]
		if names[0] == "" || names[0] == ".." {
			continue
		}
		for _, base := range bases {
			if place := existing(filepath.Join(base, filepath.Join(names...))); place != "" {
				return place, path.Join(all[:i]...)
			}
		}
		if isSplit(names[0]) && !slices.ContainsFunc(names[1:], isSplit) && len(names) <= 2 {
			break
		}
	}
	return "", ""
}

// isMistaken is true of a path that lost what told it from another split's:
// holdout/images must not become the images that train has.
func isMistaken(p string, found, dropped map[string]string) bool {
	kept := strings.TrimPrefix(strings.TrimPrefix(path.Clean(paths.Slashed(p)), "/"), dropped[p])
	if dropped[p] == "" || found[p] == "" || paths.FileRole(kept) != "" {
		return false
	}
	for other, place := range found {
		if _, nested := paths.Within(found[p], place); nested && place != "" && dropped[other] != dropped[p] {
			return true
		}
	}
	return false
}
