package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/npyfile"
	"github.com/fishervec/fishervec/internal/format/outfile"
	"github.com/fishervec/fishervec/internal/report/contactsheet"
)

type searchFlags struct {
	embedder    embedderFlags
	in, queries []string
	inputs      requestFlags // more queries
	options     index.SearchOptions
	sheet       string
}

func (a *app) searchCommand() *cobra.Command {
	f := &searchFlags{}
	command := &cobra.Command{
		Use:   "search (QUERY | --queries IMAGE|DIR... | --list FILE) --in INDEX|DIR|FILE.npy...",
		Short: "Rank images by their likeness to one",
		Long: "Compare the query with every image of an index or a folder, or with every row that fv embed wrote.\n" +
			"For rows, give the model and the encoding that fv embed was given: any other is refused.",
		Example: "  fv search cat.jpg --in photos.index --rerank --sheet matches.png\n  fv search --queries new/ --in photos.index\n  fv search cat.jpg --in part-*.npy",
		RunE:    a.onDevice(func(ctx context.Context, dev *fv.Device, args []string) error { return f.run(ctx, a, dev, args) }),
	}
	f.embedder.add(command)
	f.inputs.add(command)
	command.Flag("list").Usage = "a file that names queries, one to a line; - is standard input"
	flags := command.Flags()
	flags.StringArrayVar(&f.in, "in", nil, "an index; or folders, images, and .npy files from fv embed")
	flags.StringArrayVar(&f.queries, "queries", nil, "images or folders: print a JSON line for each image")
	flags.IntVar(&f.options.Top, "top", 10, "how many to report")
	flags.BoolVar(&f.options.Rerank, "rerank", false, "check the best matches by where their keypoints lie")
	flags.StringVar(&f.sheet, "sheet", "", "draw the query and its matches in this .png or .jpg file")
	requireFlags(command, "in")
	return command
}

func (f *searchFlags) manyQueries() bool { return f.queries != nil || f.inputs.list != "" }

func (f *searchFlags) check(args []string) error {
	switch {
	case len(args) == 0 && !f.manyQueries():
		return usageError{errors.New("name a query, or give --queries or --list")}
	case f.inputs.shard.count > 0 && !f.manyQueries():
		return usageError{errors.New("--shard needs --queries or --list")}
	case f.options.Top < 1:
		return usageError{errors.New("--top must be at least 1")}
	case f.sheet != "" && f.manyQueries():
		return usageError{errors.New("--sheet draws one query, not --queries or --list")}
	case f.sheet != "" && f.options.Top > contactsheet.MaxTiles:
		return usageError{fmt.Errorf("a sheet holds at most %d matches", contactsheet.MaxTiles)}
	}
	return checkSheet(f.sheet)
}

func checkSheet(path string) error {
	if path == "" {
		return nil
	}
	if !contactsheet.CanWrite(path) {
		return usageError{errors.New("--sheet must name a .png or .jpg file")}
	}
	return outfile.Check(path)
}

// divide shares out the arguments. The shell turns --in *.npy, or --queries *.jpg, into one value and more arguments.
func (f *searchFlags) divide(a *app, args []string) (queries, places []string) {
	if !f.manyQueries() {
		if at := slices.IndexFunc(args[1:], imagefile.IsImage); at >= 0 {
			a.warn(fmt.Errorf("%s is searched in, not searched for; give --queries for several queries", args[1+at]))
		}
		return args[:1], slices.Concat(f.in, args[1:])
	}
	queries, places = f.queries, f.in
	for _, arg := range args {
		if npyfile.Is(arg) || index.IsFile(arg) {
			places = append(places, arg)
		} else {
			queries = append(queries, arg)
		}
	}
	return queries, places
}

func (f *searchFlags) run(ctx context.Context, a *app, dev *fv.Device, args []string) error {
	if err := cmp.Or(f.check(args), a.output(outfile.Sheet()).Check(nil, f.sheet)); err != nil {
		return err
	}
	queries, places := f.divide(a, args)
	if err := f.inputs.check(queries); err != nil {
		return err
	}
	if f.manyQueries() {
		return f.answerAll(ctx, a, dev, queries, places)
	}
	s, err := f.open(ctx, a, dev, places, false)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := refuseSheet(f.sheet, s.library, append(places, queries[0], f.embedder.model)); err != nil {
		return err
	}
	result, err := s.answer(ctx, fv.Input{Path: queries[0]})
	if err != nil {
		return err
	}
	err = report(a, result, func(w io.Writer) {
		for i, m := range result.Matches {
			fmt.Fprintf(w, "%d\t%.4f\t%s\n", i+1, m.Score, printable(m.Image))
		}
	})
	if err == nil && f.sheet != "" {
		err = index.WriteMatchSheet(ctx, f.sheet, queries[0], result.Matches, s.options.Monitor)
	}
	return cmp.Or(err, batchError(s.skipped, s.Len()))
}

// library is an index, or images and vectors without one.
type library interface {
	Search(context.Context, fv.Input, index.SearchOptions) ([]index.Match, error)
	Files() ([]string, error)
	Len() int
}

// refuseSheet keeps a sheet from replacing one of the library's images. It lists them only if the sheet exists.
func refuseSheet(sheet string, l library, inputs []string) error {
	if _, err := os.Stat(sheet); err != nil {
		return nil // there is nothing to lose
	}
	files, err := l.Files()
	return cmp.Or(err, refuseOverwrite(append(files, inputs...), sheet))
}

// searcher answers queries, with the model and the library opened once.
type searcher struct {
	library
	metric  fv.Metric
	options index.SearchOptions
	skipped int // of the library's files
	io.Closer
}

type searchResult struct {
	Query   string        `json:"query"`
	Metric  fv.Metric     `json:"metric"`
	Matches []index.Match `json:"matches"`
}

// open embeds the places' images at once if there will be many queries.
func (f *searchFlags) open(ctx context.Context, a *app, dev *fv.Device, places []string, many bool) (*searcher, error) {
	s := &searcher{options: f.options, metric: fv.Cosine}
	s.options.Monitor = a.monitor(&s.skipped)
	if at := slices.IndexFunc(places, index.IsFile); at >= 0 {
		if len(places) > 1 {
			return nil, usageError{fmt.Errorf("the index %s is searched alone; fv index merges others into it, and --queries takes several queries", places[at])}
		}
		if flag := f.embedder.firstGiven(); flag != "" {
			return nil, usageError{fmt.Errorf("an index holds its own model, so --%s does not apply", flag)}
		}
		open := index.OpenMapped
		if f.inputs.live() { // It may run for days, and must not hold up the writers.
			open = index.Open
		}
		x, err := open(ctx, dev, places[0], s.options.Monitor)
		if err != nil {
			return nil, err
		}
		s.library, s.Closer = x, x
		return s, nil
	}
	if info, err := os.Stat(f.sheet); err == nil && info.Mode().IsRegular() {
		if places, err = imagesWithoutSheet(npyfile.ExpandFolders(places), a.warn, f.sheet); err != nil {
			return nil, err
		}
	}
	e, err := f.embedder.load(ctx, a, dev)
	if err != nil {
		return nil, err
	}
	c, err := index.NewCollection(ctx, dev, e, places, s.options.Monitor)
	if err == nil && many {
		err = c.Preload(ctx, s.options.Monitor)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	s.library, s.Closer, s.metric = c, e, e.Config().Encoding.Metric
	return s, nil
}

// answer takes a path, or an image and its name.
func (s *searcher) answer(ctx context.Context, query fv.Input) (searchResult, error) {
	matches, err := s.Search(ctx, query, s.options)
	return searchResult{cmp.Or(query.Name, query.Path), s.metric, matches}, err
}

func (f *searchFlags) answerAll(ctx context.Context, a *app, dev *fv.Device, queries, places []string) error {
	in, err := f.inputs.read(a, queries, f.inputs.live())
	if err != nil {
		return err
	}
	s, err := f.open(ctx, a, dev, places, true)
	if err != nil {
		return err
	}
	defer s.Close()
	a.json = true
	failed := 0
	for r := range sourcesOf(in, func(r request) request { return r }) {
		result, err := s.answerRequest(ctx, r)
		switch {
		case err == nil:
			err = report(a, result, nil)
		case ctx.Err() == nil && !errors.Is(err, fv.ErrDevice):
			failed++
			err = f.inputs.decline(a, r.name, err)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(in.outcome(failed), batchError(s.skipped, s.Len()))
}

func (s *searcher) answerRequest(ctx context.Context, r request) (searchResult, error) {
	query, err := r.input()
	if err != nil {
		return searchResult{}, err
	}
	return s.answer(ctx, query)
}
