// Laying a kernel's threads over the tensor.
#pragma once

#include "quant/job.cuh"

// Numbers the thread blocks row by row. Multiplying by a reciprocal gets each block's loads out sooner than
// dividing.
struct Grid {
    uint32_t across, count;
    uint64_t reciprocal;

    Grid(int64_t blocks_down, int64_t blocks_across)
        : across(static_cast<uint32_t>(blocks_across)), count(static_cast<uint32_t>(blocks_down * blocks_across)),
          reciprocal(UINT64_MAX / max(across, 1U)) {
    }

    __device__ __forceinline__ uint2 place_of(uint32_t block) const {
        auto down = static_cast<uint32_t>(__umul64hi(block + 1, reciprocal));
        return {block - down * across, down};
    }
};

// A thread block covers a patch of the tensor: 2^lane_shift threads across, and the rest down, `depth` times over.
struct Patches {
    int lane_shift;
    Grid grid;
};

inline bool nearly_fills(int64_t units, int lanes) {
    return pad_to(units, lanes) <= units + units / 12;
}

// The widest patch, up to 2^widest_shift threads, that leaves few of them past the last column.
inline Patches lay_patches(int64_t rows, int64_t units, int narrowest_shift, int widest_shift, int depth = DEPTH) {
    int shift = max(widest_shift, narrowest_shift);
    while (shift > narrowest_shift && !nearly_fills(units, 1 << shift))
        shift--;
    return {shift, Grid(divide_up(rows, (THREADS >> shift) * depth), divide_up(units, 1 << shift))};
}

// A thread's share: units at one column, in rows that lie `row_step` apart.
struct Share {
    int64_t row, col;
    int row_step;

    __device__ __forceinline__ Share(const Patches &patches, uint32_t patch, int depth = DEPTH, int unit = UNIT) {
        uint2 place = patches.grid.place_of(patch);
        uint32_t lane = threadIdx.x & ((1U << patches.lane_shift) - 1);
        row_step = THREADS >> patches.lane_shift;
        row = static_cast<int64_t>(place.y) * (row_step * depth) + (threadIdx.x % THREADS >> patches.lane_shift);
        col = ((static_cast<int64_t>(place.x) << patches.lane_shift) + lane) * unit;
    }

    __device__ __forceinline__ int64_t row_at(int d) const {
        return row + d * row_step;
    }
};

// Loads a thread's DEPTH units, and returns how many of them lie inside the tensor.
template <bool WHOLE, class Unit>
__device__ __forceinline__ int load_units(const Job &job, int64_t row, int row_step, int64_t end_row, int64_t col,
                                          Unit *units) {
    int live = 0;
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (col < job.cols && row + d * row_step < end_row) {
            units[d].template load<WHOLE>(job.source, row + d * row_step, col, job.cols);
            live = d + 1;
        }
    return live;
}
