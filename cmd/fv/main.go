// Command fv embeds images as Fisher vectors, and trains and runs object detectors.
// Run "fv help", or see docs/command-line.md.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // The heap holds few pointers, so collecting it sooner saves memory and costs little.
	}
	signal.Ignore(syscall.SIGPIPE) // A closed pipe is then an error that we report.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
