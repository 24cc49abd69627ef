// Package descriptors lists the descriptors that a model file may name.
package descriptors

import (
	"github.com/fishervec/fishervec/internal/feature"
	"github.com/fishervec/fishervec/internal/feature/colour"
	"github.com/fishervec/fishervec/internal/feature/keypoint"
	"github.com/fishervec/fishervec/internal/feature/network"
	"github.com/fishervec/fishervec/internal/feature/sift"
)

// Known has a kind for each.
func Known() feature.Kinds {
	return feature.Kinds{
		sift.Dense{}.Name():     feature.FromSettings[sift.Dense],
		colour.Moments{}.Name(): feature.FromSettings[colour.Moments],
		keypoint.SIFT{}.Name():  feature.FromSettings[keypoint.SIFT],
		network.Tokens{}.Name(): network.Read,
	}
}
