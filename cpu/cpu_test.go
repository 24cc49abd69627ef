package cpu

import (
	"testing"

	"github.com/fishervec/fishervec/internal/backend"
	"github.com/fishervec/fishervec/internal/backendtest"
	"github.com/fishervec/fishervec/internal/isa"
	"github.com/fishervec/fishervec/internal/parallel"
)

func TestContract(t *testing.T) {
	for _, set := range isa.Available() {
		t.Run(set.String(), func(t *testing.T) {
			dev := Open(backend.CPUOptions{Set: set, Pool: parallel.NewPool(3)})
			t.Cleanup(func() { _ = dev.Close() })
			backendtest.Run(t, dev)
		})
	}
}
