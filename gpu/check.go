//go:build cuda && cgo && linux && amd64

package gpu

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

var errWrong = errors.New("its result differs from the CPU's")

// checker compares cards with the reference back end, which runs each trial once for all of them.
type checker struct {
	options  backend.GPUOptions
	patience time.Duration // for timing each trial; 0 takes no times
	trials   func() []expectation
	onTrial  func(done, total int)
}

// expectation is a trial, and the reference's result and time.
type expectation struct {
	trial.Trial
	want func() (trial.Result, error)
	time *time.Duration
}

func newChecker(options backend.GPUOptions, size trial.Size, patience time.Duration) *checker {
	return &checker{options, patience, sync.OnceValue(func() (all []expectation) {
		for _, t := range size.Trials() {
			each := new(time.Duration)
			all = append(all, expectation{t, sync.OnceValues(func() (want trial.Result, err error) {
				want, *each, err = t.Expect(options.Reference, patience)
				return want, err
			}), each})
		}
		return all
	}), func(_, _ int) {}}
}

// open returns a card that has passed, now or before.
func (k *checker) open(ordinal int) (*card, error) {
	info, err := inspect(ordinal)
	switch {
	case err != nil:
		return nil, err
	case k.options.Baseline:
		return openCard(info, k.options.Memory, ^trial.Kernels(0))
	case k.options.Reference == nil:
		return openCard(info, k.options.Memory, 0)
	}
	file := verdictFile(info, k.options.Memory)
	v, known := file.read()
	if !known {
		c, _, err := k.check(context.Background(), info)
		if err == nil {
			file.write(verdict{Replaced: c.replaced})
		}
		return c, err
	}
	if v.Failure != "" {
		return nil, fmt.Errorf("%s (as `fv devices --check` found; run that to try again)", v.Failure)
	}
	return openCard(info, k.options.Memory, v.Replaced)
}

// check opens the card and runs every trial. If a kernel that has a twin fails, it starts again with the twin,
// in a new context because a fault spoils the old one. The reports are of the last round.
func (k *checker) check(ctx context.Context, info cardInfo) (*card, []backend.OperationReport, error) {
	var replaced trial.Kernels
	for {
		c, err := openCard(info, k.options.Memory, replaced)
		if err != nil {
			return nil, nil, err
		}
		reports, suspect, err := k.round(ctx, c)
		if err == nil {
			return c, reports, nil
		}
		_ = c.close() // It can only repeat the fault.
		if suspect&^replaced == 0 || errors.Is(err, errOutOfMemory) {
			return nil, reports, err
		}
		replaced |= suspect
	}
}

// round stops at the first trial that fails, and names its kernel if that has a twin.
func (k *checker) round(
	ctx context.Context, c *card,
) (reports []backend.OperationReport, suspect trial.Kernels, err error) {
	// Enough rows to fill a large card would take the CPU too long.
	defer func(usual int) { c.leastStaged = usual }(c.leastStaged)
	c.leastStaged = 0
	for i, t := range k.trials() {
		k.onTrial(i, len(k.trials()))
		if err := context.Cause(ctx); err != nil {
			return reports, 0, err
		}
		report, err := k.compare(c, t)
		if reports = append(reports, report); err != nil {
			return reports, t.Twinned, fmt.Errorf("%s failed the check of %q: %w", c, t.Name, err)
		}
		if k.patience > 0 && t.Twinned&^c.replaced != 0 {
			c.replaced ^= t.Twinned
			if twin, err := k.compare(c, t); err == nil {
				reports[i].Twin = twin.Card
			}
			c.replaced ^= t.Twinned
		}
	}
	return reports, 0, c.inContext(c.pool.trim)
}

func (k *checker) compare(c *card, t expectation) (backend.OperationReport, error) {
	report := backend.OperationReport{Name: t.Name, Tolerance: t.Tolerance, Difference: trial.Unlike}
	want, err := t.want()
	if err != nil {
		return report, fmt.Errorf("on the CPU: %w", err)
	}
	got, each, err := t.Run(&device{cards: []*card{c}}, k.patience)
	if err != nil {
		return report, err
	}
	report.Difference, report.Card, report.CPU = trial.Difference(want, got), 1000*each.Seconds(), 1000*t.time.Seconds()
	if report.Difference == trial.Unlike {
		return report, fmt.Errorf("%w in its shape, or is not finite", errWrong)
	} else if report.Difference > t.Tolerance {
		return report, fmt.Errorf("%w by %.2g, and %g is allowed", errWrong, report.Difference, t.Tolerance)
	}
	return report, nil
}

func (c *card) twinWarning() error {
	return fmt.Errorf("%s failed the check of %s, so simpler kernels are used; `fv devices --check` tells more",
		c, strings.Join(c.replaced.Names(), ", "))
}

// Check compares each chosen card with options.Reference, and times both. Open then follows what it found.
func Check(
	ctx context.Context, options backend.GPUOptions, small bool, onProgress func(card, done, total int),
) ([]backend.CardReport, error) {
	ordinals, err := chosenCards(options)
	if err != nil {
		return nil, err
	}
	k := newChecker(options, trial.Full(), 200*time.Millisecond)
	if small {
		k = newChecker(options, trial.Small(), time.Millisecond)
	}
	var reports []backend.CardReport
	for _, ordinal := range ordinals {
		k.onTrial = func(done, total int) { onProgress(ordinal, done, total) }
		report := backend.CardReport{
			Card: ordinal, Driver: driverVersion(), Replaced: []string{}, Operations: []backend.OperationReport{},
		}
		if err := k.report(ctx, &report); err != nil {
			report.Failure = err.Error()
		}
		reports = append(reports, report)
	}
	return reports, context.Cause(ctx)
}

func (k *checker) report(ctx context.Context, r *backend.CardReport) error {
	info, err := inspect(r.Card)
	if err != nil {
		return err
	}
	r.Model = info.describe()
	c, operations, err := k.check(ctx, info)
	rates := info.rates()
	for i, operation := range operations {
		operation.Floor = 1000 * rates.seconds(k.trials()[i].Cost)
		r.Operations = append(r.Operations, operation)
	}
	file := verdictFile(info, k.options.Memory)
	if errors.Is(err, errWrong) { // Any other failure may pass, as a lack of memory does.
		file.write(verdict{Failure: err.Error()})
	}
	if err != nil {
		return err
	}
	file.write(verdict{Replaced: c.replaced})
	r.Replaced = c.replaced.Names()
	return c.close()
}
