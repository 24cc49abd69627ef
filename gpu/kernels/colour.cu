// From RGBA pixels to grey, and to the colour channel's bins. Sums are of integers
// and each float operation is rounded once, so the results are the host's bit for bit.
#include "common.cuh"

constexpr int COLOUR_BIN = 5;

struct Layer {
    int width, height, binsAcross, firstPixel, firstBin;
};

INLINE int channel(unsigned pixel, int index) { return pixel >> (8 * index) & 255; }

// A thread for each pixel.
KERNEL(256) luma(const unsigned* __restrict__ pixels, int count, float* __restrict__ grey) {
    if (threadIndex() >= count) return;
    unsigned p = pixels[threadIndex()];
    grey[threadIndex()] = __fdiv_rn(299 * channel(p, 0) + 587 * channel(p, 1) + 114 * channel(p, 2), 255000);
}

// A thread for each pixel of the target: the rounded mean of the area that it covers, laid on white.
// Sides of at most 4,096 keep the sums within 32 bits.
KERNEL(256) shrinkColour(const unsigned* __restrict__ source, int sourceWidth, int sourceHeight, int width, int height,
                         unsigned* __restrict__ target) {
    if (threadIndex() >= width * height) return;
    int pixel = threadIndex(), x = pixel % width, y = pixel / width;
    unsigned area = sourceWidth * sourceHeight, sums[3] = {area / 2, area / 2, area / 2};
#pragma unroll 1
    for (int j = y * sourceHeight / height; j * height < (y + 1) * sourceHeight; j++) {
#pragma unroll 1
        for (int i = x * sourceWidth / width; i * width < (x + 1) * sourceWidth; i++) {
            unsigned p = source[j * sourceWidth + i];
            unsigned weight = overlap(i, x, width, sourceWidth) * overlap(j, y, height, sourceHeight);
#pragma unroll
            for (int c = 0; c < 3; c++) sums[c] += weight * min(channel(p, c) + 255 - channel(p, 3), 255);
        }
    }
    target[pixel] = sums[0] / area | sums[1] / area << 8 | sums[2] / area << 16 | 255u << 24;
}

// A thread for each bin of every layer: the means, then the deviations, of
// brightness, red against green, yellow against blue, and saturation.
KERNEL(128) colourBins(const unsigned* __restrict__ pyramid, const Layer* __restrict__ layers, int layerCount,
                       int binCount, float4* __restrict__ bins) {
    if (threadIndex() >= binCount) return;
    int bin = threadIndex(), index = 0;
    while (index + 1 < layerCount && layers[index + 1].firstBin <= bin) index++;
    Layer layer = layers[index];
    int column = (bin - layer.firstBin) % layer.binsAcross, row = (bin - layer.firstBin) / layer.binsAcross;
    const unsigned* corner = pyramid + layer.firstPixel + COLOUR_BIN * (row * layer.width + column);
    int sums[4] = {}, squares[4] = {};
#pragma unroll 1
    for (int y = 0; y < COLOUR_BIN; y++) {
#pragma unroll
        for (int x = 0; x < COLOUR_BIN; x++) {
            unsigned p = corner[y * layer.width + x];
            int r = channel(p, 0), g = channel(p, 1), b = channel(p, 2);
            int planes[4] = {r + g + b, r - g, r + g - 2 * b, max(r, max(g, b)) - min(r, min(g, b))};
#pragma unroll
            for (int k = 0; k < 4; k++) sums[k] += planes[k], squares[k] += planes[k] * planes[k];
        }
    }
    constexpr float full[4] = {3 * 255, 255, 2 * 255, 255};
    float means[4], deviations[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        means[k] = __fdiv_rn(sums[k], full[k] * COLOUR_BIN * COLOUR_BIN);
        float meanSquare = __fdiv_rn(squares[k], full[k] * full[k] * COLOUR_BIN * COLOUR_BIN);
        deviations[k] = __fsqrt_rn(fmaxf(__fsub_rn(meanSquare, __fmul_rn(means[k], means[k])), 0));
    }
    bins[2 * (size_t)bin] = make_float4(means[0], means[1], means[2], means[3]);
    bins[2 * (size_t)bin + 1] = make_float4(deviations[0], deviations[1], deviations[2], deviations[3]);
}
