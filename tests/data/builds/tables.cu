// Reads of constant memory whose table the machine code does not name. VARIANT 1 adds a table, and 2 edits one.
__constant__ __align__(8) int low = 1;
__constant__ int high = VARIANT == 2 ? 3 : 2;
__constant__ int table[4] = {1, 2, 3, VARIANT == 2 ? 5 : 4};
#if VARIANT == 1
__constant__ int unrelated[4] = {9, 9, 9, 9};
#endif

extern "C" {
__global__ void indexed(int* v) { v[threadIdx.x] = table[v[0]]; }
__global__ void generic_address(const int** v) { v[0] = table; }
__global__ void neighbours(int* v) { v[0] = low, v[1] = high; }
__global__ void first_only(int* v) { v[0] = low; }
__global__ void named_barrier() { asm volatile("bar.sync 3;"); }
}
