__device__ int offset = 7;
__device__ int ten_times(int x) { return 10 * x; }
