package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/checkup"
)

type hardware struct {
	CPU     string   `json:"cpu"`
	Threads int      `json:"threads"`
	GPUs    []string `json:"gpus"`
	Reason  string   `json:"no_gpu_reason,omitempty"`
}

func (a *app) devicesCommand() *cobra.Command {
	var check, small bool
	command := &cobra.Command{
		Use:   "devices",
		Short: "List the hardware that fv can use, or check and time the GPUs",
		Args:  cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			switch {
			case small && !check:
				return usageError{errors.New("--small needs --check")}
			case check && fv.Target(a.target) == fv.CPU:
				return usageError{errors.New("--check compares cards with the CPU, so --device must name cards")}
			}
			cpu, err := fv.OpenWith(fv.DeviceConfig{Target: fv.CPU, Threads: a.threads})
			if err != nil {
				return err
			}
			defer cpu.Close()
			cards, noCards := fv.GPUs()
			found := hardware{CPU: cpu.String(), Threads: cpu.Threads(), GPUs: append([]string{}, cards...)}
			if noCards != nil {
				found.Reason = noCards.Error()
			}
			if check {
				return a.checkDevices(ctx, found, small)
			}
			return report(a, found, found.print)
		}),
	}
	command.Flags().BoolVar(&check, "check", false, "compare each card's results and times with the CPU's")
	command.Flags().BoolVar(&small, "small", false, "with --check, use the small inputs of a card's first use")
	return command
}

func (h hardware) print(w io.Writer) {
	fmt.Fprintf(w, "cpu\t%s, %d threads\n", h.CPU, h.Threads)
	for i, card := range h.GPUs {
		fmt.Fprintf(w, "%s\t%s\n", fv.CUDA(i), card)
	}
	if h.Reason != "" {
		fmt.Fprintf(w, "cuda\tnot available: %s\n", h.Reason)
	}
}

// checkDevices prints what it found even when a card fails.
func (a *app) checkDevices(ctx context.Context, h hardware, small bool) error {
	found, err := checkup.Run(ctx, fv.CheckConfig{DeviceConfig: a.deviceConfig(), Small: small, OnProgress: a.progress})
	if errors.Is(err, fv.ErrTarget) || ctx.Err() != nil {
		return err
	}
	whole := struct {
		Version string `json:"version"`
		hardware
		Small bool `json:"small"`
		checkup.Report
		Error string `json:"error,omitempty"`
	}{Version: version(), hardware: h, Small: small, Report: found}
	if err != nil {
		whole.Error = err.Error()
	}
	return errors.Join(err, report(a, whole, func(w io.Writer) {
		h.print(w)
		for _, card := range found.Cards {
			printCard(w, card)
		}
		if len(found.Jobs) > 0 {
			fmt.Fprintln(w, "\nms an image\tcards\tCPU\tfloor")
		}
		for _, job := range found.Jobs {
			fmt.Fprintf(w, "%s\t%.3f\t%.3f\t%.3f\n", job.Name, job.Cards, job.CPU, job.Floor)
		}
	}))
}

func printCard(w io.Writer, card fv.CardReport) {
	verdict := fmt.Sprint(fv.CUDA(card.Card), " passed")
	if len(card.Replaced) > 0 {
		verdict += " with simpler kernels in place of " + strings.Join(card.Replaced, ", ")
	}
	fmt.Fprintf(w, "\n%s\n", cmp.Or(card.Failure, verdict))
	if len(card.Operations) > 0 {
		fmt.Fprintln(w, "ms a call\tcard\ttwin\tCPU\tfloor\tdifference")
	}
	for _, o := range card.Operations {
		twin := "-"
		if o.Twin > 0 {
			twin = fmt.Sprintf("%.3f", o.Twin)
		}
		fmt.Fprintf(w, "%s\t%.3f\t%s\t%.3f\t%.3f\t%.1e\n", o.Name, o.Card, twin, o.CPU, o.Floor, o.Difference)
	}
}
