package hub

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A limit on a file's size fails a write as a full disk does.
func TestAFullDiskLeavesNoFile(t *testing.T) {
	c, _ := serve(t, sound)
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1e6, Max: usual.Max}))
	_, err := c.Fetch(t.Context(), pinned())
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.ErrorIs(t, err, syscall.EFBIG)
	require.ErrorContains(t, err, "cannot write "+cachedPath(c))
	requireFiles(t, c)
	requireFetched(t, c)
}
