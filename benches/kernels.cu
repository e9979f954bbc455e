// The kernels of peers.py. The first parameter of each is its result.
#include "portable.h"

KERNEL transpose(GLOBAL float *out, GLOBAL const float *in, int n) {
  SHARED float tile[32][33];
  int x = THREAD(0), y = THREAD(1), left = BLOCK(0) * 32, top = BLOCK(1) * 32;
  for (int j = 0; j < 32; j += 8) tile[y + j][x] = in[(top + y + j) * n + left + x];
  __syncthreads();
  for (int j = 0; j < 32; j += 8) out[(left + y + j) * n + top + x] = tile[x][y + j];
}

KERNEL convolve(GLOBAL float *out, GLOBAL const float *in, GLOBAL const float *weights, int n) {
  float sum = 0;
  for (int dy = -2; dy <= 2; dy++)
    for (int dx = -2; dx <= 2; dx++) {
      int x = min(max(INDEX(0) + dx, 0), n - 1), y = min(max(INDEX(1) + dy, 0), n - 1);
      sum += weights[(dy + 2) * 5 + dx + 2] * in[y * n + x];
    }
  out[INDEX(1) * n + INDEX(0)] = sum;
}

KERNEL scan(GLOBAL int *out, GLOBAL const int *in) {
  SHARED int sums[512];
  int t = THREAD(0);
  sums[t] = in[INDEX(0)];
  __syncthreads();
  for (int distance = 1; distance < 512; distance <<= 1) {
    int before = t >= distance ? sums[t - distance] : 0;
    __syncthreads();
    sums[t] += before;
    __syncthreads();
  }
  out[INDEX(0)] = sums[t];
}

KERNEL softmax(GLOBAL float *out, GLOBAL const float *in, int width) {
  SHARED float parts[128];
  int t = THREAD(0);
  size_t row = (size_t)BLOCK(0) * width;
  float largest = -1e30f, sum = 0;
  for (int i = t; i < width; i += 128) largest = fmaxf(largest, in[row + i]);
  parts[t] = largest;
  __syncthreads();
  for (int step = 64; step > 0; step >>= 1) {
    if (t < step) parts[t] = fmaxf(parts[t], parts[t + step]);
    __syncthreads();
  }
  largest = parts[0];
  __syncthreads();
  for (int i = t; i < width; i += 128) sum += expf(in[row + i] - largest);
  parts[t] = sum;
  __syncthreads();
  for (int step = 64; step > 0; step >>= 1) {
    if (t < step) parts[t] += parts[t + step];
    __syncthreads();
  }
  for (int i = t; i < width; i += 128) out[row + i] = expf(in[row + i] - largest) / parts[0];
}

KERNEL nearest_centre(GLOBAL int *out, GLOBAL const float *points, GLOBAL const float *centres, int count) {
  float best = 1e30f;
  int nearest = 0;
  for (int j = 0; j < count; j++) {
    float distance = 0;
    for (int axis = 0; axis < 4; axis++) {
      float d = points[INDEX(0) * 4 + axis] - centres[j * 4 + axis];
      distance += d * d;
    }
    if (distance < best) best = distance, nearest = j;
  }
  out[INDEX(0)] = nearest;
}

KERNEL row_dot(GLOBAL float *out, GLOBAL const float *matrix, GLOBAL const float *x, int n) {
  float sum = 0;
  for (int j = 0; j < n; j++) sum += matrix[INDEX(0) * n + j] * x[j];
  out[INDEX(0)] = sum;
}

KERNEL naive_product(GLOBAL float *c, GLOBAL const float *a, GLOBAL const float *b, int n) {
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[INDEX(1) * n + k] * b[k * n + INDEX(0)];
  c[INDEX(1) * n + INDEX(0)] = sum;
}

KERNEL tiled_product(GLOBAL float *c, GLOBAL const float *a, GLOBAL const float *b, int n) {
  SHARED float as[32][32], bs[32][32];
  int x = THREAD(0), y = THREAD(1);
  float sum = 0;
  for (int tile = 0; tile < n; tile += 32) {
    as[y][x] = a[INDEX(1) * n + tile + x];
    bs[y][x] = b[(tile + y) * n + INDEX(0)];
    __syncthreads();
    for (int k = 0; k < 32; k++) sum += as[y][k] * bs[k][x];
    __syncthreads();
  }
  c[INDEX(1) * n + INDEX(0)] = sum;
}

KERNEL laplace_3d(GLOBAL double *out, GLOBAL const double *in, int n) {
  int x = INDEX(0), y = INDEX(1);
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  for (int z = 1; z < n - 1; z++) {
    size_t i = ((size_t)z * n + y) * n + x;
    out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n] - 6 * in[i];
  }
}

KERNEL grey(GLOBAL uchar *out, GLOBAL const uchar *rgb, int n) {
  int i = INDEX(0);
  if (i < n) out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

KERNEL life(GLOBAL uchar *out, GLOBAL const uchar *in, int n) {
  int x = INDEX(0), y = INDEX(1), alive = 0;
  for (int dy = -1; dy < 2; dy++)
    for (int dx = -1; dx < 2; dx++)
      if (dx || dy) alive += in[(y + dy + n) % n * n + (x + dx + n) % n];
  out[y * n + x] = alive == 3 || (alive == 2 && in[y * n + x]);
}

KERNEL local_sort(GLOBAL int *out, GLOBAL const int *in) {
  int keys[16];
  for (int i = 0; i < 16; i++) keys[i] = in[i * THREADS + INDEX(0)];
  for (int i = 1; i < 16; i++) {
    int key = keys[i], j = i;
    for (; j > 0 && keys[j - 1] > key; j--) keys[j] = keys[j - 1];
    keys[j] = key;
  }
  out[INDEX(0)] = keys[INDEX(0) & 15];
}

KERNEL collatz(GLOBAL int *out) {
  int steps = 0;
  for (ulong value = INDEX(0) + 1; value != 1; steps++) value = value & 1 ? 3 * value + 1 : value / 2;
  out[INDEX(0)] = steps;
}

KERNEL binary_search(GLOBAL int *out, GLOBAL const float *keys, GLOBAL const float *wanted, int n) {
  int low = 0, high = n;
  float key = wanted[INDEX(0)];
  while (low < high) {
    int middle = (low + high) / 2;
    if (keys[middle] < key) low = middle + 1;
    else high = middle;
  }
  out[INDEX(0)] = low;
}

KERNEL cubic(GLOBAL float *out, GLOBAL const float *in) {
  float x = in[INDEX(0)];
  out[INDEX(0)] = x * (x * (x * 0.3f + 0.2f) + 0.1f) + 1;
}

KERNEL quads(GLOBAL float4 *out, GLOBAL const float4 *in) {
  float4 quad = in[INDEX(0)];
  quad.x *= 2, quad.z += quad.w;
  out[INDEX(0)] = quad;
}

KERNEL scatter_add(GLOBAL int *counts, GLOBAL const int *places) { atomicAdd(&counts[places[INDEX(0)]], 1); }

KERNEL channel_bias(GLOBAL float *out, GLOBAL const float *in, GLOBAL const float *bias, int channels, int area) {
  out[INDEX(0)] = fmaxf(in[INDEX(0)] + bias[INDEX(0) / area % channels], 0.f);
}

KERNEL trigonometry(GLOBAL float *out, GLOBAL const float *in) {
  float x = in[INDEX(0)];
  out[INDEX(0)] = sinf(x) * cosf(2 * x) + logf(x + 1);
}

FUNCTION uint scramble(uint x) { return (x ^ x >> 15) * 0x2c1b3c6du + (x << 7 | x >> 25); }

KERNEL calls(GLOBAL uint *out, int rounds) {
  uint x = INDEX(0);
  for (int i = 0; i < rounds; i++) x = x & 4 ? scramble(x + i) : scramble(~x) + 1;
  out[INDEX(0)] = x;
}

#ifndef __OPENCL_VERSION__
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

KERNEL warp_sums(int *out, const int *in) {
  int sum = in[INDEX(0)];
  for (int step = 16; step > 0; step >>= 1) sum += __shfl_down_sync(~0u, sum, step);
  if (THREAD(0) % 32 == 0) out[INDEX(0) / 32] = sum;
}

__device__ uint fibonacci(uint n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL recursion(uint *out) { out[INDEX(0)] = fibonacci(INDEX(0) % 8 + 4); }

KERNEL cub_sort(uint4 *out, const uint4 *in) {
  using Sort = cub::BlockRadixSort<uint, 256, 4>;
  __shared__ Sort::TempStorage storage;
  uint4 quad = in[INDEX(0)];
  uint keys[4] = {quad.x, quad.y, quad.z, quad.w};
  Sort(storage).Sort(keys);
  out[INDEX(0)] = {keys[0], keys[1], keys[2], keys[3]};
}

KERNEL cub_scan(int4 *out, const int4 *in) {
  using Scan = cub::BlockScan<int, 256>;
  __shared__ Scan::TempStorage storage;
  int4 quad = in[INDEX(0)];
  int sums[4] = {quad.x, quad.y, quad.z, quad.w};
  Scan(storage).InclusiveSum(sums, sums);
  out[INDEX(0)] = {sums[0], sums[1], sums[2], sums[3]};
}
#endif
