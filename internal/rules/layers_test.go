package rules

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const (
	module     = "github.com/fishervec/fishervec/"
	moduleRoot = "../.."
)

// layers lists folders from the top down. A package imports from its own layer and those below.
var layers = [][]string{
	{"cmd", "bench", "internal/rules", "gpu/internal/endtoend"},
	{"serve", "internal/checkup"},
	{"detect", "classify", "index"},
	{"internal/report"},
	{"internal/detector"},
	{"dataset", "fv"},
	{"internal/labels"},
	{"cpu", "gpu"},
	{"internal/feature"},
	{"internal/learn"},
	{"internal/format"},
	{"internal/compute", "internal/builtin"},
	{"internal/geom"},
}

// testHelpers may be imported by any test: a device to run on, and generated scenes.
var testHelpers = []string{"cpu", "internal/report/synthetic"}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(folders []string) bool { return within(pkg, folders...) })
}

// layerFaults reads every Go file whatever its build constraints, so one run covers all tags and platforms.
func layerFaults(tree fs.FS) (faults []string, err error) {
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name != "." && entry.Name()[0] == '.' || entry.Name() == "testdata" || within(name, "build", "dist")):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err == nil {
			var found []string
			found, err = fileFaults(name, source)
			faults = append(faults, found...)
		}
		return err
	})
	return faults, err
}

func fileFaults(name string, source []byte) (faults []string, err error) {
	layer := layerOf(path.Dir(name))
	if layer < 0 {
		return []string{name + " is in no layer"}, nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		if err != nil {
			return nil, err
		}
		imported, own := strings.CutPrefix(imported, module)
		if !own || strings.HasSuffix(name, "_test.go") && slices.Contains(testHelpers, imported) {
			continue
		}
		if layerOf(imported) < layer {
			faults = append(faults, fmt.Sprintf("%s imports %s, which is above it", name, imported))
		}
	}
	return faults, nil
}

func TestImportsPointDown(t *testing.T) {
	require.FileExists(t, path.Join(moduleRoot, "go.mod"))
	faults, err := layerFaults(os.DirFS(moduleRoot))
	require.NoError(t, err)
	require.Empty(t, faults)
}

func TestAnImportThatPointsUpIsFound(t *testing.T) {
	importing := func(pkg string) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, "//go:build cuda\n\npackage p\n\nimport _ %q\n", module+pkg)}
	}
	faults, err := layerFaults(fstest.MapFS{
		"fv/down.go":                      importing("gpu"),
		"gpu/up.go":                       importing("fv"),
		"internal/learn/gmm/device.go":    importing("cpu"),
		"internal/learn/gmm/gmm_test.go":  importing("cpu"),
		"internal/learn/gmm/up_test.go":   importing("dataset"),
		"internal/learning/unassigned.go": importing("cpu"),
	})
	require.NoError(t, err)
	require.Equal(t, []string{
		"gpu/up.go imports fv, which is above it",
		"internal/learn/gmm/device.go imports cpu, which is above it",
		"internal/learn/gmm/up_test.go imports dataset, which is above it",
		"internal/learning/unassigned.go is in no layer",
	}, faults)
}
