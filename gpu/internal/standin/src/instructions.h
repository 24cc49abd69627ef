// What translated PTX calls: its types, and the instructions that are more than one C++ operator.
#pragma once
#include <math.h>

#include "fibers.h"
#include "registry.h"
#include "tensor.h"

#define INLINE __attribute__((always_inline)) inline

typedef bool pred;
typedef uint8_t u8;
typedef uint16_t u16, b16;
typedef uint32_t u32, b32;
typedef uint64_t u64, b64;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;

template <class To, class From> INLINE To as(From value) { return __builtin_bit_cast(To, value); }

// What a register holds before it is written.
template <class T> constexpr T unset = T(0xdeaddeaddeaddead);
template <> constexpr f32 unset<f32> = NAN;

template <class T> INLINE T& global(u64 address) {
    if (address % sizeof(T)) __builtin_trap();
    return *(T*)address;
}

// Shared arrays' addresses lie far apart, so that each access is checked against its own array.
constexpr u32 SHARED_SPACING = 1 << 24;
struct SharedArray {
    u32 start, bytes;
};

template <class T, int N> INLINE T& shared(const SharedArray (&arrays)[N], u32 address) {
    u32 array = address / SHARED_SPACING, offset = address % SHARED_SPACING;
    if (array >= N || offset + sizeof(T) > arrays[array].bytes) __builtin_trap();
    return global<T>((u64)&sharedMemory[arrays[array].start + offset]);
}

template <class T> INLINE T fetchAdd(T& sum, T value) { return (sum += value) - value; }

INLINE s64 wide(s32 x) { return x; }
INLINE u64 wide(u32 x) { return x; }

// Of a number and a NaN, both give the number.
template <class T> INLINE T least(T a, T b) { return a < b || b != b ? a : b; }
template <class T> INLINE T greatest(T a, T b) { return a > b || b != b ? a : b; }

INLINE pred complement(pred x) { return !x; }
template <class T> INLINE T complement(T x) { return ~x; }
template <class T> INLINE T shiftLeft(T x, u32 by) { return by < 8 * sizeof x ? x << by : 0; }
template <class T> INLINE T shiftRight(T x, u32 by) { return by < 8 * sizeof x ? x >> by : x < 0 ? -1 : 0; }

inline u32 reversed(u32 x) {
    u32 out = 0;
    for (int bit = 0; bit < 32; bit++) out |= (x >> bit & 1) << (31 - bit);
    return out;
}

// Each of the choice's low four digits picks a byte of b and a. Spreading a byte's sign is not emulated.
inline u32 permuted(u32 a, u32 b, u32 choice) {
    if (choice & 0x8888) __builtin_trap();
    u32 out = 0;
    for (int i = 0; i < 4; i++) out |= u32((u64(b) << 32 | a) >> 8 * (choice >> 4 * i & 7) & 255) << 8 * i;
    return out;
}

template <class T> INLINE T inserted(T field, T into, u32 at, u32 bits) {
    T mask = shiftLeft(T(shiftLeft(T(1), bits) - 1), at);
    return (into & ~mask) | (shiftLeft(field, at) & mask);
}

INLINE s32 saturated(f32 x) { return x != x ? 0 : x >= 0x1p31f ? INT32_MAX : x <= -0x1p31f ? INT32_MIN : s32(x); }

inline f32 fmaDown(f32 a, f32 b, f32 c) {
    f32 nearest = fmaf(a, b, c);
    return f64(a) * b + (f64(c) - nearest) < 0 ? nextafterf(nearest, -INFINITY) : nearest;
}

// An approximate instruction is an ulp off the nearest float, either way, unless that float is exact.
inline f32 approximate(f64 exact) {
    f32 nearest = exact;
    if (nearest == exact || !isnormal(nearest)) return nearest;
    return as<f32>(as<u32>(nearest) + (as<u32>(nearest) & 2 ? 1 : -1));
}

// Only shuffles across the whole warp are emulated.
inline u32 shuffle(int line, u32 value, u32 lane, u32 clamp, u32 mask) {
    if (clamp != 31) __builtin_trap();
    return synchronize(Stop::exchange, line, mask, value).values[lane % 32];
}

inline u32 ballot(int line, pred yes, u32 mask) { return synchronize(Stop::exchange, line, mask, yes).votes; }
