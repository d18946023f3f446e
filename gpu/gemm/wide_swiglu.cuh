// SwiGLU on a warp's 16 rows of a wide tile, whose first half of the sums are gates and the rest their ups.
// It works in place: with any more values in registers, the compiler would not interleave the activations.
#pragma once

#include "gemm/finish.cuh"
#include "gemm/inbox.cuh"
#include "gemm/wide_tile.cuh"

// Lies in a warp's scratch. A tile of 128 has half of a block, and trades its amaxes with the other of its pair.
struct SwigluScratch {
    static constexpr int PITCH = SCALE_BLOCK + 16; // off the same banks

    uint8_t codes[16][PITCH];
    uint64_t barriers[2]; // tiles take turns, as the other block may be one ahead
    uint2 amaxes[2][8];

    __device__ __forceinline__ void initialise() {
        for (uint64_t &barrier : barriers)
            Inbox{shared_address(&barrier)}.initialise();
    }

    __device__ __forceinline__ uint2 trade(uint2 own, int turn) {
        int lane = threadIdx.x % 32;
        Inbox inbox = {shared_address(&barriers[turn % 2])};
        uint2 *slot = &amaxes[turn % 2][lane / 4];
        if (lane == 0)
            inbox.expect(sizeof amaxes[0]);
        if (lane % 4 == 0)
            inbox.send(1 - blockIdx.x % 2, slot, own);
        inbox.await(turn / 2 % 2);
        return *slot;
    }
};

static_assert(sizeof(SwigluScratch) <= SCRATCH_BYTES);

template <int SUMS>
__device__ __forceinline__ void apply_outer_scales(const Job &job, int row, int col, float (&total)[SUMS]) {
    const Product &p = job.whole;
    if (job.scales_chains)
        return;
    float a[2];
    load_outer_scales(job.a, p.a, job.alpha, row, 8, a);
    float b[2];
    load_outer_scales(job.b, p.b, nullptr, 0, 0, b);
    auto by_column = reinterpret_cast<const float *>(p.b.scales) + col;
#pragma unroll
    for (int i = 0; i < SUMS; i++) {
        if (i % 4 < 2 && job.b.outer == Outer::ROW)
            b[i % 2] = by_column[i / (SUMS / 2) * p.n + i % (SUMS / 2) / 4 * 8 + i % 2];
        total[i] = __fmul_rn(total[i], __fmul_rn(a[i / 2 % 2], b[i % 2]));
    }
}

template <int SUMS>
__device__ __forceinline__ void store_swiglu(const Job &job, int row, int col, int turn, float (&total)[SUMS],
                                             SwigluScratch &scratch) {
    constexpr int VALUES = SUMS / 2;
    constexpr int COLS = 2 * VALUES;
    const Product &p = job.whole;
    int lane = threadIdx.x % 32;
    apply_outer_scales(job, row + lane / 4, col + lane % 4 * 2, total);
    uint32_t amax[2] = {};
#pragma unroll
    for (int i = 0; i < VALUES; i++) {
        total[i] = swiglu(total[i], total[VALUES + i]);
        amax[i / 2 % 2] = max(amax[i / 2 % 2], magnitude_bits(total[i]));
    }
#pragma unroll
    for (uint32_t &most : amax) {
        most = max(most, __shfl_xor_sync(~0U, most, 1));
        most = max(most, __shfl_xor_sync(~0U, most, 2));
    }
    if constexpr (COLS < SCALE_BLOCK) {
        uint2 other = scratch.trade({amax[0], amax[1]}, turn);
        amax[0] = max(amax[0], other.x);
        amax[1] = max(amax[1], other.y);
    }
    float scale = swiglu_scale(lane % 2 ? amax[1] : amax[0]);
    float own_gain = __fdiv_rn(1, scale);
    const float gain[] = {__shfl_sync(~0U, own_gain, 0, 4), __shfl_sync(~0U, own_gain, 1, 4)};
    int scale_row = row + lane / 4 + lane % 2 * 8;
    if (lane % 4 < 2 && scale_row < p.a.rows && col % SCALE_BLOCK == 0)
        out_scale_at(job, scale_row, col) = scale;

    __syncwarp();
#pragma unroll
    for (int i = 0; i < VALUES; i += 2)
        *reinterpret_cast<uint16_t *>(&scratch.codes[lane / 4 + i / 2 % 2 * 8][i / 4 * 8 + lane % 4 * 2]) =
            static_cast<uint16_t>(pack_e4m3(total[i], total[i + 1], gain[i / 2 % 2]));
    __syncwarp();
    int own_col = 4 * lane % COLS;
#pragma unroll 4
    for (int r = 4 * lane / COLS; r < min(16, p.a.rows - row); r += SCALE_BLOCK / COLS)
        store_codes(p.d + (row + r) * p.d_stride + col + own_col,
                    *reinterpret_cast<const uint32_t *>(&scratch.codes[r][own_col]));
}
