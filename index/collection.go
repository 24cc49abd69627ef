package index

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/imagefile"
	"github.com/fishervec/fishervec/internal/format/npyfile"
	"github.com/fishervec/fishervec/internal/learn/nearest"
)

// Collection is images and stored vectors that are searched without an index. It is safe for concurrent use.
type Collection struct {
	device   *feature.Device
	embedder *fv.Embedder
	photos   *photos
	places   []string
	matrices []matrix
	files    []string    // to embed
	vectors  [][]float32 // of the files, after Preload; nil for one that has none
}

// NewCollection takes images, folders, and .npy files that [WriteVectors] wrote
// with this embedder. It refuses a file that another model or encoding made.
func NewCollection(ctx context.Context, dev *fv.Device, e *fv.Embedder, places []string, m Monitor) (*Collection, error) {
	device, err := feature.DeviceOf(dev)
	if err := cmp.Or(err, checkEmbedder(e)); err != nil {
		return nil, err
	}
	c := &Collection{device: device, embedder: e, photos: newPhotos(device), places: slices.Clone(places)}
	var others []string
	own := sync.OnceValues(func() (npyfile.Maker, error) { return makerOf(e) })
	for _, place := range places {
		if !npyfile.Is(place) {
			others = append(others, place)
			continue
		}
		maker, err := own()
		if err != nil {
			return nil, err
		}
		stored, err := openMatrix(ctx, e, maker, place, m)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		c.matrices = append(c.matrices, stored)
	}
	files, err := imagefile.ListAndWarn(npyfile.ExpandFolders(others), m.warn)
	c.files = filemark.Distinct(files)
	return c, err
}

// Files lists the images, and the files that hold their vectors.
func (c *Collection) Files() ([]string, error) {
	files := slices.Clone(c.files)
	for _, stored := range c.matrices {
		files = append(files, stored.path, npyfile.NamesPath(stored.path), npyfile.MakerPath(stored.path))
		for row := range stored.names {
			files = append(files, stored.match(row).path())
		}
	}
	return files, nil
}

// Preload embeds the images now and keeps their vectors. Without it each search
// embeds them, and holds only a few at a time. Call it before any search.
func (c *Collection) Preload(ctx context.Context, m Monitor) error {
	vectors := make([][]float32, len(c.files))
	err := m.embedFiles(ctx, c.embedder, c.files, func(i int, vector []float32, _ error) error {
		vectors[i] = vector
		return nil
	})
	if err == nil {
		c.vectors = vectors
	}
	return err
}

// Search returns the images most like the query, best first.
func (c *Collection) Search(ctx context.Context, query fv.Input, o SearchOptions) ([]Match, error) {
	return search(ctx, c.embedder, c.photos, query, o, func(vector []float32, k int) ([]Match, error) {
		newScan := func() *nearest.Scan {
			return nearest.NewScan(nearest.Measure(c.embedder.Config().Encoding.Metric), vector, k)
		}
		all, first := newScan(), 0
		for _, stored := range c.matrices {
			if err := stored.scan(ctx, c.device.Pool(), all, newScan, first, o.Filter); err != nil {
				return nil, fmt.Errorf("%s: %w", stored.path, err)
			}
			first += len(stored.names)
		}
		if err := c.scanFiles(ctx, all, first, o); err != nil {
			return nil, err
		}
		var matches []Match
		for _, item := range all.Closest() {
			matches = append(matches, c.match(item))
		}
		if len(matches) == 0 && o.Filter == nil {
			return nil, fmt.Errorf("there is nothing to search in %s", strings.Join(c.places, ", "))
		}
		return matches, nil
	})
}

// scanFiles numbers the files from first.
func (c *Collection) scanFiles(ctx context.Context, scan *nearest.Scan, first int, o SearchOptions) error {
	add := func(i int, vector []float32, _ error) error {
		if vector == nil || !o.allows(c.files[i]) {
			return nil
		}
		return scan.Add(first+i, vector)
	}
	if c.vectors == nil {
		return o.embedFiles(ctx, c.embedder, c.files, add)
	}
	for i, vector := range c.vectors {
		if err := add(i, vector, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *Collection) match(item nearest.Item) Match {
	for _, stored := range c.matrices {
		if item.Index < len(stored.names) {
			match := stored.match(item.Index)
			match.Score = item.Score
			return match.unmistakable()
		}
		item.Index -= len(stored.names)
	}
	return Match{Image: c.files[item.Index], Score: item.Score}
}

// Len is the number of images.
func (c *Collection) Len() int {
	n := len(c.files)
	for _, stored := range c.matrices {
		n += len(stored.names)
	}
	return n
}
