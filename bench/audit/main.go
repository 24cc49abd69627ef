// Command audit plants wrong labels in a dataset, and says how soon detect.Audit lists them.
//
//	go run ./bench/audit [-images 60] [-errors 18] [-seed 0] [-report DIR] DATASET
//
// The errors are in different images, and take turns: a label is removed, one is copied to a free place,
// one is moved sideways by half its width, and, if there are several classes, one is given another's name.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/detect"
	"github.com/fishervec/fishervec/fv"
)

// planted is an error, and the boxes by which a suspect shows it.
type planted struct {
	fault, image string
	boxes        []dataset.Box
}

func main() {
	images, errors := flag.Int("images", 60, "of trainval"), flag.Int("errors", 18, "to plant")
	seed, threads := flag.Uint64("seed", 0, "of the images and errors"), flag.Int("threads", 0, "0 for all")
	report := flag.String("report", "", "a folder for the page")
	work := flag.String("work", "", "keep the trainings in this folder")
	flag.Parse()
	set, err := dataset.Open(flag.Arg(0), dataset.Options{Split: "trainval"})
	if err != nil {
		log.Fatal(err)
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	random.Shuffle(len(set.Images), func(a, b int) { set.Images[a], set.Images[b] = set.Images[b], set.Images[a] })
	set.Images = set.Images[:min(len(set.Images), *images)]
	all := plant(set, *errors, random)
	dev, err := fv.OpenWith(fv.DeviceConfig{Threads: *threads})
	if err != nil {
		log.Fatal(err)
	}
	c := detect.AuditConfig{ReportDir: *report}
	c.WorkDir = *work
	suspects, err := detect.Audit(context.Background(), dev, set, c)
	if err != nil {
		log.Fatal(err)
	}
	const first = 30
	early := 0
	for _, p := range all {
		rank := slices.IndexFunc(suspects, p.isShownBy)
		if rank < 0 {
			fmt.Printf("%s\tnot listed\t%s %.0f\n", p.fault, p.image, p.boxes[0])
			continue
		}
		fmt.Printf("%s\trank %d\tas %s %.2f\n", p.fault, rank+1, suspects[rank].Fault, suspects[rank].Suspicion)
		if rank < first {
			early++
		}
	}
	fmt.Printf("%d of %d errors are among the first %d of %d suspects\n", early, len(all), first, len(suspects))
}

func (p planted) isShownBy(s detect.Suspect) bool {
	return s.Image == p.image && slices.ContainsFunc(p.boxes, func(b dataset.Box) bool { return b.IoU(s.Box) >= 0.5 })
}

func plant(set *dataset.Set, count int, random *rand.Rand) (all []planted) {
	faults := []string{"missing", "spurious", "shifted", "misnamed"}[:min(2+len(set.Classes), 4)]
	for i := 0; i < len(set.Images) && len(all) < count; i++ {
		im, fault := &set.Images[i], faults[len(all)%len(faults)]
		if len(im.Objects) == 0 {
			continue
		}
		if boxes := spoil(im, fault, set.Classes, random); boxes != nil {
			all = append(all, planted{fault, im.Path, boxes})
		}
	}
	return all
}

// spoil returns nil if the image has no room for the fault.
func spoil(im *dataset.Image, fault string, classes []string, random *rand.Rand) []dataset.Box {
	index := random.IntN(len(im.Objects))
	o, width, height := &im.Objects[index], float64(im.Width), float64(im.Height)
	was := o.Box
	at := func(x, y float64) dataset.Box {
		return dataset.Box{X0: x, Y0: y, X1: x + was.Width(), Y1: y + was.Height()}
	}
	switch {
	case o.Difficult || o.Crowd:
		return nil
	case fault == "missing":
		im.Objects = slices.Delete(im.Objects, index, index+1)
	case fault == "misnamed":
		o.Class = classes[(slices.Index(classes, o.Class)+1+random.IntN(len(classes)-1))%len(classes)]
	case fault == "shifted":
		if o.Box = at(was.X0+was.Width()/2, was.Y0); o.Box.X1 > width {
			o.Box = at(max(was.X0-was.Width()/2, 0), was.Y0)
		}
		return []dataset.Box{was, o.Box}
	default:
		for range 100 {
			box := at(random.Float64()*(width-was.Width()), random.Float64()*(height-was.Height()))
			if !slices.ContainsFunc(im.Objects, func(o dataset.Object) bool { return o.Box.IoU(box) > 0.1 }) {
				im.Objects = append(im.Objects, dataset.Object{Class: o.Class, Box: box})
				return []dataset.Box{box}
			}
		}
		return nil
	}
	return []dataset.Box{was}
}
