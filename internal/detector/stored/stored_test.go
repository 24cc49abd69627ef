package stored

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/feature/descriptors"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

func TestEachOldFileIsTheSameModelInTheNewestVersion(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(fixture.Own(t, "v1")), "v[12]", "detector-*.safetensors"))
	require.NoError(t, err)
	require.Len(t, paths, 8)
	for _, path := range paths {
		f, err := modelfile.Open(path, modelfile.Detector)
		require.NoError(t, err)
		old, err := Read(f, descriptors.Known())
		require.NoError(t, err)

		var same, newest bytes.Buffer
		require.NoError(t, HeaderOf(f).Write(&same, old))
		original, err := os.ReadFile(path)
		require.NoError(t, err)
		require.True(t, bytes.Equal(original, same.Bytes()), path)

		require.NoError(t, Write(&newest, old))
		f, err = modelfile.Parse(path, newest.Bytes(), modelfile.Detector)
		require.NoError(t, err)
		require.Equal(t, version, f.Version)
		again, err := Read(f, descriptors.Known())
		require.NoError(t, err)
		require.Equal(t, old, again, path)
	}
}

func TestInconsistentFilesAreRefusedByName(t *testing.T) {
	path := fixture.Own(t, "v1", "detector-pruned.safetensors")
	cascade, err := Open(fixture.Own(t, "v2", "detector-default.safetensors"))
	require.NoError(t, err)
	for want, spoil := range map[string]func(*detector.Model){
		"grid is 0":                  func(m *detector.Model) { m.Grid = 0 },
		"does not have the shape":    func(m *detector.Model) { m.Channels[0].Components++ },
		"class.0.kept":               func(m *detector.Model) { m.Grid++ },
		"two classes are named":      func(m *detector.Model) { m.Classes[1].Name = m.Classes[0].Name },
		"the number of classes is 0": func(m *detector.Model) { m.Classes = nil },
		"the number of channels":     func(m *detector.Model) { m.Channels = nil },
		"a window shape's side":      func(m *detector.Model) { m.Selective.Shapes[0][1] = 0 },
		"no other windows": func(m *detector.Model) {
			m.Selective.Proposals, m.Selective.ShapeWindows = 0, 0
		},
		"its side needs a limit": func(m *detector.Model) { m.LongestSide = 0 },
		"needs a pyramid":        func(m *detector.Model) { m.Dense = cascade.Dense },
		"a class's least side":   func(m *detector.Model) { m.Pyramid = cascade.Pyramid },
		"there is no template":   func(m *detector.Model) { m.Template = "other" },
		"class.3.weights": func(m *detector.Model) {
			m.Classes = append(m.Classes, detector.Class{Slope: 1, Locator: m.Classes[0].Locator})
		},
	} {
		f, err := modelfile.Open(path, modelfile.Detector)
		require.NoError(t, err)
		m, err := Read(f, descriptors.Known())
		require.NoError(t, err)
		spoil(m)
		f.Version = version
		f.Settings, err = json.Marshal(settings{m.Architecture, m.Classes, m.Shared, m.Provenance})
		require.NoError(t, err)
		_, err = Read(f, descriptors.Known())
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, path)
	}
}

func TestAnUnknownSettingIsRefused(t *testing.T) {
	for _, name := range []string{"v2/detector-default.safetensors", "v3/detector-default.safetensors"} {
		f, err := modelfile.Open(fixture.Own(t, name), modelfile.Detector)
		require.NoError(t, err)
		f.Settings = bytes.Replace(f.Settings, []byte(`"grid"`), []byte(`"new":1,"grid"`), 1)
		_, err = Read(f, descriptors.Known())
		require.ErrorContains(t, err, `unknown field "new"`)
	}
}
