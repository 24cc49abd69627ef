package serve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
)

// Config says what to serve, and to whom. A zero limit is the default.
type Config struct {
	// The models, by the names that requests call them. They stay the caller's, to close after the last request.
	Detectors   map[string]*detect.Detector
	Classifiers map[string]*classify.Classifier
	Embedders   map[string]*fv.Embedder
	Indexes     map[string]*index.Index // each also embeds
	// Writable lets requests add to the indexes and remove from them.
	Writable bool

	// Token, of 16 characters or more, must come with each request as "Authorization: Bearer TOKEN".
	// Without one, only programs on this machine are answered, and no web page is.
	Token string
	// Unguarded answers everyone without a token. It is for a handler behind the caller's own checks.
	Unguarded bool

	MaxBody   int64         // the bytes of a request; 32 MiB
	MaxPixels int64         // of an image; 64,000,000
	Queue     int           // the requests that may wait, beyond one at work for each of the device's threads; 32
	Timeout   time.Duration // for a request to arrive, wait and be worked on; a minute

	// OnWarning is told of failures that are not a request's own fault. Calls come one at a time.
	OnWarning func(error)
}

const leastTokenLength = 16

func (c Config) withDefaults() Config {
	c.MaxBody, c.MaxPixels = cmp.Or(c.MaxBody, 32<<20), cmp.Or(c.MaxPixels, 64_000_000)
	c.Queue, c.Timeout = cmp.Or(c.Queue, 32), cmp.Or(c.Timeout, time.Minute)
	c.Detectors, c.Classifiers, c.Indexes = maps.Clone(c.Detectors), maps.Clone(c.Classifiers), maps.Clone(c.Indexes)
	embedders := map[string]*fv.Embedder{}
	maps.Copy(embedders, c.Embedders)
	for name, x := range c.Indexes {
		embedders[name] = x.Embedder()
	}
	c.Embedders = embedders
	return c
}

func (c Config) check() error {
	unsendable := func(r rune) bool { return r <= ' ' || r > '~' }
	switch {
	case len(c.Detectors)+len(c.Classifiers)+len(c.Embedders)+len(c.Indexes) == 0:
		return errors.New("there is no model or index to serve")
	case c.Writable && len(c.Indexes) == 0:
		return errors.New("there is no index to write to")
	case c.MaxBody < 0 || c.MaxPixels < 0 || c.Queue < 0 || c.Timeout < 0:
		return errors.New("a limit cannot be negative")
	case c.Token != "" && c.Unguarded:
		return errors.New("an unguarded handler takes no token")
	case c.Token != "" && (len(c.Token) < leastTokenLength || strings.ContainsFunc(c.Token, unsendable)):
		return fmt.Errorf("a token is %d or more characters of ASCII, with no space", leastTokenLength)
	}
	for name := range c.Indexes {
		if _, taken := c.Embedders[name]; taken {
			return fmt.Errorf("an index and an embedder are both called %q", name)
		}
	}
	return cmp.Or(checkModels(c.Detectors), checkModels(c.Classifiers), checkModels(c.Embedders), checkModels(c.Indexes))
}

func checkModels[Model any](models map[string]*Model) error {
	for name, model := range models {
		if name == "" {
			return errors.New("a model needs a name")
		} else if model == nil {
			return fmt.Errorf("the model %q: %w", name, fv.ErrNil)
		}
	}
	return nil
}
