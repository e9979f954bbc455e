// Kernels with different ways of accessing memory. h100.tsv has what Nsight Compute counted for them: see record.sh.
// Each runs as 4 blocks of 256 threads, on two buffers of 1 MiB of zeros.
#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in)
#define T threadIdx.x
#define I (blockIdx.x * 256 + T)

__device__ unsigned scramble(unsigned x) { return x * 2654435761u ^ x * x * 40503u >> 7; }

KERNEL(coalesced) { out[I] = in[I]; }
KERNEL(shifted) { out[I + 3] = in[I + 1]; }
KERNEL(strided) { out[3 * I] = in[16 * I]; }
KERNEL(broadcast) { out[I / 64] = in[I / 8] + in[blockIdx.x]; }
KERNEL(scattered) { out[scramble(I) >> 22] = in[scramble(I + 7) >> 23]; }
KERNEL(some_lanes) { if (T % 3 == 0 || T > 200) out[I] = in[5 * I]; }
KERNEL(bytes) { ((char*)out)[3 * I] = ((const char*)in)[I + 5]; }
KERNEL(doubles) { ((double*)out)[I + 1] = ((const double*)in)[2 * I]; }
KERNEL(vectors) { ((float4*)out)[I ^ 9] = ((const float4*)in)[I + 1]; }
KERNEL(repeated_vectors) { ((float4*)out)[I % 8] = ((const float4*)in)[I % 4]; }
KERNEL(repeated_doubles) { ((double*)out)[I % 16] = ((const double*)in)[I % 8]; }

template <int WIDTH> __device__ void transpose(float* out, const float* in) {
    __shared__ float tile[32][WIDTH];
    for (int row = T / 32; row < 32; row += 8) tile[row][T % 32] = in[row * 128 + blockIdx.x * 32 + T % 32];
    __syncthreads();
    for (int row = T / 32; row < 32; row += 8) out[(blockIdx.x * 32 + row) * 32 + T % 32] = tile[T % 32][row];
}
KERNEL(transpose_plain) { transpose<32>(out, in); }
KERNEL(transpose_padded) { transpose<33>(out, in); }

KERNEL(interleaved_sum) {
    __shared__ float cells[256];
    cells[T] = in[I];
    for (int step = 1; step < 256; step *= 2) {
        __syncthreads();
        if (2 * step * T < 256) cells[2 * step * T] += cells[2 * step * T + step];
    }
    if (T == 0) out[blockIdx.x] = cells[0];
}

// The threads for which `active` holds store an element of shared memory and load one.
#define SHARED(name, Element, active, stored, loaded)   \
    KERNEL(name) {                                      \
        __shared__ Element cells[2048];                 \
        Element value = ((const Element*)in)[I];        \
        if (active) cells[(stored) % 2048] = value;     \
        __syncthreads();                                \
        if (active) value = cells[(loaded) % 2048];     \
        ((Element*)out)[I] = value;                     \
    }
#define SIZES(name, ...)                   \
    SHARED(name##_1, char, __VA_ARGS__)    \
    SHARED(name##_4, float, __VA_ARGS__)   \
    SHARED(name##_8, double, __VA_ARGS__)  \
    SHARED(name##_16, float4, __VA_ARGS__)

SIZES(shared_linear, true, T, T ^ 32)
SIZES(shared_strided, true, 2 * T, 8 * T)
SIZES(shared_scattered, true, scramble(I) >> 9, scramble(I + 3) >> 11)
SIZES(shared_pairs, true, T / 2 * 2, T / 2 * 2)
SIZES(shared_far_pairs, true, (T & ~2) * 4, (T & ~2) * 4)
SIZES(shared_repeated, true, T % 8 * 8, T % 8 * 8)
SIZES(shared_quads, true, T / 4 * 16, T / 4 * 16)
SIZES(shared_even_lanes, T % 2 == 0, T, T)
SIZES(shared_few_lanes, T % 32 < 6 || T % 32 == 20, 16 * T, 16 * T)
