//go:build cuda && cgo && linux && amd64

package gpu

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"gorgonia.org/cu"

	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/format/outfile"
)

// verdict is what a check found of a card.
type verdict struct {
	Replaced trial.Kernels `json:"replaced"`
	Failure  string        `json:"failure,omitempty"`
}

// verdictPath is a file in the user's cache, or empty. Where it cannot be used, each start checks the card.
type verdictPath string

// ampleMemory lets the small trials split every window that they would without a limit.
const ampleMemory = 64 << 20

// verdictFile is for one build, driver and card. A sound card does not vouch for another of its model.
func verdictFile(info cardInfo, memory int64) verdictPath {
	cache, noCache := os.UserCacheDir()
	program, noProgram := os.Stat("/proc/self/exe")
	id, noID := info.device.UUID()
	if noCache != nil || noProgram != nil || noID != nil {
		return ""
	}
	if memory >= ampleMemory {
		memory = 0
	}
	key := fmt.Appendln(nil, program.Size(), program.ModTime().UnixNano(),
		driverVersion(), info.describe(), info.multiprocessors, id, memory)
	for _, s := range sources() {
		key = append(key, s.digest[:]...)
	}
	return verdictPath(filepath.Join(cache, "fishervec", "cards", fmt.Sprintf("%x.json", sha256.Sum256(key))))
}

// driverVersion gives the release too, where the kernel's module tells it.
func driverVersion() string {
	release, _ := os.ReadFile("/proc/driver/nvidia/version")
	line, _, _ := strings.Cut(string(release), "\n")
	return strings.TrimSpace(fmt.Sprintf("CUDA %d.%d %s", cu.Version()/1000, cu.Version()%1000/10, line))
}

func (p verdictPath) read() (v verdict, known bool) {
	text, err := os.ReadFile(string(p))
	if err == nil {
		err = json.Unmarshal(text, &v)
	}
	return v, err == nil
}

func (p verdictPath) write(v verdict) {
	if p != "" && os.MkdirAll(filepath.Dir(string(p)), 0o777) == nil {
		_ = outfile.WriteUnsynced(string(p), func(w io.Writer) error { return json.NewEncoder(w).Encode(v) })
	}
}
