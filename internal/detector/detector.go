package detector

import (
	"errors"
	"io"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/feature"
)

// Detector is a model loaded on a device. It is safe for concurrent use.
type Detector struct {
	model        *Model
	device       *feature.Device
	vocabularies []*feature.Vocabulary
	firstStage   *feature.Scorer // nil without a cascade
	classifiers  scorer
	refiners     []scorer // for each class that has regressors: its classifier, then those
	rescorer     *Detector
	loaded       []io.Closer
}

// Load copies a model to a device. The model must not change afterwards.
func Load(dev *feature.Device, m *Model) (*Detector, error) {
	d := &Detector{model: m, device: dev}
	err := d.load()
	if err == nil && m.Recipe.Cascade() {
		err = d.loadFirstStage()
	}
	if err == nil && m.Rescorer != nil {
		d.rescorer = &Detector{model: m.Rescorer, device: dev}
		d.loaded, err = append(d.loaded, d.rescorer), d.rescorer.load()
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Detector) loadFirstStage() (err error) {
	weights := backend.Matrix{Rows: len(d.model.Classes), Cols: d.model.Recipe.FirstStageShape().Blocks * backend.VoteDims}
	for _, class := range d.model.Classes {
		weights.Data = append(weights.Data, class.FirstStage.Blocks...)
	}
	if d.firstStage, err = d.vocabularies[0].DenseScorer(weights); err == nil {
		d.loaded = append(d.loaded, d.firstStage)
	}
	return err
}

// load copies the vocabularies, classifiers and regressors.
func (d *Detector) load() (err error) {
	for _, v := range d.model.Vocabularies {
		loaded, err := d.device.Load(v)
		if err != nil {
			return err
		}
		d.vocabularies, d.loaded = append(d.vocabularies, loaded), append(d.loaded, loaded)
	}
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
	d.classifiers, err = d.loadScorer(classifiers)
	return err
}

// Model is the detector's numbers, which must not be changed.
func (d *Detector) Model() *Model { return d.model }

// Device is where the detector runs.
func (d *Detector) Device() *feature.Device { return d.device }

// Err is feature.ErrClosed once the detector or its device is closed.
func (d *Detector) Err() error { return d.vocabularies[0].Err() }

// Close frees what the detector holds on its device.
func (d *Detector) Close() error {
	var err error
	for _, c := range d.loaded {
		err = errors.Join(err, c.Close())
	}
	return err
}
