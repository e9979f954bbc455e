// Uses what CUDA 13 changed: the device's properties, the parameters of some functions, and an error code.
#include <cassert>
#include <cstdio>
#include <cuda_runtime.h>

int main(int, char** arguments) {
    int version, *total;
    cudaDeviceProp device;
    cudaLibrary_t library;
    cudaKernel_t sum;
    void* parameters[] = {&total};
    assert(!cudaRuntimeGetVersion(&version) && !cudaGetDeviceProperties(&device, 0));
    assert(device.memoryPoolsSupported == 1 && device.sharedMemPerBlockOptin == 232448);
    assert(!cudaLibraryLoadFromFile(&library, arguments[1], nullptr, nullptr, 0, nullptr, nullptr, 0));
    assert(!cudaLibraryGetKernel(&sum, library, "sum") && !cudaMallocManaged(&total, 4));
    assert(!cudaMemPrefetchAsync(total, 4, 0, nullptr) && !cudaMemAdvise(total, 4, cudaMemAdviseSetAccessedBy, 0));

    cudaStream_t stream = cudaStreamPerThread;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    size_t edges;
    assert(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) && !cudaMemsetAsync(total, 0, 4, stream));
    assert(!cudaLaunchKernel((const void*)sum, 1, 100, parameters, 0, stream) && !cudaStreamEndCapture(stream, &graph));
    assert(!cudaGraphGetEdges(graph, nullptr, nullptr, &edges) && !cudaGraphInstantiate(&executable, graph));
    assert(!cudaGraphLaunch(executable, stream) && !cudaStreamSynchronize(stream));
    std::printf("runtime %d, %d multiprocessors at %d kHz, sum %d, %zu edge, too large a block: %d\n", version,
                device.multiProcessorCount, device.clockRate, *total, edges,
                cudaLaunchKernel((const void*)sum, 1, 1025, parameters, 0, stream));
}
