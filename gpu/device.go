//go:build cuda && cgo && linux && amd64

package gpu

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"gorgonia.org/cu"

	"github.com/fishervec/fishervec/gpu/internal/driver"
	"github.com/fishervec/fishervec/gpu/internal/trial"
	"github.com/fishervec/fishervec/internal/compute/backend"
)

// device spreads calls over its cards. Scenes and samples stay on the card that
// made them; vocabularies and models are copied to each card that uses them.
type device struct {
	cards []*card
	turn  atomic.Uint32
}

// Cards describes each visible card.
func Cards() ([]string, error) {
	count, err := countCards()
	if err != nil {
		return nil, err
	}
	descriptions := make([]string, count)
	for ordinal := range descriptions {
		info, err := inspect(ordinal)
		if err != nil {
			return nil, err
		}
		descriptions[ordinal] = info.describe()
	}
	return descriptions, nil
}

func countCards() (int, error) {
	if err := driver.Load(); err != nil {
		return 0, err
	}
	count, err := cu.NumDevices()
	if err != nil {
		return 0, fmt.Errorf("counting CUDA cards: %w", driver.Explain(err))
	}
	if count == 0 {
		return 0, errors.New("the NVIDIA driver sees no card")
	}
	return count, nil
}

func chosenCards(options backend.GPUOptions) ([]int, error) {
	count, err := countCards()
	if err != nil {
		return nil, err
	}
	ordinals := slices.Compact(slices.Sorted(slices.Values(options.Cards)))
	for _, ordinal := range ordinals {
		if ordinal < 0 || ordinal >= count {
			return nil, fmt.Errorf("there is no card cuda:%d: the visible cards are 0 to %d", ordinal, count-1)
		}
	}
	if len(ordinals) == 0 {
		for ordinal := range count {
			ordinals = append(ordinals, ordinal)
		}
	}
	return ordinals, nil
}

// Open starts the back end on the chosen cards. One that does not work is left out, unless it was named or is the last.
func Open(options backend.GPUOptions) (backend.Device, error) {
	ordinals, err := chosenCards(options)
	if err != nil {
		return nil, err
	}
	d, checker := &device{}, newChecker(options, trial.Small(), 0)
	var failures, warnings []error
	for _, ordinal := range ordinals {
		c, err := checker.open(ordinal)
		if err != nil && len(options.Cards) > 0 {
			return nil, errors.Join(err, d.Close())
		} else if err != nil {
			failures, warnings = append(failures, err), append(warnings, fmt.Errorf("a card is left out: %w", err))
			continue
		}
		if d.cards = append(d.cards, c); c.replaced != 0 {
			warnings = append(warnings, c.twinWarning())
		}
		if options.First {
			break
		}
	}
	if len(d.cards) == 0 {
		return nil, errors.Join(failures...)
	}
	d.shareTwins()
	for _, warning := range warnings {
		if options.OnWarning != nil {
			options.OnWarning(warning)
		}
	}
	return d, nil
}

// shareTwins gives all the cards the same kernels, so that a result does not depend on which one took the call.
func (d *device) shareTwins() {
	var replaced trial.Kernels
	for _, c := range d.cards {
		replaced |= c.replaced
	}
	for _, c := range d.cards {
		c.replaced = replaced
	}
}

func (d *device) Name() string {
	names := make([]string, len(d.cards))
	for i, c := range d.cards {
		names[i] = c.String()
	}
	return strings.Join(names, ", ")
}

// pick returns the card with the fewest calls in flight; equals take turns.
func (d *device) pick() *card {
	start := int(d.turn.Add(1))
	best := d.cards[start%len(d.cards)]
	for i := range d.cards {
		if c := d.cards[(start+i)%len(d.cards)]; c.calls.Load() < best.calls.Load() {
			best = c
		}
	}
	return best
}

func (d *device) Close() error {
	var errs []error
	for _, c := range d.cards {
		errs = append(errs, c.close())
	}
	return errors.Join(errs...)
}
