package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/internal/format/npyfile"
)

// converse starts fv. ask sends it a line, and waits for one back; end closes its input.
func converse(t *testing.T, commandLine string) (ask func(string) string, end func() (status int)) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // only so that a fault does not hang
	t.Cleanup(cancel)
	stdin, questions := io.Pipe()
	answers, stdout := io.Pipe()
	exit, replies := make(chan int, 1), bufio.NewReader(answers)
	go func() {
		defer stdout.Close()
		exit <- run(ctx, strings.Fields(commandLine), stdin, stdout, io.Discard)
	}()
	return func(question string) string {
			t.Helper()
			go fmt.Fprintln(questions, question)
			answer, err := replies.ReadString('\n')
			require.NoError(t, err)
			return answer
		}, func() int {
			require.NoError(t, questions.Close())
			rest, err := io.ReadAll(replies)
			require.NoError(t, err)
			require.Empty(t, string(rest))
			return <-exit
		}
}

func dataURL(data string) string {
	return "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString([]byte(data))
}

func TestEachLineIsAnsweredAsItArrives(t *testing.T) {
	inScenes(t, 1)
	require.NoError(t, os.Mkdir("empty", 0o700))
	for _, command := range []string{"detect --model model", "classify --model classifier", "search --model embedder --in set"} {
		want, _ := requireExit(t, 0, strings.Fields(command+" --json "+firstScene)...)

		ask, end := converse(t, command+" --json --list -")
		require.Equal(t, want, ask(firstScene))
		require.Equal(t, want, ask("missing.jpg\n\nempty\nset/JPEGImages"), "a bad file has no line unless that is asked for")
		require.Equal(t, 1, end())

		ask, end = converse(t, command+" --list - --answer")
		for _, bad := range []string{"", "missing.jpg", "model", "set", "clip.mp4", dataURL("text"), "data:;base64,???"} {
			require.NotEmpty(t, linesOf(t, ask(bad))[0].Error, bad)
			require.Equal(t, want, ask(firstScene+"\r"))
		}
		require.Equal(t, strings.Replace(want, firstScene, "input-15", 1), ask(dataURL(contents(t, firstScene))))
		require.Equal(t, 1, end())
	}
}

func TestEmbedAnswersWithTheRowThatItWouldWrite(t *testing.T) {
	inScenes(t, 1)
	requireExit(t, 0, "embed", "--model", "embedder", firstScene, "--out", "row.npy")
	file, err := npyfile.Open("row.npy")
	require.NoError(t, err)
	defer file.Close()
	want, err := file.ReadAll()
	require.NoError(t, err)

	ask, end := converse(t, "embed --model embedder --list - --answer")
	for _, bad := range []string{"", "missing.jpg", "set", dataURL("text"), dataURL(""), "data:;base64,???"} {
		require.NotEmpty(t, linesOf(t, ask(bad))[0].Error, bad)
	}
	for _, good := range []string{firstScene, dataURL(contents(t, firstScene))} {
		var answer struct{ Vector []float32 }
		require.NoError(t, json.Unmarshal([]byte(ask(good)), &answer))
		require.Equal(t, want, answer.Vector)
	}
	require.Equal(t, 1, end())
	requireExit(t, 2, "embed", "--list", "-", "--answer", "--out", "row.npy")
	requireExit(t, 2, "embed", firstScene)
}

func TestALateInputIsDrawnOrRefusedAlone(t *testing.T) {
	inScenes(t, 2)
	require.NoError(t, os.WriteFile("scene0001.png", []byte("mine"), 0o600))
	ask, end := converse(t, "detect --model model --list - --answer --draw .")
	require.Contains(t, ask(firstScene), "will not overwrite")
	require.Contains(t, ask("set/JPEGImages/scene0002.jpg"), "detections")
	require.FileExists(t, "scene0002.png")
	require.Equal(t, 1, end())
	require.Equal(t, "mine", contents(t, "scene0001.png"))
}

func TestASignalEndsAWaitForInput(t *testing.T) {
	inScenes(t, 1)
	for _, command := range []string{"detect --model model --list -", "detect --model model --list - --out found", "embed --list - --out rows.npy", "search --model embedder --in set --list -"} {
		ctx, cancel := context.WithCancel(t.Context())
		stdin, silent := io.Pipe()
		go func() {
			fmt.Fprintln(silent) // It returns once fv is reading.
			cancel()
		}()
		require.Equal(t, 1, run(ctx, strings.Fields(command), stdin, io.Discard, io.Discard))
		require.NoError(t, silent.Close())
	}
}
