// Which tiles a persistent block takes, and in which order.
#pragma once

#include "common/overlap.cuh"
#include "gemm/job.cuh"
#include "gemm/ring.cuh"

// The factor of which two neighbouring blocks, a cluster, each load half for both.
enum class Shared {
    NOTHING,
    A,
    B
};

// Clusters go down a band of rows before they move right, so that those at work share their operands in L2.
struct Raster {
    Shared shared;
    int cluster, clusters;
    int down, across; // in tiles of a cluster; with experts, their list says how many lie down
    uint32_t band;
    int tile_cols;         // of the output, for a block
    int second_half;       // how far the second half of a block's rows of B lies from the first
    int prefetched_stages; // of B, while the kernel before ends
    bool reads_b_once;
};

struct Place {
    int row, end_row, col;
    int expert;
    bool is_half; // only the left half of a tile's columns

    // The call as this tile sees it. Rows of A keep their numbers, and B's data stay where they are.
    __device__ __forceinline__ Product product(const Job &job) const {
        Product p = job.whole;
        p.a.rows = end_row;
        p.b.rows = p.n;
        p.b.scales += expert * job.experts.b_scale_bytes;
        p.bias += int64_t{expert} * p.n * (job.bias_type == Type::F32 ? 4 : 2);
        return p;
    }
};

// A whole warp takes it. Its lanes work out 32 tiles at once, so that little lies between one tile and the next.
// The host cannot fit the tile to the experts' rows, which it does not know. With HALVES, their last wave is
// therefore cut into half tiles if that leaves no block with two.
template <int ROWS, bool EXPERTS, bool HALVES>
struct Tour {
    const Job &job;
    const Raster &raster;
    int turn = 0;
    uint32_t ahead = 0; // a bit for each planned tile that is still to come
    Place planned = {};

    __device__ __forceinline__ Tour(const Job &job, const Raster &raster) : job(job), raster(raster) {
        if (EXPERTS && job.experts.count)
            await_previous_kernel();
    }

    __device__ __forceinline__ bool next(Place *place) {
        if (turn % 32 == 0)
            ahead = __ballot_sync(~0U, plan(turn + threadIdx.x % 32));
        if (!ahead)
            return false;
        auto take = [&](int value) { return __shfl_sync(~0U, value, turn % 32); };
        *place = {take(planned.row), EXPERTS ? take(planned.end_row) : job.whole.a.rows, take(planned.col),
                  EXPERTS ? take(planned.expert) : 0, HALVES && take(planned.is_half)};
        ahead >>= 1;
        turn++;
        return true;
    }

    __device__ __forceinline__ bool is_surely_over() const {
        return !ahead && turn % 32;
    }

  private:
    // Every tile has outputs of its own, so memory bounds their number far below 2^32.
    __device__ __forceinline__ bool plan(uint32_t wave) {
        bool experts = EXPERTS && job.experts.count;
        uint32_t down = experts ? job.experts.list->count : raster.down;
        uint32_t tiles = down * raster.across;
        uint32_t first = wave * raster.clusters;
        bool is_half = HALVES && experts && tiles - first <= raster.clusters / 2U;
        uint32_t index = first + (blockIdx.x >> (is_half ? 1 : raster.cluster - 1));
        bool exists = index < tiles;
        index = exists ? index : 0; // no branch, after which the compiler would doubt that the lanes are together
        uint32_t top = index / (raster.band * raster.across) * raster.band;
        uint32_t within = index - top * raster.across;
        uint32_t height = max(min(raster.band, down - top), 1U);
        int across = within / height;
        int row = top + within - across * height;
        int rank = blockIdx.x % 2;
        planned = {(raster.shared == Shared::B ? 2 * row + rank : row) * ROWS, job.whole.a.rows,
                   (raster.shared == Shared::A ? 2 * across + rank : across) * raster.tile_cols};
        if (experts) {
            ExpertRun run = exists ? job.experts.list->runs()[row] : ExpertRun{};
            planned = {run.first, run.end, planned.col + (is_half ? rank * raster.second_half : 0), run.expert,
                       is_half};
        }
        return exists;
    }
};
