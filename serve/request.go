package serve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"

	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/input"
)

// request is what was asked, read whole.
type request struct {
	image  []byte
	vector []float32 // in place of an image

	model, name string
	detection   detect.Options
	familiarity *float64 // the least, if it is given
	top         int
	rerank      bool
	ids         []string
	prefix      string
}

// Neither of these is read as a file, since readRequest refuses an image without bytes.

func (q *request) input() fv.Input      { return fv.Input{Name: q.name, Data: q.image} }
func (q *request) source() input.Source { return input.Source{Name: q.name, Data: q.image} }

// imageField is the name of a form's image, unless that comes as a file.
const imageField = "image"

// upload is a body's parts, and the options from the form and the URL.
type upload struct {
	request
	values   url.Values
	filename string
}

func readRequest(r *http.Request, body io.Reader, e endpoint) (*request, error) {
	u := &upload{request: request{detection: detect.Options{ClassThresholds: true}}}
	err := u.read(r, body)
	if err == nil {
		err = cmp.Or(u.setOptions(e.options), u.checkFor(e))
	}
	if err != nil {
		return nil, refusal{http.StatusBadRequest, err}
	}
	u.name = cmp.Or(u.name, u.filename, "upload")
	return &u.request, nil
}

func (u *upload) read(r *http.Request, body io.Reader) (err error) {
	if u.values, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return fmt.Errorf("the URL's query: %w", err)
	}
	// Any other type is taken for an image, since curl and Python call raw bytes a form.
	switch kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "multipart/form-data":
		err = u.readForm(multipart.NewReader(body, parameters["boundary"]))
	case "application/json":
		err = u.readVector(body)
	default:
		u.image, err = io.ReadAll(body)
	}
	if err != nil {
		return fmt.Errorf("reading the body: %w", err)
	}
	return nil
}

// maxFields keeps a form of tiny fields from taking more memory than its bytes.
const maxFields = 100_000

// readForm keeps everything in memory, where the standard library's parser would write files.
func (u *upload) readForm(form *multipart.Reader) error {
	for range maxFields {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A form that is cut short wraps it.
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		switch {
		case err != nil:
			return err
		case part.FileName() == "" && part.FormName() != imageField:
			u.values.Add(part.FormName(), string(data))
		case u.image != nil:
			return errors.New("the form has several images; send one to a request")
		default:
			u.image, u.filename = data, part.FileName()
		}
	}
	return fmt.Errorf("the form has %d fields or more", maxFields)
}

// embedding is the answer of /embed, and can be sent on as it is.
type embedding struct {
	Image  string    `json:"image,omitempty"`
	Vector []float32 `json:"vector"`
}

func (u *upload) readVector(body io.Reader) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	var e embedding
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&e); err == nil && (len(e.Vector) == 0 || decoder.More()) {
		err = errors.New("there is no vector, or more follows it")
	}
	if err != nil {
		return fmt.Errorf(`want {"vector": [...]}: %w`, err)
	}
	u.vector, u.filename = e.Vector, e.Image
	return nil
}

func (u *upload) setOptions(known []option) error {
	for _, name := range slices.Sorted(maps.Keys(u.values)) {
		at := slices.IndexFunc(known, func(o option) bool { return o.name == name })
		if at < 0 {
			return fmt.Errorf("there is no option %.40q here; there are %q", name, namesOf(known))
		}
		if len(u.values[name]) > 1 && !known[at].repeats {
			return fmt.Errorf("%s takes one value, and is given more than once", name)
		}
		for _, value := range u.values[name] {
			if value == "" {
				return fmt.Errorf("%s is empty", name)
			} else if err := known[at].set(&u.request, value); err != nil {
				return fmt.Errorf("%s is %.40q: %w", name, value, err)
			}
		}
	}
	for _, o := range known {
		if o.required && !u.values.Has(o.name) {
			return fmt.Errorf("give %s: %s", o.name, o.about)
		}
	}
	return nil
}

func (u *upload) checkFor(e endpoint) error {
	switch {
	case u.vector != nil && !e.takesVector:
		return errors.New("this path takes no JSON")
	case len(u.image) > 0 && !e.takesImage:
		return errors.New("this path takes no image; give the options in the URL or in a multipart form")
	case len(u.image) == 0 && u.vector == nil && e.takesImage:
		return errors.New("there is no image; send its bytes as the body, or as a file in a multipart form")
	}
	return nil
}
