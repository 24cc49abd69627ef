package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/checkup"
)

func TestDevicesRefusesFlagsThatItWouldIgnore(t *testing.T) {
	requireExit(t, 2, "devices", "--small")
	requireExit(t, 2, "devices", "--check", "--device", "cpu")
	requireExit(t, 2, "devices", "--check", "--device", "cuda:x")
}

func TestDevicesCheckWithoutACardSaysWhy(t *testing.T) {
	_, why := fv.GPUs()
	if why == nil {
		t.Skip("there is a card")
	}
	stdout, stderr := requireExit(t, 1, "devices", "--check", "--json")
	require.Contains(t, stderr, why.Error())
	require.Contains(t, stdout, `"cards":[]`)
}

func TestDevicesCheckReportsOperationsAndJobs(t *testing.T) {
	if os.Getenv("FV_STANDIN") == "" {
		t.Skip("needs the stand-in driver: make test-cuda")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	stdout, _ := requireExit(t, 0, "devices", "--check", "--small", "--json", "--threads", "1")
	var report checkup.Report
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	require.NotEmpty(t, report.Cards[0].Operations)
	require.Len(t, report.Jobs, 3)
	for _, job := range report.Jobs {
		require.Positive(t, min(job.Cards, job.CPU, job.Floor), job.Name)
	}
}
