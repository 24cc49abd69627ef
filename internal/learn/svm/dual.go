package svm

import (
	"context"
	"math"
	"math/rand/v2"
)

const (
	// Classify stops when projected gradients, in units of the margin, lie within
	// tightSpread of each other. A problem that needs more than cheapVisits to
	// examples stops at looseSpread, where no margin is far enough off to move a ranking much.
	tightSpread, looseSpread = 0.02, 0.25
	cheapVisits              = 30_000
	maxEpochs                = 400
	roughSpread              = 0.6
)

func indices(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

func shuffle(random *rand.Rand, order []int) {
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
}

func at(ctx context.Context, examples Examples, i int) (*Example, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return examples.At(i)
}

// Classify minimises ½‖w‖² + c·Σ max(0, 1 − yᵢ⟨w, xᵢ⟩), for labels of ±1, by dual
// coordinate descent. Examples that stay at a bound are set aside until the
// rest have converged, so most are read only a few times. If it runs out of
// epochs first, it returns the model that it has, and converged is false.
func Classify(ctx context.Context, shape Shape, examples Examples, labels []float64, c float64, seed uint64) (w Weights, converged bool, err error) {
	return classify(ctx, shape, examples, labels, c, seed, tightSpread, looseSpread)
}

// ClassifyRoughly is Classify for a model that only has to rank, and stops sooner.
func ClassifyRoughly(ctx context.Context, shape Shape, examples Examples, labels []float64, c float64, seed uint64) (w Weights, converged bool, err error) {
	return classify(ctx, shape, examples, labels, c, seed, roughSpread, roughSpread)
}

func classify(ctx context.Context, shape Shape, examples Examples, labels []float64, c float64, seed uint64, tight, loose float64) (w Weights, converged bool, err error) {
	n := examples.Len()
	w, random := shape.NewWeights(), rand.New(rand.NewPCG(seed, 1))
	alpha, squares := make([]float64, n), make([]float64, n)
	active := indices(n)
	visits, lastSpread := 0, math.Inf(1)
	for range maxEpochs {
		visits += len(active)
		shuffle(random, active)
		sawAll := len(active) == n
		low, high := 0.0, 0.0
		still := active[:0]
		for _, i := range active {
			x, err := at(ctx, examples, i)
			if err != nil {
				return w, false, err
			}
			gradient := labels[i]*w.Dot(x) - 1
			if alpha[i] == 0 && gradient > lastSpread/2 || alpha[i] == c && gradient < -lastSpread/2 {
				continue
			}
			still = append(still, i)
			if alpha[i] == 0 && gradient >= 0 || alpha[i] == c && gradient <= 0 {
				continue
			}
			low, high = min(low, gradient), max(high, gradient)
			if squares[i] == 0 {
				squares[i] = max(x.square(), 1e-12)
			}
			next := min(max(alpha[i]-gradient/squares[i], 0), c)
			w.add((next-alpha[i])*labels[i], x)
			alpha[i] = next
		}
		active, lastSpread = still, high-low
		if lastSpread <= tight || lastSpread <= loose && visits > cheapVisits {
			if sawAll {
				return w, true, nil
			}
			active = indices(n)
		}
	}
	return w, false, nil
}
