// The way out of the registers for a warp's 16 rows of a wide tile, under an epilogue that is neither linear nor
// SwiGLU.
#pragma once

#include "gemm/finish.cuh"
#include "gemm/wide_tile.cuh"

// 64 columns at a time, through one copy of the code.
template <bool EXTENDED, int SUMS>
__device__ __forceinline__ void store_any(const Job &job, const Product &p, int row, int col,
                                          const float (&total)[SUMS], uint8_t *scratch) {
    int lane = threadIdx.x % 32;
    auto at = [&](int r, int c) { return reinterpret_cast<float *>(scratch) + PIECE_COLS * r + (c ^ r % 8 * 8); };
#pragma unroll 1
    for (int piece = 0; piece < SUMS / 32 && row < p.a.rows && col + PIECE_COLS * piece < p.n; piece++) {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < SUMS; i += 2)
            if (i / 32 == piece)
                *reinterpret_cast<float2 *>(at(lane / 4 + i / 2 % 2 * 8, i % 32 / 4 * 8 + lane % 4 * 2)) = {
                    total[i], total[i + 1]};
        __syncwarp();
#pragma unroll 1
        for (int first = lane / 16; first < 16; first += 8) {
            Patch<4, 4, EXTENDED> patch(job, p, {row + first, 2, p.a.rows},
                                        col + PIECE_COLS * piece + lane % 16 * 4);
            float sums[4][4];
#pragma unroll
            for (int r = 0; r < 4; r++)
                load_four(at(first + 2 * r, lane % 16 * 4), sums[r]);
            patch.finish(job, p, sums);
        }
    }
}
