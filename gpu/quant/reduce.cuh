// Maxima across threads.
#pragma once

#include <cstdint>

// The maximum over each aligned group of 2^shift lanes.
template <int COUNT>
__device__ __forceinline__ void max_over_lanes(uint32_t (&values)[COUNT], int shift) {
#pragma unroll
    for (int step = 0; step < 5; step++) {
        if (step >= shift)
            break;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = max(values[i], __shfl_xor_sync(~0U, values[i], 1 << step));
    }
}

__device__ __forceinline__ uint32_t max_over_lanes(uint32_t value, int shift) {
    uint32_t values[] = {value};
    max_over_lanes(values, shift);
    return values[0];
}

template <int BLOCK_THREADS>
__device__ __forceinline__ uint32_t max_over_block(uint32_t value) {
    __shared__ uint32_t of_warp[BLOCK_THREADS / 32];
    value = __reduce_max_sync(~0U, value);
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    return __reduce_max_sync(~0U, of_warp[threadIdx.x % (BLOCK_THREADS / 32)]);
}
