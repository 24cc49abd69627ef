#pragma once

template <class T, int N> struct alignas(N * sizeof(T)) Vector {
    T of[N];
};

// mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32, on a lane's fragments.
Vector<float, 4> multiplyAdd16x8x8(int line, const unsigned (&a)[4], const unsigned (&b)[2], Vector<float, 4> c);

// The same for f32.f16.f16.f32, where a register holds two adjacent terms.
Vector<float, 4> multiplyAddHalves16x8x8(int line, const unsigned (&a)[2], const unsigned (&b)[1], Vector<float, 4> c);

// cvt.rn.f16.f32, for a number within a half's range.
unsigned short toHalf(float value);
