package detect_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
)

func TestAnAuditListsPlantedErrorsFirst(t *testing.T) {
	set, _ := scenes(t, 36, 1)
	want := map[string]string{}
	spoil := func(image int, fault string) *dataset.Image {
		want[set.Images[image].Path] = fault
		return &set.Images[image]
	}
	im := spoil(0, "missing")
	im.Objects = im.Objects[1:]
	o := &spoil(1, "misnamed").Objects[0]
	o.Class = set.Classes[(slices.Index(set.Classes, o.Class)+1)%len(set.Classes)]
	im = spoil(2, "spurious")
	im.Objects = append(im.Objects, dataset.Object{Class: "house", Box: dataset.Box{X1: 30, Y1: 24}})
	const markup = "<script>alert(1)</script>"
	set.Images[3].Objects[0].Class, set.Classes = markup, nil

	c, warnings := detect.AuditConfig{Config: small(""), ReportDir: t.TempDir()}, ""
	c.OnWarning = func(err error) { warnings += err.Error() + "\n" }
	suspects, err := detect.Audit(t.Context(), openCPU(t, 0), set, c)
	require.NoError(t, err)
	for _, s := range suspects[:min(len(suspects), 8)] {
		if want[s.Image] == s.Fault {
			delete(want, s.Image)
		}
	}
	require.Empty(t, want, "%+v", suspects)
	require.Contains(t, warnings, `too few images have a "`+markup)
	page := string(must(os.ReadFile(filepath.Join(c.ReportDir, "index.html"))))
	require.Contains(t, page, "data:image/jpeg")
	require.NotContains(t, page, markup)
}

func TestAnAuditNeedsThreeDifferentImages(t *testing.T) {
	set, _ := scenes(t, 2, 1)
	set.Images = append(set.Images, set.Images...)
	_, err := detect.Audit(t.Context(), openCPU(t, 0), set, detect.AuditConfig{})
	require.ErrorContains(t, err, "there are 2")
}
