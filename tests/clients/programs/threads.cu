// 100,000 launches and allocations from 8 host threads. The first fifth lets caches and pools reach their size.
#include <atomic>
#include <cassert>
#include <cstdio>
#include <malloc.h>
#include <thread>
#include <vector>

__global__ void store(int* x, int value) { *x = value; }

static std::atomic<int> launches;

static void work(int rounds) {
    cudaStream_t stream;
    assert(!cudaStreamCreate(&stream));
    for (int round = 0; round < rounds; round++) {
        int *x, result;
        bool ordered = round % 2;
        cudaEvent_t event;
        assert(!(ordered ? cudaMallocAsync(&x, 1000, stream) : cudaMalloc(&x, 1000)) && !cudaEventCreate(&event));
        store<<<1, 1, 0, stream>>>(x, round);
        assert(!cudaEventRecord(event, stream) && !cudaMemcpyAsync(&result, x, 4, cudaMemcpyDeviceToHost, stream));
        assert(!cudaStreamSynchronize(stream) && result == round);
        assert(!(ordered ? cudaFreeAsync(x, stream) : cudaFree(x)) && !cudaEventDestroy(event));
        launches++;
    }
    assert(!cudaStreamDestroy(stream));
}

// Gives the bytes of the heap that are in use afterwards.
static long phase(int rounds) {
    std::vector<std::thread> threads;
    for (int i = 0; i < 8; i++) threads.emplace_back(work, rounds);
    for (std::thread& thread : threads) thread.join();
    assert(!cudaDeviceSynchronize());
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

int main() {
    size_t before, after, total;
    cudaMemGetInfo(&before, &total);
    long warm = phase(2500), grown = phase(10000) - warm;
    cudaMemGetInfo(&after, &total);
    std::printf("%d launches, %zu bytes of device memory lost, ", launches.load(), before - after);
    // The smallest block of the heap, lost in each round, would be 2.5 MB.
    grown < 500000 ? std::puts("the heap is steady") : std::printf("the heap grew by %ld bytes\n", grown);
}
