// Package classify says which of several classes a whole image belongs to.
//
// An image is described by dense RootSIFT and by colour patches. Each kind is
// pooled into improved Fisher vectors over a spatial pyramid (Sánchez, Perronnin,
// Mensink and Verbeek, "Image classification with the Fisher vector: theory and
// practice", IJCV 2013), for the image and its mirror image. A linear SVM for each
// class gives a margin, and a softmax turns the margins into probabilities.
//
// [Train] chooses by cross-validation the SVMs' cost, and how much colour, layout
// and the difference between left and right count.
//
// [Classifier.Recognize] also says "none of these" of an image that is far from the training images.
package classify
