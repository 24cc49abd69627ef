// Command gpu measures how long the host works outside the back end, which no card can shorten.
// It needs no card. `fv devices --check` times a card.
package main

import (
	"flag"
	"log"

	"github.com/fishervec/fishervec/bench/internal/must"
)

func main() {
	log.SetFlags(0)
	model := flag.String("model", "", "a detector to run on -count of the -photos")
	photos := flag.String("photos", "", "folder of photos")
	count := flag.Int("count", 30, "photos to take, evenly spaced")
	repeats := flag.Int("repeats", 3, "timed runs of each photo")
	data := flag.String("train", "", "a dataset to train the default preset on")
	flag.Parse()
	switch {
	case *model != "" && *data == "":
		batch(*model, *photos, *count, *repeats)
	case *model == "" && *data != "":
		must.Do(train(*data))
	default:
		log.Fatal("give -model and -photos, or -train")
	}
}
