// A thread block that holds 128 x 128 elements in registers. Each warp has 16 rows, and each thread 4 rows of 16.
#pragma once

#include "quant/variants.cuh"

constexpr int TILE = 128;
constexpr int TILE_LANES = TILE / UNIT;
constexpr int TILE_WARPS = THREADS / 32;

struct TileShare {
    int64_t tile_row, tile_col, row, col;
    int lane, warp;

    __device__ __forceinline__ explicit TileShare(const Grid &tiles) {
        uint2 place = tiles.place_of(blockIdx.x);
        lane = threadIdx.x % TILE_LANES;
        warp = threadIdx.x / 32;
        tile_row = static_cast<int64_t>(place.y) * TILE;
        tile_col = static_cast<int64_t>(place.x) * TILE;
        row = tile_row + threadIdx.x / TILE_LANES * DEPTH;
        col = tile_col + lane * UNIT;
    }
};

inline Grid lay_tiles(const Job &job) {
    return Grid(divide_up(job.rows, TILE), divide_up(job.cols, TILE));
}
