// Search times exact queries beside NumPy, on one thread, over random vectors.
//
//	go run ./bench/search FV PYTHON PHOTO DIR
//
// FV is the command, and PYTHON has NumPy. DIR gets 4 GB of files, which a second run uses again.
package main

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"image"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/fishervec/fishervec/bench/internal/must"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/index"
	"github.com/fishervec/fishervec/internal/builtin"
	"github.com/fishervec/fishervec/internal/format/indexfile"
	"github.com/fishervec/fishervec/internal/format/npyfile"
)

//go:embed peer.py
var peer string

const runs = 5

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: search FV PYTHON PHOTO DIR")
	}
	ctx, command, python, photo, dir := context.Background(), os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	dev := must.Get(fv.OpenWith(fv.DeviceConfig{Target: fv.CPU, Threads: 1}))
	compact := must.Get(index.DefaultEmbedder(dev))
	dense := must.Get(fv.ParseEmbedder(dev, "the built-in embedder", builtin.Vocabulary()))
	million, tenth, wide := filepath.Join(dir, "million"), filepath.Join(dir, "tenth"), filepath.Join(dir, "wide")
	fill(ctx, million, compact, 1_000_000)
	fill(ctx, tenth, compact, 100_000)
	fill(ctx, wide, dense, 20_000)
	x := must.Get(index.OpenMapped(ctx, dev, million+".index", index.Monitor{}))
	rows := must.Get(index.NewCollection(ctx, dev, dense, []string{wide + ".npy"}, index.Monitor{}))

	// So small an image takes no time to embed.
	query := fv.Input{Image: image.NewGray(image.Rect(0, 0, 16, 16))}
	search := func(in string) {
		if err := exec.Command(command, "search", photo, "--in", in, "--device", "cpu", "--threads", "1").Run(); err != nil {
			log.Fatalf("fv search in %s: %v", in, err)
		}
	}
	best("index of 1,000,000: a query", runs, func() { must.Get(x.Search(ctx, query, index.SearchOptions{})) })
	numpy(python, million+".npy")
	best("  fv search, the whole command", runs, func() { search(million + ".index") })
	best(".npy of 20,000 × 16,512: a query", runs, func() { must.Get(rows.Search(ctx, query, index.SearchOptions{})) })
	numpy(python, wide+".npy")
	best("  fv search, the whole command", runs, func() { search(wide + ".npy") })
	best("index of 100,000: duplicates, without the files", 1, func() {
		x := must.Get(index.OpenMapped(ctx, dev, tenth+".index", index.Monitor{}))
		must.Get(x.Duplicates(ctx, index.Monitor{}))
		must.Do(x.Close())
	})
}

func best(name string, runs int, run func()) {
	least := time.Hour
	for range runs {
		start := time.Now()
		run()
		least = min(least, time.Since(start))
	}
	fmt.Printf("%-50s %.3f s\n", name, least.Seconds())
}

func numpy(python, path string) {
	command := exec.Command(python, "-c", peer, path)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), "OPENBLAS_NUM_THREADS=1"), os.Stdout, os.Stderr
	must.Do(command.Run())
}

// fill writes the same random rows as NAME.npy and, for a compact embedder, as NAME.index.
func fill(ctx context.Context, name string, e *fv.Embedder, rows int) {
	if _, err := os.Stat(name + ".npy"); err == nil {
		return
	}
	fingerprint, indexed := must.Get(e.Fingerprint()), e.Config().Compact
	if indexed {
		var model bytes.Buffer
		must.Do(e.Write(&model))
		must.Do(indexfile.Create(name+".index", model.Bytes(), e.Dims()))
	}
	w := must.Get(npyfile.Create(name+".npy", e.Dims()))
	defer w.Close()
	random, floats := rand.New(rand.NewPCG(1, 1)), make([]float32, e.Dims())
	var changes []indexfile.Change
	for row := range rows {
		photo := indexfile.Image{Path: fmt.Sprintf("/photos/%07d.jpg", row)}
		c := indexfile.Change{Image: photo, Vector: make([]int8, e.Dims())}
		for i := range floats {
			c.Vector[i] = int8(random.Uint32())
			floats[i] = float32(c.Vector[i])
		}
		if indexed {
			changes = append(changes, c)
		}
		if len(changes) == 50_000 || indexed && row == rows-1 {
			must.Get(indexfile.Commit(ctx, name+".index", fingerprint, changes, nil))
			changes = nil
		}
		must.Do(w.Append(c.Path, floats))
	}
	must.Do(w.Commit())
}
