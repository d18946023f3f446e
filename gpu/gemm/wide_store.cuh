// The way out of the registers for a warp's 16 rows of a wide tile, under any epilogue but SwiGLU.
#pragma once

#include "gemm/finish.cuh"
#include "gemm/wide_tile.cuh"

constexpr int PIECE_COLS = 64;
constexpr int PIECE_BYTES = 16 * PIECE_COLS * 2;

// One scale, no addend, and aligned rows of bf16.
__host__ __device__ inline bool is_scaled_bf16(const Job &job, const Product &p) {
    return job.epilogue == QC_EPILOGUE_NONE && job.out == Type::BF16 && job.has_one_factor && p.n % 8 == 0 &&
           rows_align(p.d, p.d_stride, 16);
}

// The scale of the first output. Loaded before the loop over K, it costs no wait after it.
__device__ __forceinline__ float first_scale(const Job &job, const Product &p) {
    float a[1], b[1];
    load_outer_scales(job.a, p.a, job.alpha, 0, 0, a);
    load_outer_scales(job.b, p.b, nullptr, 0, 0, b);
    return __fmul_rn(a[0], b[0]);
}

// Writes 16 x 64 sums to shared memory as bf16, under the 128-byte swizzle.
__device__ __forceinline__ void stage_piece(const float *sums, float scale, uint8_t *to) {
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint32_t pairs[4];
#pragma unroll
        for (int j = 0; j < 4; j++)
            pairs[j] = pack_bf16(__fmul_rn(sums[8 * i + 2 * j], scale), __fmul_rn(sums[8 * i + 2 * j + 1], scale));
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                         shared_address(to + swizzled(lane % 16, 2 * i + lane / 16))),
                     "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
                     : "memory");
    }
}

template <int SUMS>
__device__ __forceinline__ void store_scaled_bf16(const Product &p, int row, int col, float scale,
                                                  const float (&total)[SUMS], uint8_t *scratch) {
    int lane = threadIdx.x % 32;
    int64_t stride = p.d_stride;
    int own_col = col + lane % 8 * 8;
    uint8_t *to = p.d + (row + lane / 8) * stride + 2 * own_col;
    int rows = p.a.rows - row - lane / 8;
    int cols = p.n - own_col;
#pragma unroll
    for (int piece = 0; piece < SUMS / 32; piece++) {
        __syncwarp();
        stage_piece(total + 32 * piece, scale, scratch);
        __syncwarp();
#pragma unroll
        for (int r = 0; r < 16; r += 4)
            if (r < rows && piece * PIECE_COLS < cols)
                *reinterpret_cast<uint4 *>(to + r * stride + 2 * piece * PIECE_COLS) =
                    *reinterpret_cast<const uint4 *>(scratch + swizzled(r + lane / 8, lane % 8));
    }
}

// The same by the copy engine, so that the last two pieces leave while the next tile is multiplied.
template <int SUMS>
__device__ __forceinline__ void send_scaled_bf16(const CUtensorMap &d, int row, int col, float scale,
                                                 const float (&total)[SUMS], uint8_t *scratch) {
#pragma unroll
    for (int piece = 0; piece < SUMS / 32; piece++) {
        uint8_t *buffer = scratch + piece % 2 * PIECE_BYTES;
        await_stores_read<1>();
        __syncwarp();
        stage_piece(total + 32 * piece, scale, buffer);
        fence_async_proxy();
        __syncwarp();
        if (elect_one())
            store_box(d, 2 * (col + piece * PIECE_COLS), row, shared_address(buffer));
    }
}

// Any other epilogue: 64 columns at a time, through one copy of the code.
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
