// Relocatable device code, linked with callee.cu. Each kernel's name starts with the verdict that it must get.
extern "C" {
__device__ int steady(int), ping(int);
extern __device__ int imported;

static __device__ __noinline__ int relay(int x) { return ping(x) + 1; }

__global__ void same_callee(int* v) { v[0] = steady(v[1]); }
__global__ void callee_at_depth(int* v) { v[0] = relay(v[1]); }
__global__ void callee_by_pointer(float* v, float (*f)(float, float)) { v[0] = f(v[1], v[2]); }
__global__ void data_imported(int* v) { v[0] = imported; }
}
