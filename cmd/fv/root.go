package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
)

// app is the common flags and the streams of one run.
type app struct {
	target      string
	threads     int
	gpuMemory   byteSize
	seed        uint64
	seedGiven   bool
	json, quiet bool
	overwrite   bool

	stdin  io.Reader
	stdout *firstError
	*console
	started bool // the command line was understood
}

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.demoCommand(), a.trainCommand(), a.detectCommand(), a.evalCommand(), a.proposeCommand(), a.pruneCommand(), a.explainCommand(),
		a.classifyCommand(), a.learnCommand(), a.embedCommand(), a.similarityCommand(), a.indexCommand(), a.searchCommand(), a.duplicatesCommand(), a.importCommand(),
		a.serveCommand(), a.infoCommand(), a.devicesCommand(), a.versionCommand(),
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "fv",
		Short:         "Embed images as Fisher vectors, and train and run object detectors",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.target, "device", string(fv.Auto), "auto, cpu, cuda (every visible card) or cuda:N[,N...]")
	flags.IntVar(&a.threads, "threads", 0, "threads on the host (default every core)")
	flags.Var(&a.gpuMemory, "gpu-memory", "the most to hold on each card, such as 4G (default from what is free)")
	flags.Uint64Var(&a.seed, "seed", 0, "seed of every random choice")
	flags.BoolVar(&a.json, "json", false, "print results as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress or notes; warnings still come")
	completeWith(root, "device", "auto", "cpu", "cuda")
	for _, command := range a.commands() {
		a.addOverwrite(command)
		root.AddCommand(command)
	}
	return root
}

// run returns the exit status: 0 for success, 1 for failure and 2 for a wrong command line.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: &interruptible{ctx: ctx, r: stdin}, stdout: &firstError{w: &inert{w: stdout}}}
	a.console = newConsole(stderr, &a.quiet)
	stderr = a.stderr
	root := a.root()
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		a.seedGiven = command.Flags().Changed("seed")
		return cmp.Or(refuseLostValues(command, args), a.refuseIdleOverwrite(command))
	}
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	a.endProgress()
	switch {
	case a.stdout.err != nil:
		fmt.Fprintln(stderr, "fv: writing the results:", a.stdout.err)
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled) || ctx.Err() != nil:
		fmt.Fprintln(stderr, "fv: interrupted")
	case !a.started || errors.As(err, new(usageError)) || errors.Is(err, fv.ErrTarget):
		fmt.Fprintf(stderr, "fv: %v\nSee '%s --help'.\n", err, command.CommandPath())
		return 2
	default:
		fmt.Fprintln(stderr, "fv:", err)
	}
	return 1
}

// usageError is a wrong command line that the flag parser cannot see.
type usageError struct{ error }

// action makes a command's RunE.
func (a *app) action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.started = true
		return do(command.Context(), args)
	}
}

func (a *app) deviceConfig() fv.DeviceConfig {
	return fv.DeviceConfig{Target: fv.Target(a.target), Threads: a.threads, GPUMemory: int64(a.gpuMemory)}
}

// onDevice is action for a command that computes.
func (a *app) onDevice(do func(ctx context.Context, dev *fv.Device, args []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		if a.threads < 0 {
			return usageError{errors.New("--threads cannot be negative")}
		}
		dev, err := fv.OpenWith(a.deviceConfig())
		if err != nil {
			return err
		}
		if reason := dev.Fallback(); reason != nil && builtWithCUDA() {
			a.note(fmt.Sprintf("running on %s: %v", dev, reason))
		}
		for _, warning := range dev.Warnings() {
			a.warn(warning)
		}
		return errors.Join(do(ctx, dev, args), dev.Close())
	})
}
