package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/compute/fixture"
)

// writer is a command line, and the files under "out" that it writes. Those of one kind may replace each other's.
type writer struct{ kind, commandLine, files string }

func writers() []writer {
	const train = " --data set --split test --components 2 --pca-dims 8 "
	return []writer{
		{"lines", "detect --model model set --out out/a", "a"},
		{"lines", "detect --model model set --threshold 1 --out out/a", "a"},
		{"coco", "detect --model model --data set --format coco --out out/a", "a"},
		{"coco", "detect --model model --data set --format coco --threshold 1 --out out/a", "a"},
		{"voc", "detect --model model --data set --format voc --out out", "comp3_det_test_tree.txt"},
		{"drawing", "detect --model model set --draw out", "scene0001.png"},
		{"drawing", "classify --model classifier set --draw out", "scene0001.png"},
		{"sheet", "search --model embedder " + firstScene + " --in set --sheet out/scene0001.png", "scene0001.png"},
		{"sheet", "duplicates set twin.jpg --sheet out/scene0001.png", "scene0001.png"},
		{"sheet", "duplicates set twin.jpg --sheet out/a.jpg", "a.jpg"},
		{"mistakes", "eval --model model --data set --report out", "index.html report.json"},
		{"audit", "eval --audit --preset fast --data set --split test --report out", "index.html report.json"},
		{"explanation", "explain --model model --data set --rescored 1 --out out", "index.html report.json"},
		{"vectors", "embed --model embedder set --out out/a.npy", "a.npy a.names.txt"},
		{"embedder", "learn set --components 2 --scales 1 --samples 500 --out out/a", "a"},
		{"embedder", "import gmm.npz --out out/a", "a"},
		{"index", "index --model embedder set --out out/a", "a"},
		{"detector", "train" + train + "--preset fast --rounds 1 --out out/a", "a"},
		{"classifier", "train --task classify --data classes --components 2 --pca-dims 8 --out out/a", "a"},
	}
}

func TestOnlyAnEarlierOutputOfTheSameKindIsReplaced(t *testing.T) {
	mixture := contents(t, fixture.Own(t, "imported", "gmm.npz"))
	inScenes(t, 6)
	require.NoError(t, os.WriteFile("gmm.npz", []byte(mixture), 0o600))
	require.NoError(t, os.WriteFile("twin.jpg", []byte(contents(t, firstScene)), 0o600))
	for _, class := range []string{"a", "b"} {
		require.NoError(t, os.MkdirAll(filepath.Join("classes", class), 0o700))
	}
	scenes, err := filepath.Glob("set/JPEGImages/*.jpg")
	require.NoError(t, err)
	for i, scene := range scenes {
		require.NoError(t, os.Link(scene, filepath.Join("classes", "ab"[i%2:][:1], filepath.Base(scene))))
	}
	place := func(name, content string) {
		require.NoError(t, os.RemoveAll("out"))
		require.NoError(t, os.Mkdir("out", 0o700))
		require.NoError(t, os.WriteFile(filepath.Join("out", name), []byte(content), 0o600))
	}
	type output struct{ kind, content string }
	usersFiles := []output{
		{"photo", contents(t, firstScene)}, {"notes", "one\ntwo\n"}, {"labels", `{"images":[],"annotations":[]}`},
		{"another program's results", `[{"image_id":1,"category_id":1,"bbox":[1,1,5,5],"score":0.5}]`},
	}
	var outputs []output
	all := writers()
	for _, w := range all {
		names, args := strings.Fields(w.files), strings.Fields(w.commandLine)
		place(names[len(names)-1], "mine")
		requireExit(t, 0, append(args, "--overwrite")...)
		require.NotEqual(t, "mine", contents(t, filepath.Join("out", names[len(names)-1])), w.commandLine)
		requireExit(t, 0, args...)
		if content := contents(t, filepath.Join("out", names[0])); content != "" {
			outputs = append(outputs, output{w.kind, content})
		}
		if w.kind != "detector" { // which is slow
			place(names[0], "")
			requireExit(t, 0, args...)
		}
	}
	for _, w := range all {
		for name := range strings.FieldsSeq(w.files) {
			for _, o := range slices.Concat(usersFiles, outputs) {
				if o.kind != w.kind {
					place(name, o.content)
					requireRefused(t, w.commandLine, "--overwrite")
				}
			}
		}
	}
}

func TestOverwriteSparesInputsAndIsNeverIdle(t *testing.T) {
	inScenes(t, 1)
	requireRefused(t, "detect --model model set --overwrite --out "+firstScene, "overwrite the input")
	requireRefused(t, "detect --model model set --overwrite --out model", "overwrite the input")
	requireRefused(t, "detect --model model set --overwrite", "--overwrite needs")
	requireRefused(t, "detect --model model set --overwrite --format yolo --out labels", "replaces no labels")
}

func TestOutputsAmongTheInputsDoNotStopASecondRun(t *testing.T) {
	inScenes(t, 2)
	require.NoError(t, os.Rename("set/JPEGImages", "photos"))
	for output, args := range map[string][]string{
		"photos/drawn":     {"detect", "--model", "model", "photos", "--draw"},
		"photos/sheet.jpg": {"duplicates", "photos", "--json", "--sheet"},
		"photos/sheet.png": {"search", firstFileIn(t, "photos"), "--in", "photos", "--compact", "--sheet"},
	} {
		first, _ := requireExit(t, 0, append(args, output)...)
		second, _ := requireExit(t, 0, append(args, output)...)
		require.Equal(t, first, second, output)
		require.NoError(t, os.RemoveAll(output))
	}
}

func firstFileIn(t *testing.T, folder string) string {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	return folder + "/" + entries[0].Name()
}
