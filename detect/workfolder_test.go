package detect_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
)

func tiny(t *testing.T) detect.Config {
	return detect.Config{Components: 2, PCADims: 4, Rounds: 1, MaxSide: 60, Run: detect.Run{WorkDir: t.TempDir()}}
}

func workFiles(t *testing.T, c detect.Config, pattern string) []string {
	paths := must(filepath.Glob(filepath.Join(c.WorkDir, "run-*", pattern)))
	require.NotEmpty(t, paths, pattern)
	return paths
}

func TestAFailedReadIsNotAFinishedStep(t *testing.T) {
	set, _ := scenes(t, 6, 1)
	dev, c := openCPU(t, 1), tiny(t)
	want := saved(t, mustTrain(t, dev, set, tiny(t)))
	path := set.Images[4].Path
	c.OnProgress = func(p fv.Progress) {
		if strings.HasPrefix(p.Stage, "mining") && p.Done == 0 {
			require.NoError(t, os.Rename(path, path+".away"))
		}
	}
	_, err := detect.Train(t.Context(), dev, set, c)
	require.ErrorContains(t, err, path)
	require.NoError(t, os.Rename(path+".away", path))
	c.OnProgress = nil
	require.Equal(t, want, saved(t, mustTrain(t, dev, set, c)))
}

func TestDamagedAndMissingWorkFilesAreMadeAgain(t *testing.T) {
	set, _ := scenes(t, 6, 1)
	dev, c := openCPU(t, 0), tiny(t)
	want := saved(t, mustTrain(t, dev, set, c))
	for _, path := range slices.Concat(workFiles(t, c, "examples/1"), workFiles(t, c, "vocabulary.*"), workFiles(t, c, "final.*")) {
		data := must(os.ReadFile(path))
		data[len(data)/2] ^= 0x40
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
	require.NoError(t, os.Remove(workFiles(t, c, "mining-1/2")[0]))
	require.NoError(t, os.Truncate(workFiles(t, c, "mining-1/3")[0], 2))
	require.Equal(t, want, saved(t, mustTrain(t, dev, set, c)))
}

func TestASecondTrainingInOneFolderIsRefused(t *testing.T) {
	set, _ := scenes(t, 4, 1)
	dev, c := openCPU(t, 1), tiny(t)
	second := c
	var refusal error
	c.OnProgress = func(fv.Progress) {
		if refusal == nil {
			_, refusal = detect.Train(t.Context(), dev, set, second)
		}
	}
	mustTrain(t, dev, set, c)
	require.ErrorContains(t, refusal, "another training is running in "+c.WorkDir)
}

func TestAShardReadsOnlyItsOwnImages(t *testing.T) {
	set, _ := scenes(t, 4, 1)
	job := must(detect.NewJob(t.Context(), openCPU(t, 0), set, tiny(t)))
	require.NoError(t, job.Prepare(t.Context()))
	require.NoError(t, os.Remove(set.Images[1].Path))
	require.NoError(t, job.Shard(t.Context(), 0, 2))
	require.ErrorContains(t, job.Shard(t.Context(), 1, 2), set.Images[1].Path)

	require.NoError(t, os.WriteFile(set.Images[1].Path, must(os.ReadFile(set.Images[0].Path)), 0o600))
	require.ErrorContains(t, job.Shard(t.Context(), 1, 2), "has changed")
}

func TestTrainingSaysHowItWent(t *testing.T) {
	set, _ := scenes(t, 10, 1)
	c := tiny(t)
	c.MaxSide = 44
	var advice []string
	var validation []detect.Validation
	c.OnAdvice = func(text string) { advice = append(advice, text) }
	c.OnValidation = func(v []detect.Validation) { validation = v }
	mustTrain(t, openCPU(t, 0), set, c)
	require.Len(t, validation, len(set.Classes))
	require.Positive(t, validation[0].Objects+validation[1].Objects+validation[2].Objects)
	require.Contains(t, advice[0], "too few examples")
	require.Contains(t, advice[1], "raise --max-side")
	require.Equal(t, advice[:3], must(detect.Advise(set, c)))
}
