package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxShare is the furthest that a YOLO value strays before it must be pixels.
const maxShare = 2

// yoloClasses says how to read label files.
type yoloClasses struct {
	names     map[int]string // if empty, a class is called by its number
	keypoints bool           // numbers after the box are not an outline
}

func (c yoloClasses) parse(text []byte) ([]Object, error) {
	var objects []Object
	for n, line := range lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		object, err := c.parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func (c yoloClasses) parseLine(line string) (Object, error) {
	v, err := parseNumbers(strings.Fields(line))
	if err != nil {
		return Object{}, err
	}
	tracked := len(v) == 6 && v[5] == math.Trunc(v[5]) // CVAT adds the track's number
	if tracked || c.keypoints && len(v) > 5 {
		v = v[:5]
	}
	if len(v) < 5 || len(v)%2 == 0 {
		return Object{}, fmt.Errorf("expected CLASS X Y WIDTH HEIGHT, or a class and a polygon, not %d numbers", len(v))
	}
	id, v := v[0], v[1:]
	class, known := c.names[int(id)]
	switch {
	case id < 0 || id != math.Trunc(id):
		return Object{}, fmt.Errorf("the class %v is not a whole number from 0", id)
	case len(c.names) == 0:
		class = strconv.Itoa(int(id))
	case !known:
		return Object{}, fmt.Errorf("the class %v is not among the %d names, which count from 0", id, len(c.names))
	}
	if largest := slices.Max(v); largest > maxShare {
		return Object{}, fmt.Errorf("%v looks like pixels, but YOLO's values are shares of the image, from 0 to 1", largest)
	}
	if len(v) == 4 {
		return Object{Class: class, Box: Box{v[0] - v[2]/2, v[1] - v[3]/2, v[0] + v[2]/2, v[1] + v[3]/2}}, nil
	}
	box := Box{v[0], v[1], v[0], v[1]}
	for corner := range slices.Chunk(v, 2) {
		box = Box{min(box.X0, corner[0]), min(box.Y0, corner[1]), max(box.X1, corner[0]), max(box.Y1, corner[1])}
	}
	return Object{Class: class, Box: box}, nil
}

func readNames(file string) (map[int]string, error) {
	text, err := readText(file, maxConfigBytes)
	names := map[int]string{}
	for _, line := range lines(text) {
		names[len(names)] = className(line)
	}
	return names, err
}
