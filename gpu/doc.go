// Package gpu is the CUDA back end. It is built with the cuda tag; without the
// tag, a driver or a card, Open and Cards return an error that says which is
// missing. Programs reach it through package fv.
package gpu
