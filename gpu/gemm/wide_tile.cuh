// A tile of 128 rows, 64 for each of two warpgroups, and its place in shared memory.
#pragma once

#include <type_traits>

#include "gemm/consume.cuh"
#include "gemm/feed.cuh"

constexpr int WIDE_ROWS = 128;
constexpr int WIDE_CONSUMER_WARPS = 8;
constexpr int WIDE_THREADS = 32 * WIDE_CONSUMER_WARPS + 128;
constexpr int SCRATCH_BYTES = 4096; // for each consumer warp, to turn its sums into whole rows

// IN_TURNS: both warpgroups multiply every tile, so they can take turns. BY_ROW: each row of B has block scales.
template <int N, bool IN_TURNS, bool BY_ROW>
struct WideTile {
    static_assert(!BY_ROW || N == 128, "no more scales fit in shared memory");
    using Feed = ScaleFeed<WIDE_ROWS, BY_ROW ? N : 0>;
    static constexpr bool TAKES_TURNS = IN_TURNS;
    static constexpr int SUMS = N / 2;
    static constexpr int SLOTS = N == 256 ? 4 : 5;
    static constexpr int STAGE_BYTES = (WIDE_ROWS + N) * STAGE_K_BYTES;
    static constexpr int SCRATCH_AT = SLOTS * STAGE_BYTES;
    static constexpr int BARRIERS_AT = SCRATCH_AT + WIDE_CONSUMER_WARPS * SCRATCH_BYTES;
    static constexpr int EXTRAS_AT = BARRIERS_AT + SLOTS * Ring::BARRIER_BYTES;
    static constexpr int BYTES_WITH_SCALES = EXTRAS_AT + SLOTS * Feed::FLOATS * sizeof(float);

    uint32_t base;
    int warp;
    const float *block_scales;

    // Of a chain of 128 columns. In a tile of 128, its halves may be gates and ups.
    struct SquareScales {
        float by_half_and_row[2][2];

        __device__ __forceinline__ float of(int sum) const {
            return by_half_and_row[sum / 32][sum / 2 % 2];
        }
    };

    using Scales = std::conditional_t<BY_ROW, RowScales<32>, SquareScales>;

    static __device__ __forceinline__ int offset(int slot, bool of_b) {
        return slot * STAGE_BYTES + of_b * WIDE_ROWS * STAGE_K_BYTES;
    }

    __device__ __forceinline__ uint32_t left(int slot) const {
        return base + offset(slot, false) + warp / 4 * 64 * STAGE_K_BYTES;
    }

    __device__ __forceinline__ uint32_t right(int slot) const {
        return base + offset(slot, true);
    }

    __device__ __forceinline__ Scales scales(int slot, int part) const {
        const float *from = block_scales + slot * Feed::FLOATS;
        int row = 16 * warp + threadIdx.x % 32 / 4;
        if constexpr (BY_ROW) {
            return Scales(from + row, from + WIDE_ROWS);
        } else {
            Scales made;
#pragma unroll
            for (int i = 0; i < 4; i++)
                made.by_half_and_row[i / 2][i % 2] =
                    __fmul_rn(from[row + i % 2 * 8], from[WIDE_ROWS + (N == 128 ? i / 2 : part)]);
            return made;
        }
    }
};
