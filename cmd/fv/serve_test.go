//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// serving starts fv serve on a free port, as a process.
func serving(t *testing.T, args ...string) (url string, server *exec.Cmd) {
	server = exec.CommandContext(t.Context(), self(t), append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	server.Env = append(os.Environ(), asCommand+"=1")
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	ready, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	url, found := strings.CutPrefix(strings.TrimSpace(ready), "listening on ")
	require.True(t, found, ready)
	return url, server
}

func TestTheServerAnswersAsTheCommandsDo(t *testing.T) {
	client, err := filepath.Abs(filepath.Join(manual, "examples", "http_client.py"))
	require.NoError(t, err)
	inScenes(t, 2)
	url, server := serving(t, "model", "classifier", "embedder", "new.index", "--writable", "--threads", "1")
	upload := func(target string) string {
		answer, err := http.Post(url+target, "image/jpeg", strings.NewReader(contents(t, firstScene)))
		require.NoError(t, err)
		defer answer.Body.Close()
		text, err := io.ReadAll(answer.Body)
		require.NoError(t, err)
		return string(text)
	}
	require.JSONEq(t, `{"id":"mine"}`, upload("/add?id=mine"))
	requireExit(t, 0, "index", "set", "--out", "new.index")
	for target, command := range map[string]string{
		"/detect?threshold=0.1&": "detect --model model --threshold 0.1",
		"/classify?":             "classify --model classifier",
		"/embed?model=embedder&": "embed --model embedder",
		"/search?rerank=true&":   "search --in new.index --rerank",
	} {
		ask, end := converse(t, command+" --list - --answer")
		require.Equal(t, ask(firstScene), upload(target+"name="+firstScene))
		require.Zero(t, end())
	}
	if _, err := exec.LookPath("python3"); err == nil {
		python := exec.CommandContext(t.Context(), "python3", client, url, firstScene)
		python.Env = append(os.Environ(), "no_proxy=*")
		printed, err := python.Output()
		require.NoError(t, err)
		require.Contains(t, string(printed), "'house'")
	}
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	require.NoError(t, server.Wait())
}

func TestWhatTheServerWillNotStartWith(t *testing.T) {
	inScenes(t, 1)
	for args, cause := range map[string]string{
		"model --listen :0":                        tokenVariable,
		"model --listen 8080":                      "HOST:PORT",
		"model set/model.x --listen 127.0.0.1:0":   "both be called",
		"model --writable --listen 127.0.0.1:0":    "no index",
		"model --queue 0 --listen 127.0.0.1:0":     "cannot be 0",
		"model --timeout -1s --listen 127.0.0.1:0": "negative",
	} {
		_, stderr := requireExit(t, 2, strings.Fields("serve "+args)...)
		require.Contains(t, stderr, cause)
	}
	requireExit(t, 1, "serve", "missing.index", "--listen", "127.0.0.1:0")
	require.NoFileExists(t, "missing.index")
}
