# The CUDA back end's targets; the root Makefile includes this file. They need
# micromamba, make and g++ 12 or older, and neither a card nor a driver.

CUDA12 := $(CURDIR)/.tools/cuda12
CUDA13 := $(CURDIR)/.tools/cuda13
PTXAS13 := $(CURDIR)/.tools/ptxas13/bin/ptxas
CUDA_HEADERS := targets/x86_64-linux/include
# glibc 2.17, so that the archive's command starts on old clusters.
SYSROOT := $(CURDIR)/.tools/glibc217/x86_64-conda-linux-gnu/sysroot
# gorgonia/cu names the system's own headers and libraries, which must come last.
SYSROOT_ENV := CC='$(CC) --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64 -idirafter /usr/include'
cuda_env = CGO_ENABLED=1 CGO_LDFLAGS=-Wl,--as-needed CGO_CFLAGS="-O2 -I$(CURDIR)/gpu/include -I$(1)/$(CUDA_HEADERS)"
# What `go build -tags cuda` needs, after `make cuda-tools`.
CUDA_ENV = $(call cuda_env,$(CUDA12))

STANDIN := $(CURDIR)/build/standin
STANDIN_BUILD = KERNELS=$(CURDIR)/gpu/kernels OUT=$(STANDIN) CUDA_INCLUDE=$(CUDA12)/$(CUDA_HEADERS)
# Runs a program on the stand-in driver, after `make standin`.
STANDIN_ENV = LD_LIBRARY_PATH=$(STANDIN) FV_STANDIN=$(STANDIN) FV_CUDA_INCLUDE=$(CUDA12)/$(CUDA_HEADERS)

KERNEL_NAMES := $(basename $(notdir $(wildcard gpu/kernels/*.cu)))
# CUDA 12.0 and compute_75 give PTX that every driver from 525 on can load.
PTX_ARCH = compute_75
build/ptx/tensor.ptx: PTX_ARCH = compute_80
NVCC = $(CUDA12)/bin/nvcc -std=c++17 -ptx -arch=$(PTX_ARCH) -ftz=true -prec-div=false -prec-sqrt=false -I$(CUDA12)/$(CUDA_HEADERS) $(NVCC_FLAGS)
BUNDLE := build/gpu-bundle
BUNDLE_MIB := 40

.PHONY: cuda-tools standin test-cuda test-cuda-suite test-cuda-rest test-cuda-callers test-cuda-race ptx machine-code check-ptx check-cuda-headers fv-cuda gpu-bundle

cuda-tools: $(CUDA12)/bin/nvcc

$(CUDA12)/bin/nvcc:
	micromamba create -q -y -p $(CUDA12) --override-channels -c conda-forge \
		cuda-nvcc-tools=12.0.76 cuda-nvcc-dev_linux-64=12.0.76 cuda-cudart-dev_linux-64=12.0

$(CUDA13)/$(CUDA_HEADERS)/cuda.h:
	micromamba create -q -y -p $(CUDA13) --override-channels -c conda-forge cuda-cudart-dev_linux-64=13.0

$(PTXAS13):
	micromamba create -q -y -p $(CURDIR)/.tools/ptxas13 --override-channels -c conda-forge --no-deps cuda-nvcc-tools=13.0

$(SYSROOT):
	micromamba create -q -y -p $(CURDIR)/.tools/glibc217 --override-channels -c conda-forge sysroot_linux-64=2.17

build/ptx/%.ptx: gpu/kernels/%.cu $(wildcard gpu/kernels/*.cuh) gpu/gpu.mk | cuda-tools
	@mkdir -p $(@D)
	$(NVCC) $< -o $@

ptx: $(KERNEL_NAMES:%=build/ptx/%.ptx)
	@for ptx in $^; do cmp -s $$ptx gpu/kernels/$${ptx##*/} || cp -v $$ptx gpu/kernels/; done

# Machine code spares a card's first use the driver's compiling. It is not committed.
MACHINE_CODE := $(foreach arch,sm_80 sm_89 sm_90,$(KERNEL_NAMES:%=build/cubin/%.$(arch)))
.SECONDEXPANSION:
$(MACHINE_CODE): build/cubin/%: gpu/kernels/$$(basename $$*).ptx | cuda-tools
	@mkdir -p $(@D)
	$(CUDA12)/bin/ptxas -arch=$(subst .,,$(suffix $*)) $< -o $@

machine-code: $(MACHINE_CODE)
	rm -f gpu/kernels/machine/*.cubin
	@for code in $(^F); do \
		digest=$$(sha256sum <gpu/kernels/$${code%.*}.ptx | cut -d' ' -f1) && \
		cp build/cubin/$$code gpu/kernels/machine/$$digest.$${code#*.}.cubin || exit; \
	done

# A driver compiles the PTX with its own ptxas, so the oldest and the newest are tried.
NO_SPILLS := --warn-on-spills --warn-on-local-memory-usage --warning-as-error -o /dev/null
check-ptx: $(KERNEL_NAMES:%=build/ptx/%.ptx) | $(PTXAS13)
	@for name in $(KERNEL_NAMES); do \
		cmp build/ptx/$$name.ptx gpu/kernels/$$name.ptx || { echo "the committed PTX is stale: run make ptx"; exit 1; }; \
	done
	for arch in sm_75 sm_80 sm_90; do for ptx in $^; do echo -arch=$$arch $$ptx; done; done | grep -v 'sm_75.*tensor' | \
		xargs -L1 -P2 $(CUDA12)/bin/ptxas $(NO_SPILLS)
	for arch in sm_80 sm_90; do for ptx in $^; do echo -arch=$$arch $$ptx; done; done | xargs -L1 -P2 $(PTXAS13) $(NO_SPILLS)

# test-cuda builds against CUDA 12's headers, and this against CUDA 13's.
check-cuda-headers: standin $(CUDA13)/$(CUDA_HEADERS)/cuda.h
	gpu/internal/driver/list-functions.sh | diff - gpu/internal/driver/functions.h
	$(call cuda_env,$(CUDA13)) $(STANDIN_ENV) go test -count=1 -vet=off -tags cuda -run 'TestCards|TestOpenSaysWhy|TestBuffersAreReused' ./gpu/

standin: cuda-tools
	$(MAKE) -s -j2 -C gpu/internal/standin/src $(STANDIN_BUILD)

# The stand-in runs one kernel at a time, so two processes halve the wait.
test-cuda: standin
	$(MAKE) -j2 test-cuda-suite test-cuda-rest test-cuda-callers test-cuda-race

CUDA_TEST = $(CUDA_ENV) $(STANDIN_ENV) FV_NVCC='$(NVCC)' go test -count=1 -vet=off -tags cuda
test-cuda-suite: ; $(CUDA_TEST) ./gpu/ -run '^TestSuite$$'
test-cuda-rest: ; $(CUDA_TEST) ./gpu/ -skip '^TestSuite$$'
# The real network is too slow on the stand-in for whole photos.
test-cuda-callers: export FV_DOWNLOAD :=
test-cuda-callers:
	$(CUDA_TEST) ./gpu/internal/endtoend ./fv ./internal/report/evidence -skip Awkward
	$(CUDA_TEST) ./cmd/fv -run TestDevices
	$(CUDA_TEST) ./classify ./index -run Stored
	$(CUDA_TEST) ./detect -run StoredDetectors
test-cuda-race: ; $(CUDA_TEST) ./gpu/ -race -run 'TestSeveralCards|TestLittleMemory|TestSuite/pooled/CloseInFlight'

fv-cuda: cuda-tools
	$(CUDA_ENV) go build -tags cuda,nodynamic -o build/fv ./cmd/fv

gpu-bundle: machine-code
	@test -d "$(FV_TESTDATA)" || { echo "FV_TESTDATA must name the folder that holds datasets and reference"; exit 1; }
	rm -rf $(BUNDLE)
	$(CUDA_ENV) go test -c -tags cuda -ldflags='-s -w' -o $(BUNDLE)/programs/gpu.test ./gpu/
	$(CUDA_ENV) go build -tags cuda,nodynamic -ldflags='-s -w' -o $(BUNDLE)/programs/fv ./cmd/fv
	tar -czf $(BUNDLE)/programs.tar.gz -C $(BUNDLE)/programs fv gpu.test && rm -r $(BUNDLE)/programs
	cp -r bench/gpu/*.py bench/gpu/run.sh go.mod testdata $(BUNDLE)/
	mkdir $(BUNDLE)/data && cp -rL --no-preserve=mode "$(FV_TESTDATA)"/reference "$(FV_TESTDATA)"/datasets/pennfudan $(BUNDLE)/data/
	@size=$$(du -sm --apparent-size $(BUNDLE) | cut -f1); echo "$(BUNDLE) has $$size MiB, and may have $(BUNDLE_MIB)"; test $$size -le $(BUNDLE_MIB)
