//go:build !(cuda && cgo && linux && amd64)

package gpu

import (
	"context"
	"errors"

	"github.com/fishervec/fishervec/internal/compute/backend"
)

var errNotBuilt = errors.New("this program was built without CUDA (that needs -tags cuda and cgo, on linux/amd64)")

// Open starts the back end on the chosen cards.
func Open(backend.GPUOptions) (backend.Device, error) { return nil, errNotBuilt }

// Check compares each chosen card with options.Reference, and times both. Open then follows what it found.
func Check(context.Context, backend.GPUOptions, bool, func(card, done, total int)) ([]backend.CardReport, error) {
	return nil, errNotBuilt
}

// Cards describes each visible card.
func Cards() ([]string, error) { return nil, errNotBuilt }
