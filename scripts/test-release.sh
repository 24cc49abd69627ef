#!/usr/bin/env bash
# Uses the release as a stranger would, outside the checkout: from the archives
# that "make dist" built, and from a git URL. Run it as "make test-release".
set -euo pipefail
repository=$(git rev-parse --show-toplevel)
dist=$(realpath "${1:?usage: test-release.sh DIST CUDA_ENVIRONMENT}")
cuda_environment=$2
module=github.com/fishervec/fishervec
dir=$(mktemp -d)
trap 'chmod -R u+w "$dir"; rm -rf "$dir"' EXIT
cd "$dir"

main_job() {
  "$1" version
  "$1" train --data demo/scenes --preset paper --components 8 --pca-dims 16 --rounds 1 --out model.safetensors --quiet
  "$1" eval --data demo/scenes --model model.safetensors --quiet
  "$1" detect --model model.safetensors "$photo" --draw drawn
  "$1" detect "$photo"
  "$1" similarity "$photo" "$photo"
}

# The command for GPUs needs only an old glibc, and a driver if there is to be a card.
cuda_archive() (
  mkdir cuda && tar -xzf "$dist"/*-linux-amd64-cuda.tar.gz -C cuda --strip-components=1
  export XDG_CACHE_HOME=$dir/cache
  needs=$(objdump -p cuda/fv)
  if grep -E 'NEEDED|RPATH|RUNPATH' <<<"$needs" | grep -vE 'lib(c|m|dl|pthread|resolv)\.so' ||
    grep -E 'GLIBC_2\.(1[89]|[2-9][0-9])' <<<"$needs"; then
    echo "the GPU archive needs more than glibc 2.17" >&2
    exit 1
  fi
  CUDA_VISIBLE_DEVICES='' cuda/fv detect "$photo" 2>notes
  grep 'running on cpu' notes
  eval "export $cuda_environment"
  cuda/fv devices --check --small 2>notes
  grep -m1 'machine code is not emulated' notes # It was offered, and the PTX took its place.
  cuda/fv detect --device cuda --model model.safetensors "$photo"
  XDG_CACHE_HOME=$dir/other-cache FV_STANDIN_WRONG=describe cuda/fv detect "$photo" 2>notes
  grep 'running on cpu.*failed the check' notes
)

# importer NAME COMMAND...: a module of its own, which gets ours through that command.
importer() (
  mkdir "$1" && cd "$1"
  shift
  go mod init example.com/importer
  cat >main.go <<'GO'
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	dev := must(fv.Open(fv.Target(os.Args[1])))
	detector := must(detect.Load(dev, os.Args[2]))
	found := must(detector.DetectWith(context.Background(), must(dataset.ReadImage(os.Args[3])), detect.Options{}))
	fmt.Printf("%s (fallback: %v): %s %.3f\n", dev, dev.Fallback(), found[0].Class, found[0].Score)
}
GO
  "$@"
  go mod tidy
  CGO_ENABLED=0 go build -o plain .
  ./plain auto ../model.safetensors "$photo"
  if go list -deps . | grep "$module/internal/builtin"; then
    echo "the importer carries the command's built-in models" >&2
    exit 1
  fi
  eval "$cuda_environment go build -tags cuda -o with-cuda ."
  ./with-cuda auto ../model.safetensors "$photo"
  eval "$cuda_environment ./with-cuda cuda ../model.safetensors \"\$photo\""
)

echo "== from the archives"
mkdir binary source
tar -xzf "$dist"/*-linux-amd64.tar.gz -C binary --strip-components=1
tar -xzf "$dist"/*-source.tar.gz -C source --strip-components=1
binary/fv demo --out demo --quiet
photo=$(find "$dir/demo/scenes/JPEGImages" -type f ! -name '.*' | sort | sed -n 1p)
main_job binary/fv
cuda_archive
importer from-archive go mod edit -replace "$module=$dir/source"

echo "== from a git URL"
# Our module goes into a cache of its own; the usual one serves its dependencies.
GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
export GOPROXY GOMODCACHE=$dir/modules GOPRIVATE=$module GOBIN=$dir/bin GOFLAGS=-trimpath
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$repository.insteadOf GIT_CONFIG_VALUE_0=https://$module
commit=$(git -C "$repository" rev-parse HEAD)
go install "$module/cmd/fv@$commit"
main_job bin/fv
importer from-git go get "$module@$commit"
echo "the release works"
