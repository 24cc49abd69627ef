package dinov2

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// The files of a folder that transformers saved.
const (
	configFile  = "config.json"
	weightsFile = "model.safetensors"
)

// Config is what decides the result in transformers' configuration.
type Config struct {
	Type       string  `json:"model_type"`
	Dims       int     `json:"hidden_size"`
	Blocks     int     `json:"num_hidden_layers"`
	Heads      int     `json:"num_attention_heads"`
	MLPRatio   float64 `json:"mlp_ratio"`
	Activation string  `json:"hidden_act"`
	Epsilon    float32 `json:"layer_norm_eps"`
	Patch      int     `json:"patch_size"`
	Colours    int     `json:"num_channels"`
	QKVBias    bool    `json:"qkv_bias"`
	SwiGLU     bool    `json:"use_swiglu_ffn"`
}

// base is the configuration of the base model, and transformers' default for whatever a file leaves out.
func base() Config {
	return Config{
		Type: "dinov2", Dims: 768, Blocks: 12, Heads: 12, MLPRatio: 4, Activation: "gelu", Epsilon: 1e-6,
		Patch: 14, Colours: 3, QKVBias: true,
	}
}

// Open reads a folder that holds config.json and model.safetensors.
func Open(dir string) (*backend.Transformer, error) {
	path := filepath.Join(dir, configFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("a network is a folder with %s and %s: %w", configFile, weightsFile, err)
	}
	c := base()
	if err := cmp.Or(json.Unmarshal(text, &c), c.check()); err != nil {
		return nil, fmt.Errorf("%s: this network cannot be run: %w", path, err)
	}
	t, err := c.Open(filepath.Join(dir, weightsFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; transformers' save_pretrained writes it, unless the model is saved in shards", err)
	}
	return t, err
}

func (c *Config) check() error {
	switch {
	case c.Type != "dinov2":
		return fmt.Errorf("model_type is %q; want \"dinov2\"", c.Type)
	case c.SwiGLU:
		return errors.New("use_swiglu_ffn is true; want false")
	case c.Activation != "gelu":
		return fmt.Errorf("hidden_act is %q; want \"gelu\"", c.Activation)
	case c.Colours != 3:
		return fmt.Errorf("num_channels is %d; want 3", c.Colours)
	}
	return checkShape(c.shape(1), c.Blocks)
}

func (c *Config) shape(side int) backend.TransformerShape {
	return backend.TransformerShape{
		Patch:   c.Patch,
		Side:    side,
		Dims:    c.Dims,
		Heads:   c.Heads,
		Hidden:  int(float64(c.Dims) * c.MLPRatio),
		Epsilon: c.Epsilon,
	}
}

var qkvBias = regexp.MustCompile(`\.(query|key|value)\.bias$`)

// Open reads the weights of a valid configuration. Those of a head on top of the trunk are passed over.
func (c Config) Open(path string) (*backend.Transformer, error) {
	tensors, err := modelfile.OpenContainer(path, nil)
	if err != nil {
		return nil, err
	}
	prefix := ""
	if tensors.Shape("dinov2."+positionsTensor) != nil {
		prefix = "dinov2."
	}
	side := 1
	if shape := tensors.Shape(prefix + positionsTensor); len(shape) == 3 {
		side = int(math.Sqrt(float64(shape[1])))
	}
	if err := checkShape(c.shape(side), c.Blocks); err != nil {
		return nil, tensors.Errorf("this network cannot be run: %w", err)
	}
	return read(tensors, prefix, c.shape(side), c.Blocks,
		func(name string) bool { return !c.QKVBias && qkvBias.MatchString(name) })
}
