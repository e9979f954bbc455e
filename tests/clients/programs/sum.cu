// Ignores all errors, as careless programs do.
#include <cstdio>

extern "C" __global__ void sum(int* total) { atomicAdd(total, threadIdx.x); }

int main() {
    int *total = nullptr, result = 0;
    cudaDeviceProp device{};
    cudaGetDeviceProperties(&device, 0);
    cudaMalloc(&total, sizeof result);
    cudaMemsetAsync(total, 0, sizeof result);
    sum<<<1, 100>>>(total);
    cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
    cudaFree(total);
    std::printf("sum %d on sm_%d%d\n", result, device.major, device.minor);
}
