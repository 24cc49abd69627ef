package index

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/npyfile"
)

const sameModelAdvice = "search with the model and the encoding that fv embed was given"

// makerOf leaves out the metric, which changes no vector.
func makerOf(e *fv.Embedder) (npyfile.Maker, error) {
	encoding := e.Config().Encoding
	if encoding.Metric != fv.Cosine {
		encoding.Metric = fv.Cosine
		byCosine, err := e.WithEncoding(encoding)
		if err != nil {
			return npyfile.Maker{}, err
		}
		defer byCosine.Close()
		e = byCosine
	}
	model, err := e.Fingerprint()
	text, encodingErr := json.Marshal(encoding)
	return npyfile.Maker{Model: model, Encoding: text}, cmp.Or(err, encodingErr)
}

// check refuses rows that another model or encoding made. The record
// beside the matrix shows that or, where there is none, its images do.
func (stored *matrix) check(ctx context.Context, e *fv.Embedder, own npyfile.Maker, f npyfile.File, m Monitor) error {
	recorded, isRecorded := npyfile.MakerOf(stored.path)
	if isRecorded {
		var theirs fv.Encoding
		ours := e.Config().Encoding
		err := json.Unmarshal(recorded.Encoding, &theirs)
		if theirs.Metric = ours.Metric; err == nil && !reflect.DeepEqual(theirs, ours) {
			return fmt.Errorf("its rows were made with another encoding, %s; %s", recorded.Encoding, sameModelAdvice)
		}
	}
	p, err := stored.probe(ctx, e, f)
	switch {
	case err != nil || p.agrees || len(stored.names) == 0:
		return err
	case isRecorded && recorded.Model != own.Model:
		return fmt.Errorf("its rows were made with another model; %s", sameModelAdvice)
	case !isRecorded && p.contradicts:
		return fmt.Errorf("its row for %s is not what that file gives; %s, or embed the images again if they have changed", p.differs, sameModelAdvice)
	case p.differs != "":
		m.warn(fmt.Errorf("%s: its row for %s is not what that file gives now; run fv embed again", stored.path, p.differs))
	case !isRecorded:
		m.warn(fmt.Errorf("%s: neither %s nor its images are at hand to show what made it; %s", stored.path, filepath.Base(npyfile.MakerPath(stored.path)), sameModelAdvice))
	}
	return nil
}

// probing is what embedding a few of a matrix's images again shows.
type probing struct {
	agrees      bool   // one gives its row, so the embedder is the matrix's
	differs     string // the name of the first that does not
	contradicts bool   // no change to such a file explains that
}

// probe also finds the folder that the names start from.
func (stored *matrix) probe(ctx context.Context, e *fv.Embedder, f npyfile.File) (p probing, err error) {
	const looks, mostProbes = 256, 8
	written, _, err := filemark.StampOf(stored.path)
	if err != nil {
		return p, err
	}
	rows, folders := len(stored.names), npyfile.NameFolders(stored.path)
	row, probes := make([]float32, stored.dims), 0
	for look := 0; look < min(looks, rows) && probes < mostProbes; look++ {
		i := look * rows / min(looks, rows)
		var tried []os.FileInfo
		for _, folder := range folders {
			path := within(folder, stored.names[i])
			info, err := os.Stat(path)
			if err != nil || !info.Mode().IsRegular() || slices.ContainsFunc(tried, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
				continue
			}
			if tried = append(tried, info); len(tried) == 1 {
				probes++
				if err := f.ReadRow(i, row); err != nil {
					return p, fmt.Errorf("row %d: %w", i, err)
				}
			}
			fresh, err := e.EmbedAll(ctx, fv.Files(path))
			if errors.Is(err, fv.ErrDevice) {
				return p, err
			} else if err != nil {
				continue
			}
			if areAlike(e, fresh.Data, row) {
				stored.folder = folder
				return probing{agrees: true}, nil
			}
			if p.differs == "" {
				stored.folder, p.differs = folder, stored.names[i]
			}
			p.contradicts = p.contradicts || isOfAnotherEmbedder(ctx, e, path, written.Modified, fresh.Data, row)
		}
	}
	return p, context.Cause(ctx)
}

// areAlike allows for another device's rounding. A row's length counts only where the metric sees it.
func areAlike(e *fv.Embedder, fresh, row []float32) bool {
	const leastCosine, mostStretch = 0.999, 0.01
	likeness, err := fv.Cosine.Between(fresh, row)
	if err != nil { // the scan names the row that is not finite
		return true
	}
	return likeness >= allowingFor(e, leastCosine) &&
		(e.Config().Encoding.Metric == fv.Cosine || math.Abs(length(row)/length(fresh)-1) <= mostStretch)
}

func length(vector []float32) float64 {
	var square float64
	for _, v := range vector {
		square += float64(v) * float64(v)
	}
	return math.Sqrt(square)
}

// isOfAnotherEmbedder judges a row, written at that time, that is not what its file gives now. No power or
// norm changes a sign. An edit of the picture changes some, and another picture or model changes about half.
func isOfAnotherEmbedder(ctx context.Context, e *fv.Embedder, path string, written int64, fresh, row []float32) bool {
	const nearlyAll, most = 0.998, 0.65
	if shared := sharedSigns(fresh, row); shared >= nearlyAll {
		return true
	} else if shared < most {
		now, _, err := filemark.StampOf(path)
		return err == nil && now.Changed <= written && !filemark.FolderRenamedSince(path, written)
	}
	encoding := e.Config().Encoding
	encoding.Hard = !encoding.Hard
	other, err := e.WithEncoding(encoding)
	if err != nil {
		return false
	}
	defer other.Close()
	assignedOtherwise, err := other.EmbedAll(ctx, fv.Files(path))
	return err == nil && sharedSigns(assignedOtherwise.Data, row) >= nearlyAll
}

// sharedSigns is a share of the places where neither has a zero. It is 0 for a bag of words, which has no signs to tell by.
func sharedSigns(a, b []float32) float64 {
	var same, all, negative int
	for i := range a {
		if a[i] != 0 && b[i] != 0 {
			all++
			if (a[i] < 0) == (b[i] < 0) {
				same++
			}
			if a[i] < 0 {
				negative++
			}
		}
	}
	if negative == 0 {
		return 0
	}
	return float64(same) / float64(all)
}
