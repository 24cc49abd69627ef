package fv

import (
	"errors"

	"github.com/fishervec/fishervec/internal/parallel"
)

func (p *patches) findKeypoints([]float32, bool, *parallel.Pool) error {
	return errors.New("keypoint SIFT is not built yet")
}
