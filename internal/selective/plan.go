package selective

// plan says which segmentations are made and how each is grouped.
type plan struct {
	scales []scale
	layers []layer // dearest first, so that threads finish together
}

// scale is a working resolution. Images are never enlarged to reach it.
type scale struct {
	pixels int
	blur   float64 // radius of the tent filter, in reduced pixels
}

// layer is one segmentation.
type layer struct {
	scale      int // index into plan.scales
	space      colorSpace
	threshold  int32 // Felzenszwalb and Huttenlocher's k, for channels of 0..1023
	minSize    int32 // in reduced pixels
	strategies []strategy
}

// strategy weighs the terms of the similarity of two regions. Each term spans 0..1.
type strategy struct {
	color, texture, size, fill float32
	border                     float32 // against merging across a strong edge
}

func standardPlan() plan {
	all := strategy{color: 1, texture: 1, size: 1, fill: 1}
	shape := strategy{texture: 1, size: 1, fill: 1}
	edges := strategy{color: 1, size: 2, fill: 2, border: 1}
	return plan{
		scales: []scale{{100_000, 1.8}, {45_000, 1.5}},
		layers: []layer{
			{0, lab, 300, 50, []strategy{all, shape, edges}},
			{1, hsv, 400, 30, []strategy{all, shape, edges}},
			{1, rgi, 200, 30, []strategy{all, shape, edges}},
			{1, opponent, 200, 30, []strategy{all, shape, edges}},
		},
	}
}
