//go:build !purego

package isa

import "golang.org/x/sys/cpu"

// feature is an extension that generated code may use, under the name that the assembly's comments give it.
type feature struct {
	name    string
	from    Set // the first set that may use it
	present bool
}

func features() []feature {
	x := &cpu.X86
	return []feature{
		{"AVX", AVX2, x.HasAVX}, {"AVX2", AVX2, x.HasAVX2}, {"FMA3", AVX2, x.HasFMA},
		{"BMI", AVX2, x.HasBMI1}, {"BMI2", AVX2, x.HasBMI2}, {"POPCNT", AVX2, x.HasPOPCNT},
		{"AVX512F", AVX512, x.HasAVX512F}, {"AVX512BW", AVX512, x.HasAVX512BW},
		{"AVX512DQ", AVX512, x.HasAVX512DQ}, {"AVX512VL", AVX512, x.HasAVX512VL},
	}
}

// Best is the fastest set that runs here. GODEBUG=cpu.avx512f=off or cpu.avx2=off lowers it.
func Best() Set {
	best := AVX512
	for _, f := range features() {
		if !f.present {
			best = min(best, f.from-1)
		}
	}
	return best
}

// HasVNNI says whether AVX-512 has its products of 8 and 16 bits here. GODEBUG=cpu.avx512vnni=off hides them.
func HasVNNI() bool { return cpu.X86.HasAVX512VNNI }
