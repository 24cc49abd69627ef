// The peers that are written in C: VLFeat's callers, the paper's pooling and
// scoring done directly, and the loops that measure this core's ceilings.
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <vl/dsift.h>
#include <vl/fisher.h>

// The paper's sizes are constants, so that the compiler unrolls every block's loop.
enum { K = 64, D = 64, BLOCK = 2 * D, GRID = 4, REGIONS = 1 + GRID * GRID, SIFT = 128 };

int dense_sift(float *descriptors, const float *image, int width, int height) {
  VlDsiftFilter *filter = vl_dsift_new_basic(width, height, 3, 3);
  vl_dsift_set_flat_window(filter, 1);
  vl_dsift_process(filter, image);
  int count = vl_dsift_get_keypoint_num(filter);
  memcpy(descriptors, vl_dsift_get_descriptors(filter), sizeof(float) * SIFT * count);
  vl_dsift_delete(filter);
  return count;
}

void fisher(float *vector, const float *points, int count, int dims, const float *priors, const float *means,
            const float *variances, int components) {
  vl_fisher_encode(vector, VL_TYPE_FLOAT, means, dims, components, variances, priors, points, count,
                   VL_FISHER_FLAG_IMPROVED);
}

void pointwise(float *restrict vectors, const float *z, const int32_t *gaussians, int count, const float *priors) {
  for (int i = 0; i < count; i++, z += D, vectors += BLOCK) {
    float first = 1 / sqrtf(priors[gaussians[i]]), second = first / sqrtf(2);
    for (int j = 0; j < D; j++) {
      vectors[j] = z[j] * first;
      vectors[D + j] = (z[j] * z[j] - 1) * second;
    }
  }
}

static inline float dot(const float *a, const float *b) {
  float sum = 0;
  for (int j = 0; j < BLOCK; j++) sum += a[j] * b[j];
  return sum;
}

static _Alignas(64) float sums[REGIONS][K][BLOCK];
static uint8_t filled[REGIONS][K];

static inline void add(int region, int k, const float *restrict vector) {
  for (int j = 0; j < BLOCK; j++) sums[region][k][j] += vector[j];
  filled[region][k] = 1;
}

// cut finds the first centre at or past each edge.
static void cut(int *cuts, const float *edges, const float *centres, int count, int stride) {
  for (int e = 0, i = 0; e <= GRID; e++) {
    while (i < count && centres[i * stride] < edges[e]) i++;
    cuts[e] = i;
  }
}

// pool visits only the window's own patches, through each level's grid, and counts them.
static int64_t pool(const float *edges, const float *vectors, const int32_t *gaussians, const float *centres,
                    const int32_t *levels, int level_count) {
  int64_t additions = 0;
  for (int l = 0, first = 0; l < level_count; l++) {
    int columns = levels[2 * l], rows = levels[2 * l + 1], xs[GRID + 1], ys[GRID + 1];
    cut(xs, edges, centres + 2 * first, columns, 2);
    cut(ys, edges + GRID + 1, centres + 2 * first + 1, rows, 2 * columns);
    for (int r = 0; r < GRID; r++)
      for (int y = ys[r]; y < ys[r + 1]; y++)
        for (int c = 0; c < GRID; c++)
          for (int i = first + y * columns + xs[c]; i < first + y * columns + xs[c + 1]; i++)
            add(1 + r * GRID + c, gaussians[i], vectors + (size_t)i * BLOCK);
    additions += (xs[GRID] - xs[0]) * (ys[GRID] - ys[0]);
    first += columns * rows;
  }
  for (int region = 1; region < REGIONS; region++)
    for (int k = 0; k < K; k++)
      if (filled[region][k]) add(0, k, sums[region][k]);
  return additions;
}

// score_region scores and clears a region's non-empty blocks, and counts them.
static int score_region(float *scores, int region, const float *weights, int models, int signed_sqrt) {
  float region_energy = 0;
  for (int k = 0; signed_sqrt && k < K; k++) {
    float *block = sums[region][k];
    if (!filled[region][k]) continue;
    for (int j = 0; j < BLOCK; j++) {
      region_energy += fabsf(block[j]);
      block[j] = copysignf(sqrtf(fabsf(block[j])), block[j]);
    }
  }
  int blocks = 0;
  for (int k = 0; k < K; k++) {
    float *block = sums[region][k];
    if (!filled[region][k]) continue;
    float energy = signed_sqrt ? region_energy : dot(block, block), scale = energy > 0 ? 1 / sqrtf(energy) : 0;
    for (int m = 0; m < models; m++) scores[m] += scale * dot(block, weights + ((region * K + k) * models + m) * BLOCK);
    memset(block, 0, sizeof sums[0][0]);
    filled[region][k] = 0;
    blocks++;
  }
  return blocks;
}

// Weights are by block, then model. Work receives the number of additions and of non-empty blocks.
void score(float *scores, int64_t *work, const float *edges, int windows, const float *vectors,
           const int32_t *gaussians, const float *centres, const int32_t *levels, int level_count,
           const float *weights, int models, int signed_sqrt) {
  work[0] = work[1] = 0;
  for (int w = 0; w < windows; w++, scores += models, edges += 2 * (GRID + 1)) {
    work[0] += pool(edges, vectors, gaussians, centres, levels, level_count);
    memset(scores, 0, sizeof(float) * models);
    int parts = 0;
    for (int region = 0; region < REGIONS; region++) {
      int blocks = score_region(scores, region, weights, models, signed_sqrt);
      parts += signed_sqrt ? blocks > 0 : blocks;
      work[1] += blocks;
    }
    for (int m = 0; parts && m < models; m++) scores[m] /= sqrtf(parts);
  }
}

// suppress keeps at most limit of the ranked boxes, none overlapping a better one too much, and counts them.
int suppress(int32_t *kept, int limit, const float *boxes, const int32_t *ranked, int count, float overlap) {
  int n = 0;
  for (int i = 0; i < count && n < limit; i++) {
    const float *a = boxes + 4 * ranked[i];
    int j = 0;
    for (; j < n; j++) {
      const float *b = boxes + 4 * kept[j];
      float both = fmaxf(fminf(a[2], b[2]) - fmaxf(a[0], b[0]), 0) * fmaxf(fminf(a[3], b[3]) - fmaxf(a[1], b[1]), 0);
      if (both > overlap * ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - both)) break;
    }
    if (j == n) kept[n++] = ranked[i];
  }
  return n;
}

#ifdef __AVX512F__
typedef float vector __attribute__((vector_size(64)));
#else
typedef float vector __attribute__((vector_size(32)));
#endif

// multiply_add runs independent chains of fused multiply-adds, and returns how many operations that was.
int64_t multiply_add(float *seed, int rounds) {
  enum { CHAINS = 12 };
  vector chains[CHAINS], a = seed[0] + (vector){0}, b = seed[1] + (vector){0};
  for (int c = 0; c < CHAINS; c++) chains[c] = a + (float)c;
  for (int i = 0; i < rounds; i++)
#pragma GCC unroll 12
    for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * a + b;
  for (int c = 0; c < CHAINS; c++) seed[2] += chains[c][0];
  return (int64_t)rounds * CHAINS * 2 * (sizeof(vector) / sizeof(float));
}

void read_memory(float *total, const float *values, int count) {
  float sums[64] = {0};
  for (int i = 0; i + 64 <= count; i += 64)
    for (int j = 0; j < 64; j++) sums[j] += values[i + j];
  for (int j = 0; j < 64; j++) *total += sums[j];
}
