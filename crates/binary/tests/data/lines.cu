// lines.cubin: nvcc -arch=sm_90 -lineinfo -ptx, the folder taken out of `.file`, then ptxas -arch=sm_90 -lineinfo.
__device__ __forceinline__ int inner(const int* from, int index) {
    return from[index];
}
__device__ __forceinline__ int outer(const int* from) {
    return inner(from, threadIdx.x) * 3;
}
extern "C" __global__ void first(const int* from, int* to) {
    int tripled = outer(from);
    to[threadIdx.x] = tripled;
}
extern "C" __global__ void second(int* to) {
    to[threadIdx.x] = 5;
}
