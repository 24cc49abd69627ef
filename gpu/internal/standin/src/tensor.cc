// The tensor cores' instructions that the kernels use, as the PTX manual gives them.
#include "tensor.h"

#include <math.h>

#include <algorithm>

#include "fibers.h"

constexpr unsigned TF32_BITS = 0xffffe000;

// The manual leaves the order and rounding of a product's sum open. This is the coarsest
// that keeps float32's width: each term, and then the sum, is cut to the largest one's 24 bits.
static float truncatedSum(const double (&terms)[9]) {
    double largest = 0, sum = 0;
    for (double term : terms) largest = std::max(largest, fabs(term)), sum += term;
    if (largest == 0 || !isfinite(sum)) return sum;
    double unit = __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, largest) & 0x7ffull << 52) / (1 << 23),
           perUnit = 1 / unit;
    long long units = 0;
    for (double term : terms) units += (long long)(term * perUnit);
    return __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, units * unit) & ~0ull << 29);
}

// A lane gives two terms of each of two rows and a column. They lie at first and second among the eight.
static Vector<float, 4> multiplyAdd(int line, int first, int second, const float (&a)[2][2], const float (&b)[2],
                                    Vector<float, 4> c) {
    // A lane fills the next operands while others still read these, so two sets take turns.
    static double operandsA[2][16][8], operandsB[2][8][8];
    static bool turns[32];
    int lane = threadIdx.x % 32, group = lane >> 2, member = lane % 4;
    bool turn = turns[lane] ^= 1;
    auto &A = operandsA[turn];
    auto &B = operandsB[turn];
    A[group][first] = a[0][0], A[group + 8][first] = a[1][0];
    A[group][second] = a[0][1], A[group + 8][second] = a[1][1];
    B[first][group] = b[0], B[second][group] = b[1];
    synchronize(Stop::exchange, line, ~0u, 0);
    for (int i = 0; i < 4; i++) {
        int row = i < 2 ? group : group + 8, column = member * 2 + (i & 1);
        double terms[9] = {c.of[i]};
        for (int k = 0; k < 8; k++) terms[1 + k] = A[row][k] * B[k][column];
        c.of[i] = truncatedSum(terms);
    }
    return c;
}

Vector<float, 4> multiplyAdd16x8x8(int line, const unsigned (&a)[4], const unsigned (&b)[2], Vector<float, 4> c) {
    auto value = [](unsigned bits) {
        if (bits & ~TF32_BITS) __builtin_trap();  // it was not converted
        return __builtin_bit_cast(float, bits);
    };
    int member = threadIdx.x % 4;
    return multiplyAdd(line, member, member + 4, {{value(a[0]), value(a[2])}, {value(a[1]), value(a[3])}},
                       {value(b[0]), value(b[1])}, c);
}

static float fromHalf(unsigned short bits) {
    unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31  ? NAN
                 : exponent == 0 ? fraction * 0x1p-24f
                                 : __builtin_bit_cast(float, (exponent + 112) << 23 | fraction << 13);
    return bits >> 15 ? -size : size;
}

unsigned short toHalf(float value) {
    if (!(fabsf(value) <= 65504)) __builtin_trap();
    int exponent = value == 0 ? -14 : std::max(ilogbf(value), -14);
    return (signbit(value) ? 0x8000 : 0) + ((exponent + 14) << 10) + int(rintf(ldexpf(fabsf(value), 10 - exponent)));
}

Vector<float, 4> multiplyAddHalves16x8x8(int line, const unsigned (&a)[2], const unsigned (&b)[1], Vector<float, 4> c) {
    int first = threadIdx.x % 4 * 2;
    return multiplyAdd(line, first, first + 1,
                       {{fromHalf(a[0]), fromHalf(a[0] >> 16)}, {fromHalf(a[1]), fromHalf(a[1] >> 16)}},
                       {fromHalf(b[0]), fromHalf(b[0] >> 16)}, c);
}
