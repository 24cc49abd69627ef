# Building and testing need Go alone. The other targets install their tools
# into .tools, with micromamba or Go.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LINTERS := $(CURDIR)/.tools/linters/bin
FFMPEG := $(CURDIR)/.tools/ffmpeg/bin
GOTESTSUM := $(CURDIR)/.tools/bin/gotestsum
QEMU := $(CURDIR)/.tools/qemu/bin/qemu-execve-aarch64
PYTHON_FILES = $(shell git ls-files '*.py')
# Keeps the AVIF decoder from looking for a system library, so that the binary needs none.
TAGS := -tags nodynamic
PLATFORMS ?= linux/amd64 linux/arm64 linux/amd64/cuda darwin/arm64 windows/amd64

.PHONY: build test test-race test-arm64 tools qemu lint check-generated check-portable test-slurm test-release dist

build:
	go build $(TAGS) -o build/fv ./cmd/fv

include gpu/gpu.mk

test:
	go test ./...

# The library packages that use the thread pool. Training is too slow under the race detector to
# repeat much, so of the two packages whose tests mostly train, only a few tests run.
RACE_PACKAGES = $(shell go list -f '{{.ImportPath}} {{.Deps}}' ./... | \
	awk '/compute\/parallel/ && $$1 !~ /\/(bench|cmd|gpu|detect|explain)(\/|$$)/ { print $$1 }')
RACE_TEST = env -u FV_TESTDATA -u FV_DOWNLOAD go test -race -short -vet=off

test-race:
	$(RACE_TEST) $(RACE_PACKAGES)
	$(RACE_TEST) ./detect -run 'TestStoredDetectors|TestNilAndClosed|TestHowATrainingRuns/threads'

# Emulated floats are too slow for every test: these hold the NEON kernels to the shared
# suite and to the portable ones, and stored models to their results.
ARM64 := CGO_ENABLED=0 GOOS=linux GOARCH=arm64
ARM64_TEST = env -u FV_TESTDATA -u FV_DOWNLOAD $(ARM64) go test -short -vet=off -exec $(QEMU)

test-arm64: qemu
	$(ARM64) go vet ./internal/compute/kernel ./internal/compute/isa
	$(ARM64_TEST) -skip TestResultsDoNotDependOnThreads ./cpu ./internal/compute/kernel ./internal/format/imagefile/jpeg
	$(ARM64_TEST) -run 'Stored|FormatVersion1|OnEveryInstructionSet' \
		./detect ./classify ./index ./fv ./internal/rules ./internal/feature/keypoint ./internal/detector/selective

tools: $(LINTERS)/golangci-lint $(FFMPEG)/ffmpeg $(GOTESTSUM) qemu cuda-tools $(CUDA13)/$(CUDA_HEADERS)/cuda.h $(PTXAS13)

$(FFMPEG)/ffmpeg:
	micromamba create -q -y -p $(dir $(FFMPEG)) --override-channels -c conda-forge 'ffmpeg=7.1.*=gpl*'

qemu: $(QEMU)

# Naming its libraries leaves out a 500 MB system root, which static programs do not need.
$(QEMU):
	micromamba create -q -y -p $(CURDIR)/.tools/qemu --override-channels -c conda-forge --no-deps \
		qemu-execve-aarch64=10.2.2 libcapstone libglib libiconv libzlib pcre2

$(GOTESTSUM):
	GOBIN=$(@D) go install gotest.tools/gotestsum@v1.13.0

$(LINTERS)/golangci-lint:
	micromamba create -q -y -p $(dir $(LINTERS)) --override-channels -c conda-forge \
		golangci-lint=2.12.2 python=3.12 ruff mypy numpy shellcheck

# The linter's cache finds results by content but holds their paths, so one that is shared
# looks for nolint comments in another checkout, which may be gone.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
# The cuda tag changes no file outside gpu.
lint: $(LINTERS)/golangci-lint cuda-tools
	go mod tidy -diff
	go vet ./...
	$(CUDA_ENV) go vet -tags cuda ./gpu/... ./cmd/fv
	$(LINTERS)/golangci-lint run ./...
	$(CUDA_ENV) $(LINTERS)/golangci-lint run --build-tags cuda ./gpu/...
	cd internal/compute/asmgen && $(LINTERS)/golangci-lint run ./...
	$(LINTERS)/ruff check $(PYTHON_FILES)
	$(LINTERS)/ruff format --check $(PYTHON_FILES)
	for dir in $(sort $(dir $(PYTHON_FILES))); do $(LINTERS)/mypy --strict --ignore-missing-imports $$dir || exit; done
	$(LINTERS)/shellcheck .ci/run bench/run bench/arm64/run $(shell git ls-files '*.sh' '*.sbatch')

check-generated:
	go generate ./...
	git diff --exit-code -- '*_amd64.s' '*_amd64.go' '*_arm64.s' '*_arm64.go'

# The kernels without assembly, and the command on another system, unoptimised as it is
# never run. The ordinary tests already run the portable kernels beside the generated ones.
check-portable:
	go test -vet=off -tags purego ./internal/compute/kernel
	CGO_ENABLED=0 GOOS=windows GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/fv

test-slurm: build
	scripts/slurm/test.sh build/fv

# One archive of the source, and one of the command for each platform. linux/amd64/cuda is built only on linux/amd64.
dist: $(if $(filter %/cuda,$(PLATFORMS)),machine-code $(SYSROOT))
	rm -rf dist && mkdir dist
	git archive --prefix=fishervec-$(VERSION)/ -o dist/fishervec-$(VERSION)-source.tar.gz HEAD
	for platform in $(PLATFORMS); do \
		name=fishervec-$(VERSION)-$$(echo $$platform | tr / -) && \
		case $$platform in \
		*/cuda) set -- $(CUDA_ENV) $(SYSROOT_ENV) go build $(TAGS),cuda ;; \
		*) set -- CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build $(TAGS) ;; \
		esac && \
		env "$$@" -trimpath -ldflags='-s -w -X main.release=$(VERSION)' -o dist/$$name/ ./cmd/fv && \
		git archive HEAD README.md CHANGELOG.md LICENSE docs scripts/slurm | tar -x -C dist/$$name && \
		tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name || exit; \
	done

test-release: cuda-tools standin
	$(MAKE) dist PLATFORMS='linux/amd64 linux/amd64/cuda'
	scripts/test-release.sh dist '$(CUDA_ENV) $(STANDIN_ENV)'
