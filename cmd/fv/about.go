package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// release is set by the linker for archives, which are built outside a module's version.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func builtWithCUDA() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-tags" && slices.Contains(strings.Split(s.Value, ","), "cuda")
	})
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			build := struct {
				Version string `json:"version"`
				Go      string `json:"go"`
				CUDA    bool   `json:"cuda"`
			}{version(), runtime.Version(), builtWithCUDA()}
			return report(a, build, func(w io.Writer) {
				backEnds := "cpu"
				if build.CUDA {
					backEnds += " and cuda"
				}
				fmt.Fprintf(w, "fv %s (%s, %s/%s, %s)\n", build.Version, build.Go, runtime.GOOS, runtime.GOARCH, backEnds)
			})
		}),
	}
}
