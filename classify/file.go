package classify

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/descriptors"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// The tensors of a model file, besides the vocabularies'.
const weightsTensor, biasTensor, profilesTensor = "weights", "bias", "profiles"

// storedSettings are a model file's.
type storedSettings struct {
	Settings
	// Channels is left out if they are those that the settings stand for, as in format 2.
	Channels feature.Channels `json:"channels,omitempty"`
	// Familiarity came with format 3.
	Familiarity *familiarity `json:"familiarity,omitempty"`
}

func (s Settings) channels() feature.Channels {
	return Config{Scales: s.Scales, Components: s.Components, PCADims: s.PCADims}.channels(s.Balance.Colour)
}

// Load reads a classifier that [Classifier.Save] wrote.
func Load(dev *fv.Device, path string) (*Classifier, error) {
	f, err := modelfile.Open(path, modelfile.Classifier)
	if err != nil {
		return nil, err
	}
	return fromFile(dev, f, descriptors.Known())
}

// Read is [Load] for a stream, which it reads to its end.
func Read(dev *fv.Device, r io.Reader) (*Classifier, error) {
	if r == nil {
		return nil, fmt.Errorf("the stream: %w", fv.ErrNil)
	}
	f, err := modelfile.Read(r, modelfile.Classifier)
	if err != nil {
		return nil, err
	}
	return fromFile(dev, f, descriptors.Known())
}

func fromFile(dev *fv.Device, f *modelfile.File, kinds feature.Kinds) (*Classifier, error) {
	device, err := feature.DeviceOf(dev)
	if err != nil {
		return nil, err
	}
	var s storedSettings
	if err := cmp.Or(feature.Decode(f.Settings, &s), s.check(), s.Familiarity.check()); err != nil {
		return nil, f.Errorf("its settings are inconsistent, or from a newer release: %w", err)
	}
	if s.Channels == nil {
		s.Channels = s.channels()
	}
	if err := s.Channels.Get(f, "", kinds); err != nil {
		return nil, err
	}
	c := &Classifier{encoder: encoder{maxSide: s.MaxSide}, device: device, settings: s.Settings}
	c.familiarity, c.threshold = s.Familiarity, DefaultThreshold
	if c.parts, _ = s.Balance.over(s.Channels).parts(); len(c.parts) == 0 {
		return nil, f.Errorf("the file is inconsistent: no channel has any weight")
	}
	if c.bank, err = device.LoadChannels(s.Channels); err != nil {
		return nil, err
	}
	if err := c.readTensors(f); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (s *Settings) check() error {
	if len(s.Classes) < 2 || len(slices.Compact(slices.Sorted(slices.Values(s.Classes)))) < len(s.Classes) {
		return errors.New("a classifier has two or more classes, each with a name of its own")
	}
	b := s.Balance
	return cmp.Or(Config{MaxSide: s.MaxSide, Scales: s.Scales}.check(),
		check.Range("a share of the balance", min(b.Colour, b.Centre, b.Layout, b.Handed), 0, 1000),
		check.Range("a share of the balance", max(b.Colour, b.Centre, b.Layout, b.Handed), 0, 1000))
}

func (f *familiarity) check() error {
	if f == nil {
		return nil
	}
	const most = 1e9
	return cmp.Or(check.Range("a weight of the familiarity", min(f.Logit, f.Distance), 0, most),
		check.Range("a weight of the familiarity", max(f.Logit, f.Distance, f.Bias, -f.Bias), 0, most))
}

func (c *Classifier) readTensors(f *modelfile.File) (err error) {
	c.weights = backend.Matrix{Rows: len(c.settings.Classes), Cols: c.offsets(c.parts)[len(c.parts)]}
	if c.weights.Data, err = f.Floats(weightsTensor, c.weights.Rows, c.weights.Cols); err != nil {
		return err
	}
	if c.bias, err = f.Floats(biasTensor, c.weights.Rows); err != nil {
		return err
	}
	if c.trainedOn, err = f.TrainedOn(); err != nil || c.familiarity == nil {
		return err
	}
	profiles, err := f.Bytes(profilesTensor, -1, c.profileLength())
	c.profiles = converted[int8](profiles)
	return err
}

func converted[To, From int8 | uint8](values []From) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return out
}

func (c *Classifier) file() (*modelfile.File, error) {
	s, version := storedSettings{Settings: c.settings, Familiarity: c.familiarity}, 2
	if !slices.EqualFunc(c.bank.Channels, s.channels(), func(a, b feature.Channel) bool {
		b.Codebook = a.Codebook
		return reflect.DeepEqual(a, b)
	}) {
		s.Channels, version = c.bank.Channels, 3
	}
	settings, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	f := modelfile.New(modelfile.Classifier, settings)
	f.Version = version
	c.bank.Channels.Put(f, "")
	f.PutFloats(weightsTensor, c.weights.Data, c.weights.Rows, c.weights.Cols)
	f.PutFloats(biasTensor, c.bias, len(c.bias))
	f.PutTrainedOn(c.trainedOn)
	if length := c.profileLength(); c.familiarity != nil {
		f.Version = 3
		f.PutBytes(profilesTensor, converted[uint8](c.profiles), len(c.profiles)/length, length)
	}
	return f, nil
}

// Save writes the classifier as one safetensors file. If it fails, what was at path stays.
// It replaces only an empty file or a classifier; for any other the error is [io/fs.ErrExist].
func (c *Classifier) Save(path string) error {
	f, err := c.file()
	if err != nil {
		return err
	}
	return f.Save(path)
}

// Write writes to a stream what Save writes to a file.
func (c *Classifier) Write(w io.Writer) error {
	if w == nil {
		return fmt.Errorf("the stream: %w", fv.ErrNil)
	}
	f, err := c.file()
	if err != nil {
		return err
	}
	return f.Write(w)
}

// Fingerprint identifies the classifier: it is the SHA-256, in hexadecimal, of what Save writes.
func (c *Classifier) Fingerprint() (string, error) { return modelfile.Fingerprint(c.Write) }
