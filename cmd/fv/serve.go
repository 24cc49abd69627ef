package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/classify"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/format/modelfile"
	"github.com/fishervec/fishervec/serve"
)

// tokenVariable holds the token, which other users could read on a command line.
const tokenVariable = "FV_TOKEN"

type serveFlags struct {
	listen  string
	maxBody byteSize
	config  serve.Config
	opened  []io.Closer
}

func (a *app) serveCommand() *cobra.Command {
	f := &serveFlags{}
	command := &cobra.Command{
		Use:   "serve MODEL|INDEX...",
		Short: "Detect, classify, embed and search over HTTP",
		Long: "Answer POST /detect, /classify, /embed and /search, as GET /openapi.json describes.\n" +
			"A model is called by its file's name, without the extension.\n" +
			"If " + tokenVariable + " is set, requests must bring that token. An address that is not loopback needs one.",
		Example: "  fv serve model.safetensors &\n  curl -F image=@photo.jpg http://127.0.0.1:8080/detect",
		Args:    cobra.MinimumNArgs(1),
		PreRunE: func(command *cobra.Command, _ []string) error {
			if command.Flag("timeout").Changed && f.config.Timeout == 0 {
				return errors.New("--timeout cannot be 0")
			}
			return refuseZeros(command, "max-body", "max-pixels", "queue")
		},
		RunE: a.onDevice(func(ctx context.Context, dev *fv.Device, args []string) error { return f.run(ctx, a, dev, args) }),
	}
	flags, c := command.Flags(), &f.config
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "the address; port 0 takes a free one")
	flags.BoolVar(&c.Writable, "writable", false, "allow POST /add and /remove, and make a .index that is not there")
	flags.Var(&f.maxBody, "max-body", "the largest request (default 32M)")
	flags.Int64Var(&c.MaxPixels, "max-pixels", 0, "the most pixels of an image (default 64000000)")
	flags.IntVar(&c.Queue, "queue", 0, "requests that may wait, beyond one at work for each thread (default 32)")
	flags.DurationVar(&c.Timeout, "timeout", 0, "for a request to arrive, wait and be done (default 1m)")
	return command
}

func (f *serveFlags) run(ctx context.Context, a *app, dev *fv.Device, paths []string) (err error) {
	c := &f.config
	c.MaxBody, c.OnWarning = int64(f.maxBody), a.warn
	address, err := f.address()
	if err != nil {
		return usageError{err}
	}
	defer func() {
		for _, model := range f.opened {
			err = errors.Join(err, model.Close())
		}
	}()
	var names []string
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		if at := slices.Index(names, name); at >= 0 {
			return usageError{fmt.Errorf("%s and %s would both be called %q; rename or link one", paths[at], path, name)}
		}
		names = append(names, name)
	}
	for i, path := range paths {
		if err := f.open(ctx, a, dev, names[i], path); err != nil {
			return err
		}
	}
	handler, err := serve.New(dev, *c)
	if err != nil {
		return usageError{err}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	ready := struct {
		URL string `json:"url"`
	}{"http://" + listener.Addr().String()}
	if err := report(a, ready, func(w io.Writer) { fmt.Fprintln(w, "listening on", ready.URL) }); err != nil {
		return cmp.Or(err, listener.Close())
	}
	return handler.Serve(ctx, listener)
}

// address takes the token too, and refuses an open address without one before anything listens.
func (f *serveFlags) address() (*net.TCPAddr, error) {
	token, isSet := os.LookupEnv(tokenVariable)
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	switch f.config.Token = token; {
	case err != nil:
		return nil, fmt.Errorf("--listen takes HOST:PORT: %w", err)
	case isSet && token == "":
		return nil, errors.New(tokenVariable + " is empty")
	case !isSet && !address.IP.IsLoopback():
		return nil, fmt.Errorf("other machines can reach %s, so set %s to a token", f.listen, tokenVariable)
	}
	return address, nil
}

func (f *serveFlags) open(ctx context.Context, a *app, dev *fv.Device, name, path string) error {
	c, m := &f.config, index.Monitor{OnWarning: a.warn}
	if index.IsFile(path) {
		return keep(f, &c.Indexes, name, func() (*index.Index, error) {
			if c.Writable {
				return index.OpenOrCreate(ctx, dev, path, nil, m)
			}
			return index.Open(ctx, dev, path, m)
		})
	}
	file, err := modelfile.Open(path, "")
	switch {
	case err != nil:
		return err
	case file.Kind == modelfile.Detector:
		return keep(f, &c.Detectors, name, func() (*detect.Detector, error) { return detect.Load(dev, path) })
	case file.Kind == modelfile.Classifier:
		return keep(f, &c.Classifiers, name, func() (*classify.Classifier, error) { return classify.Load(dev, path) })
	}
	return keep(f, &c.Embedders, name, func() (*fv.Embedder, error) { return fv.LoadEmbedder(dev, path) })
}

func keep[Model io.Closer](f *serveFlags, models *map[string]Model, name string, load func() (Model, error)) error {
	model, err := load()
	if err != nil {
		return err
	}
	if *models == nil {
		*models = map[string]Model{}
	}
	(*models)[name], f.opened = model, append(f.opened, model)
	return nil
}
