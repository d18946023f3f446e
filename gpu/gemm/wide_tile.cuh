// A tile of 128 rows, 64 for each of two warpgroups: its place in shared memory, and the way out of the registers.
#pragma once

#include "gemm/consume.cuh"
#include "gemm/feed.cuh"
#include "gemm/finish.cuh"

constexpr int WIDE_ROWS = 128;
constexpr int WIDE_CONSUMER_WARPS = 8;
constexpr int WIDE_THREADS = 32 * WIDE_CONSUMER_WARPS + 128;
constexpr int SCRATCH_BYTES = 4096; // for each consumer warp, to turn its sums into whole rows

// BY_THREADS: the stages are written by threads, not by the copy engine.
template <int N, bool BY_THREADS>
struct WideTile {
    static constexpr int SUMS = N / 2;
    static constexpr int SLOTS = N == 256 ? 4 : 5;
    static constexpr int STAGE_BYTES = (WIDE_ROWS + N) * STAGE_K_BYTES;
    static constexpr int SCRATCH_AT = SLOTS * STAGE_BYTES;
    static constexpr int BARRIERS_AT = SCRATCH_AT + WIDE_CONSUMER_WARPS * SCRATCH_BYTES;
    static constexpr int EXTRAS_AT = BARRIERS_AT + SLOTS * Ring::BARRIER_BYTES;

    uint32_t base;
    int warp;
    const float *block_scales;
    bool scaled;

    struct Scales {
        float upper, lower;

        __device__ __forceinline__ float of(int sum) const {
            return sum / 2 % 2 ? lower : upper;
        }
    };

    __device__ __forceinline__ void await(const Ring &ring) const {
        ring.await_full();
        if (BY_THREADS)
            fence_async_proxy();
    }

    __device__ __forceinline__ uint32_t left(int slot) const {
        return base + slot * STAGE_BYTES + warp / 4 * 64 * STAGE_K_BYTES;
    }

    __device__ __forceinline__ uint32_t right(int slot) const {
        return base + slot * STAGE_BYTES + WIDE_ROWS * STAGE_K_BYTES;
    }

    __device__ __forceinline__ Scales scales(int slot, int part) const {
        if (!scaled)
            return {1, 1};
        const float *from = block_scales + slot * ScaleFeed<WIDE_ROWS>::FLOATS;
        int row = 16 * warp + threadIdx.x % 32 / 4;
        return {__fmul_rn(from[row], from[WIDE_ROWS + part]), __fmul_rn(from[row + 8], from[WIDE_ROWS + part])};
    }
};

// One scale, no addend, and aligned rows of bf16: 128 columns at a time.
template <int SUMS>
__device__ __forceinline__ void store_scaled_bf16(const Product &p, int row, int col, float scale,
                                                  const float (&total)[SUMS], uint8_t *scratch) {
    int lane = threadIdx.x % 32;
    auto at = [&](int r, int chunk) { return scratch + 256 * r + 16 * (chunk ^ r % 8); };
#pragma unroll
    for (int part = 0; part < SUMS / 64; part++) {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 8; i++) {
            uint32_t pairs[4];
#pragma unroll
            for (int j = 0; j < 4; j++)
                pairs[j] = pack_bf16(__fmul_rn(total[64 * part + 8 * i + 2 * j], scale),
                                     __fmul_rn(total[64 * part + 8 * i + 2 * j + 1], scale));
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                             shared_address(at(lane % 16, 2 * i + lane / 16))),
                         "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
                         : "memory");
        }
        __syncwarp();
        int own_col = col + 128 * part + lane % 16 * 8;
        int64_t stride = p.d_stride;
        uint8_t *to = p.d + (row + lane / 16) * stride + 2 * own_col;
        int rows = own_col < p.n ? p.a.rows - row - lane / 16 : 0;
        uint4 chunks[8];
#pragma unroll
        for (int i = 0; i < 8; i++)
            chunks[i] = *reinterpret_cast<const uint4 *>(at(2 * i + lane / 16, lane % 16));
#pragma unroll
        for (int i = 0; i < 8; i++)
            if (2 * i < rows)
                *reinterpret_cast<uint4 *>(to + 2 * i * stride) = chunks[i];
    }
}

// Any other epilogue but SwiGLU: 64 columns at a time, through one copy of the code.
template <int SUMS>
__device__ __forceinline__ void store_any(const Job &job, const Product &p, int row, int col,
                                          const float (&total)[SUMS], uint8_t *scratch) {
    int lane = threadIdx.x % 32;
    auto at = [&](int r, int c) { return reinterpret_cast<float *>(scratch) + 64 * r + (c ^ r % 8 * 8); };
#pragma unroll 1
    for (int part = 0; part < SUMS / 32 && col + 64 * part < p.n; part++) {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < SUMS; i += 2)
            if (i / 32 == part)
                *reinterpret_cast<float2 *>(at(lane / 4 + i / 2 % 2 * 8, i % 32 / 4 * 8 + lane % 4 * 2)) = {
                    total[i], total[i + 1]};
        __syncwarp();
        Columns<4> columns(job, p, col + 64 * part + lane % 16 * 4);
#pragma unroll 1
        for (int first = lane / 16; first < 16; first += 8) {
            RowTerms<4> terms[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                terms[i].load(job, p, row + first + 2 * i, columns.first);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                float4 four = *reinterpret_cast<const float4 *>(at(first + 2 * i, lane % 16 * 4));
                const float sums[] = {four.x, four.y, four.z, four.w};
                finish(job, p, row + first + 2 * i, columns, terms[i], sums);
            }
        }
    }
}

// The first 128 columns are gates and the rest their ups: four rows at a time, each by the whole warp.
__device__ __forceinline__ void store_swiglu(const Job &job, int row, int col, const float (&total)[128],
                                             uint8_t *scratch) {
    int lane = threadIdx.x % 32;
    auto at = [&](int r, int c) { return reinterpret_cast<float *>(scratch) + 256 * r + (c ^ r * 8); };
#pragma unroll 1
    for (int first = 0; first < 16 && row + first < job.whole.a.rows; first += 4) {
        __syncwarp();
        if (lane / 16 == first / 4 % 2) {
#pragma unroll
            for (int i = 0; i < 128; i += 4)
                *reinterpret_cast<float2 *>(at(lane / 4 % 4, 2 * i + lane % 4 * 2)) =
                    first < 8 ? float2{total[i], total[i + 1]} : float2{total[i + 2], total[i + 3]};
        }
        __syncwarp();
#pragma unroll 1
        for (int r = 0; r < 4 && row + first + r < job.whole.a.rows; r++) {
            float4 g = *reinterpret_cast<const float4 *>(at(r, 4 * lane));
            float4 u = *reinterpret_cast<const float4 *>(at(r, SCALE_BLOCK + 4 * lane));
            const float gates[] = {g.x, g.y, g.z, g.w};
            const float ups[] = {u.x, u.y, u.z, u.w};
            finish_swiglu(job, row + first + r, col + 4 * lane, gates, ups);
        }
    }
}

// The scale of the first output. Loaded before the loop over K, it costs no wait after it.
__device__ __forceinline__ float first_scale(const Job &job, const Product &p) {
    return __fmul_rn(row_scale(job, p, 0), outer_scale(job, p.b, 0));
}

// A warp's 16 rows, from `row`.
template <int SUMS>
__device__ __forceinline__ void store_rows(const Job &job, const Product &p, int row, int col, float scale,
                                           const float (&total)[SUMS], uint8_t *scratch) {
    if (row >= p.a.rows)
        return;
    if (job.epilogue == QC_EPILOGUE_NONE && job.out == Type::BF16 && job.scaling != QC_SCALING_ROW &&
        p.n % 8 == 0 && rows_align(p.d, p.d_stride, 16))
        store_scaled_bf16(p, row, col, scale, total, scratch);
    else
        store_any(job, p, row, col, total, scratch);
}
