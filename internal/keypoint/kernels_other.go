//go:build !amd64 || purego

package keypoint

import "github.com/fishervec/fishervec/internal/isa"

func kernelsFor(isa.Set) kernels { return portableKernels() }
