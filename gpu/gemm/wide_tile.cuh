// A tile with 64 rows of A for each warpgroup that multiplies, and its place in shared memory.
#pragma once

#include <numeric>
#include <type_traits>

#include "gemm/consume.cuh"
#include "gemm/feed.cuh"

constexpr int MOST_SHARED_BYTES = 227 * 1024;
constexpr int SCRATCH_BYTES = 4096; // for each consumer warp, to turn its sums into whole rows
constexpr int PIECE_COLS = 64;      // that pass through it at once

constexpr int OUTBOX_BYTES = 48;

// BY_ROW: each row of B has block scales.
template <int A_ROWS, int B_ROWS, bool BY_ROW = false>
struct WideTile {
    static_assert(!BY_ROW || B_ROWS == 128, "no more scales fit in shared memory");
    static constexpr int ROWS = A_ROWS, N = B_ROWS;
    static constexpr int CONSUMER_WARPS = ROWS / 16;
    static constexpr bool LOOKS_AHEAD = ROWS == 64;
    static constexpr int SUMS = N / 2;
    // So many columns share a block's scale, wherever the tile starts. In a tile of 128, half may be gates.
    static constexpr int SPAN = BY_ROW ? 1 : N == 64 ? 64 : N == 112 ? 16 : std::gcd(N / 2, SCALE_BLOCK);
    using Feed = ScaleFeed<ROWS, N, SPAN>;

    static constexpr int STAGE_BYTES = (ROWS + N) * STAGE_K_BYTES;
    static constexpr int EXTRA_BYTES = Ring::BARRIER_BYTES + Feed::FLOATS * sizeof(float); // of a stage
    static constexpr int OUTBOX_AT = CONSUMER_WARPS * SCRATCH_BYTES;
    static constexpr int BARRIERS_AT = OUTBOX_AT + OUTBOX_BYTES;
    static constexpr int SLOTS = (MOST_SHARED_BYTES - BARRIERS_AT) / (STAGE_BYTES + EXTRA_BYTES);
    static constexpr int SCALES_AT = BARRIERS_AT + SLOTS * Ring::BARRIER_BYTES;
    static constexpr int STAGES_AT = (BARRIERS_AT + SLOTS * EXTRA_BYTES + 1023) / 1024 * 1024;
    static constexpr int BYTES = STAGES_AT + SLOTS * STAGE_BYTES;

    uint32_t base;
    int warp;
    float *block_scales;
    int stages;
    int own_row; // the first of the thread's two
    Turns turns;
    bool is_half; // a tile of 256 leaves out its right half, which needs promotion

    // Of one chain.
    struct Products {
        static constexpr int SPANS = (N > 128 ? N / 2 : N) / SPAN;

        float values[2 * SPANS]; // by span and row

        __device__ __forceinline__ float of(int sum) const {
            return values[sum / (SPAN / 2) * 2 + sum / 2 % 2];
        }
    };

    struct SquareScales {
        float by_row[2], by_span[N / SPAN];

        __device__ __forceinline__ Products for_part(int part) const {
            Products made;
#pragma unroll
            for (int i = 0; i < 2 * Products::SPANS; i++)
                made.values[i] = __fmul_rn(by_row[i % 2], by_span[part * Products::SPANS + i / 2]);
            pin(made.values);
            return made;
        }
    };

    using Scales = std::conditional_t<BY_ROW, RowScales<32>, SquareScales>;

    static __device__ __forceinline__ int offset(int slot, bool of_b) {
        return STAGES_AT + slot * STAGE_BYTES + of_b * ROWS * STAGE_K_BYTES;
    }

    __device__ __forceinline__ uint32_t left(int slot) const {
        return tile_handle(base + offset(0, false) + warp / 4 * 64 * STAGE_K_BYTES) + slot * (STAGE_BYTES / 16);
    }

    __device__ __forceinline__ uint32_t right(int slot) const {
        return tile_handle(base + offset(0, true)) + slot * (STAGE_BYTES / 16);
    }

    __device__ __forceinline__ Scales scales(int slot) const {
        const float *from = block_scales + slot * Feed::FLOATS;
        if constexpr (BY_ROW) {
            return Scales(from + own_row, from + ROWS);
        } else {
            Scales made = {{from[own_row], from[own_row + 8]}};
#pragma unroll
            for (int i = 0; i < N / SPAN; i++)
                made.by_span[i] = from[ROWS + i];
            return made;
        }
    }

    // After each stage of one long chain. Near the end the second warpgroup lets the first get as far ahead as the
    // ring allows, so that each has the tensor cores while the other finishes its sums.
    __device__ __forceinline__ void stagger(int stages_left) const {
        if (ROWS == 64 || stages_left != (turns.enabled && stages > SLOTS ? turns.group * (SLOTS - 1) : -1))
            return;
        if (turns.group == 0)
            turns.pass();
        else
            turns.await();
    }

    // By a warpgroup whose rows all lie past the edge.
    __device__ __forceinline__ void skip(Ring &ring, int stages, bool every_lane) const {
#pragma unroll 1
        for (int stage = 0; stage < stages; stage++, ring.advance()) {
            ring.await_full();
            if (stage < stages - 1 || !ring.lends_last)
                ring.release(ring.slot, every_lane);
        }
    }
};
