package dataset

// cocoID is an id as JSON text, so that strings and large numbers survive.
type cocoID string
