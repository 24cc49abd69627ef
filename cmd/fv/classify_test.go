package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/internal/report/synthetic"
)

func TestAClassifierSaysNoneOfThese(t *testing.T) {
	inScenes(t, 6)
	require.NoError(t, synthetic.Write("more", 0, 6, 120, 8))
	require.NoError(t, os.Mkdir("kinds", 0o700))
	require.NoError(t, os.CopyFS("kinds/a", os.DirFS("set/JPEGImages")))
	require.NoError(t, os.CopyFS("kinds/b", os.DirFS("more/JPEGImages")))
	require.NoError(t, os.WriteFile("black.pgm", append([]byte("P5 64 64 255\n"), make([]byte, 64*64)...), 0o600))
	requireExit(t, 0, strings.Fields("train --task classify --data kinds --components 4 --pca-dims 8 --out m")...)

	for line, want := range map[string]bool{
		"black.pgm --draw drawn --heatmap": true, "black.pgm --threshold 0": false, firstScene: false,
	} {
		r := resultOf[classify.Result](t, strings.Fields("classify --model m "+line)...)
		require.Equal(t, want, r.NoneOfThese, line)
	}
	e := resultOf[classify.Evaluation](t, strings.Fields("eval --data kinds --model m --threshold 1 --report r --json")...)
	require.Equal(t, 1.0, e.NoneOfThese.Own)
	require.Contains(t, contents(t, "r/index.html"), "under 1.")

	requireExit(t, 2, "classify", "--model", "m", "--threshold", "2", firstScene)
	_, stderr := requireExit(t, 2, "classify", "--model", "classifier", "--threshold", "0.1", firstScene)
	require.Contains(t, stderr, "train it again")
}
