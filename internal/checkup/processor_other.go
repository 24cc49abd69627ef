//go:build !linux

package checkup

import "time"

// processorTime is never reached: only Linux has cards.
func processorTime() time.Duration { return 0 }
