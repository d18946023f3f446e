// Tensor maps that a kernel makes for itself, from sizes that the host does not know.
#pragma once

#include "gemm/feed.cuh"

// By a whole warp, through `draft` in shared memory. The map's box has all of its rows, at most 256.
__device__ __forceinline__ void write_tensor_map(CUtensorMap *to, CUtensorMap *draft, const uint8_t *data, int rows,
                                                 int64_t row_bytes) {
    uint32_t at = shared_address(draft);
    __syncwarp();
    reinterpret_cast<uint32_t *>(draft)[threadIdx.x % 32] = 0; // bytes, no interleaving, zeros past the edge
    __syncwarp();
    if (threadIdx.x % 32 == 0)
        asm volatile("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;"
                     "tensormap.replace.tile.rank.shared::cta.b1024.b32 [%0], 1;"
                     "tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 0, %5;"
                     "tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 1, %2;"
                     "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, %3;"
                     "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 1, %2;"
                     "tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [%0], 0, %4;"
                     "tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [%0], 0, 1;"
                     "tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [%0], 1, 1;"
                     "tensormap.replace.tile.swizzle_mode.shared::cta.b1024.b32 [%0], 3;" ::"r"(at),
                     "l"(data), "r"(rows), "r"(static_cast<uint32_t>(row_bytes)), "l"(row_bytes), "n"(STAGE_K_BYTES)
                     : "memory");
    __syncwarp();
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
                 " [%0], [%1], 128;" ::"l"(to),
                 "r"(at)
                 : "memory");
}

// By the thread that will load through it.
__device__ __forceinline__ void acquire_tensor_map(const CUtensorMap *map) {
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
}
