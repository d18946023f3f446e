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

// The host cannot fit the tile to the experts' rows, which it does not know. With HALVES, their last wave is
// therefore cut into half tiles if that leaves no block with two.
// A whole warp takes it.
template <int ROWS, bool EXPERTS, bool HALVES>
struct Tour {
    const Job &job;
    const Raster &raster;
    int down;
    int top = 0;     // of the band
    uint32_t within; // the next tile, from the band's first

    __device__ __forceinline__ Tour(const Job &job, const Raster &raster)
        : job(job), raster(raster), down(raster.down), within(blockIdx.x >> (raster.cluster - 1)) {
        if (EXPERTS && job.experts.count) {
            await_previous_kernel();
            down = uniform(job.experts.list->count);
        }
    }

    // From the next one on; not above 0 after the last.
    __device__ __forceinline__ int64_t tiles_left() const {
        return int64_t{down - top} * raster.across - within;
    }

    __device__ __forceinline__ bool next(Place *place) {
        bool is_half = HALVES && job.experts.count && 2 * (tiles_left() + blockIdx.x) <= raster.clusters;
        if (is_half)
            within -= (blockIdx.x + 1) / 2; // blocks 2i and 2i + 1 take the wave's tile i
        if (tiles_left() <= 0)
            return false;
        while (within >= raster.band * raster.across) {
            within -= raster.band * raster.across;
            top += raster.band;
        }
        uint32_t height = min(raster.band, static_cast<uint32_t>(down - top));
        int across = within / height;
        int row = top + within - across * height;
        int rank = blockIdx.x % 2;
        within += raster.clusters;
        *place = {(raster.shared == Shared::B ? 2 * row + rank : row) * ROWS, job.whole.a.rows,
                  (raster.shared == Shared::A ? 2 * across + rank : across) * raster.tile_cols};
        if (EXPERTS && job.experts.count) {
            ExpertRun run = job.experts.list->runs()[row];
            *place = {run.first, run.end, place->col + (is_half ? rank * raster.second_half : 0), run.expert,
                      is_half};
        }
        return true;
    }
};
