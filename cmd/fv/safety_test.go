package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/format/outfile"
)

// filesHere maps each file under the working directory to its contents.
func filesHere(t *testing.T) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = contents(t, path)
		}
		return err
	}))
	return files
}

func requireRefused(t *testing.T, commandLine, why string) {
	t.Helper()
	before := filesHere(t)
	var stdout, stderr bytes.Buffer
	assert.NotZero(t, run(t.Context(), strings.Fields(commandLine), strings.NewReader(""), &stdout, &stderr), commandLine)
	assert.Contains(t, stderr.String(), why, commandLine)
	assert.Empty(t, stdout.String(), commandLine)
	require.True(t, assert.ObjectsAreEqual(before, filesHere(t)), "fv %s changed the files", commandLine)
}

func TestNoCommandOverwritesAnInput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	inScenes(t, 2)
	require.NoError(t, os.WriteFile("list", []byte(firstScene), 0o600))
	requireExit(t, 0, strings.Fields("detect --model model --data set --out found")...)
	const second = "set/JPEGImages/scene0002.jpg"
	const set = firstScene + " set/Annotations/scene0001.xml set/ImageSets/Main/test.txt"
	cases := []struct{ commandLine, output, inputs string }{
		{"detect --model model --list list --out out", "out", "model list " + firstScene},
		{"detect --model model --data set --format coco --out out", "out", set},
		{"detect --model model --data set --format voc --out .", "comp3_det_test_tree.txt", "model " + set},
		{"detect --model model --data set --draw .", "scene0002.png", "model " + set},
		{"eval --model model --data set --report .", "index.html", "model " + set},
		{"eval --detections found --data set --report .", "report.json", "found"},
		{"explain --model model --data set --compare found --out .", "report.json", "model found " + set},
		{"train --data set --split test --out out", "out", set},
		{"prune --model model --data set --split test --out out", "out", "model " + set},
		{"learn --list list --out out", "out", "list " + firstScene},
		{"import embedder --out out", "out", "embedder"},
		{"embed --model embedder --list list --out out.npy", "out.npy", "embedder list " + firstScene},
		{"embed --model embedder --list list --out out.npy", "out.names.txt", "embedder list"},
		{"search --model embedder " + firstScene + " --in set/JPEGImages --sheet out.png", "out.png", "embedder " + firstScene + " " + second},
		{"duplicates set/JPEGImages --sheet out.png", "out.png", second},
		{"index --model embedder --list list --out out", "out", "embedder list " + firstScene},
		{"classify --model classifier --list list --draw .", "scene0001.png", "classifier list " + firstScene},
		{"train --task classify --data set --out out", "out", firstScene},
	}
	tested := map[string]bool{"demo": true} // which has no inputs
	for _, c := range cases {
		command := strings.Fields(c.commandLine)[0]
		tested[command] = true
		requireSpared(t, c.commandLine, c.output, c.inputs)
	}
	for _, command := range (&app{}).commands() {
		for _, output := range []string{"out", "draw", "sheet", "report"} {
			assert.True(t, command.Flag(output) == nil || tested[command.Name()], "%s --%s has no case", command.Name(), output)
		}
	}
}

func TestNamesOfOurChoiceReplaceOnlyOurFiles(t *testing.T) {
	inScenes(t, 1)
	for commandLine, names := range map[string]string{
		"detect --model model --data set --draw out":             "scene0001.png",
		"detect --model model --data set --format voc --out out": "comp3_det_test_tree.txt",
		"classify --model classifier set --draw out":             "scene0001.png",
		"eval --model model --data set --report out":             "index.html report.json",
		"explain --model model --data set --out out":             "index.html report.json classes/tree/blocks.png",
		"demo --out out": "model.safetensors detections.jsonl scenes/JPEGImages/scene0078.jpg scenes/ImageSets/Main/test.txt " +
			"pictures/scene0078.png report/index.html report/classes/tree/misses.png",
	} {
		for name := range strings.FieldsSeq(names) {
			path := filepath.Join("out", name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, []byte("mine"), 0o600))
			requireRefused(t, commandLine, "will not overwrite "+path)
			require.NoError(t, os.RemoveAll("out"))
		}
		if strings.HasPrefix(commandLine, "demo") {
			continue // It takes a minute; CI runs it.
		}
		requireExit(t, 0, strings.Fields(commandLine)...)
		for name := range strings.FieldsSeq(names) {
			require.FileExists(t, filepath.Join("out", name))
			require.NoError(t, outfile.Own().Check(nil, filepath.Join("out", name)), "an earlier result may be replaced")
		}
		require.NoError(t, os.RemoveAll("out"))
	}
}

func TestNoFlagLosesAValue(t *testing.T) {
	valid := map[string]string{"size": "1G", "I/N": "0/1", "duration": "1s", "LEAST,MOST": "1,1"}
	for _, command := range (&app{}).root().Commands() {
		command.InheritedFlags() // merges them
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if _, isList := flag.Value.(pflag.SliceValue); isList || flag.NoOptDefVal != "" {
				return
			}
			value := valid[flag.Value.Type()]
			if first, _, isChoice := strings.Cut(flag.Value.Type(), "|"); isChoice {
				value = first
			} else if value == "" {
				value = "1"
			}
			args := []string{command.Name(), "--" + flag.Name, value, "--" + flag.Name + "=" + value}
			for command.Args != nil && command.Args(command, args[4:]) != nil {
				args = append(args, "file")
			}
			_, stderr := requireExit(t, 2, args...)
			require.Contains(t, stderr, "--"+flag.Name+" takes one value")
		})
	}
	_, stderr := requireExit(t, 2, "detect", "photo.jpg", "--model", "")
	require.Contains(t, stderr, "--model is empty")
	requireExit(t, 0, "version", "-q", "-q")
}

func TestNamesCannotSteerTheTerminal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its file names hold no control characters")
	}
	const name = "a\x1b]0;title\a\u009b2J\r猫"
	inScenes(t, 1)
	require.NoError(t, os.WriteFile(name+".jpg", []byte(contents(t, firstScene)), 0o600))
	found, err := json.Marshal(name)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("labels.json", fmt.Appendf(nil, `{"images": [{"id": 1, "file_name": %q}, {"id": 2, "file_name": %s}], "categories": [{"id": 1, "name": %[2]s}],
		"annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 50, 50]}]}`, firstScene, found), 0o600))
	for _, commandLine := range []string{
		"detect --model model NAME NAME.jpg", "detect --model NAME a", "detect --NAME", "propose NAME NAME.jpg", "info labels.json", "info labels.json --json", "info NAME",
		"eval --model model --data labels.json --split all", "train --data NAME --out out", "embed NAME --out NAME.npy", "similarity NAME NAME", "search NAME.jpg --in NAME.jpg",
		"classify --model classifier NAME NAME.jpg", "index NAME --out index", "duplicates NAME.jpg " + firstScene,
	} {
		args := strings.Split(strings.ReplaceAll(commandLine, "NAME", name), " ")
		var output bytes.Buffer
		run(t.Context(), args, nil, &output, &output)
		assert.Contains(t, output.String(), "猫", commandLine)
		assert.NotRegexp(t, `[\x00-\x08\x0b-\x1f\x7f-\x9f]`, output.String(), commandLine)
	}
	assert.Equal(t, name+".jpg", resultOf[line](t, "detect", "--model", "model", name+".jpg").Image)

	var shown bytes.Buffer
	filter := &inert{w: &shown}
	for _, b := range []byte("€\u009b\x9b\xe9.\n") {
		_, err := filter.Write([]byte{b})
		require.NoError(t, err)
	}
	assert.Equal(t, "€\\u009b\\x9b\xe9.\n", shown.String())
}

// requireSpared links the output to each of the inputs in turn, which even --overwrite must not replace.
func requireSpared(t *testing.T, commandLine, output, inputs string) {
	t.Helper()
	for input := range strings.FieldsSeq(inputs) {
		for _, link := range []func(string, string) error{os.Link, os.Symlink} {
			require.NoError(t, link(input, output))
			requireRefused(t, commandLine, "overwrite")
			requireRefused(t, commandLine+" --overwrite", "overwrite the input")
			require.NoError(t, os.Remove(output))
		}
	}
}
