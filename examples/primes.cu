// Counts the primes below `limit` by trial division. Any grid will do, with whole warps in a block.
//
//     nvcc -ptx -arch=sm_80 primes.cu

__device__ bool is_odd_prime(unsigned n) {
    for (unsigned divisor = 3; divisor <= 0xffff && divisor * divisor <= n; divisor += 2)
        if (n % divisor == 0) return false;
    return true;
}

__global__ void count_primes(unsigned limit, unsigned* count) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned threads = gridDim.x * blockDim.x;

    // The threads share out the odd numbers, and the first counts 2 as well.
    unsigned found = thread == 0 && limit > 2;
    for (unsigned i = 1 + thread; i < limit / 2; i += threads) found += is_odd_prime(2 * i + 1);

    for (int distance = 16; distance > 0; distance /= 2) found += __shfl_down_sync(0xffffffff, found, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(count, found);
}
