// Built twice, with CAND 0 and 1.
extern "C" {
__device__ int imported = 5 + CAND;
__device__ int steady(int x) { return x * 3; }

__device__ __noinline__ int ping(int x);
__device__ __noinline__ int pong(int x) { return x > 0 ? ping(x - 1) * (7 + 2 * CAND) + ping(x - 2) : 1; }
__device__ __noinline__ int ping(int x) { return x > 0 ? pong(x / 2) ^ pong(x / 3) : 0; }

__device__ float blend(float a, float b) { return a * (0.25f + CAND) + b; }
__device__ float (*blender)(float, float) = blend;
}
