// Faults for the checker to find. Each case is compiled twice: as NAME_bug, and with `fixed` as NAME_fixed.
// The first must draw findings of its kind alone, one of which names every line marked BUG. The second must draw none.
// `set` holds 1024 zeros. `unset` has room for 1024 ints, which nothing has set. build.sh makes cases.ptx.
#define CASE(name, kind, blocks, threads)                                                              \
    template <bool fixed> __device__ __forceinline__ void name(int* set, int* unset, int t, int b);    \
    extern "C" __global__ void name##_bug(int* x, int* y) { name<0>(x, y, threadIdx.x, blockIdx.x); }  \
    extern "C" __global__ void name##_fixed(int* x, int* y) { name<1>(x, y, threadIdx.x, blockIdx.x); } \
    template <bool fixed> __device__ __forceinline__ void name(int* set, int* unset, int t, int b)

#define ALL 0xffffffff

// Hides a value from the compiler.
template <class T> __device__ __forceinline__ T* opaque(T* pointer) {
    asm volatile("" : "+l"(pointer)::"memory");
    return pointer;
}

CASE(one_byte_past, "out-of-bounds", 1, 1) {
    ((char*)set)[fixed ? 4095 : 4096] = 1;  // BUG
}

CASE(before_start, "out-of-bounds", 4, 256) {
    unset[b * 256 + t] = set[b * 256 + t - !fixed];  // BUG
}

__device__ int first_table[32], second_table[32];
CASE(into_next_variable, "out-of-bounds", 1, 32) {
    unset[t] = first_table[t + !fixed] + second_table[t];  // BUG
}

__constant__ int first_constants[32], second_constants[32];
CASE(into_next_constant, "out-of-bounds", 1, 32) {
    unset[t] = first_constants[t + !fixed] + second_constants[t];  // BUG
}

CASE(into_next_shared, "out-of-bounds", 1, 64) {
    __shared__ int left[64], right[64];
    left[t] = right[t] = t;
    __syncthreads();
    unset[t] = left[fixed ? t : 2 * t] + right[63 - t];  // BUG
}

__device__ __noinline__ int sum_of(const int* values, int count) {
    int sum = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++) sum += values[i];
    return sum;
}

CASE(into_callers_frame, "out-of-bounds", 1, 4) {
    struct Recursive {
        static __device__ __noinline__ int depth(int left, int index) {
            int own[4] = {left, 1, 2, 3};
            int deeper = left ? depth(left - 1, index) : 0;
            return deeper + opaque(own)[index];  // BUG
        }
    };
    unset[t] = Recursive::depth(3, t - !fixed);
}

CASE(past_heap_block, "out-of-bounds", 2, 8) {
    char* block = opaque((char*)malloc(10));
    block[fixed ? 9 : 10] = 1;  // BUG
    free(block);
}

CASE(misaligned_shared, "misaligned", 1, 8) {
    __shared__ double cells[16];
    *opaque((double*)((char*)cells + 8 * t + (fixed ? 0 : 4))) = t;  // BUG
}

CASE(freed_heap_block, "use-after-free", 1, 4) {
    int* old = opaque((int*)malloc(16));
    free(old);
    int* again = opaque((int*)malloc(16));
    *(fixed ? again : old) = t;  // BUG
    free(again);
}

CASE(second_free, "use-after-free", 1, 1) {
    int* block = opaque((int*)malloc(16));
    if (!fixed) free(opaque(block));
    free(block);  // BUG
}

CASE(unset_branch, "uninitialized", 1, 32) {
    if (fixed) unset[t] = 0;
    if (opaque(unset)[t] > 3) atomicAdd(set, 1);  // BUG
}

CASE(unset_address, "uninitialized", 1, 32) {
    int indices[4];
    for (int i = 0; i < 3 + fixed; i++) opaque(indices)[i] = i;
    int index = opaque(indices)[t % 4];  // BUG
    unset[t] = set[index];               // BUG
}

// The first load is the one to blame, however the value travelled.
CASE(unset_after_travel, "uninitialized", 1, 64) {
    __shared__ int staging[64];
    staging[t] = (fixed ? set : unset)[t];  // BUG
    __syncthreads();
    int value = __shfl_xor_sync(ALL, staging[63 - t], 1);
    set[64 + t] = 3 * sum_of(&value, 1);  // BUG
}

// Bytes that are only moved, selected or packed do no harm.
CASE(unset_byte, "uninitialized", 1, 32) {
    ((short*)(unset + t))[0] = 7;
    unsigned word = opaque(unset)[t];  // BUG
    unsigned swapped = __byte_perm(word, 0, 0x1032);
    unset[32 + t] = t % 2 ? word : swapped;
    ((long long*)unset)[64 + t] = (long long)word << 32 | swapped;
    set[t] = (fixed ? swapped >> 16 : swapped & 0xff) + 1;  // BUG
}

CASE(unset_but_masked, "uninitialized", 1, 32) {
    int garbage = unset[t];  // BUG
    bool is_valid = set[t] != (fixed ? 0 : 1), is_positive = garbage > 0;
    if (is_valid & is_positive) atomicAdd(set + 32, 1);  // BUG
}

CASE(unset_counter, "uninitialized", 1, 64) {
    __shared__ int count;
    if (fixed && t == 0) count = 0;
    __syncthreads();
    atomicAdd(&count, t);  // BUG
    __syncthreads();
    if (t == 0) *set = count;  // BUG
}

CASE(unset_heap_block, "uninitialized", 1, 4) {
    int* block = opaque((int*)malloc(8));
    block[0] = t;
    set[t] = opaque(block)[!fixed] + 1;  // BUG
    free(block);
}

// The lanes of the second strip run later, so the order that we run them in hides nothing.
CASE(write_after_read, "race", 1, 512) {
    __shared__ int cells[512];
    cells[t] = t;
    __syncthreads();
    int value = cells[t % 256];  // BUG
    if (fixed) __syncthreads();
    if (t >= 256) cells[511 - t] = value;  // BUG
    unset[t] = value;
}

CASE(neighbouring_bytes, "race", 1, 4) {
    __shared__ char flags[4];
    flags[t] = t;  // BUG
    if (t == 3) *unset = opaque(flags)[fixed ? 3 : 1];  // BUG
}

CASE(different_values, "race", 8, 64) {
    *unset = fixed ? 1 : b;  // BUG
}

CASE(atomic_after_plain, "race", 1, 64) {
    __shared__ int count;
    if (t == 0) count = 0;  // BUG
    if (fixed) __syncthreads();
    atomicAdd(&count, 1);  // BUG
}

CASE(block_scoped_atomic, "race", 4, 32) {
    fixed ? atomicAdd(set, 1) : atomicAdd_block(set, 1);  // BUG
}

CASE(half_warp_sync, "race", 1, 32) {
    __shared__ int cells[32];
    cells[t] = t;  // BUG
    __syncwarp(t < 16 ? 0xffff : 0xffff0000);
    unset[t] = cells[t ^ (fixed ? 8 : 16)];  // BUG
}

CASE(chain_of_warp_syncs, "race", 1, 3) {
    __shared__ int cell;
    if (t == 0) cell = *set;  // BUG
    if (t < 2 && fixed) __syncwarp(3);
    if (t > 0) __syncwarp(6);
    if (t == 2) *unset = cell;  // BUG
}

CASE(shuffle_orders_nothing, "race", 1, 32) {
    __shared__ int cells[32];
    cells[t] = t;  // BUG
    int other = __shfl_xor_sync(ALL, t, 1);
    if (fixed) __syncwarp();
    unset[t] = cells[other];  // BUG
}

CASE(volatile_in_warp, "race", 1, 32) {
    __shared__ volatile int flag;
    if (t == 0) flag = 0;
    __syncwarp();
    if (t == 5) flag = 1;  // BUG
    if (t == 0 && fixed) while (!flag) {}
    if (t == 0 && !fixed) *unset = flag;  // BUG
}

CASE(arrive_does_not_wait, "race", 1, 64) {
    __shared__ int cells[64];
    cells[t] = t;  // BUG
    if (t < 32) asm volatile("bar.arrive 1, 64;" ::: "memory");
    else asm volatile("bar.sync 1, 64;" ::: "memory");
    if (t < 32 != fixed) unset[t] = cells[t ^ 32];  // BUG
}

CASE(fence_too_narrow, "race", 2, 1) {
    if (b == 1) {
        set[1] = 5;  // BUG
        fixed ? __threadfence() : __threadfence_block();
        atomicExch(set, 1);
    } else {
        while (!atomicAdd(set, 0)) {}
        __threadfence();
        *unset = set[1];  // BUG
    }
}

CASE(relaxed_for_acquire, "race", 2, 1) {
    int flag = 0;
    if (b == 0) {
        set[1] = 5;  // BUG
        asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(set) : "memory");
        return;
    }
    while (!flag) {
        if (fixed) asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(flag) : "l"(set) : "memory");
        else asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(flag) : "l"(set) : "memory");
    }
    *unset = set[1];  // BUG
}

// One lane waits for its warp, and a shuffle tells the others.
CASE(one_lane_acquires, "race", 2, 32) {
    int flag = 0;
    if (b == 0 && t == 0) {
        set[1] = 5;  // BUG
        __threadfence();
        atomicExch(set, 1);
    }
    if (b == 0) return;
    while (t == 0 && !flag) flag = atomicAdd(set, 0);
    if (t == 0 && fixed) __threadfence();
    if (__shfl_sync(ALL, flag, 0)) unset[t] = set[1];  // BUG
}

CASE(unlock_without_fence, "race", 6, 4) {
    while (atomicCAS(set, 0, 1)) {}
    __threadfence();
    set[1]++;  // BUG
    if (fixed) __threadfence();
    atomicExch(set, 0);
}

// Each thread fences its own write, and one counts the block.
CASE(count_before_barrier, "race", 8, 64) {
    __shared__ bool is_last;
    set[64 + b * 64 + t] = t;  // BUG
    __threadfence();
    if (fixed) __syncthreads();
    if (t == 0) is_last = atomicAdd(set, 1) == 7;
    __syncthreads();
    __threadfence();
    if (is_last) unset[t] = set[64 + t * 8];  // BUG
}

CASE(different_barriers, "barrier", 1, 64) {
    if (t < 32) {
        if (fixed) asm volatile("barrier.sync 0; // first" ::: "memory");
        else asm volatile("bar.sync 0; // first" ::: "memory");  // BUG
    } else {
        if (fixed) asm volatile("barrier.sync 0; // second" ::: "memory");
        else asm volatile("bar.sync 0; // second" ::: "memory");  // BUG
    }
}

CASE(caller_not_in_mask, "barrier", 1, 32) {
    unset[t] = __ballot_sync(fixed ? ALL : 0x7fffffff, t % 3);  // BUG
}

// To shuffle from a lane outside the mask is harmless until the value is used.
CASE(shuffle_from_outside, "barrier", 1, 32) {
    if (t >= 20) return;
    int above = __shfl_down_sync(0xfffff, t, 4);  // BUG
    if (t < (fixed ? 16 : 20)) unset[t] = above;  // BUG
}

CASE(barrier_waits_for_too_many, "deadlock", 1, 64) {
    if (t < 32 && !fixed) asm volatile("bar.sync 1, 64;" ::: "memory");  // BUG
    else if (t < 32) asm volatile("bar.sync 1, 32;" ::: "memory");
    __syncthreads();  // BUG
}

CASE(mask_waits_for_absent_lanes, "deadlock", 1, 32) {
    if (t < 16) __syncwarp(fixed ? 0xffff : ALL);  // BUG
    asm volatile("barrier.sync 0;" ::: "memory");  // BUG
}

CASE(flag_never_set, "deadlock", 2, 1) {
    if (b == 1 && fixed) atomicExch(set, 1);
    if (b == 0) while (!*(volatile int*)set) {}  // BUG
}
