// From log-densities (components by stride) to posteriors, to statistics, and to
// a scene's entries. Posteriors are never stored: each reader works them out.
#include "common.cuh"

// Sums and counts are kept for each run of this many rows, so that results do
// not depend on how the host cuts rows into batches.
constexpr int CHUNK = 1024;

// A thread for each row: its most probable Gaussian, its log-likelihood, and
// its softmax terms (the largest log-density, 1 / the sum of exponentials).
KERNEL(128) softmaxTerms(const float* __restrict__ densities, int stride, int rows, int components,
                         int* __restrict__ best, float2* __restrict__ softmax, float* __restrict__ logLikelihoods) {
    size_t row = threadIndex();
    if (row >= rows) return;
    float top = densities[row], sum = 1;
    int winner = 0;
#pragma unroll 8
    for (int k = 1; k < components; k++) {
        float density = densities[(size_t)k * stride + row], ratio = expf(-fabsf(density - top));
        bool wins = density > top;
        sum = wins ? fmaf(sum, ratio, 1) : sum + ratio;
        winner = wins ? k : winner;
        top = fmaxf(top, density);
    }
    best[row] = winner;
    softmax[row] = make_float2(top, 1 / sum);
    logLikelihoods[row] = top + logf(sum);
}

INLINE float posterior(float density, float2 softmax) { return expf(density - softmax.x) * softmax.y; }

// A thread for each element of out, which is rows by components.
KERNEL(256) posteriors(const float* __restrict__ densities, int stride, int rows, int components,
                       const float2* __restrict__ softmax, float* __restrict__ out) {
    size_t row = threadIndex() / components, k = threadIndex() % components;
    if (row < rows) out[threadIndex()] = posterior(densities[k * stride + row], softmax[row]);
}

// The parameters that say how a batch of rows is assigned to Gaussians. A
// negative minPosterior means hard assignment.
#define ASSIGNMENT                                                             \
    const float *__restrict__ densities, int stride, int rows, int components, \
        const int *__restrict__ best, const float2 *__restrict__ softmax, float minPosterior

#define ASSIGNMENT_ARGUMENTS densities, stride, rows, components, best, softmax, minPosterior

// Gives the weight in Gaussian k of this lane's row in each of the STEPS runs of
// 32 from row first on, or -1 where it is left out. Nothing branches on a row, so
// the loads go out together.
template <int STEPS> INLINE void assignedWeights(ASSIGNMENT, int k, int first, float (&weights)[STEPS]) {
    auto row = [&](int s) { return first + s * WARP + laneIndex(); };
    if (minPosterior < 0) {
#pragma unroll
        for (int s = 0; s < STEPS; s++) weights[s] = (best[min(row(s), rows - 1)] == k) & (row(s) < rows) ? 1 : -1;
        return;
    }
#pragma unroll
    for (int s = 0; s < STEPS; s++) {
        int at = min(row(s), rows - 1);
        float weight = posterior(densities[(size_t)k * stride + at], softmax[at]);
        weights[s] = (weight >= minPosterior) & (row(s) < rows) ? weight : -1;
    }
}

// The number of floats in a chunk's record: moments, masses, log-likelihood and count.
INLINE size_t recordSize(int components, int pitch) { return (size_t)components * (2 * pitch + 1) + 2; }

constexpr int MOMENTS_THREADS = 256;

// A warp for each chunk, slab and Gaussian, and one more Gaussian's worth for the
// totals. With centres, only rows inside the half-open box count.
KERNEL(MOMENTS_THREADS) moments(ASSIGNMENT, const float* __restrict__ logLikelihoods, const float* __restrict__ x, int pitch,
                                const float* __restrict__ means, const float* __restrict__ precisions,
                                const float2* __restrict__ centres, float x0, float y0, float x1, float y1,
                                float* __restrict__ records) {
    int lane = laneIndex(), slabs = (pitch + SLAB - 1) / SLAB;
    int k = warpIndex() % (components + 1), task = warpIndex() / (components + 1);
    int slab = task % slabs, chunk = task / slabs, begin = chunk * CHUNK, end = min(begin + CHUNK, rows);
    if (begin >= rows) return;
    auto inside = [&](int row) {
        if (row >= end) return false;
        if (!centres) return true;
        float2 c = centres[row];
        return c.x >= x0 && c.x < x1 && c.y >= y0 && c.y < y1;
    };
    float* record = records + chunk * recordSize(components, pitch);
    float* masses = record + (size_t)components * 2 * pitch;
    if (k == components) {
        if (slab > 0) return;
        float logLikelihood = 0, count = 0;
        for (int row = begin + lane; row < end; row += WARP)
            if (inside(row)) logLikelihood += logLikelihoods[row], count++;
        logLikelihood = warpSum(logLikelihood), count = warpSum(count);
        if (lane == 0) masses[components] = logLikelihood, masses[components + 1] = count;
        return;
    }

    // Lanes past the pitch repeat the last pair, and write nothing.
    int dim = slab * SLAB + 2 * lane, pair = min(dim, pitch - 2);
    float2 mean = *(const float2*)&means[k * pitch + pair], precision = *(const float2*)&precisions[k * pitch + pair];
    float4 sum = zero4();
    float mass = 0;
    // Few rows have a share, so the warp lists them, and then fetches several at once.
    constexpr int STEPS = 4, LOADS = 4;
    struct alignas(8) Listed {
        int row;
        float weight;
    };
    __shared__ Listed lists[MOMENTS_THREADS / WARP][STEPS * WARP + LOADS];
    Listed* list = lists[threadIdx.x / WARP];
    const float* column = opaque(x + pair);
    for (int start = begin; start < end; start += STEPS * WARP) {
        float weights[STEPS];
        assignedWeights(ASSIGNMENT_ARGUMENTS, k, start, weights);
        int count = 0;
#pragma unroll
        for (int s = 0; s < STEPS; s++) {
            int row = start + s * WARP + lane;
            bool chosen = weights[s] > 0;
            if (centres) chosen &= inside(row);
            unsigned mask = warpBallot(chosen);
            if (chosen) list[count + countBefore(mask)] = {row, weights[s]}, mass += weights[s];
            count += __popc(mask);
        }
        if (count == 0) continue;
        __syncwarp();
        // The padding repeats a listed row, whose z is finite, with no weight.
        int repeated = list[0].row;
        if (lane < LOADS) list[count + lane] = {repeated, 0};
        __syncwarp();
        float4 part = zero4();
#pragma unroll 1
        for (int first = 0; first < count; first += LOADS) {
            Listed listed[LOADS];
            float2 v[LOADS];
#pragma unroll
            for (int i = 0; i < LOADS; i++) {
                listed[i] = list[first + i];
                v[i] = __ldg((const float2*)&column[(size_t)(unsigned)listed[i].row * (unsigned)pitch]);
            }
#pragma unroll
            for (int i = 0; i < LOADS; i++)
                addMoments(part, make_float2((v[i].x - mean.x) * precision.x, (v[i].y - mean.y) * precision.y), listed[i].weight);
        }
        sum = sum + part;
        __syncwarp();
    }
    mass = warpSum(mass);
    if (dim == 0) masses[k] = mass;
    if (dim >= pitch) return;
    float *first = record + (size_t)k * 2 * pitch + dim, *second = first + pitch;
    first[0] = sum.x, first[1] = sum.y, second[0] = sum.z, second[1] = sum.w;
}

constexpr int WARP_GAUSSIANS = 8;
constexpr int BLOCK_GAUSSIANS = MOMENTS_THREADS / WARP * WARP_GAUSSIANS;

// moments for soft assignment without a box. A row has a
// share in many Gaussians, and moments fetches it from the second-level cache for
// each. Here a block takes a chunk, a slab and BLOCK_GAUSSIANS, and stages the rows
// in shared memory.
#define STAGED ASSIGNMENT, const float* __restrict__ logLikelihoods, const float* __restrict__ x, int pitch, \
    const float* __restrict__ means, const float* __restrict__ precisions, float* __restrict__ records
#define STAGED_ARGUMENTS ASSIGNMENT_ARGUMENTS, logLikelihoods, x, pitch, means, precisions, records

template <int TILE_STEPS> INLINE void stageMoments(STAGED) {
    constexpr int TILE_ROWS = TILE_STEPS * WARP, LOADS = 4, ROW_QUADS = SLAB / 4;
    struct alignas(8) Share {
        int offset;  // of its row in the tile, in bytes
        float weight;
    };
    struct alignas(16) Shares {
        Share of[LOADS];
    };
    __shared__ float4 tile[TILE_ROWS][ROW_QUADS];
    __shared__ Shares lists[MOMENTS_THREADS / WARP][TILE_ROWS / LOADS + 1];

    int lane = laneIndex(), warp = threadIdx.x / WARP;
    int groups = (components + BLOCK_GAUSSIANS - 1) / BLOCK_GAUSSIANS, slabs = (pitch + SLAB - 1) / SLAB;
    int firstK = blockIdx.x % groups * BLOCK_GAUSSIANS + warp * WARP_GAUSSIANS, slab = blockIdx.x / groups % slabs;
    int chunk = blockIdx.x / groups / slabs, begin = chunk * CHUNK, end = min(begin + CHUNK, rows);
    // Lanes past the pitch repeat its last numbers, and write nothing.
    int dim = slab * SLAB + 2 * lane, pair = min(dim, pitch - 2);
    const char* column = (const char*)tile + (pair - slab * SLAB) * sizeof(float);
    Share* list = (Share*)lists[warp];
    float4 sums[WARP_GAUSSIANS] = {};
    float mass = 0;  // of Gaussian firstK + lane
    for (int start = begin; start < end; start += TILE_ROWS) {
        // All of a tile's densities are on their way while its rows are staged.
        float weights[WARP_GAUSSIANS][TILE_STEPS];
        int base = fromLane(firstK, 0);  // hides that it is constant: each Gaussian's addresses would fill the registers
#pragma unroll
        for (int g = 0; g < WARP_GAUSSIANS; g++)
#pragma unroll
            for (int s = 0; s < TILE_STEPS; s++)
                weights[g][s] = densities[(size_t)min(base + g, components - 1) * stride + start + s * WARP + lane];
        __syncthreads();  // the tile is free
#pragma unroll 4
        for (int i = 0; i < TILE_ROWS * ROW_QUADS / MOMENTS_THREADS; i++) {
            int row = (i * MOMENTS_THREADS + threadIdx.x) / ROW_QUADS, quad = threadIdx.x % ROW_QUADS;
            tile[row][quad] = *(const float4*)&x[(size_t)min(start + row, rows - 1) * pitch + min(slab * SLAB + 4 * quad, pitch - 4)];
        }
#pragma unroll
        for (int s = 0; s < TILE_STEPS; s++) {
            int row = start + s * WARP + lane;
            float2 terms = softmax[min(row, rows - 1)];
#pragma unroll
            for (int g = 0; g < WARP_GAUSSIANS; g++) {
                float weight = posterior(weights[g][s], terms);
                weights[g][s] = (weight >= minPosterior) & (row < rows) ? weight : 0;
            }
        }
        __syncthreads();  // the tile is whole

#pragma unroll
        for (int g = 0; g < WARP_GAUSSIANS; g++) {
            int k = base + g, count = 0;
            if (k >= components) continue;
            float2 mean = *(const float2*)&means[k * pitch + pair], precision = *(const float2*)&precisions[k * pitch + pair];
#pragma unroll
            for (int s = 0; s < TILE_STEPS; s++) {
                bool chosen = weights[g][s] > 0;
                unsigned mask = warpBallot(chosen);
                if (chosen) list[count + countBefore(mask)] = {(s * WARP + lane) * int(sizeof tile[0]), weights[g][s]};
                count += __popc(mask);
            }
            if (count == 0) continue;
            __syncwarp();
            // The padding repeats a listed row, whose z is finite, with no weight.
            int repeated = list[0].offset;
            if (lane < LOADS) list[count + lane] = {repeated, 0};
            __syncwarp();
            float4 part = zero4();
            float partMass = 0;
#pragma unroll 1
            for (int first = 0; first < count; first += LOADS) {
                Shares shares = lists[warp][first / LOADS];
#pragma unroll
                for (Share share : shares.of) {
                    float2 v = *(const float2*)(column + share.offset);
                    addMoments(part, make_float2((v.x - mean.x) * precision.x, (v.y - mean.y) * precision.y), share.weight);
                    partMass += share.weight;
                }
            }
            sums[g] = sums[g] + part;
            if (lane == g) mass += partMass;
            __syncwarp();
        }
    }

    float* record = records + chunk * recordSize(components, pitch);
    float* totals = record + (size_t)components * 2 * pitch;
#pragma unroll
    for (int g = 0; g < WARP_GAUSSIANS; g++) {
        int k = firstK + g;
        if (k >= components) continue;
        if (lane == g && slab == 0) totals[k] = mass;
        if (dim >= pitch) continue;
        float *first = record + (size_t)k * 2 * pitch + dim, *second = first + pitch;
        first[0] = sums[g].x, first[1] = sums[g].y, second[0] = sums[g].z, second[1] = sums[g].w;
    }
    if (firstK > 0 || slab > 0) return;
    float logLikelihood = 0;
#pragma unroll 8
    for (int row = begin + lane; row < end; row += WARP) logLikelihood += logLikelihoods[row];
    logLikelihood = warpSum(logLikelihood);
    if (lane == 0) totals[components] = logLikelihood, totals[components + 1] = end - begin;
}

KERNEL(MOMENTS_THREADS, 2) stagedMoments(STAGED) { stageMoments<4>(STAGED_ARGUMENTS); }
// Two blocks of these fit in the 64 KB of shared memory that compute capability 7.5 has.
KERNEL(MOMENTS_THREADS, 2) stagedMomentsShort(STAGED) { stageMoments<2>(STAGED_ARGUMENTS); }

// A thread for each number of a record: adds the chunks to the totals, in order.
KERNEL(64) accumulate(const float* __restrict__ records, int chunks, int size, double* __restrict__ totals) {
    size_t i = threadIndex();
    if (i >= size) return;
    double total = totals[i];
#pragma unroll 16
    for (int chunk = 0; chunk < chunks; chunk++) total += records[(size_t)chunk * size + i];
    totals[i] = total;
}

// The counting sort's first step, a warp for each chunk and Gaussian. counts is
// components by allChunks, and this batch starts at row firstRow.
KERNEL(256) countEntries(ASSIGNMENT, int firstRow, int allChunks, int* __restrict__ counts) {
    int k = warpIndex() % components, begin = warpIndex() / components * CHUNK;
    if (begin >= rows) return;
    int count = 0;
    constexpr int STEPS = 8;
    for (int start = begin; start < min(begin + CHUNK, rows); start += STEPS * WARP) {
        float weights[STEPS];
        assignedWeights(ASSIGNMENT_ARGUMENTS, k, start, weights);
#pragma unroll
        for (float weight : weights) count += weight >= 0;
    }
    count = warpSum(count);
    if (laneIndex() == 0) counts[(size_t)k * allChunks + (firstRow + begin) / CHUNK] = count;
}

constexpr int SCAN_THREADS = 512;

// One block. Turns counts into the index of each one's first entry, and lists
// each Gaussian's first entry, then the end, in offsets.
KERNEL(SCAN_THREADS) scanCounts(int* __restrict__ counts, int components, int allChunks, int* __restrict__ offsets,
                                long long* __restrict__ total) {
    __shared__ long long warpTotals[SCAN_THREADS / WARP];
    int size = components * allChunks, each = (size + SCAN_THREADS - 1) / SCAN_THREADS;
    int begin = min((int)threadIdx.x * each, size), end = min(begin + each, size), warp = threadIdx.x / WARP;
    long long own = 0;
    for (int i = begin; i < end; i++) own += counts[i];
    long long through = warpPrefixSum(own);
    if (laneIndex() == WARP - 1) warpTotals[warp] = through;
    __syncthreads();
    long long next = through - own;
    for (int i = 0; i < warp; i++) next += warpTotals[i];
    for (int i = begin; i < end; i++) {
        int count = counts[i];
        counts[i] = next;
        if (i % allChunks == 0) offsets[i / allChunks] = next;
        next += count;
    }
    if (threadIdx.x == SCAN_THREADS - 1) offsets[components] = next, *total = next;
}

// The sort's last step, with countEntries' warps. Rows keep their order within
// a Gaussian. An entry's origin is its (row, Gaussian).
KERNEL(256) scatterEntries(ASSIGNMENT, int firstRow, int allChunks, const int* __restrict__ starts,
                           int2* __restrict__ origins, float* __restrict__ weights) {
    int k = warpIndex() % components, begin = warpIndex() / components * CHUNK;
    if (begin >= rows) return;
    int next = starts[(size_t)k * allChunks + (firstRow + begin) / CHUNK];
    constexpr int STEPS = 8;
    for (int start = begin; start < min(begin + CHUNK, rows); start += STEPS * WARP) {
        float weight[STEPS];
        assignedWeights(ASSIGNMENT_ARGUMENTS, k, start, weight);
#pragma unroll
        for (int s = 0; s < STEPS; s++) {
            unsigned mask = warpBallot(weight[s] >= 0);
            int entry = next + countBefore(mask);
            if (weight[s] >= 0) origins[entry] = make_int2(firstRow + start + s * WARP + laneIndex(), k), weights[entry] = weight[s];
            next += __popc(mask);
        }
    }
}

// A thread for each four dimensions of each entry: the centre and z of those
// entries whose rows are in this batch. z is padded with zeros to whole slabs.
KERNEL(256) fillEntries(const int2* __restrict__ origins, int entries, int firstRow, int rows,
                        const float* __restrict__ x, int pitch, const float* __restrict__ means,
                        const float* __restrict__ precisions, const float2* __restrict__ centres, int slabs,
                        float4* __restrict__ z, float* __restrict__ xs, float* __restrict__ ys) {
    size_t entry = threadIndex() / (slabs * SLAB / 4);
    int dim = threadIndex() % (slabs * SLAB / 4) * 4;
    if (entry >= entries) return;
    int2 origin = origins[entry];
    if (origin.x < firstRow || origin.x >= firstRow + rows) return;
    float4 v = zero4();
    if (dim < pitch) {
        float4 p = *(const float4*)&precisions[origin.y * pitch + dim];
        v = *(const float4*)&x[(size_t)(origin.x - firstRow) * pitch + dim] - *(const float4*)&means[origin.y * pitch + dim];
        v = make_float4(v.x * p.x, v.y * p.y, v.z * p.z, v.w * p.w);
    }
    z[threadIndex()] = v;
    if (dim == 0) xs[entry] = centres[origin.x].x, ys[entry] = centres[origin.x].y;
}
