package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/internal/report/synthetic"
)

func TestAnAuditReadsTheTrainingSplitAndRefusesOtherFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, synthetic.Write("set", 6, 0, 96, 7))
	result := resultOf[struct{ Suspects []detect.Suspect }](t,
		strings.Fields("eval --audit --data set --preset fast --report report")...)
	require.NotNil(t, result.Suspects)
	require.Contains(t, contents(t, "report/index.html"), "labels of 6 images")
	for _, flags := range []string{"--audit --model m", "--audit --iou 0.3", "--model m --preset fast", "--audit=false"} {
		requireExit(t, 2, strings.Fields("eval --data set "+flags)...)
	}
}

func TestTrainingTakesNegativesAndSizes(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, synthetic.Write("set", 4, 0, 96, 7))
	require.NoError(t, synthetic.Write("other", 2, 0, 96, 8))
	const train = "train --data set --components 4 --rounds 0 "
	_, stderr := requireExit(t, 0, strings.Fields(train+"--out model --negatives other --sizes 0.8,1.2")...)
	require.Contains(t, stderr, "on 6 images")
	require.Contains(t, contents(t, "model"), `0.8,1.2]`)
	for _, flags := range []string{"--sizes 2", "--sizes 0,0", "--sizes 2,3", "--sizes NaN,2", "--task classify --sizes 1,1"} {
		requireExit(t, 2, strings.Fields(train+"--out model "+flags)...)
	}
	requireExit(t, 1, strings.Fields(train+"--out model --negatives set")...)
}
