package dinov2

import (
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fishervec/fishervec/cpu"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/backendtest"
	"github.com/fishervec/fishervec/internal/compute/fixture"
	"github.com/fishervec/fishervec/internal/compute/isa"
	"github.com/fishervec/fishervec/internal/format/hub"
)

func TestTinyNetworksEqualTransformers(t *testing.T) {
	for name, size := range map[string]image.Point{"tiny-dinov2": {98, 42}, "tuned-dinov2": {16, 16}} {
		t.Run(name, func(t *testing.T) {
			transformer, err := Open(fixture.Own(t, "reference", name))
			require.NoError(t, err)
			outputs := fixture.Own(t, "reference", name+".safetensors")
			backendtest.CheckTransformers(t, cpu.Open(backend.CPUOptions{Set: isa.Best()}), transformer, outputs,
				size, 1)
		})
	}
}

func TestWhatCannotBeRunIsRefusedByName(t *testing.T) {
	tiny := fixture.Own(t, "reference", "tiny-dinov2")
	config, err := os.ReadFile(filepath.Join(tiny, configFile))
	require.NoError(t, err)
	for setting, want := range map[string]string{
		`"model_type": "dinov2_with_registers"`: `model_type is "dinov2_with_registers"`,
		`"use_swiglu_ffn": true`:                "use_swiglu_ffn",
		`"hidden_act": "relu"`:                  "hidden_act",
		`"num_channels": 1`:                     "num_channels",
		`"num_attention_heads": 0`:              "num_attention_heads",
		`"num_attention_heads": 8`:              "hidden_size over num_attention_heads is 4",
		`"mlp_ratio": 1.1`:                      "mlp_ratio is 35",
		`"patch_size": [14, 14]`:                "patch_size",
		`"layer_norm_eps": 0`:                   "layer_norm_eps",
		`"num_hidden_layers": 4`:                `no tensor "encoder.layer.3.norm1.weight"`,
		`"hidden_size": 64`:                     "has shape [32 3 14 14], not [64 3 14 14]",
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(tiny)))
		changed := strings.TrimRight(string(config), "}\n") + "," + setting + "}"
		require.NoError(t, os.WriteFile(filepath.Join(dir, configFile), []byte(changed), 0o600))
		_, err := Open(dir)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, dir)
	}

	dir := t.TempDir()
	_, err = Open(dir)
	require.ErrorContains(t, err, "a network is a folder with config.json and model.safetensors")
	require.NoError(t, os.WriteFile(filepath.Join(dir, configFile), config, 0o600))
	_, err = Open(dir)
	require.ErrorContains(t, err, "save_pretrained")
}

func TestWeightsTooLargeForHalvesAreRefused(t *testing.T) {
	transformer, err := Open(fixture.Own(t, "reference", "tiny-dinov2"))
	require.NoError(t, err)
	transformer.Blocks[1].Up.Singles[5] = 1e5
	require.ErrorContains(t, Halve(transformer), "encoder.layer.1.mlp.fc1.weight")
}

func TestTheSmallModelEqualsTransformers(t *testing.T) {
	outputs, small := fixture.Shared(t, "reference", "dinov2.safetensors"), Published()["small"]
	fixture.MayDownload(t)
	client, err := hub.FromEnvironment("")
	require.NoError(t, err)
	transformer, err := small.Fetch(t.Context(), client)
	require.NoError(t, err)
	for _, set := range isa.Available() {
		backendtest.CheckTransformers(t, cpu.Open(backend.CPUOptions{Set: set}), transformer, outputs,
			image.Pt(154, 98), 6)
	}
}
