//go:build unix

// Command accuracy trains and scores variants of the detector, for docs/accuracy.md.
//
//	go run ./bench/accuracy -data pennfudan,bccd -seeds 0,1,2 'default' 'default flips=false'
//
// A variant is a preset and changes to its plan or architecture, by their paths in a model
// file: "regression.steps=0". A channel goes by its name: "colour.components=0" drops it, and
// "sift.root=false" changes its descriptor. After a "|" come changes that apply to detection alone,
// which are scored without training again. "keep=0.5" prunes. Scores are on one of three folds of
// trainval, which training does not see, unless -test is given. A fold is two runs of images,
// since neighbours are often alike, or with -sequences whole videos. Times are processor time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/fishervec/fishervec/dataset"
	"github.com/fishervec/fishervec/fv"
	"github.com/fishervec/fishervec/internal/detector"
	"github.com/fishervec/fishervec/internal/detector/training"
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/network"
	"github.com/fishervec/fishervec/internal/feature/sift"
)

type run struct {
	data, variant, work string
	network             string
	seed                uint64
	test, conditions    bool
	foreign             string
	device              fv.DeviceConfig
	memory              int64
	most                int
	sequences           *regexp.Regexp
}

func main() {
	var base run
	data := flag.String("data", "", "dataset folders, with commas between them")
	seeds := flag.String("seeds", "0", "seeds, with commas between them; each also picks another fold of trainval")
	flag.BoolVar(&base.test, "test", false, "train on all of trainval and score on test: for reporting, never for choosing")
	flag.StringVar(&base.work, "work", "", "keep the work in this folder, so that a variant is trained once")
	flag.StringVar((*string)(&base.device.Target), "device", "auto", "where to run")
	flag.IntVar(&base.device.Threads, "threads", 0, "threads of each training")
	flag.Int64Var(&base.device.GPUMemory, "gpu-memory", 0, "bytes that each training may hold on a card")
	flag.Int64Var(&base.memory, "memory", 0, "bytes that each training may hold")
	flag.StringVar(&base.network, "network", "", "the folder of a DINOv2, for the preset deep")
	flag.IntVar(&base.most, "most", 0, "train on at most this many images")
	flag.BoolVar(&base.conditions, "conditions", false, "also score on smaller, larger, dark and blurred photos")
	flag.StringVar(&base.foreign, "foreign", "", "also count false alarms in the test photos of these datasets")
	flag.Func("sequences", "a pattern that finds the video in a frame's name; a video's frames all go to one fold", func(pattern string) (err error) {
		base.sequences, err = regexp.Compile(pattern)
		return err
	})
	flag.Parse()
	if base.test && base.sequences != nil {
		log.Fatal("-sequences divides trainval, which -test does not")
	}

	for _, variant := range flag.Args() {
		for seed := range strings.SplitSeq(*seeds, ",") {
			for folder := range strings.SplitSeq(*data, ",") {
				r := base
				r.data, r.variant = folder, variant
				var err error
				if r.seed, err = strconv.ParseUint(seed, 10, 64); err == nil {
					err = r.do(context.Background())
				}
				if err != nil {
					log.Fatal(err)
				}
			}
		}
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// chosen gives what training chose from the data.
func chosen(m *detector.Model, p *training.Plan, validation []training.Validation) string {
	text := fmt.Sprintf("side %d zoom %v flips %v", p.MaxSide, p.Zoom, p.Flips)
	text += fmt.Sprintf(" survivors %.0f proposed", m.Locators()[0].Survivors)
	for _, v := range validation {
		text += fmt.Sprintf(" %.2f", v.Proposed)
	}
	return text
}

// change applies words such as "flips=false" to a plan.
func change(p *training.Plan, words []string) error {
	for _, word := range words {
		path, value, _ := strings.Cut(word, "=")
		names := strings.Split(path, ".")
		channel := slices.IndexFunc(p.Channels, func(c feature.Channel) bool { return c.Name == names[0] })
		if channel >= 0 {
			names = names[1:]
		}
		for _, name := range slices.Backward(names) {
			value = fmt.Sprintf("{%q: %s}", name, value)
		}
		var err error
		if channel >= 0 {
			err = changeChannel(&p.Channels[channel], []byte(value))
		} else if feature.Decode([]byte(value), p) != nil {
			err = feature.Decode([]byte(value), &p.Architecture)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", word, err)
		}
		p.Channels = slices.DeleteFunc(p.Channels, func(c feature.Channel) bool { return c.Components == 0 })
	}
	return p.Check()
}

func changeChannel(c *feature.Channel, change []byte) error {
	type fields feature.Channel // without its methods, which want all of a channel
	err := feature.Decode(change, (*fields)(c))
	if d, isSIFT := c.Descriptor.(sift.Dense); isSIFT && err != nil {
		err = feature.Decode(change, &d)
		c.Descriptor = d
	}
	if d, isNetwork := c.Descriptor.(network.Tokens); isNetwork && err != nil {
		err = feature.Decode(change, &d)
		c.Descriptor = d
	}
	return err
}

func (r run) split() (train, score *dataset.Set, err error) {
	if train, err = dataset.Open(r.data, dataset.Options{Split: "trainval"}); err != nil {
		return nil, nil, err
	}
	if r.test {
		score, err = dataset.Open(r.data, dataset.Options{Split: "test"})
		return train, score, err
	}
	all := train.Images
	folds, err := r.folds(all)
	if err != nil {
		return nil, nil, err
	}
	train, score = &dataset.Set{Classes: train.Classes}, &dataset.Set{Classes: train.Classes}
	for i, im := range all {
		side := train
		if uint64(folds[i]) == r.seed%3 {
			side = score
		}
		side.Images = append(side.Images, im)
	}
	return train, score, nil
}

// folds gives the fold, from 0 to 2, of each image.
func (r run) folds(images []dataset.Image) ([]int, error) {
	folds := make([]int, len(images))
	if r.sequences == nil {
		for i := range images {
			folds[i] = i * 6 / len(images) % 3
		}
		return folds, nil
	}
	order := map[string]int{}
	for i, im := range images {
		sequence := r.sequences.FindString(im.ID)
		if sequence == "" {
			return nil, fmt.Errorf("%s: -sequences finds nothing in its name", im.Path)
		}
		if _, seen := order[sequence]; !seen {
			order[sequence] = len(order)
		}
		folds[i] = order[sequence] % 3
	}
	if len(order) < 3 {
		return nil, fmt.Errorf("%s: three folds need three sequences, and -sequences finds %d", r.data, len(order))
	}
	return folds, nil
}

func spaced(images []dataset.Image, most int) (picked []dataset.Image) {
	n := min(len(images), most)
	for i := range n {
		picked = append(picked, images[i*len(images)/n])
	}
	return picked
}

func (r run) do(ctx context.Context) (err error) {
	parts := strings.Split(r.variant, "|")
	words := strings.Fields(parts[0])
	plan, known := training.Presets()[words[0]]
	if words[0] == "deep" {
		weights, err := network.Open(r.network)
		if err != nil {
			return err
		}
		plan = training.Deep(weights)
	} else if !known {
		return fmt.Errorf("there is no preset %q", words[0])
	}
	if err := change(plan, words[1:]); err != nil {
		return err
	}
	train, score, err := r.split()
	if err != nil {
		return err
	}
	if r.most > 0 {
		train.Images = spaced(train.Images, r.most)
	}
	opened, err := fv.OpenWith(r.device)
	if err != nil {
		return err
	}
	defer opened.Close()
	dev, err := feature.DeviceOf(opened)
	if err != nil {
		return err
	}
	if r.work == "" {
		if r.work, err = os.MkdirTemp("", "fv-accuracy-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(r.work)) }()
	}
	var validation []training.Validation
	fit := func(p *training.Pruning) (*detector.Model, error) {
		job, err := training.New(dev, train, training.Options{
			Plan: plan, Seed: r.seed, WorkDir: r.work, Memory: r.memory, Pruning: p,
			OnValidation: func(v []training.Validation) { validation = v },
		})
		if err != nil {
			return nil, err
		}
		return job.Run(ctx)
	}
	start := processorTime()
	trained, err := fit(nil)
	if err != nil {
		return err
	}
	trainingTime := processorTime() - start
	for _, part := range append([]string{""}, parts[1:]...) {
		model := new(*trained)
		settled, err := training.PlanOf(trained)
		if err != nil {
			return err
		}
		if share, isPruning := strings.CutPrefix(strings.TrimSpace(part), "keep="); isPruning {
			share, lassoOnly := strings.CutSuffix(share, " lasso")
			p := training.Pruning{Model: trained, LassoOnly: lassoOnly}
			if p.Keep, err = strconv.ParseFloat(share, 64); err == nil {
				model, err = fit(&p)
			}
		} else {
			err = change(settled, strings.Fields(part))
			model.Architecture = settled.Architecture
		}
		if err != nil {
			return err
		}
		start = processorTime()
		figures, err := evaluate(ctx, dev, model, score)
		if err != nil {
			return err
		}
		fmt.Printf("%s\t%s|%s\t%d\t%s\ttrain %.0fs\tdetect %.0fms\t%s\n", filepath.Base(r.data), parts[0], part, r.seed, figures, trainingTime.Seconds(),
			1000*(processorTime()-start).Seconds()/float64(len(score.Images)), chosen(model, settled, validation))
		if err := r.probe(ctx, dev, model, score); err != nil {
			return err
		}
	}
	return nil
}
