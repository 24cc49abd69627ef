// Package hub keeps files of the Hugging Face Hub in the user's cache. Each is
// pinned by its SHA-256, which is checked whenever it is asked for.
package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// File is a file of a repository, at a revision.
type File struct {
	Repository, Revision, Name string
	SHA256                     string
	Size                       int64
	Licence                    string
}

// Client says where files come from and go.
type Client struct {
	Endpoint string
	Cache    string
	Offline  bool
	// Patience is how long a server may stay silent.
	Patience time.Duration

	OnNote     func(string)            // before a download, or a wait for one
	OnProgress func(done, total int64) // in bytes
}

// FromEnvironment obeys HF_ENDPOINT and HF_HUB_OFFLINE. An empty cache is the user's.
func FromEnvironment(cache string) (Client, error) {
	if cache == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			return Client{}, fmt.Errorf("there is no cache to keep a download in: %w", err)
		}
		cache = filepath.Join(dir, "fishervec")
	}
	return Client{
		Endpoint: cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), Cache: cache, Patience: time.Minute,
		Offline: slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv("HF_HUB_OFFLINE"))),
		OnNote:  func(string) {}, OnProgress: func(_, _ int64) {},
	}, nil
}

// Fetch returns the path of a sound copy of the file. Of the processes that share a cache, one downloads it.
func (c Client) Fetch(ctx context.Context, f File) (string, error) {
	path := filepath.Join(c.Cache, filepath.FromSlash(f.Repository), f.Revision, f.Name)
	fault := f.checkAt(path)
	if fault == nil {
		return path, nil
	}
	source, err := url.Parse(c.Endpoint)
	if err != nil || source.Host == "" {
		return "", errors.New("HF_ENDPOINT is not an address such as https://huggingface.co")
	}
	source = source.JoinPath(f.Repository, "resolve", f.Revision, f.Name)
	if c.Offline {
		if errors.Is(fault, fs.ErrNotExist) {
			fault = errors.New("it is not in the cache")
		}
		err = fmt.Errorf("%w, and HF_HUB_OFFLINE is set", fault)
	} else if err = c.fetchAlone(ctx, f, source, path); err == nil {
		return path, nil
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return "", fmt.Errorf("cannot fetch %s: %w; to do without, copy %s to %s", f.Repository, err, source.Redacted(),
		path)
}

func (c Client) fetchAlone(ctx context.Context, f File, source *url.URL, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// The lock only saves downloads, as each is put in place whole. So a file system without locks will do.
	lock := flock.New(path+".lock", flock.SetPermissions(0o666))
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked && err == nil {
		c.OnNote("waiting for another process to fetch " + f.Repository)
		_, _ = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if f.checkAt(path) == nil {
		return nil
	}
	c.OnNote(fmt.Sprintf("fetching %s from %s: %.0f MB, under the %s licence", f.Repository, source.Host,
		float64(f.Size)/1e6, f.Licence))
	return c.download(ctx, f, source, path)
}

func (f File) checkAt(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.copyChecked(io.Discard, file, "the cached file")
}

// copyChecked reads no more than a byte past the file's size.
func (f File) copyChecked(to io.Writer, from io.Reader, what string) error {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(from, f.Size+1))
	switch {
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case size < f.Size:
		return fmt.Errorf("%s is cut off: it has %d of %d bytes", what, size, f.Size)
	case hex.EncodeToString(hash.Sum(nil)) != f.SHA256:
		return fmt.Errorf("%s is not the published one: its SHA-256 differs", what)
	}
	return nil
}
