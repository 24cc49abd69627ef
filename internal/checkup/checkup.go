// Package checkup makes the report of `fv devices --check`: each card's operations, and the three jobs.
package checkup

import (
	"context"
	"errors"
	"fmt"

	"github.com/fishervec/fishervec/fv"
)

// Report is all that a check found.
type Report struct {
	Cards []fv.CardReport `json:"cards"`
	Jobs  []Job           `json:"jobs"`
}

// Run checks the cards, and times the jobs on all those that pass. The report stands even with an error,
// which names every card that failed.
func Run(ctx context.Context, c fv.CheckConfig) (Report, error) {
	cards, err := fv.CheckGPUs(ctx, c)
	report := Report{Cards: append([]fv.CardReport{}, cards...), Jobs: []Job{}}
	if err != nil {
		return report, err
	}
	var passed []int
	for _, card := range cards {
		if card.Failure == "" {
			passed = append(passed, card.Card)
		} else {
			err = errors.Join(err, errors.New(card.Failure))
		}
	}
	if len(passed) > 0 {
		c.Target = fv.CUDA(passed...)
		if failure := report.timeJobs(ctx, c); failure != nil {
			err = errors.Join(err, fmt.Errorf("timing the jobs: %w", failure))
		}
	}
	return report, err
}
