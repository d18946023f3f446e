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
    static constexpr int SLOTS = N == 256 ? 4 : 6;
    static constexpr int STAGE_BYTES = (WIDE_ROWS + N) * STAGE_K_BYTES;
    static constexpr int SCRATCH_AT = SLOTS * STAGE_BYTES;
    static constexpr int BARRIERS_AT = SCRATCH_AT + WIDE_CONSUMER_WARPS * SCRATCH_BYTES;
    static constexpr int EXTRAS_AT = BARRIERS_AT + SLOTS * Ring::BARRIER_BYTES;

    uint32_t base;
    int warp;
    const float *block_scales;
    bool scaled;
    bool alternates; // left alone, the warpgroups fall into step, and the tensor core idles while both promote

    // Under SwiGLU, the halves of a tile lie in different blocks of B.
    struct Scales {
        float by_half_and_row[2][2];

        __device__ __forceinline__ float of(int sum) const {
            return by_half_and_row[sum / 32][sum / 2 % 2];
        }
    };

    __device__ __forceinline__ bool goes_second() const {
        return warp >= 4;
    }

    __device__ __forceinline__ void await_turn() const {
        if (alternates)
            asm volatile("bar.sync %0, 256;" ::"r"(1 + warp / 4) : "memory");
    }

    __device__ __forceinline__ void pass_turn() const {
        if (alternates)
            asm volatile("bar.arrive %0, 256;" ::"r"(2 - warp / 4) : "memory");
    }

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
            return {{{1, 1}, {1, 1}}};
        const float *from = block_scales + slot * ScaleFeed<WIDE_ROWS>::FLOATS;
        int row = 16 * warp + threadIdx.x % 32 / 4;
        Scales made;
#pragma unroll
        for (int i = 0; i < 4; i++)
            made.by_half_and_row[i / 2][i % 2] =
                __fmul_rn(from[row + i % 2 * 8], from[WIDE_ROWS + (N == 256 ? part : i / 2)]);
        return made;
    }
};

// For is_scaled_bf16: 128 columns at a time.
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

// Where a warp of a narrower tile gets the amaxes of the other half of its block. Tiles use the two in turn.
struct Mailbox {
    float4 amaxes[8];
    uint64_t barrier;
};

// The first half of the sums are gates and the rest their ups. With 64 of each, the other block of the cluster has
// the other half of the output's block.
template <int SUMS>
__device__ __forceinline__ void store_swiglu(const Job &job, int row, int col, float (&total)[SUMS], Mailbox *boxes,
                                             int turn) {
    constexpr int GATES = SUMS / 2;
    const Product &p = job.whole;
    int lane = threadIdx.x % 32;
    row += lane / 4;
    col += lane % 4 * 2;
    if (job.scaling != QC_SCALING_BLOCK128) {
        float scale_a[] = {row_scale(job, p, min(row, p.a.rows - 1)),
                           row_scale(job, p, min(row + 8, p.a.rows - 1))};
#pragma unroll
        for (int i = 0; i < SUMS; i++) {
            float scale_b = outer_scale(job, p.b, i / GATES * p.n + col + i % GATES / 4 * 8 + i % 2);
            total[i] = __fmul_rn(total[i], __fmul_rn(scale_a[i / 2 % 2], scale_b));
        }
    }
    uint32_t amax[2] = {};
#pragma unroll
    for (int i = 0; i < GATES; i++) {
        total[i] = swiglu(total[i], total[GATES + i]);
        amax[i / 2 % 2] = max(amax[i / 2 % 2], magnitude_bits(total[i]));
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        amax[i % 2] = max(amax[i % 2], __shfl_xor_sync(~0U, amax[i % 2], 1 + i / 2));
    if constexpr (2 * GATES < SCALE_BLOCK) {
        Mailbox &box = boxes[turn % 2];
        uint32_t barrier = shared_address(&box.barrier);
        if (lane % 4 == 0)
            send(blockIdx.x % 2 ^ 1, shared_address(&box.amaxes[lane / 4]), barrier,
                 {__uint_as_float(amax[0]), __uint_as_float(amax[1]), 0, 0});
        if (lane == 0)
            expect_bytes(barrier, sizeof box.amaxes);
        await_barrier(barrier, turn / 2 % 2);
        amax[0] = max(amax[0], __float_as_uint(box.amaxes[lane / 4].x));
        amax[1] = max(amax[1], __float_as_uint(box.amaxes[lane / 4].y));
    }
#pragma unroll
    for (int half = 0; half < 2; half++, row += 8) {
        if (row >= p.a.rows)
            continue;
        float scale = swiglu_scale(amax[half]);
        float gain = __fdiv_rn(1, scale);
#pragma unroll
        for (int i = 2 * half; i < GATES; i += 4)
            store_e4m3_pair(p.d + row * p.d_stride + col + i / 4 * 8, total[i], total[i + 1], gain);
        if (col % SCALE_BLOCK == 0)
            out_scale_at(job, row, col) = scale;
    }
    __syncwarp();
}

// A warp's 16 rows, from `row`.
template <int SUMS>
__device__ __forceinline__ void store_rows(const Job &job, const Product &p, int row, int col, float scale,
                                           const float (&total)[SUMS], uint8_t *scratch) {
    if (row >= p.a.rows)
        return;
    if (is_scaled_bf16(job, p))
        store_scaled_bf16(p, row, col, scale, total, scratch);
    else
        store_any(job, p, row, col, total, scratch);
}
