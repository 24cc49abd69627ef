package dataset_test

import (
	"fmt"
	"log"
	"os"

	"github.com/fishervec/fishervec/dataset"
)

func ExampleOpen() {
	set, err := dataset.Open("testdata/pets", dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Format, set.Classes)
	for _, im := range set.Images {
		fmt.Println(im.ID, im.Width, im.Height, im.Objects[0].Box)
	}
	for _, problem := range set.Problems {
		fmt.Println(problem.Message)
	}
	// Output:
	// voc [cat]
	// sofa 64 32 {8 4 64 20}
	// box 1 (cat) reaches 2 px outside the image and is clipped
}

func ExampleWriteJSONL() {
	found := []dataset.Detection{{Class: "cat", Score: 0.9, Box: dataset.Box{X0: 8, Y0: 4, X1: 64, Y1: 20}}}
	if err := dataset.WriteJSONL(os.Stdout, dataset.Result{Image: "sofa.png", Width: 64, Height: 32, Detections: found}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"image":"sofa.png","width":64,"height":32,"detections":[{"class":"cat","score":0.9,"box":[8,4,64,20]}]}
}

func ExampleBox_IoU() {
	left := dataset.Box{X0: 0, Y0: 0, X1: 10, Y1: 10}
	fmt.Println(left.IoU(dataset.Box{X0: 0, Y0: 0, X1: 20, Y1: 10}))
	// Output: 0.5
}
