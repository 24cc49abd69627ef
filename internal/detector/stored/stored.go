// Package stored reads and writes a detector's file, which docs/formats.md describes.
// It is the only code that knows of a detector's format versions.
package stored

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"github.com/fishervec/fishervec/internal/compute/check"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/dense"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/descriptors"
	"github.com/fishervec/fishervec/internal/format/modelfile"
)

// version is the one that is written.
const version = 3

// settings is the file's JSON.
type settings struct {
	Architecture detector.Architecture `json:"architecture"`
	Classes      []detector.Class      `json:"classes"`
	Shared       *detector.Locator     `json:"shared,omitempty"`
	Training     detector.Provenance   `json:"training"`
}

// Write writes a model's file. Some weights are stored as bytes, so reading
// it back rounds them, once: a second round trip changes nothing.
func Write(w io.Writer, m *detector.Model) error {
	text, err := json.Marshal(settings{m.Architecture, m.Classes, m.Shared, m.Provenance})
	if err != nil {
		return err
	}
	return Header{version, string(text)}.Write(w, m)
}

// Header is a file's version and settings. The tensors are the same in every version.
type Header struct {
	version  int
	settings string
}

// HeaderOf lets a model that was read from f, and has not changed, be written as it was.
// So its fingerprint stays, and the release that saved it can still read it.
func HeaderOf(f *modelfile.File) Header { return Header{f.Version, string(f.Settings)} }

// Write writes a model under the header or, if that is zero, in the newest version.
func (h Header) Write(w io.Writer, m *detector.Model) error {
	if h == (Header{}) {
		return Write(w, m)
	}
	f := modelfile.New(modelfile.Detector, []byte(h.settings))
	f.Version = h.version
	if m.Provenance.Seed != nil {
		f.PutTrainedOn(m.Provenance.Images)
	}
	put(f, "", m)
	if m.Rescorer != nil {
		put(f, rescorerPrefix, m.Rescorer)
	}
	return f.Write(w)
}

// Open reads a model's file.
func Open(path string) (*detector.Model, error) {
	f, err := modelfile.Open(path, modelfile.Detector)
	if err != nil {
		return nil, err
	}
	return Read(f, descriptors.Known())
}

// Read checks a file's settings and tensors against each other, and returns its model.
func Read(f *modelfile.File, kinds feature.Kinds) (m *detector.Model, err error) {
	var s settings
	if f.Version < version {
		s, err = fromRecipe(f.Settings)
	} else {
		err = feature.Decode(f.Settings, &s)
	}
	if err != nil {
		return nil, f.Errorf("settings that this release cannot read: %w", err)
	}
	m = &detector.Model{Architecture: s.Architecture, Classes: s.Classes, Shared: s.Shared, Provenance: s.Training}
	if err = m.Channels.Get(f, "", kinds); err == nil && m.Rescoring.Weight != 0 {
		err = m.Rescoring.Channels.Get(f, rescorerPrefix, kinds)
	}
	if err != nil {
		return nil, err
	}
	if err := checkModel(m); err != nil {
		return nil, f.Errorf("inconsistent model: %w", err)
	}
	if err = getClasses(f, "", m); err == nil && m.Rescoring.Weight != 0 {
		m.Rescorer = m.NewRescorer()
		err = getClasses(f, rescorerPrefix, m.Rescorer)
	}
	if err == nil && m.Provenance.Seed != nil {
		m.Provenance.Images, err = f.TrainedOn()
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

func checkModel(m *detector.Model) error {
	if err := m.Check(); err != nil {
		return err
	}
	err, names := m.CheckClasses(len(m.Classes)), map[string]bool{}
	for _, c := range m.Classes {
		if names[c.Name] {
			return errors.New("two classes are named " + c.Name)
		}
		if names[c.Name] = true; m.Pyramid.Layers > 0 {
			err = cmp.Or(err, c.Span.Check())
		}
		err = cmp.Or(err,
			check.Range("a class's threshold", c.Threshold, 0, 1),
			check.Range("a class's slope", c.Slope, 1e-6, 1e6), checkLocator(&c.Locator))
	}
	switch {
	case m.Shared == nil:
		return err
	case !m.Dense.Used():
		return errors.New("its classes share a locator, and it has no dense search")
	}
	return cmp.Or(err, checkLocator(m.Shared))
}

func checkLocator(l *detector.Locator) error {
	return cmp.Or(
		check.Range("a class's survivors", l.Survivors, 0, dense.MaxSurvivors),
		check.Range("a class's size deviation", min(l.Sizes.Deviation[0], l.Sizes.Deviation[1]), 1e-6, 1e6))
}
