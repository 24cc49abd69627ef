// The pyramid and dense SIFT. Each launch covers every level.
#include "common.cuh"

constexpr int BIN_SIZE = 3;
constexpr int BINS_A_SIDE = 4;
constexpr int ORIENTATIONS = 8;
constexpr float EPSILON = 1.1920929e-7f;

struct Level {
    int width, height, binsAcross, firstPixel, firstBin;
};

// One row of patches of one level.
struct PatchRow {
    int firstPatch, patches, step, firstBin, binsAcross, firstX;
    float y;
};

// A thread for each pixel of the pyramid: the mean of the area that it covers.
KERNEL(256) downsample(const float* __restrict__ image, int width, int height, const Level* __restrict__ levels,
                       int levelCount, int pixels, float* __restrict__ pyramid) {
    // The coarsest pixels take longest, so they start first.
    int pixel = pixels - 1 - (int)threadIndex();
    if (pixel < 0) return;
    int index = 0;
    while (index + 1 < levelCount && levels[index + 1].firstPixel <= pixel) index++;
    Level level = levels[index];
    int x = (pixel - level.firstPixel) % level.width, y = (pixel - level.firstPixel) / level.width;
    int left = x * width / level.width, top = y * height / level.height;
    // Summing differences from one pixel keeps a flat area exactly flat.
    float base = image[top * width + left], sum = 0;
    for (int j = top; j * level.height < (y + 1) * height; j++) {
        float row = 0;
        for (int i = left; i * level.width < (x + 1) * width; i++)
            row = fmaf(image[j * width + i] - base, overlap(i, x, level.width, width), row);
        sum = fmaf(row, overlap(j, y, level.height, height), sum);
    }
    pyramid[pixel] = base + sum / (float)(width * height);
}

// VLFeat's cubic atan2, in eighths of a turn from -4 to 4.
INLINE float direction(float gx, float gy) {
    float up = fabsf(gy) + EPSILON, across = fabsf(gx);
    float r = (across - up) / (across + up);
    float angle = 1 + (0.1821f * r * r - 0.9675f) * r * 1.2732395447f;
    if (gx < 0) angle = 4 - angle;
    return gy < 0 ? -angle : angle;
}

// A thread for each spatial bin: its histogram of gradients under a tent.
KERNEL(128) histograms(const float* __restrict__ pyramid, const Level* __restrict__ levels, int levelCount,
                       int binCount, float4* __restrict__ bins) {
    if (threadIndex() >= binCount) return;
    int bin = threadIndex(), index = 0;
    while (index + 1 < levelCount && levels[index + 1].firstBin <= bin) index++;
    Level level = levels[index];
    const float* pix = pyramid + level.firstPixel;
    int column = (bin - level.firstBin) % level.binsAcross, row = (bin - level.firstBin) / level.binsAcross;
    float sums[ORIENTATIONS] = {};
#pragma unroll 1
    for (int dy = 1 - BIN_SIZE; dy < BIN_SIZE; dy++) {
        int y = min(max(row * BIN_SIZE + dy, 0), level.height - 1);
        int above = max(y - 1, 0), below = min(y + 1, level.height - 1);
#pragma unroll
        for (int dx = 1 - BIN_SIZE; dx < BIN_SIZE; dx++) {
            int x = min(max(column * BIN_SIZE + dx, 0), level.width - 1);
            int left = max(x - 1, 0), right = min(x + 1, level.width - 1);
            float gx = (pix[y * level.width + right] - pix[y * level.width + left]) * (right - left == 2 ? 0.5f : 1);
            float gy = (pix[below * level.width + x] - pix[above * level.width + x]) * (below - above == 2 ? 0.5f : 1);
            float tent = (BIN_SIZE - abs(dx)) * (BIN_SIZE - abs(dy)) * (1.0f / (BIN_SIZE * BIN_SIZE));
            float length = tent * sqrtf(gx * gx + gy * gy), angle = direction(gx, gy);
#pragma unroll
            for (int o = 0; o < ORIENTATIONS; o++) {
                float away = o == 4 ? fabsf(angle) - 4 : angle - (o < 4 ? o : o - ORIENTATIONS);
                sums[o] = fmaf(length, fmaxf(1 - fabsf(away), 0), sums[o]);
            }
        }
    }
    bins[2 * (size_t)bin] = make_float4(sums[0], sums[1], sums[2], sums[3]);
    bins[2 * (size_t)bin + 1] = make_float4(sums[4], sums[5], sums[6], sums[7]);
}

// A warp for each row of patches: their centres, and their origins, which are
// (first bin, bins in a row of the level).
KERNEL(128) placePatches(const PatchRow* __restrict__ rows, int rowCount, const float* __restrict__ xs,
                         int2* __restrict__ binOrigins, float2* __restrict__ centres) {
    if (warpIndex() >= rowCount) return;
    PatchRow row = rows[warpIndex()];
    for (int i = laneIndex(); i < row.patches; i += WARP) {
        binOrigins[row.firstPatch + i] = make_int2(row.firstBin + i * row.step, row.binsAcross);
        centres[row.firstPatch + i] = make_float2(xs[row.firstX + i * row.step], row.y);
    }
}

// Eight lanes for each patch, from patch `first` on, or from that pick on if
// there are picks. A lane holds half a bin from each of the four rows of bins.
KERNEL(256) describe(const float4* __restrict__ bins, const int2* __restrict__ binOrigins, const int* __restrict__ picks,
                     int first, int count, float outerWeight, float innerWeight, float minContrast, float clamp,
                     int root, float4* __restrict__ descriptors) {
    constexpr int LANES = 2 * BINS_A_SIDE;
    auto patchSum = [](float value) {
        for (int bit = LANES / 2; bit > 0; bit /= 2) value += __shfl_xor_sync(ALL_LANES, value, bit);
        return value;
    };
    auto weight = [=](int bin) { return bin == 0 || bin == BINS_A_SIDE - 1 ? outerWeight : innerWeight; };
    size_t patch = threadIndex() / LANES;
    int part = threadIdx.x % LANES, at = first + min((int)patch, count - 1);
    int2 origin = binOrigins[picks ? picks[at] : at];
    float4 d[BINS_A_SIDE];
    float squares = 0;
#pragma unroll
    for (int j = 0; j < BINS_A_SIDE; j++) {
        d[j] = bins[2 * (size_t)(origin.x + j * origin.y) + part] * (weight(j) * weight(part / 2));
        squares = dot(d[j], d[j], squares);
    }
    float raw = sqrtf(patchSum(squares)), total = 0;
#pragma unroll
    for (int j = 0; j < BINS_A_SIDE; j++) {
        float4 v = d[j] * (1 / (raw + EPSILON));
        v = make_float4(fminf(v.x, clamp), fminf(v.y, clamp), fminf(v.z, clamp), fminf(v.w, clamp));
        d[j] = root ? make_float4(sqrtf(v.x), sqrtf(v.y), sqrtf(v.z), sqrtf(v.w)) : v;
        total = dot(d[j], d[j], total);
    }
    total = patchSum(total);
    if (patch >= count) return;
    float scale = raw < minContrast ? 0 : rsqrtf(total);
#pragma unroll
    for (int j = 0; j < BINS_A_SIDE; j++) descriptors[(patch * BINS_A_SIDE + j) * LANES + part] = d[j] * scale;
}

// A warp for each patch of a mosaic, from patch `first` on. A lane copies half a bin.
KERNEL(256) gatherBins(const float4* __restrict__ bins, const int2* __restrict__ binOrigins, int first, int count,
                       float4* __restrict__ descriptors) {
    if (warpIndex() >= count) return;
    int2 origin = binOrigins[first + warpIndex()];
    int row = laneIndex() / (2 * BINS_A_SIDE), part = laneIndex() % (2 * BINS_A_SIDE);
    descriptors[threadIndex()] = bins[2 * (size_t)(origin.x + row * origin.y) + part];
}
