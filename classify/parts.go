package classify

import (
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fishervec/fishervec/internal/feature"
)

// grid is the cells along a side of an image. Regions are made of them.
const grid = 4

// role is what a part of the vector tells of an image. Parts of one role and channel are weighed together.
type role int

const (
	whole  role = iota
	centre      // where an object usually is
	layout      // quadrants and bands
	// handed parts are the image's vector less its mirror image's. All the others are their sum.
	handed
	roles
)

// regions has the cells of each role's parts. It is never changed.
var regions = [roles][]image.Rectangle{
	whole:  {image.Rect(0, 0, 4, 4)},
	centre: {image.Rect(1, 1, 3, 3)},
	layout: {
		image.Rect(0, 0, 2, 2), image.Rect(2, 0, 4, 2), image.Rect(0, 2, 2, 4), image.Rect(2, 2, 4, 4),
		image.Rect(0, 0, 4, 1), image.Rect(0, 1, 4, 3), image.Rect(0, 3, 4, 4),
	},
	handed: {image.Rect(0, 0, 4, 4), image.Rect(0, 0, 2, 4)},
}

// part is one Fisher vector among those that are joined.
type part struct {
	channel int
	role    role
	cells   image.Rectangle
	index   int // among allParts
}

func (p part) group() int { return p.channel*int(roles) + int(p.role) }

// allParts is in the order of a model file's weights.
func allParts(channels int) (parts []part) {
	for channel := range channels {
		for r, areas := range regions {
			for _, cells := range areas {
				parts = append(parts, part{channel, role(r), cells, len(parts)})
			}
		}
	}
	return parts
}

// Balance is how much each kind of evidence counts in the products of two
// images' vectors, against 1 for grey SIFT, or a network's last tokens, over the whole image.
type Balance struct {
	Colour float64 `json:"colour"` // colour patches, for each region
	Centre float64 `json:"centre"` // the middle half of each side
	Layout float64 `json:"layout"` // four quadrants and three bands, together
	Handed float64 `json:"handed"` // what tells the image from its mirror image
}

// weighting is a [Balance] for any channels: a weight for each, and for each role.
type weighting struct {
	channels [feature.MaxChannels]float64
	roles    [roles]float64
}

// over takes the channels' own weights, in place of Colour.
func (b Balance) over(channels feature.Channels) weighting {
	w := weighting{roles: [roles]float64{1, b.Centre, b.Layout, b.Handed}}
	for i, channel := range channels {
		w.channels[i] = channel.Weight
	}
	return w
}

// apply sets the channels' weights, and is the inverse of [Balance.over].
func (w weighting) apply(channels feature.Channels) Balance {
	b := Balance{Centre: w.roles[centre], Layout: w.roles[layout], Handed: w.roles[handed]}
	for i := range channels {
		if channels[i].Weight = w.channels[i]; channels[i].Name == colourChannel {
			b.Colour = w.channels[i]
		}
	}
	return b
}

// share is the factor of the products of a group's parts. An image's product with itself is then about 1.
func (w weighting) share(group int) float64 {
	channel, r := group/int(roles), group%int(roles)
	each := w.channels[channel] * w.roles[r] / float64(len(regions[r]))
	return each / floats.Sum(w.channels[:]) / floats.Sum(w.roles[:])
}

// parts returns those that count, and the factor of each one's vector.
func (w weighting) parts() (parts []part, factors []float32) {
	for _, p := range allParts(len(w.channels)) {
		if share := w.share(p.group()); share > 0 {
			parts, factors = append(parts, p), append(factors, float32(math.Sqrt(share)))
		}
	}
	return parts, factors
}

// channelsOf lists the channels that parts use.
func channelsOf(parts []part) (channels []int) {
	for _, p := range parts {
		channels = append(channels, p.channel)
	}
	return slices.Compact(channels)
}
