//go:build !purego

package isa

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKernelsUseOnlyTheFeaturesTestedFor(t *testing.T) {
	assembly, err := os.ReadFile("../kernel/kernels_amd64.s")
	require.NoError(t, err)
	header := regexp.MustCompile(`^(\w+(AVX2|AVX512|VNNI))\(.*\n// Requires: (.*)\n`)
	// The generator lists an instruction's feature, but not that of its registers.
	wideRegister := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|Z\d+|K\d)\b`)
	kernels := strings.Split(string(assembly), "// func ")[1:]
	require.NotEmpty(t, kernels)
	for _, code := range kernels {
		match := header.FindStringSubmatch(code)
		require.NotNil(t, match, "%.60s", code)
		name, set := match[1], map[string]Set{"AVX2": AVX2, "AVX512": AVX512, "VNNI": AVX512}[match[2]]
		allowed := []string{"CMOV", "MMX+", "SSE", "SSE2"} // part of amd64
		if match[2] == "VNNI" {
			allowed = append(allowed, "AVX512VNNI")
		}
		for _, f := range features() {
			if f.from <= set {
				allowed = append(allowed, f.name)
			}
		}
		assert.Subset(t, allowed, strings.Split(match[3], ", "), name)
		if set == AVX2 {
			assert.Empty(t, wideRegister.FindString(code), name)
		}
	}
}
