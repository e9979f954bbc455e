// Prints what the Runtime API answers. contract.txt is the output on an H100 with CUDA 13.0.
#include <atomic>
#include <cstdio>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define SAY(...) std::printf("%s: %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
#define DO(...) \
    if (cudaError_t error = (__VA_ARGS__)) std::printf("%s failed: %d\n", #__VA_ARGS__, error)

__device__ int symbol[4] = {1, 2, 3, 4};
__managed__ int shared_with_host = 5;
__global__ void affine(int* x, int factor, int term) { x[threadIdx.x] = x[threadIdx.x] * factor + term; }
__global__ void hungry(float* x) {
    float kept[96];
    _Pragma("unroll") for (int i = 0; i < 96; i++) kept[i] = ((volatile float*)x)[i];
    _Pragma("unroll") for (int i = 0; i < 96; i++)((volatile float*)x)[i] = kept[95 - i];
}
static void not_a_kernel() {}

static int first(const int* device) {
    int value = -1;
    DO(cudaMemcpy(&value, device, 4, cudaMemcpyDefault));
    return value;
}

static void describe(const char* what, const void* pointer) {
    cudaPointerAttributes a;
    DO(cudaPointerGetAttributes(&a, pointer));
    std::printf("%s: type %d, device %d, on device %d, on host %d\n", what, a.type, a.device, !!a.devicePointer,
                !!a.hostPointer);
}

static void devices() {
    cudaDeviceProp p;
    DO(cudaGetDeviceProperties(&p, 0));
    SAY(p.major * 10 + p.minor);
    SAY(p.multiProcessorCount);
    SAY(p.totalConstMem);
    SAY(p.maxSurfaceCubemapLayered[1]);
    SAY(p.l2CacheSize);
    SAY(p.sharedMemPerBlockOptin);
    SAY(p.cooperativeLaunch);
    SAY(p.memoryPoolsSupported);
    SAY(p.deviceNumaId);
    SAY(cudaGetDeviceProperties(&p, 99));
    SAY(cudaDeviceEnablePeerAccess(0, 0));
    unsigned flags;
    SAY(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    DO(cudaGetDeviceFlags(&flags));
    SAY(flags);
    for (int code : {0, 1, 9, 13, 98, 209, 400, 700, 710, 900, 5000})
        std::printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
}

static void memory() {
    int *device, *pinned, *managed, host[1024] = {7}, other[4];
    void* nothing = host;
    size_t pitch;
    SAY(cudaMalloc(&nothing, 0));
    SAY(nothing == nullptr);
    SAY(cudaMallocManaged(&nothing, 0));
    SAY(cudaMallocHost(&nothing, 0));
    SAY(cudaMalloc(nullptr, 4));
    DO(cudaMallocPitch(&device, &pitch, 100, 3));
    SAY(pitch);
    DO(cudaMallocHost(&pinned, 64));
    DO(cudaMallocManaged(&managed, 1 << 16));
    describe("device", device);
    describe("pinned", pinned);
    describe("managed", managed);
    describe("pageable", host);
    describe("null", nullptr);
    describe("__managed__", &shared_with_host);
    SAY(cudaMemcpy(other, host, 4, cudaMemcpyHostToDevice));
    SAY(cudaMemcpy(other, host, 4, cudaMemcpyDeviceToHost));
    SAY(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    SAY(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
    SAY(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
    SAY(cudaMemcpy(host, device, 4, cudaMemcpyDeviceToDevice));
    SAY(cudaMemcpy(device, device + 1, 4, cudaMemcpyHostToDevice));
    SAY(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
    SAY(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    SAY(cudaMemcpy(device, host, 4096, cudaMemcpyHostToDevice));
    SAY(cudaMemset(host, 0, 4));
    SAY(cudaMemset2D(device, 8, 0, 16, 2));
    SAY(cudaMemcpy2D(device, 2, host, 4, 4, 1, cudaMemcpyHostToDevice));
    SAY(cudaMemcpyToSymbol(symbol, host, 4, 16));
    SAY(cudaMemcpyToSymbol(symbol, host, 4, 0, cudaMemcpyDeviceToHost));
    host[0] = 9;
    SAY(cudaMemcpyToSymbol(shared_with_host, host, 4));
    DO(cudaDeviceSynchronize());
    SAY(shared_with_host);
    SAY(cudaHostRegister(host, sizeof host, 0));
    describe("registered", host);
    SAY(cudaHostRegister(host, 16, 0));
    SAY(cudaHostRegister(pinned, 16, 0));
    SAY(cudaHostUnregister(host));
    SAY(cudaHostUnregister(host));
    cudaMemLocation gpu{cudaMemLocationTypeDevice, 0};
    SAY(cudaMemAdvise(managed, 1 << 16, cudaMemAdviseSetReadMostly, gpu));
    SAY(cudaMemPrefetchAsync(device, 4, gpu, 0));
    for (int attribute : {1, 2, 3, 4}) {
        DO(cudaMemRangeGetAttribute(other, 4, cudaMemRangeAttribute(attribute), managed, 1 << 16));
        SAY(other[0]);
    }
    SAY(cudaFree(pinned));
    SAY(cudaFreeHost(device));
    SAY(cudaFree(device + 1));

    cudaMemPool_t pool;
    unsigned long long used;
    DO(cudaDeviceGetDefaultMemPool(&pool, 0));
    DO(cudaMallocAsync(&managed, 1 << 20, 0));
    DO(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    SAY(used);
    SAY(cudaFreeAsync(managed, 0));
    SAY(cudaFreeAsync(device, 0));
    SAY(cudaMemPoolDestroy(pool));
    DO(cudaDeviceSynchronize());
    DO(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    SAY(used);
}

static void kernels(int* x) {
    cudaFuncAttributes a;
    int blocks, grid, block;
    size_t spare;
    DO(cudaFuncGetAttributes(&a, hungry));
    SAY(a.numRegs);
    SAY(a.maxThreadsPerBlock);
    SAY(a.ptxVersion);
    SAY(a.binaryVersion);
    DO(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, hungry, 128, 0));
    SAY(blocks);
    DO(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, affine, 64, 40000));
    SAY(blocks);
    DO(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, affine, 64, 60000));
    SAY(blocks);
    DO(cudaOccupancyMaxPotentialBlockSize(&grid, &block, hungry));
    SAY(grid);
    SAY(block);
    DO(cudaOccupancyAvailableDynamicSMemPerBlock(&spare, affine, 8, 128));
    SAY(spare);
    cudaGetLastError();
    SAY((hungry<<<1, 1024>>>((float*)x), cudaGetLastError()));
    SAY(cudaLaunchKernel((void*)not_a_kernel, 1, 1, nullptr, 0, 0));
    SAY(cudaLaunchKernel((void*)nullptr, 1, 1, nullptr, 0, 0));
    SAY(cudaFuncGetAttributes(&a, not_a_kernel));
    SAY(cudaFuncSetCacheConfig(not_a_kernel, cudaFuncCachePreferL1));
    cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative};
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t config{1, 1, 0, 0, &cooperative, 1};
    SAY(cudaLaunchKernelEx(&config, affine, x, 0, 6));
    SAY(first(x));
    config.gridDim = 100000;
    SAY(cudaLaunchKernelEx(&config, affine, x, 0, 7));
}

static void built_graphs(int* x) {
    cudaGraph_t graph, child, clone;
    cudaGraphNode_t fill, kernel, nested, copy, found;
    cudaGraphExec_t exec;
    int factor = 10, term = 1, result = 0;
    void* arguments[] = {&x, &factor, &term};
    cudaKernelNodeParams launch{(void*)affine, 1, 1, 0, arguments}, read;
    cudaMemsetParams two{x, 0, 2, 4, 1, 1};
    DO(cudaGraphCreate(&graph, 0));
    DO(cudaGraphCreate(&child, 0));
    DO(cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, &result, x, 4, cudaMemcpyDeviceToHost));
    DO(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &two));
    DO(cudaGraphAddKernelNode(&kernel, graph, &fill, 1, &launch));
    term = 3;
    DO(cudaGraphAddKernelNode(&found, child, nullptr, 0, &launch));
    DO(cudaGraphAddChildGraphNode(&nested, graph, &kernel, 1, child));
    DO(cudaGraphAddDependencies(graph, &nested, &copy, nullptr, 1));
    SAY(cudaGraphAddDependencies(graph, &nested, &copy, nullptr, 1));
    SAY(cudaGraphAddEmptyNode(&found, child, &fill, 1));
    SAY(cudaGraphKernelNodeGetParams(fill, &read));
    DO(cudaGraphKernelNodeGetParams(kernel, &read));
    SAY(read.func == (void*)affine);
    SAY(*(int*)read.kernelParams[2]);
    DO(cudaGraphInstantiate(&exec, graph));
    auto run = [&] {
        DO(cudaGraphLaunch(exec, 0));
        DO(cudaDeviceSynchronize());
        return result;
    };
    SAY(run());
    term = 5;
    DO(cudaGraphExecKernelNodeSetParams(exec, kernel, &launch));
    SAY(run());
    DO(cudaGraphNodeSetEnabled(exec, kernel, 0));
    SAY(run());
    cudaGraphExecUpdateResultInfo info;
    DO(cudaGraphClone(&clone, graph));
    DO(cudaGraphNodeFindInClone(&found, copy, clone));
    DO(cudaGraphDestroyNode(found));
    SAY(cudaGraphExecUpdate(exec, clone, &info));
    SAY(info.result);
    DO(cudaGraphAddDependencies(graph, &copy, &fill, nullptr, 1));
    SAY(cudaGraphInstantiate(&exec, graph));
    SAY(cudaGraphDestroy(nullptr));
    SAY(cudaGraphLaunch(nullptr, 0));
}

static void captures(int* x) {
    cudaStream_t a, b;
    cudaEvent_t event, outside;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamCaptureStatus status;
    int* scratch;
    size_t nodes;
    DO(cudaStreamCreate(&a));
    DO(cudaStreamCreate(&b));
    DO(cudaEventCreate(&event));
    DO(cudaEventCreate(&outside));
    DO(cudaEventRecord(outside, b));
    auto begin = [&] { DO(cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal)); };
    auto end = [&] { return cudaStreamEndCapture(a, &graph); };
    SAY(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SAY(end());
    begin();
    SAY(cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal));
    SAY(end());
    begin();
    SAY(cudaMalloc(&scratch, 4));
    DO(cudaStreamIsCapturing(a, &status));
    SAY(status);
    SAY(cudaMemsetAsync(x, 0, 4, a));
    SAY(end());
    begin();
    SAY(cudaMemsetAsync(x, 0, 4, 0));
    SAY(end());
    begin();
    SAY(cudaMemcpy(&nodes, x, 4, cudaMemcpyDeviceToHost));
    SAY(end());
    begin();
    SAY(cudaDeviceSynchronize());
    SAY(end());
    begin();
    SAY(cudaStreamSynchronize(b));
    SAY(end());
    begin();
    SAY(cudaStreamWaitEvent(a, outside));
    SAY(end());
    begin();
    DO(cudaEventRecord(event, a));
    SAY(cudaEventQuery(event));
    SAY(end());
    SAY(cudaEventQuery(event));
    SAY(cudaEventSynchronize(event));
    SAY(cudaStreamWaitEvent(b, event));
    begin();
    DO(cudaEventRecord(event, a));
    DO(cudaStreamWaitEvent(b, event));
    affine<<<1, 1, 0, b>>>(x, 1, 1);
    SAY(end());
    begin();
    DO(cudaEventRecord(event, a));
    DO(cudaStreamWaitEvent(b, event));
    SAY(end());
    begin();
    std::thread([&] { SAY(end()); }).join();
    SAY(end());

    begin();
    DO(cudaMallocAsync(&scratch, 4, a));
    DO(cudaMemcpyAsync(scratch, x, 4, cudaMemcpyDeviceToDevice, a));
    affine<<<1, 1, 0, a>>>(scratch, 2, 1);
    DO(cudaMemcpyAsync(x, scratch, 4, cudaMemcpyDeviceToDevice, a));
    DO(cudaFreeAsync(scratch, a));
    DO(end());
    DO(cudaGraphGetNodes(graph, nullptr, &nodes));
    SAY(nodes);
    DO(cudaGraphInstantiate(&exec, graph));
    DO(cudaMemset(x, 0, 4));
    for (cudaStream_t stream : {a, b, a}) DO(cudaGraphLaunch(exec, stream));
    SAY(first(x));
    begin();
    affine<<<1, 1, 0, a>>>(x, 1, 1);
    DO(end());
    DO(cudaGraphInstantiate(&exec, graph));
    begin();
    SAY(cudaGraphLaunch(exec, a));
    SAY(end());
}

static void streams() {
    cudaStream_t stream;
    cudaEvent_t event, untimed;
    unsigned flags;
    int priority;
    float ms;
    SAY(cudaStreamCreateWithFlags(&stream, 8));
    DO(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
    DO(cudaStreamGetPriority(stream, &priority));
    SAY(priority);
    DO(cudaStreamGetFlags(cudaStreamPerThread, &flags));
    SAY(flags);
    SAY(cudaStreamDestroy(0));
    SAY(cudaStreamDestroy(cudaStreamPerThread));
    SAY(cudaEventDestroy(nullptr));
    SAY(cudaEventCreateWithFlags(&event, 64));
    DO(cudaEventCreate(&event));
    DO(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    SAY(cudaEventQuery(event));
    SAY(cudaEventSynchronize(event));
    SAY(cudaStreamWaitEvent(stream, event));
    SAY(cudaEventRecord(nullptr));
    DO(cudaEventRecord(event));
    DO(cudaEventRecord(untimed));
    DO(cudaDeviceSynchronize());
    SAY(cudaEventElapsedTime(&ms, event, untimed));
    SAY(cudaEventElapsedTime(nullptr, event, event));
    SAY(cudaLaunchHostFunc(stream, nullptr, nullptr));
    SAY(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    static std::atomic<bool> released;
    static int status;
    DO(cudaLaunchHostFunc(
        stream,
        [](void*) {
            while (!released) {
            }
        },
        nullptr));
    DO(cudaEventRecord(untimed, stream));
    cudaGetLastError();
    SAY(cudaStreamQuery(stream));
    SAY(cudaGetLastError());
    SAY(cudaStreamQuery(0));
    SAY(cudaStreamDestroy(stream));
    SAY(cudaEventQuery(untimed));
    released = true;
    SAY(cudaEventSynchronize(untimed));
    DO(cudaLaunchHostFunc(
        0,
        [](void*) {
            int* p;
            status = cudaMalloc(&p, 4);
        },
        nullptr));
    DO(cudaDeviceSynchronize());
    SAY(status);
    std::thread([] { SAY(cudaSetDevice(-1)); }).join();
    SAY(cudaGetLastError());
}

static void settings(int* x) {
    size_t size;
    int value, *pinned, *managed, host[4] = {};
    unsigned flags;
    void* pointer;
    cudaFuncAttributes a;
    SAY(cudaDeviceSetLimit(cudaLimitStackSize, 4097));
    DO(cudaDeviceGetLimit(&size, cudaLimitStackSize));
    SAY(size);
    SAY(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 33 << 20));
    DO(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
    SAY(size);
    SAY(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20));
    DO(cudaDeviceGetLimit(&size, cudaLimitPrintfFifoSize));
    SAY(size);
    SAY(cudaDeviceGetLimit(&size, cudaLimit(99)));
    SAY(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
    SAY(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
    SAY(cudaGetDeviceCount(nullptr));
    SAY(cudaSetDeviceFlags(3));
    SAY(cudaDeviceCanAccessPeer(&value, 0, 0));
    SAY(cudaDeviceEnablePeerAccess(99, 0));
    SAY(cudaDeviceDisablePeerAccess(0));
    SAY(cudaSetValidDevices(nullptr, 0));
    SAY(cudaFuncSetAttribute(affine, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    SAY(cudaFuncSetAttribute(not_a_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 0));
    SAY(cudaFuncGetAttributes(nullptr, affine));
    DO(cudaFuncGetAttributes(&a, affine));
    SAY(a.maxDynamicSharedSizeBytes);
    SAY(a.localSizeBytes);
    SAY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, affine, 0, 0));
    SAY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, affine, 2048, 0));
    SAY(value);
    DO(cudaFuncSetAttribute(affine, cudaFuncAttributePreferredSharedMemoryCarveout, 25));
    DO(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, affine, 64, 20000));
    SAY(value);
    DO(cudaHostAlloc(&pinned, 64, cudaHostAllocPortable));
    DO(cudaHostGetFlags(&flags, pinned));
    SAY(flags);
    SAY(cudaHostGetDevicePointer(&pointer, host, 0));
    SAY(cudaHostGetFlags(&flags, host));
    SAY(cudaHostAlloc(&pinned, 64, 64));
    SAY(cudaFreeHost(host));
    SAY(cudaFreeHost(nullptr));
    SAY(cudaHostUnregister(pinned));
    SAY(cudaHostRegister(x, 4, 0));
    SAY(cudaHostRegister(nullptr, 4, 0));
    SAY(cudaHostRegister(host, 0, 0));
    SAY(cudaMallocHost(&pinned, size_t(1) << 50));
    SAY(cudaMallocManaged(&managed, 4, 0));
    DO(cudaMallocManaged(&managed, 4096));
    SAY(cudaFreeAsync(managed, 0));
    DO(cudaMallocManaged(&managed, 4096));
    SAY(cudaFreeHost(managed));
    SAY(cudaMemPrefetchAsync(host, 4, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
    SAY(cudaStreamAttachMemAsync(0, x));
    SAY(cudaFreeAsync(host, 0));
    SAY(cudaMallocAsync(&managed, size_t(1) << 50, 0));
    SAY(cudaMallocAsync(&managed, 0, 0));
    SAY(cudaGetSymbolAddress(&pointer, host));
    SAY(cudaGetSymbolSize(&size, (const void*)nullptr));
    SAY(cudaGetSymbolAddress(&pointer, (const void*)affine));
    DO(cudaGetSymbolSize(&size, shared_with_host));
    SAY(size);
    SAY(cudaMemcpyFromSymbol(host, symbol, 0, 100));
    DO(cudaGetSymbolAddress(&pointer, symbol));
    describe("symbol", pointer);
    SAY(cudaFree(pointer));
    SAY(cudaMemcpyToSymbol((const void*)pointer, host, 4));
    SAY(cudaMemcpy(host, nullptr, 4, cudaMemcpyDeviceToHost));
    SAY(cudaMemcpy(x, nullptr, 4, cudaMemcpyHostToDevice));
    SAY(cudaMemset(nullptr, 0, 4));
    SAY(cudaMemset(nullptr, 0, 0));
    SAY(cudaMemset(x, 0, 1 << 30));
    SAY(cudaMemcpy(x, host, 0, cudaMemcpyKind(9)));
    SAY(cudaMemcpyPeer(x, 0, x + 1, 0, 4));
    SAY(cudaMemcpyPeer(x, 99, x + 1, 0, 4));
    cudaMemcpy3DParms box{};
    SAY(cudaMemcpy3D(&box));
    box.srcPtr = make_cudaPitchedPtr(host, 8, 8, 1), box.dstPtr = make_cudaPitchedPtr(x, 8, 8, 2),
    box.kind = cudaMemcpyDefault;
    box.extent = {16, 2, 1};
    SAY(cudaMemcpy3D(&box));
    box.extent = {4, 2, 2};
    SAY(cudaMemcpy3D(&box));
}

static void graph_rules(int* x) {
    cudaGraph_t graph, other;
    cudaGraphNode_t node, second, list[3];
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo info;
    cudaStream_t stream;
    size_t count = 3;
    int one = 1;
    void* arguments[] = {&x, &one, &one};
    cudaKernelNodeParams launch{(void*)affine, 1, 2048, 0, arguments};
    cudaMemsetParams fill{x, 0, 0, 3, 1, 1};
    DO(cudaGraphCreate(&graph, 0));
    DO(cudaGraphCreate(&other, 0));
    DO(cudaStreamCreate(&stream));
    SAY(cudaGraphInstantiate(&exec, graph));
    SAY(cudaGraphLaunch(exec, 0));
    SAY(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
    SAY(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
    launch.blockDim = 1, fill.elementSize = 4;
    DO(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
    DO(cudaGraphAddMemsetNode(&second, other, nullptr, 0, &fill));
    DO(cudaGraphGetNodes(graph, list, &count));
    SAY(count);
    SAY(list[2] == nullptr);
    SAY(cudaGraphAddDependencies(graph, &node, &node, nullptr, 1));
    DO(cudaGraphInstantiate(&exec, graph));
    SAY(cudaGraphExecUpdate(exec, other, &info));
    SAY(info.result);
    SAY(cudaGraphExecMemsetNodeSetParams(exec, node, &fill));
    SAY(cudaGraphExecMemsetNodeSetParams(exec, second, &fill));
    launch.func = (void*)hungry;
    SAY(cudaGraphExecKernelNodeSetParams(exec, node, &launch));

    int* kept;
    DO(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    DO(cudaMallocAsync(&kept, 4, stream));
    DO(cudaStreamEndCapture(stream, &graph));
    SAY(cudaGraphClone(&other, graph));
    DO(cudaGraphInstantiate(&exec, graph));
    SAY(cudaGraphLaunch(exec, stream));
    SAY(cudaGraphLaunch(exec, stream));
    SAY(cudaFreeAsync(kept, stream));
    SAY(cudaGraphLaunch(exec, stream));
    SAY(cudaFree(kept));

    auto begin = [&](cudaStreamCaptureMode mode) { DO(cudaStreamBeginCapture(stream, mode)); };
    auto end = [&] { return cudaStreamEndCapture(stream, &graph); };
    cudaEvent_t event;
    DO(cudaEventCreate(&event));
    DO(cudaEventRecord(event));
    DO(cudaDeviceSynchronize());
    begin(cudaStreamCaptureModeRelaxed);
    SAY(cudaMalloc(&kept, 4));
    SAY(cudaFree(kept));
    SAY(end());
    begin(cudaStreamCaptureModeGlobal);
    SAY(cudaEventQuery(event));
    SAY(end());
    begin(cudaStreamCaptureModeGlobal);
    SAY(cudaEventSynchronize(event));
    SAY(end());
    begin(cudaStreamCaptureModeGlobal);
    SAY(cudaStreamQuery(cudaStreamPerThread));
    SAY(end());
    begin(cudaStreamCaptureModeGlobal);
    SAY(cudaFree(nullptr));
    SAY(cudaMemcpyAsync(x, &one, 4, cudaMemcpyHostToDevice, stream));
    SAY(end());
    begin(cudaStreamCaptureModeGlobal);
    SAY((affine<<<1, 2048, 0, stream>>>(x, 1, 1), cudaGetLastError()));
    SAY(end());
    begin(cudaStreamCaptureModeGlobal);
    SAY(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0));
    SAY(end());
    begin(cudaStreamCaptureModeThreadLocal);
    std::thread([&] { SAY(cudaMalloc(&kept, 4)); }).join();
    SAY(end());
    begin(cudaStreamCaptureModeGlobal);
    std::thread([&] { SAY(cudaMalloc(&kept, 4)); }).join();
    SAY(end());
}

static void reset() {
    int value = 0;
    DO(cudaMemcpyToSymbol(symbol, &value, 4));
    SAY(cudaDeviceReset());
    DO(cudaMemcpyFromSymbol(&value, symbol, 4));
    SAY(value);
}

static void fault() {
    int* x;
    affine<<<1, 1>>>(nullptr, 1, 1);
    SAY(cudaDeviceSynchronize());
    SAY(cudaGetLastError());
    SAY(cudaGetLastError());
    SAY(cudaPeekAtLastError());
    int count;
    SAY(cudaGetDeviceCount(&count));
    SAY(cudaGetDevice(&count));
    SAY(cudaSetDevice(0));
    SAY(cudaFree(nullptr));
    SAY(cudaDeviceReset());
    SAY(cudaGetLastError());
    SAY(cudaMalloc(&x, 4));
}

int main() {
    if (fork() == 0) return fault(), 0;
    wait(nullptr);
    int* x;
    DO(cudaMalloc(&x, 4096));
    devices();
    memory();
    kernels(x);
    built_graphs(x);
    captures(x);
    streams();
    settings(x);
    graph_rules(x);
    reset();
}
