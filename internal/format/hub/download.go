package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/fishervec/fishervec/internal/format/outfile"
)

// download leaves path as it was, unless the whole file arrives unchanged.
func (c Client) download(ctx context.Context, f File, source *url.URL, path string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	silence := time.AfterFunc(c.Patience,
		func() { stop(fmt.Errorf("%s sent nothing for %v", source.Host, c.Patience)) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d %s", source.Host, response.StatusCode, http.StatusText(response.StatusCode))
	}
	var done int64
	body := watched{response.Body, func(n int) {
		silence.Reset(c.Patience)
		done += int64(n)
		c.OnProgress(min(done, f.Size), f.Size)
	}}
	var arrival error
	err = outfile.Write(path, func(w io.Writer) error {
		arrival = f.copyChecked(w, body, "the download")
		return arrival
	})
	if errors.Is(err, arrival) { // and not the disk's own
		return arrival
	}
	return err
}

// watched tells of each read.
type watched struct {
	io.Reader
	onRead func(bytes int)
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.onRead(n)
	return n, err
}
