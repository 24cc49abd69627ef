//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const manual = "../../docs"

func TestTheManualShowsTheProgramsThatAreTested(t *testing.T) {
	page := contents(t, filepath.Join(manual, "other-languages.md"))
	require.Contains(t, page, contents(t, filepath.Join(manual, "examples", "client.py")))
	page = contents(t, filepath.Join(manual, "serving.md"))
	require.Contains(t, page, contents(t, filepath.Join(manual, "examples", "http_client.py")))
}

func TestThePythonClient(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
	client, err := filepath.Abs(filepath.Join(manual, "examples", "client.py"))
	require.NoError(t, err)
	inScenes(t, 1)
	programs := t.TempDir()
	require.NoError(t, os.Symlink(self(t), filepath.Join(programs, "fv")))
	command := exec.CommandContext(t.Context(), "python3", client, "model", "missing-猫.jpg", firstScene)
	command.Env = append(os.Environ(), asCommand+"=1", "PYTHONUTF8=1", "PATH="+programs+":"+os.Getenv("PATH"))
	printed, err := command.Output()
	require.NoError(t, err)
	require.Regexp(t, `^missing-猫.jpg .*no such file.*\n`+firstScene+` \[\{'class': .*'house'.*\]\n$`, string(printed))
}
