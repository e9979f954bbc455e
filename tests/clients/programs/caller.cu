#include <cstdio>

extern __device__ int offset;
__device__ int ten_times(int x);
__managed__ int value = 4;

__global__ void apply(int* x) { *x = ten_times(*x) + offset; }

int main() {
    apply<<<1, 1>>>(&value);
    cudaDeviceSynchronize();
    std::printf("%d\n", value);
}
