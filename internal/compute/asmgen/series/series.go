// Package series holds the polynomials that both generators use, highest power first. Each is a least-squares fit.
package series

// PowerOfTwo is 2ˣ for |x| ≤ ½, within 1e-7 of itself.
func PowerOfTwo() []float32 {
	return []float32{0.00132669896, 0.00967547904, 0.0555074273, 0.240221214, 0.693146949, 1.00000007}
}

// TailLimit is where Φ(−x) falls under 1e-9.
const TailLimit = 6

// LogTail is log₂ Φ(−x) from 0 to TailLimit, weighted so that x·Φ(−x) errs by under 6e-7.
func LogTail() []float32 {
	return []float32{-0.000489051954, 0.00720211188, -0.0521428084, -0.459621206, -1.15097257, -1.00000848}
}
