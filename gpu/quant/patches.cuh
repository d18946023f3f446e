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

// A thread block covers a patch of the tensor: 2^lane_shift threads across and `row_step` down, `depth` times over.
struct Patches {
    int lane_shift, row_step, depth;
    Grid grid;

    int threads() const {
        return row_step << lane_shift;
    }
};

// A small job takes as long as one thread does. So threads get less work, while a large GPU can still hold them all
// at once.
inline int depth_for(int64_t units, int deepest) {
    constexpr int64_t HALF_OF_A_GPU = 64 * 1024;
    int depth = deepest;
    while (depth > 1 && units / depth < HALF_OF_A_GPU)
        depth /= 2;
    return depth;
}

inline bool nearly_fills(int64_t units, int lanes) {
    return pad_to(units, lanes) <= units + units / 12;
}

// The widest patch, up to 2^widest_shift threads, that leaves few of them past the last column.
inline Patches lay_patches(int64_t rows, int64_t units, int narrowest_shift, int widest_shift, int depth,
                           int threads = THREADS) {
    int shift = max(min(widest_shift, exact_log2(threads)), narrowest_shift);
    while (shift > narrowest_shift && !nearly_fills(units, 1 << shift))
        shift--;
    int row_step = threads >> shift;
    return {shift, row_step, depth, Grid(divide_up(rows, row_step * depth), divide_up(units, 1 << shift))};
}

// The same, with shallower and smaller thread blocks for a small job, so that it reaches every multiprocessor.
inline Patches spread_patches(int64_t rows, int64_t units, int narrowest_shift, int widest_shift,
                              int deepest = DEPTH, int most_threads = THREADS) {
    int depth = depth_for(rows * units, deepest);
    return lay_patches(rows, units, narrowest_shift, widest_shift, depth, depth < deepest ? 128 : most_threads);
}

// How far below `row` a thread's rows may lie: 0 if it has none.
__device__ __forceinline__ int room_below(const Job &job, int64_t row, int64_t end_row, int64_t col, int most) {
    return static_cast<int>(max(min(end_row - row, int64_t{most}), 0L)) * (col < job.cols);
}

// A thread's share: units at one column, in rows that lie `row_step` apart.
struct Share {
    int64_t row, col;
    int row_step;

    __device__ __forceinline__ Share(const Patches &patches, uint32_t patch, int unit = UNIT) {
        uint2 place = patches.grid.place_of(patch);
        uint32_t lane = threadIdx.x & ((1U << patches.lane_shift) - 1);
        row_step = patches.row_step;
        row = static_cast<uint64_t>(place.y) * static_cast<uint32_t>(row_step * patches.depth) +
              (threadIdx.x % THREADS >> patches.lane_shift);
        col = ((static_cast<int64_t>(place.x) << patches.lane_shift) + lane) * unit;
    }

    __device__ __forceinline__ int room(const Job &job, const Patches &patches, int64_t end_row) const {
        return room_below(job, row, end_row, col, patches.depth * row_step);
    }

    __device__ __forceinline__ int64_t row_at(int d) const {
        return row + d * row_step;
    }
};

// Loads a thread's units, and returns how many of them lie inside the tensor.
template <bool WHOLE, class Unit>
__device__ __forceinline__ int load_units(const Job &job, int64_t row, int row_step, int room, int64_t col,
                                          Unit *units) {
    int live = 0;
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (d * row_step < room) {
            units[d].template load<WHOLE>(job.source, row + d * row_step, col, job.cols);
            live = d + 1;
        }
    return live;
}
