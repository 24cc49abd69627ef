//go:build cuda && cgo && linux && amd64

package gpu

import (
	"cmp"

	"gorgonia.org/cu"

	"github.com/fishervec/fishervec/gpu/internal/trial"
)

// rates are the most that a card can do in a second, in a trial.Cost's units. They are 0 if the driver does not say.
type rates struct{ operations, tensor, bytes float64 }

func (info cardInfo) rates() rates {
	attribute := func(a cu.DeviceAttribute) float64 {
		value, _ := info.device.Attribute(a)
		return float64(max(value, 0))
	}
	// What one multiprocessor does in a clock.
	lanes := cmp.Or(map[int]float64{75: 64, 80: 64}[info.capability()], 128)
	tensor := cmp.Or(map[int]float64{80: 1024, 90: 2048, 100: 4096}[info.capability()], 512)
	clocks := 1000 * attribute(cu.ClockRate) * float64(info.multiprocessors)
	transfers := 2 * 1000 * attribute(cu.MemoryClockRate)
	return rates{clocks * lanes, clocks * tensor, transfers * attribute(cu.GlobalMemoryBusWidth) / 8}
}

// seconds is the least time that the work can take, or 0 if that is not known.
func (r rates) seconds(c trial.Cost) float64 {
	if r.operations == 0 || r.bytes == 0 {
		return 0
	}
	arithmetic := float64(c.Operations) / r.operations
	if c.Tensor > 0 {
		arithmetic = min(arithmetic, float64(c.Tensor)/r.tensor)
	}
	return max(arithmetic, float64(c.Bytes)/r.bytes)
}
