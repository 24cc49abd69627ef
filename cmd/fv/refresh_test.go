package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPrelabelsAreCountedAndRefreshed(t *testing.T) {
	const corrected, untouched = "photos/scene0001.xml", "photos/scene0002.xml"
	inScenes(t, 4)
	require.NoError(t, os.CopyFS("photos", os.DirFS("set/JPEGImages")))
	label := strings.Fields("detect --model model --format voc-xml --out photos photos")
	requireExit(t, 0, label...)
	require.NoError(t, os.WriteFile(corrected, []byte(contents(t, "set/Annotations/scene0001.xml")), 0o600))
	mine, theirs := contents(t, corrected), contents(t, untouched)

	require.Len(t, resultOf[datasetSummary](t, "info", "photos", "--json").Prelabelled, 3)
	for _, line := range []string{
		"eval --model model", "train --preset fast --components 2 --pca-dims 8 --rounds 1 --max-side 96 --out new",
	} {
		_, stderr := requireExit(t, 0, strings.Fields(line+" --data photos --split all")...)
		require.Contains(t, stderr, "3 of the 4 images have pre-labels that nobody has changed")
	}

	_, stderr := requireExit(t, 0, append(label, "--threshold", "0", "--refresh")...)
	require.Contains(t, stderr, "1 of 4 images")
	require.Equal(t, mine, contents(t, corrected))
	require.NotEqual(t, theirs, contents(t, untouched))
	requireExit(t, 2, "detect", "--model", "model", "--refresh", "photos")
}
