package detector

import (
	"errors"
	"io"

	"github.com/fishervec/fishervec/internal/feature"
)

// Detector is a model loaded on a device. It is safe for concurrent use.
type Detector struct {
	model       *Model
	device      *feature.Device
	bank        *feature.Bank
	firstStage  *feature.Scorer // nil without a dense search
	classifiers scorer
	refiners    []scorer // for each class that has regressors: its classifier, then those
	shared      scorer   // if all classes share regressors: every classifier, then those
	rescorer    *Detector
	loaded      []io.Closer
}

// Load copies a model to a device. The model must not change afterwards.
func Load(dev *feature.Device, m *Model) (*Detector, error) {
	d := &Detector{model: m, device: dev}
	err := d.load()
	if err == nil && m.Dense.Used() {
		err = d.loadFirstStage()
	}
	if err == nil && m.Rescorer != nil {
		if d.rescorer, err = Load(dev, m.Rescorer); err == nil {
			d.loaded = append(d.loaded, d.rescorer)
		}
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// load copies the channels, classifiers and regressors.
func (d *Detector) load() (err error) {
	if d.bank, err = d.device.LoadChannels(d.model.Channels); err != nil {
		return err
	}
	d.loaded = append(d.loaded, d.bank)
	d.refiners = make([]scorer, len(d.model.Classes))
	var classifiers []scorerRow
	for i := range d.model.Classes {
		class := &d.model.Classes[i]
		rows := []scorerRow{{class, &class.Classifier}}
		classifiers = append(classifiers, rows[0])
		for t := range class.Regressors {
			rows = append(rows, scorerRow{class, &class.Regressors[t]})
		}
		if len(rows) > 1 {
			if d.refiners[i], err = d.loadScorer(rows); err != nil {
				return err
			}
		}
	}
	if d.classifiers, err = d.loadScorer(classifiers); err != nil || d.model.Shared == nil {
		return err
	}
	all := d.model.AnyClass()
	for t := range all.Regressors {
		classifiers = append(classifiers, scorerRow{&all, &all.Regressors[t]})
	}
	if len(all.Regressors) > 0 {
		d.shared, err = d.loadScorer(classifiers)
	}
	return err
}

// Model is the detector's numbers, which must not be changed.
func (d *Detector) Model() *Model { return d.model }

// Device is where the detector runs.
func (d *Detector) Device() *feature.Device { return d.device }

// Err is feature.ErrClosed once the detector or its device is closed.
func (d *Detector) Err() error { return d.bank.Err() }

// Close frees what the detector holds on its device.
func (d *Detector) Close() error {
	var err error
	for _, c := range d.loaded {
		err = errors.Join(err, c.Close())
	}
	return err
}
