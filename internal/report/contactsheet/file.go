package contactsheet

import (
	"fmt"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"strings"

	"github.com/fishervec/fishervec/internal/format/outfile"
)

// MaxTiles is the most that callers put on a sheet, besides a query.
const MaxTiles = 400

// CanWrite says whether a path is named like a PNG or JPEG file.
func CanWrite(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".png" || extension == ".jpg" || extension == ".jpeg"
}

// Write saves the sheet of one or more tiles.
func Write(kind outfile.Kind, path string, tiles []Tile) error {
	if !CanWrite(path) {
		return fmt.Errorf("%s: a sheet is a .png or .jpg file", path)
	}
	sheet := Draw(tiles)
	return kind.Write(path, func(w io.Writer) error {
		if strings.EqualFold(filepath.Ext(path), ".png") {
			return png.Encode(w, sheet)
		}
		return jpeg.Encode(w, sheet, &jpeg.Options{Quality: 90})
	})
}
