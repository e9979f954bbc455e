// Each device has its own variables and memory.
#include <cassert>
#include <cstdio>

__constant__ int tens;

__global__ void add(int* x) { *x += 10 * tens; }

int main() {
    cudaDeviceProp p;
    cudaGetDeviceProperties(&p, 0);
    std::printf("sm_%d%d %d %d %zu\n", p.major, p.minor, p.maxThreadsPerMultiProcessor, p.maxBlocksPerMultiProcessor,
                p.sharedMemPerBlockOptin);
    auto shared = cudaFuncAttributeMaxDynamicSharedMemorySize;
    assert(cudaFuncSetAttribute(add, shared, p.sharedMemPerBlockOptin) == cudaSuccess);
    assert(cudaFuncSetAttribute(add, shared, p.sharedMemPerBlockOptin + 1) == cudaErrorInvalidValue);

    int count, *buffers[16];
    cudaGetDeviceCount(&count);
    for (int device = 0; device < count; device++) {
        int own = device + 1;
        cudaSetDevice(device);
        cudaMemcpyToSymbol(tens, &own, sizeof own);
        cudaMalloc(&buffers[device], sizeof(int));
        cudaMemcpy(buffers[device], &device, sizeof device, cudaMemcpyHostToDevice);
    }
    std::printf("%d devices:", count);
    for (int device = 0; device < count; device++) {
        int next = (device + 1) % count, result;
        cudaPointerAttributes attributes;
        cudaSetDevice(device);
        assert(cudaDeviceEnablePeerAccess(next, 0) == cudaSuccess);
        assert(cudaDeviceEnablePeerAccess(next, 0) == cudaErrorPeerAccessAlreadyEnabled);
        assert(cudaPointerGetAttributes(&attributes, buffers[next]) == cudaSuccess && attributes.device == next);
        add<<<1, 1>>>(buffers[device]);
        cudaMemcpy(&result, buffers[device], sizeof result, cudaMemcpyDeviceToHost);
        std::printf(" %d", result);
    }
    std::puts("");
}
