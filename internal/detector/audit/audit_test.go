package audit

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/dataset"
)

func at(x float64) dataset.Box { return dataset.Box{X0: x, X1: x + 100, Y1: 100} }

func labelAt(x float64, class string, margin, score float64) Label {
	return Label{Object: dataset.Object{Class: class, Box: at(x)}, Judged: true, Margin: margin, Score: score}
}

func catAt(x, score float64) dataset.Detection {
	return dataset.Detection{Class: "cat", Score: score, Box: at(x)}
}

func TestEachFaultIsNamedOnce(t *testing.T) {
	crowd := Label{Object: dataset.Object{Class: "cat", Crowd: true, Box: dataset.Box{X1: 900, Y1: 900}}}
	type found = []dataset.Detection
	for name, c := range map[string]struct {
		labels []Label
		found  found
		want   []Fault
	}{
		"right":                 {[]Label{labelAt(0, "cat", 1, 0.9)}, found{catAt(5, 0.9)}, nil},
		"hard to see":           {[]Label{labelAt(0, "cat", -0.6, 0.05)}, nil, nil},
		"missing":               {[]Label{labelAt(0, "cat", 1, 0.9)}, found{catAt(300, 0.9)}, []Fault{Missing}},
		"missing beside one":    {[]Label{labelAt(0, "cat", 1, 0.9)}, found{catAt(70, 0.9)}, []Fault{Missing}},
		"a weak detection":      {nil, found{catAt(300, 0.1)}, nil},
		"in a crowd":            {[]Label{crowd}, found{catAt(300, 0.9)}, nil},
		"spurious":              {[]Label{labelAt(0, "cat", -1.6, 0)}, nil, []Fault{Spurious}},
		"of a class not learnt": {[]Label{{Object: dataset.Object{Class: "dog", Box: at(0)}}}, found{catAt(0, 1)}, nil},
		"shifted":               {[]Label{labelAt(50, "cat", -1.6, 0)}, found{catAt(0, 0.9)}, []Fault{Shifted}},
		"misnamed":              {[]Label{labelAt(0, "dog", -1.6, 0)}, found{catAt(5, 0.9)}, []Fault{Misnamed}},
		"like both classes":     {[]Label{labelAt(0, "dog", 1, 0.9)}, found{catAt(5, 0.6)}, nil},
		"the likelier first": {
			[]Label{labelAt(0, "cat", -1.6, 0)}, found{catAt(300, 0.6)}, []Fault{Spurious, Missing},
		},
	} {
		var faults []Fault
		for _, s := range Image(c.labels, c.found) {
			faults = append(faults, s.Fault)
		}
		require.Equal(t, c.want, faults, name)
	}
}
