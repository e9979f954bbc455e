// Built twice, with CAND 0 and 1. The candidate asks for more resident blocks, which makes `churn` spill.
__constant__ float window[4] = {0.125f, 0.375f, 0.375f, CAND ? 0.25f : 0.125f};

__global__ void __launch_bounds__(256, CAND ? 8 : 1) churn(float* v, int rounds) {
  float r[48];
#pragma unroll
  for (int j = 0; j < 48; ++j) r[j] = v[j * 256 + threadIdx.x];
#pragma unroll 1
  for (int k = 0; k < rounds; ++k) {
#pragma unroll
    for (int j = 0; j < 48; ++j) r[j] = r[j] * r[(j + 7) % 48] + r[(j + 19) % 48];
  }
#pragma unroll
  for (int j = 0; j < 48; ++j) v[j * 256 + threadIdx.x] = r[j];
}

__global__ void weigh(float* v) { v[threadIdx.x] *= window[threadIdx.x & 3]; }

__global__ void mix(unsigned* v) { v[threadIdx.x] = v[threadIdx.x] * 2654435761u + (CAND ? 19 : 17); }

template <class T, int N>
__global__ void reverse(T* v) {
  __shared__ T tile[N];
  for (int i = threadIdx.x; i < N; i += blockDim.x) tile[i] = v[i];
  __syncthreads();
  for (int i = threadIdx.x; i < N; i += blockDim.x) v[i] = tile[N - 1 - i];
}
template __global__ void reverse<int, 1024>(int*);
template __global__ void reverse<unsigned, 1024>(unsigned*);
template __global__ void reverse<double, 4096>(double*);
