// Built twice, with CAND 0 and 1. Each kernel's name starts with the verdict that it must get.
#include <cstdio>

#if CAND
#define BY_BUILD(base, cand) cand
// These move every address slot, constant and string that comes after them, and pad all static shared memory.
__device__ int newcomer;
__constant__ float newer[3] = {1, 2, 3};
extern __shared__ float dynamic[];
extern "C" __global__ void added_kernel(float* v) {
  dynamic[threadIdx.x] = newer[1] + newcomer++;
  printf("new %p\n", malloc(4));
  v[0] = dynamic[1];
}
#else
#define BY_BUILD(base, cand) base
extern "C" __global__ void removed_kernel(float* v) { v[0] = 0; }
#endif

__device__ int hits, misses;
__device__ int left[2] = {1, 2}, right[2] = {3, 4};
__device__ int seeds[2] = {7, BY_BUILD(8, 9)};
__device__ int* to_left = left;
__device__ int* to_either = BY_BUILD(left, right);
__device__ int* into_left = left + BY_BUILD(0, 1);
__device__ int* to_seeds = seeds;
__constant__ int* constant_to_either = BY_BUILD(left, right);
__constant__ float gain = 2.5f;
__constant__ float bias = BY_BUILD(1.0f, 1.5f);

extern "C" {
__global__ void same_address_slot() { atomicAdd(&hits, 1); }
__global__ void same_constant_offset(float* v) { v[threadIdx.x] *= gain; }
__global__ void same_pointer_initialiser(int* v) { v[0] = *to_left; }
__global__ void same_string(int x) { printf("kept %d\n", x); }
__global__ void same_shared(int* v) {
  __shared__ int tile[33];
  tile[threadIdx.x] = v[0];
  __syncthreads();
  v[1] = tile[v[2]];
}

__global__ void instructions_immediate(int* v) { v[0] += BY_BUILD(17, 19); }
__global__ void instructions_other_global() { atomicAdd(&BY_BUILD(hits, misses), 1); }

__global__ void data_constant(float* v) { v[threadIdx.x] += bias; }
__global__ void data_initial_value(int* v) { v[0] = seeds[v[1]]; }
__global__ void data_pointer_target(int* v) { v[0] = *to_either; }
__global__ void data_pointer_offset(int* v) { v[0] = *into_left; }
__global__ void data_behind_pointer(int* v) { v[0] = to_seeds[v[1]]; }
__global__ void data_constant_pointer(int* v) { v[0] = *constant_to_either; }
__global__ void data_string(int x) { printf(BY_BUILD("old %d\n", "neu %d\n"), x); }

__global__ void __launch_bounds__(BY_BUILD(512, 128)) attributes_launch_bounds(int* v) { v[0] = 1; }
__global__ void attributes_shared_size(int* v) {
  __shared__ int tile[BY_BUILD(64, 8192)];
  tile[threadIdx.x] = v[0];
  __syncthreads();
  v[1] = tile[v[2]];
}
}

namespace {
__global__ void same_anonymous(int* v) { v[threadIdx.x] = 0; }
}  // namespace

namespace cub {
inline namespace BY_BUILD(CUB_200700_750_NS, CUB_200802_SM_750_900) {
__global__ void same_abi_namespace(int* v) { v[0] = 3; }
}  // namespace
}  // namespace cub

void launch() { same_anonymous<<<1, 1>>>(nullptr); }
