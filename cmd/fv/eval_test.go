package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/detect"
)

func TestEvalGivesTheErrorsOfAModelOrOfItsDetections(t *testing.T) {
	inScenes(t, 3)
	requireExit(t, 0, strings.Fields("detect --model model --data set --threshold 0 --out found.jsonl")...)
	analyze := func(flags string) detect.Analysis {
		return resultOf[detect.Analysis](t, strings.Fields("eval --data set "+flags)...)
	}
	usual := analyze("--model model --report report")
	require.Equal(t, usual, analyze("--detections found.jsonl --report report"))
	var numbers struct{ MAP float64 }
	require.NoError(t, json.Unmarshal([]byte(contents(t, "report/report.json")), &numbers))
	require.Equal(t, usual.MAP, numbers.MAP)

	require.Less(t, analyze("--detections found.jsonl --iou 0.95").MAP, usual.MAP)
	everything := analyze("--detections found.jsonl --threshold 0")
	require.Equal(t, usual.AP, everything.AP)
	require.Equal(t, strings.Count(contents(t, "found.jsonl"), `"house"`), everything.Classes["house"].Detections)
	require.Less(t, everything.Classes["house"].Precision, usual.Classes["house"].Precision)

	for _, flags := range []string{"--iou 0", "--iou 1.5", "--iou NaN", "--iou 0.7 --metric coco", "--threshold 2"} {
		requireExit(t, 2, strings.Fields("eval --data set --model model "+flags)...)
	}
}

func TestEvalScoresDetectionsOfAHoldOutOnThatAlone(t *testing.T) {
	inScenes(t, 10)
	require.NoError(t, os.RemoveAll("set/ImageSets"))
	analyze := func(flags string) detect.Analysis {
		return resultOf[detect.Analysis](t, strings.Fields("eval --data set "+flags)...)
	}
	save := func(flags string) {
		requireExit(t, 0, strings.Fields("detect --model model --data set --threshold 0 "+flags)...)
	}
	want := analyze("--model model")
	require.Equal(t, 2, want.Images)
	for _, format := range []string{"jsonl", "coco"} {
		save("--format " + format + " --out " + format)
		got := analyze("--detections " + format)
		require.Equal(t, want.Images, got.Images, format)
		require.InDelta(t, want.MAP, got.MAP, 1e-9, format)
	}

	save("--seed 3 --out other")
	require.Equal(t, analyze("--model model --seed 3").AP, analyze("--detections other --seed 3").AP)
	_, stderr := requireExit(t, 0, strings.Fields("eval --quiet --data set --detections other")...)
	require.Contains(t, stderr, "detections in only 2 of the 10 images")

	save("--split all --out all")
	require.Equal(t, 10, analyze("--detections all").Images)
	require.Equal(t, 2, analyze("--detections all --split test").Images)
	withSplits := generatedScenes(t, 10, 3)
	require.Equal(t, 2+3, analyze("--detections jsonl --data "+withSplits).Images)
}
