// The whole tensor's amax. It is left in parts, which saves the launch that would clear a word for atomics.
#pragma once

#include <cstdint>

#include "common/overlap.cuh"

constexpr int AMAX_PARTS = 256;

// Whole warps call this. The loads go through L1, or every warp of the grid would queue at the same slices of L2.
__device__ __forceinline__ uint32_t load_tensor_amax(const uint32_t *parts) {
    await_previous_kernel();
    uint32_t amax = 0;
#pragma unroll
    for (int first = 0; first < AMAX_PARTS / 4; first += 32) {
        uint4 four = __ldca(reinterpret_cast<const uint4 *>(parts) + first + threadIdx.x % 32);
        amax = max(max(amax, max(four.x, four.y)), max(four.z, four.w));
    }
    return __reduce_max_sync(~0U, amax);
}
