// What every kernel shares. All grids are one-dimensional, and the host reads a
// kernel's block size from its launch bounds, so a size changes in one place.
// Sums have a fixed order: there are no floating-point atomics.
#pragma once

#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define INLINE __device__ __forceinline__

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;
// A warp covers this many dimensions at once, two to a lane.
constexpr int SLAB = 2 * WARP;

INLINE int laneIndex() { return threadIdx.x % WARP; }
INLINE size_t threadIndex() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }
INLINE size_t warpIndex() { return threadIndex() / WARP; }

INLINE unsigned warpBallot(bool yes) { return __ballot_sync(ALL_LANES, yes); }

template <class T> INLINE T fromLane(T value, int lane) { return __shfl_sync(ALL_LANES, value, lane); }

template <class T> INLINE T warpSum(T value) {
#pragma unroll
    for (int bit = WARP / 2; bit > 0; bit /= 2) value += __shfl_xor_sync(ALL_LANES, value, bit);
    return value;
}

// The sum of value over this lane and those before it.
template <class T> INLINE T warpPrefixSum(T value) {
    for (int step = 1; step < WARP; step *= 2) {
        T earlier = fromLane(value, max(laneIndex() - step, 0));
        if (laneIndex() >= step) value += earlier;
    }
    return value;
}

// How many of the lanes before this one are in mask.
INLINE int countBefore(unsigned mask) { return __popc(mask & ((1u << laneIndex()) - 1)); }

// Hides how an address was made. The compiler would otherwise redo that sum, in
// four instructions, for each load from it.
template <class T> INLINE T* opaque(T* pointer) {
    asm("" : "+l"(pointer));
    return pointer;
}

INLINE float dot(float4 a, float4 b, float sum = 0) {
    return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

INLINE float4 operator+(float4 a, float4 b) { return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w); }
INLINE float4 operator-(float4 a, float4 b) { return make_float4(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w); }
INLINE float4 operator*(float4 a, float s) { return make_float4(a.x * s, a.y * s, a.z * s, a.w * s); }
INLINE float4 zero4() { return make_float4(0, 0, 0, 0); }

// Adds weight * (z.x, z.y, z.x^2, z.y^2) to sum.
INLINE void addMoments(float4& sum, float2 z, float weight) {
    float x = weight * z.x, y = weight * z.y;
    sum = make_float4(sum.x + x, sum.y + y, fmaf(x, z.x, sum.z), fmaf(y, z.y, sum.w));
}

// The length that source pixel `source` shares with target pixel `target`, in
// units of 1/size of a source pixel, where every edge is a whole number.
INLINE int overlap(int source, int target, int size, int fullSize) {
    return min((source + 1) * size, (target + 1) * fullSize) - max(source * size, target * fullSize);
}
