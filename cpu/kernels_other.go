package cpu

import "github.com/fishervec/fishervec/internal/isa"

func kernelsFor(isa.Set) kernels { return portableKernels() }
