package detector

import "math"

// The foreground map compares a window's colour histogram with that of its surroundings, like the object model of
// Possegger, Mauthner and Bischof, "In Defense of Color-based Model-free Tracking", CVPR 2015.
//
// Colours are binned by luma, R − G and B − (R + G)/2. With i and o the shares of a sample's bin inside and around the
// window, the sample counts (i − o)/(i + o + rareColour), from −1 to 1. A cell is 127 times the mean of its samples.

const (
	lumaBins, chromaBins = 8, 12
	colourBins           = lumaBins * chromaBins * chromaBins
	// A colour that is rarer than this, inside and outside, says little.
	rareColour = 0.004
)

// chromaBin is indexed by a difference of channels plus 256. Its bins are narrow near grey, where most pixels lie.
var chromaBin = func() (bins [512]uint16) {
	for i := range bins {
		difference := float64(i - 256)
		fromGrey := math.Copysign(3*math.Log1p(math.Abs(difference)/10), difference)
		bins[i] = uint16(min(max(chromaBins/2+fromGrey, 0), chromaBins-1))
	}
	return bins
}()

func colourBin(luma, red, green, blue uint) uint16 {
	redness, blueness := chromaBin[(256+red-green)%512], chromaBin[(256+blue-(red+green)/2)%512]
	return (uint16(luma/(256/lumaBins))*chromaBins+redness)*chromaBins + blueness
}

// shares are parts of the colour histograms of a window and of its surroundings.
type shares struct{ inside, outside float32 }

// sampleShares sum to 1 on each side. The middle counts most, since a window's corners are seldom part of its object.
var sampleShares = func() (all [samplesAcross * samplesAcross]shares) {
	position := func(i int) float64 { return (float64(2*i+1)/samplesAcross - 1) * (1 + 2*TemplatePadding) }
	var total shares
	for i := range all {
		if x, y := position(i%samplesAcross), position(i/samplesAcross); max(math.Abs(x), math.Abs(y)) > 1 {
			all[i].outside = 1
		} else {
			all[i].inside = float32(max(1.15-x*x-y*y, 0))
		}
		total = shares{total.inside + all[i].inside, total.outside + all[i].outside}
	}
	for i, s := range all {
		all[i] = shares{s.inside / total.inside, s.outside / total.outside}
	}
	return all
}()

// mapForeground says how far each cell has the colours of the window's middle, and not those
// around the window. That outlines an object of any colour, which no fixed vocabulary can.
func mapForeground(cells []int8, colours *samples) {
	var histogram [colourBins]shares
	for y := range colours {
		for x, bin := range &colours[y] {
			h, share := &histogram[bin], sampleShares[y*samplesAcross+x]
			h.inside, h.outside = h.inside+share.inside, h.outside+share.outside
		}
	}
	for row := range TemplateGrid {
		var sums [samplesAcross]float32
		for y := range cellSamples {
			for x, bin := range &colours[row*cellSamples+y] {
				h := histogram[bin]
				sums[x] += (h.inside - h.outside) / (h.inside + h.outside + rareColour)
			}
		}
		for column := range TemplateGrid {
			const scale = float32(math.MaxInt8) / (cellSamples * cellSamples)
			cells[row*TemplateGrid+column] = int8((sums[cellSamples*column] + sums[cellSamples*column+1]) * scale)
		}
	}
}
