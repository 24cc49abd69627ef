// A vision transformer. Tokens are rows of float32, padded with zeros to a multiple of TILE, and so is each
// head. The tensor kernels round what they multiply to 16 bits, and sum in float32. Each has a plain twin.
#include "common.cuh"

constexpr int TILE = 64, PRODUCT_ROWS = 128, PRODUCT_THREADS = 256, ATTENTION_THREADS = 128;
constexpr float MASKED = -1e30f;

// Starts one picture's tokens: the values of each patch's pixels, and the offsets to which their product is added.
KERNEL(256) startTokens(const unsigned char* pixels, const float* values, const float* offsets, int tokens, int columns,
                        int patch, int dims, int depth, int pitch, float* patches, float* x) {
    int token = warpIndex(), area = patch * patch;
    if (token >= tokens) return;
    for (int j = laneIndex(); j < pitch; j += WARP)
        x[(size_t)token * pitch + j] = j < dims ? offsets[token * dims + j] : 0;
    int top = (token - 1) / columns * patch, left = (token - 1) % columns * patch;
    for (int j = laneIndex(); j < depth; j += WARP) {
        int colour = j / area, place = j % area;
        float value = 0;
        if (token > 0 && colour < 3)
            value = values[colour * 256 +
                           pixels[((top + place / patch) * columns * patch + left + place % patch) * 4 + colour]];
        patches[(size_t)token * depth + j] = value;
    }
}

// A warp takes a token. affine is the gains, then the biases. unit then scales it to unit length.
KERNEL(256) normTokens(const float* x, int tokens, int dims, int pitch, const float* affine, float epsilon, int unit,
                       int outPitch, float* out) {
    size_t token = warpIndex();
    if (token >= tokens) return;
    x += token * pitch;
    float sum = 0, squares = 0;
    for (int j = laneIndex(); j < dims; j += WARP) sum += x[j];
    float mean = warpSum(sum) / dims;
    for (int j = laneIndex(); j < dims; j += WARP) squares += (x[j] - mean) * (x[j] - mean);
    float scale = rsqrtf(warpSum(squares) / dims + epsilon);
    auto normed = [&](int j) { return (x[j] - mean) * scale * affine[j] + affine[dims + j]; };
    float factor = 1;
    if (unit) {
        squares = 0;
        for (int j = laneIndex(); j < dims; j += WARP) squares += normed(j) * normed(j);
        squares = warpSum(squares);
        factor = squares > 0 ? rsqrtf(squares) : 1;
    }
    for (int j = laneIndex(); j < outPitch; j += WARP) out[token * outPitch + j] = j < dims ? normed(j) * factor : 0;
}

// u times Phi(u), within 1e-6. The series is log2 Phi(-|u|), as on the CPU.
INLINE float gelu(float u) {
    float a = fminf(fabsf(u), 6);
    float series =
        ((((-0.000489051954f * a + 0.00720211188f) * a - 0.0521428084f) * a - 0.459621206f) * a - 1.15097257f) * a;
    return fmaxf(u, 0) - a * exp2f(series - 1.00000848f);
}

enum Ending { STORE, ADD, GELU };

// terms are an output's scale and bias.
INLINE void conclude(float* out, float sum, float2 terms, int ending) {
    float value = fmaf(sum, terms.x, terms.y);
    *out = ending == ADD ? *out + value : ending == GELU ? gelu(value) : value;
}

// A thread takes an output of a token. weights has a row of depth numbers for each output.
KERNEL(256)
plainProduct(const float4* x, int tokens, int depth, const float4* weights, const float2* terms, int outputs,
             int ending, float* out) {
    int token = blockIdx.x / (outputs / TILE) * 4 + threadIdx.x / TILE,
        output = blockIdx.x % (outputs / TILE) * TILE + threadIdx.x % TILE;
    if (token >= tokens) return;
    float sum = 0;
    for (int k = 0; k < depth / 4; k++)
        sum = dot(x[(size_t)token * (depth / 4) + k], weights[output * (depth / 4) + k], sum);
    conclude(&out[(size_t)token * outputs + output], sum, terms[output], ending);
}

// Two numbers in 16 bits each, the first in the low half. Those too large become the largest.
INLINE unsigned halves(float first, float second) {
    auto half = [](float value) {
        unsigned short bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(fmaxf(fminf(value, 65504), -65504)));
        return bits;
    };
    unsigned pair;
    asm("mov.b32 %0, {%1, %2};" : "=r"(pair) : "h"(half(first)), "h"(half(second)));
    return pair;
}

INLINE uint4 halves(float4 a, float4 b) {
    return make_uint4(halves(a.x, a.y), halves(a.z, a.w), halves(b.x, b.y), halves(b.z, b.w));
}

// Adds a product of 16 by 8 and 8 by 8. Lane 4g + m gives pair m of rows g and g + 8 and of column g,
// and holds columns 2m and 2m + 1 of those rows' sums. This shape runs from compute capability 7.5 on.
INLINE void multiplyAdd(float (&sums)[4], unsigned upper, unsigned lower, unsigned column) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(upper), "r"(lower), "r"(column));
}

// A block takes 128 tokens by 64 outputs, and a warp 32 by 32, for 32 numbers at a step. A sum may take its
// terms in any order, so a lane reads eight adjacent ones, which is one load without a bank conflict.
KERNEL(PRODUCT_THREADS)
tensorProduct(const float4* __restrict__ x, int tokens, int depth, const uint4* __restrict__ weights,
              const float2* terms, int outputs, int ending, float* out) {
    __shared__ uint4 xTile[PRODUCT_ROWS][4], weightTile[TILE][4];
    int firstToken = blockIdx.x / (outputs / TILE) * PRODUCT_ROWS, firstOutput = blockIdx.x % (outputs / TILE) * TILE;
    int loadRow = threadIdx.x / 4, member = threadIdx.x % 4, group = laneIndex() / 4;
    int warpToken = threadIdx.x / WARP / 2 * 32, warpOutput = threadIdx.x / WARP % 2 * 32;
    float4 nextX[2][2];
    uint4 nextWeights;
    auto fetch = [&](int start) {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const float4* from =
                &x[(size_t)min(firstToken + loadRow + i * TILE, tokens - 1) * (depth / 4) + start / 4 + 2 * member];
            nextX[i][0] = from[0], nextX[i][1] = from[1];
        }
        nextWeights = weights[(firstOutput + loadRow) * (depth / 8) + start / 8 + member];
    };
    float sums[2][4][4] = {};
    fetch(0);
#pragma unroll 1
    for (int start = 0; start < depth; start += 32) {
#pragma unroll
        for (int i = 0; i < 2; i++) xTile[loadRow + i * TILE][member] = halves(nextX[i][0], nextX[i][1]);
        weightTile[loadRow][member] = nextWeights;
        __syncthreads();  // the tiles are whole
        if (start + 32 < depth) fetch(start + 32);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            if (firstToken + warpToken + 16 * i >= tokens) continue;
            uint4 upper = xTile[warpToken + 16 * i + group][member],
                  lower = xTile[warpToken + 16 * i + 8 + group][member];
#pragma unroll
            for (int j = 0; j < 4; j++) {
                uint4 column = weightTile[warpOutput + 8 * j + group][member];
                multiplyAdd(sums[i][j], upper.x, lower.x, column.x),
                    multiplyAdd(sums[i][j], upper.y, lower.y, column.y);
                multiplyAdd(sums[i][j], upper.z, lower.z, column.z),
                    multiplyAdd(sums[i][j], upper.w, lower.w, column.w);
            }
        }
        __syncthreads();  // they have been read
    }
#pragma unroll
    for (int row = 0; row < 4; row++) {
        int token = firstToken + warpToken + 8 * row + group;
        if (token >= tokens) continue;
#pragma unroll
        for (int j = 0; j < 8; j++) {
            int output = firstOutput + warpOutput + j / 2 * 8 + 2 * member + j % 2;
            conclude(&out[(size_t)token * outputs + output], sums[row / 2][j / 2][row % 2 * 2 + j % 2], terms[output],
                     ending);
        }
    }
}

// A block of attention takes one head of up to TILE queries, from first on. Their picture's tokens are start to end.
// A token's row is its queries, which are scaled for a softmax in base 2, then its keys, then its values.
struct Span {
    int first, start, end;
};

struct Attention {
    Span span;
    int head, heads;
    const float* rows;

    INLINE Attention(const float* rows, const Span* spans, int heads)
        : span(spans[blockIdx.x / heads]), head(blockIdx.x % heads), heads(heads), rows(rows) {}
    // A token past the picture's end reads as its last.
    INLINE const float* part(int token, int which) const {
        return &rows[(((size_t)min(token, span.end - 1) * 3 + which) * heads + head) * TILE];
    }
    INLINE size_t result(int token) const { return ((size_t)token * heads + head) * TILE; }
};

// A thread takes a query, with a running softmax.
KERNEL(TILE) plainAttention(const float* rows, const Span* spans, int heads, float* out) {
    Attention a(rows, spans, heads);
    int token = a.span.first + threadIdx.x;
    if (token >= a.span.end) return;
    const float4* query = (const float4*)a.part(token, 0);
    float4 sums[TILE / 4] = {};
    float peak = MASKED, total = 0;
#pragma unroll 1
    for (int other = a.span.start; other < a.span.end; other++) {
        const float4 *key = (const float4*)a.part(other, 1), *value = (const float4*)a.part(other, 2);
        float score = 0;
#pragma unroll 1
        for (int j = 0; j < TILE / 4; j++) score = dot(query[j], key[j], score);
        float higher = fmaxf(peak, score), kept = exp2f(peak - higher), weight = exp2f(score - higher);
        peak = higher, total = total * kept + weight;
#pragma unroll
        for (int j = 0; j < TILE / 4; j++) sums[j] = sums[j] * kept + value[j] * weight;
    }
#pragma unroll
    for (int j = 0; j < TILE / 4; j++) ((float4*)&out[a.result(token)])[j] = sums[j] * (1 / total);
}

// Combines the four lanes that share a row of sums.
template <class Combine> INLINE float acrossRow(float value, Combine combine) {
    value = combine(value, __shfl_xor_sync(ALL_LANES, value, 1));
    return combine(value, __shfl_xor_sync(ALL_LANES, value, 2));
}

// A warp takes 16 queries, and the keys come TILE at a time. The scores stay in registers, where one
// product's sums lie just as the next one's rows must (Dao and others, "FlashAttention", 2022).
KERNEL(ATTENTION_THREADS, 2) tensorAttention(const float* __restrict__ rows, const Span* spans, int heads, float* out) {
    constexpr int PAIRS = TILE / 2, STEPS = TILE / 8;
    __shared__ unsigned keys[TILE][PAIRS + 4], values[TILE][PAIRS + 4];  // by key; by dimension
    Attention a(rows, spans, heads);
    int lane = laneIndex(), warp = threadIdx.x / WARP, group = lane / 4, member = lane % 4,
        first = a.span.first + 16 * warp;
    unsigned queries[2][STEPS];
#pragma unroll
    for (int i = 0; i < 2 * STEPS; i++) {
        float2 pair = ((const float2*)a.part(first + i / STEPS * 8 + group, 0))[i % STEPS * 4 + member];
        queries[i / STEPS][i % STEPS] = halves(pair.x, pair.y);
    }
    float sums[STEPS][4] = {}, peaks[2] = {MASKED, MASKED}, totals[2] = {};
#pragma unroll 1
    for (int start = a.span.start; start < a.span.end; start += TILE) {
        __syncthreads();  // the last tiles have been read
#pragma unroll 4
        for (int key = warp; key < TILE; key += ATTENTION_THREADS / WARP) {
            float2 pair = ((const float2*)a.part(start + key, 1))[lane];
            keys[key][lane] = halves(pair.x, pair.y);
        }
#pragma unroll 1
        for (int j = 4 * warp; j < TILE; j += 4 * ATTENTION_THREADS / WARP) {
            float4 even = *(const float4*)&a.part(start + 2 * lane, 2)[j],
                   odd = *(const float4*)&a.part(start + 2 * lane + 1, 2)[j];
            values[j][lane] = halves(even.x, odd.x), values[j + 1][lane] = halves(even.y, odd.y);
            values[j + 2][lane] = halves(even.z, odd.z), values[j + 3][lane] = halves(even.w, odd.w);
        }
        __syncthreads();  // the tiles are whole
        if (first >= a.span.end) continue;
        float scores[STEPS][4] = {};
#pragma unroll
        for (int i = 0; i < STEPS * STEPS; i++)
            multiplyAdd(scores[i % STEPS], queries[0][i / STEPS], queries[1][i / STEPS],
                        keys[i % STEPS * 8 + group][i / STEPS * 4 + member]);
        unsigned weights[2][STEPS];
#pragma unroll
        for (int row = 0; row < 2; row++) {
            float higher = peaks[row];
#pragma unroll
            for (int i = 0; i < 2 * STEPS; i++) {
                float& score = scores[i / 2][2 * row + i % 2];
                if (start + i / 2 * 8 + 2 * member + i % 2 >= a.span.end) score = MASKED;
                higher = fmaxf(higher, score);
            }
            higher = acrossRow(higher, [](float x, float y) { return fmaxf(x, y); });
            float kept = exp2f(peaks[row] - higher);
            peaks[row] = higher, totals[row] *= kept;
#pragma unroll
            for (int i = 0; i < STEPS; i++) {
                float even = exp2f(scores[i][2 * row] - higher), odd = exp2f(scores[i][2 * row + 1] - higher);
                weights[row][i] = halves(even, odd), totals[row] += even + odd;
                sums[i][2 * row] *= kept, sums[i][2 * row + 1] *= kept;
            }
        }
#pragma unroll
        for (int i = 0; i < STEPS * STEPS; i++)
            multiplyAdd(sums[i % STEPS], weights[0][i / STEPS], weights[1][i / STEPS],
                        values[i % STEPS * 8 + group][i / STEPS * 4 + member]);
    }
#pragma unroll
    for (int row = 0; row < 2; row++) {
        float share = 1 / acrossRow(totals[row], [](float x, float y) { return x + y; });
        int token = first + 8 * row + group;
        if (token >= a.span.end) continue;
#pragma unroll
        for (int i = 0; i < STEPS; i++)
            ((float2*)&out[a.result(token)])[4 * i + member] =
                make_float2(sums[i][2 * row] * share, sums[i][2 * row + 1] * share);
    }
}
