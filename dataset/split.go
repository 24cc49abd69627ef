package dataset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// role is what a split is for, under its usual name.
type role string

const (
	noRole       role = ""
	roleTrain    role = "train"
	roleVal      role = "val"
	roleTrainval role = "trainval"
	roleTest     role = "test"
)

// roleOf knows names such as "valid", "Training" and "train2017".
func roleOf(name string) role {
	switch strings.TrimRight(strings.ToLower(name), "0123456789_- ") {
	case "train", "training":
		return roleTrain
	case "val", "valid", "validation":
		return roleVal
	case "trainval":
		return roleTrainval
	case "test", "testing":
		return roleTest
	}
	return noRole
}

// folderRole reads train/a.jpg, images/train/a.jpg and train/images/a.jpg.
func folderRole(file string) role { return lastRole(folders(file)) }

func lastRole(dirs []string) role {
	for _, dir := range slices.Backward(dirs[max(0, len(dirs)-2):]) {
		if r := roleOf(dir); r != noRole {
			return r
		}
	}
	return noRole
}

// fileRole also reads names such as instances_val2017.json and cat_train.txt.
func fileRole(file string) role {
	words := strings.FieldsFunc(filepath.Base(file), func(r rune) bool { return !unicode.IsLetter(r) })
	for _, word := range slices.Backward(words) {
		if r := roleOf(word); r != noRole {
			return r
		}
	}
	return folderRole(file)
}

// part is one split of a dataset, or, without a name, images that are in none.
type part struct {
	name    string
	role    role
	samples func() ([]sample, error)
}

func ready(samples []sample) func() ([]sample, error) {
	return func() ([]sample, error) { return samples, nil }
}

// byFolder splits samples by the folders that their labels are in.
func (t tree) byFolder(samples []sample) []part {
	groups := map[role][]sample{}
	for _, s := range samples {
		r := noRole
		for _, dir := range folders(t.relative(s.label)) {
			if r == noRole {
				r = roleOf(dir)
			}
		}
		groups[r] = append(groups[r], s)
	}
	var parts []part
	for _, r := range []role{roleTrain, roleVal, roleTrainval, roleTest, noRole} {
		if len(groups[r]) > 0 {
			parts = append(parts, part{string(r), r, ready(groups[r])})
		}
	}
	return parts
}

func splitNames(parts []part) []string {
	var names []string
	for _, p := range parts {
		if p.name != "" {
			names = append(names, p.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// choose returns the parts that stand for a split under other names, and a
// note that says so.
func choose(parts []part, split string) (chosen []part, note string) {
	having := func(roles ...role) []part {
		return filter(parts, func(p part) bool { return slices.Contains(roles, p.role) })
	}
	var preferences [][]part
	switch roleOf(split) {
	case roleTrain:
		preferences = [][]part{having(roleTrain), having(roleTrainval)}
	case roleTrainval:
		preferences = [][]part{having(roleTrainval), having(roleTrain)}
		if len(having(roleTest)) > 0 && len(having(roleTrain)) > 0 {
			preferences[1] = having(roleTrain, roleVal) // val is not needed for testing
		}
	case roleTest:
		preferences = [][]part{having(roleTest), having(roleVal)}
	case roleVal:
		preferences = [][]part{having(roleVal), having(roleTest)}
	}
	for _, chosen := range preferences {
		if len(chosen) > 0 {
			return chosen, fmt.Sprintf("the dataset has no split named %s: using %s", split, some(splitNames(chosen)))
		}
	}
	return nil, ""
}

// holdOut returns one side of a seeded split that keeps a fifth for testing.
// It goes by the images' names, so it is the same on every machine and for
// every export of the same images.
func holdOut(samples []sample, side role, seed uint64) (kept []sample, note string) {
	ranks := make([][sha256.Size]byte, len(samples))
	order := make([]int, len(samples))
	for i, s := range samples {
		ranks[i], order[i] = sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, stem(s.name))), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return bytes.Compare(ranks[a][:], ranks[b][:]) })
	held := min(max(1, (len(samples)+2)/5), len(samples)-1)
	if side == roleTest || side == roleVal {
		order = order[:held]
		note = fmt.Sprintf("the dataset has no test split: using the %d of %d images that are held out (seed %d)", held, len(samples), seed)
	} else {
		order = order[held:]
		note = fmt.Sprintf("the dataset has no test split: holding out %d of %d images for testing (seed %d)", held, len(samples), seed)
	}
	slices.Sort(order)
	for _, i := range order {
		kept = append(kept, samples[i])
	}
	return kept, note + `; the split "all" takes every image`
}
