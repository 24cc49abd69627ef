package index

import (
	"context"
	"errors"
	"os"

	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/format/filemark"
	"github.com/fishervec/fishervec/internal/format/indexfile"
	"github.com/fishervec/fishervec/internal/learn/nearest"
)

// presence is what has become of a row's file.
type presence int

const (
	present  presence = iota // at its path, or found at another
	missing                  // nothing is at its path, as when a disk is not mounted
	replaced                 // another picture is at its path
)

// locate returns a row's image under the path that it has now.
func (x *view) locate(ctx context.Context, row int) (indexfile.Image, presence, error) {
	im, err := x.image(row)
	if err != nil || im.ID != "" {
		return im, present, err
	}
	if at, err := x.isAt(ctx, row, im, im.Path); at || err != nil {
		return im, present, err
	}
	for _, path := range x.otherPlaces(im) {
		if at, err := x.isAt(ctx, row, im, path); at || err != nil {
			im.Path = path
			return im, present, err
		}
	}
	if _, err := os.Stat(im.Path); err != nil {
		return im, missing, nil
	}
	// It may be other bytes of the same picture, as after its tags were edited.
	if same, err := x.givesVector(ctx, row, im.Path); same || err != nil {
		return im, present, err
	}
	return im, replaced, nil
}

// isAt says whether the file at path is the one that was embedded.
// A row of the first format has no mark, so its vector stands in.
func (x *view) isAt(ctx context.Context, row int, im indexfile.Image, path string) (bool, error) {
	if im.HasMark() {
		return im.IsAt(path), nil
	}
	now, _, err := filemark.StampOf(path)
	if err != nil || now.Size != im.Size {
		return false, nil
	}
	if path == im.Path && im.Vouches(now) && !filemark.FolderRenamedSince(path, im.Changed) {
		return true, nil
	}
	return x.givesVector(ctx, row, path)
}

// samePicture is the least cosine between two embeddings of one picture, on any device and after rounding to bytes.
const samePicture = 0.995

// allowingFor lowers such a cosine for a network, which one device runs in 8 bits and another in 16.
func allowingFor(e *fv.Embedder, cosine float64) float64 {
	if e.Config().Features.Descriptor == fv.NetworkTokens {
		return 0.98
	}
	return cosine
}

// judged is a row and a file as it was when it was embedded to compare them.
type judged struct {
	row int
	filemark.Stamp
}

// givesVector is false for a file that cannot be read. An error is the device's or the context's.
func (x *view) givesVector(ctx context.Context, row int, path string) (bool, error) {
	now, _, err := filemark.StampOf(path)
	if err != nil {
		return false, nil
	}
	if verdict, known := x.verdicts.get(judged{row, now}); known {
		return verdict, nil
	}
	vector, err := x.embedder.EmbedAll(ctx, fv.Files(path))
	if errors.Is(err, fv.ErrDevice) {
		return false, err
	} else if err != nil {
		return false, context.Cause(ctx)
	}
	verdict := nearest.ByteCosines(toBytes(vector.Data))(x.vector(row)) >= allowingFor(x.embedder, samePicture)
	x.verdicts.put(judged{row, now}, verdict)
	return verdict, nil
}
