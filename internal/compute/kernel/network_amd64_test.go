//go:build !purego

package kernel

import (
	"testing"

	"github.com/fishervec/fishervec/internal/compute/isa"
)

// A processor with VNNI has no table that holds this kernel.
func TestShortProductsWithoutVNNI(t *testing.T) {
	if isa.Best() < isa.AVX512 {
		t.Skip("this processor lacks AVX-512")
	}
	checkProduct(t, portable().MultiplyShorts, multiplyShortsAVX512, randomShorts)
}
