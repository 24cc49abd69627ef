//go:build cuda && cgo && linux && amd64

package gpu

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/gpu/internal/standin"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

func TestAModuleIsLoadedWhenFirstNeeded(t *testing.T) {
	standin.Require(t)
	d, img := open(t, backend.GPUOptions{}), newJob(tinyJob).image
	standin.Refuse.Set(t, 1)
	_, err := d.Describe(img, nil)
	require.ErrorContains(t, err, "loading kernels/sift.ptx: bad PTX (CUDA_ERROR_INVALID_PTX)")
	_, err = d.Describe(img, nil)
	require.NoError(t, err, "a failure is not kept")
	for name, m := range d.cards[0].program {
		require.Equal(t, m.name == "kernels/sift.ptx", m.entries != nil, name)
	}
}

func TestMachineCodeIsOnlyForItsPTXAndItsCards(t *testing.T) {
	files, s := fstest.MapFS{}, sources()[0]
	for _, target := range []string{"80", "89", "90"} {
		files[fmt.Sprintf("kernels/machine/%x.sm_%s.cubin", s.digest, target)] = &fstest.MapFile{Data: []byte(target)}
	}
	for capability, want := range map[int]string{75: "", 80: "80", 86: "80", 89: "89", 90: "90", 100: "", 120: ""} {
		require.Equal(t, want, string(s.machineCode(files, capability)), capability)
		require.Nil(t, sources()[1].machineCode(files, capability))
	}
}
