// Windows' blocks: which are non-empty and how large, and their values. A
// kernel's suffix is the most dimensions that it takes.
#include "pool.cuh"

// Writes each non-empty block's sum of absolute values, which is its squared
// length after the signed square root, into sizes (windows by regions by
// components). kept is null, or components by regions.
template <int SLABS> INLINE void measure(const Pooling& p, const unsigned* __restrict__ kept, float* __restrict__ sizes) {
    drainQueues(p, p.components, [&](int k, int window) {
        auto wanted = [&](int region) { return !kept || kept[k * p.regions() + region]; };
        poolWindow<SLABS>(p, k, window, wanted, [&](int region, Block<SLABS>& block) {
            block.finish(p.dims, p.priorScales[k]);
            float size = 0;
#pragma unroll
            for (float4 v : block.sums) size += fabsf(v.x) + fabsf(v.y) + fabsf(v.z) + fabsf(v.w);
            size = warpSum(size);
            if (laneIndex() == 0) sizes[((size_t)window * p.regions() + region) * p.components + k] = size;
        });
    });
}

// Writes each non-empty block, times its region's factor, to the row of values
// that slots (shaped as sizes) names.
template <int SLABS>
INLINE void encode(const Pooling& p, int signedSqrt, const int* __restrict__ slots, const float* __restrict__ factors,
                   float* __restrict__ values) {
    drainQueues(p, p.components, [&](int k, int window) {
        poolWindow<SLABS>(p, k, window, [](int) { return true; }, [&](int region, Block<SLABS>& block) {
            size_t at = (size_t)window * p.regions() + region;
            float factor = factors[at];
            if (signedSqrt) block.finishSignedSqrt(p.dims, p.priorScales[k]);
            else factor *= block.finishIntra(p.dims);
            float *first = values + (size_t)slots[at * p.components + k] * 2 * p.dims, *second = first + p.dims;
#pragma unroll
            for (int s = 0; s < SLABS; s++) {
                int dim = s * SLAB + 2 * laneIndex();
                float4 v = block.sums[s] * factor;
                if (dim < p.dims) first[dim] = v.x, second[dim] = v.z;
                if (dim + 1 < p.dims) first[dim + 1] = v.y, second[dim + 1] = v.w;
            }
        });
    });
}

#define ENCODE_KERNELS(DIMS, THREADS)                                                                           \
    KERNEL(THREADS, 1) measure##DIMS(POOLING_PARAMETERS, const unsigned* kept, float* sizes) {                  \
        measure<DIMS / SLAB>(POOLING, kept, sizes);                                                             \
    }                                                                                                           \
    KERNEL(THREADS, 1) encode##DIMS(POOLING_PARAMETERS, int signedSqrt, const int* slots, const float* factors, \
                                    float* values) {                                                            \
        encode<DIMS / SLAB>(POOLING, signedSqrt, slots, factors, values);                                       \
    }

ENCODE_KERNELS(64, 768)
ENCODE_KERNELS(128, 512)
ENCODE_KERNELS(512, 256)
