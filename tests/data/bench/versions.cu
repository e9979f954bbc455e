// Versions of one kernel, for `ptxlab bench`.
//
//     nvcc -ptx -arch=sm_80 versions.cu

__device__ float iterate(float x, int rounds) {
#pragma unroll 1
    for (int round = 0; round < rounds; round++) x = fmaf(x, x, -1.5f) * 0.5f;
    return x;
}

extern "C" __global__ void plain(int n, int rounds, float* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = iterate(x[i], rounds);
}

// The same result after 3% more rounds. The iteration never leaves [-1, 1].
extern "C" __global__ void slower(int n, int rounds, float* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float result = iterate(x[i], rounds);
    x[i] = iterate(result, rounds * 3 / 100) > 2 ? 0 : result;
}

// Element 5 is off by a thousandth of itself.
extern "C" __global__ void inexact(int n, int rounds, float* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = iterate(x[i], rounds) * (i == 5 ? 1.001f : 1.0f);
}
