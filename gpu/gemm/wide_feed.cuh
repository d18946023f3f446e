// The two warps that feed a wide kernel: one with its tiles, and one with their block scales.
#pragma once

#include "gemm/wide_form.cuh"

// What a block loads of one factor into each stage: its whole tile, or one half for both blocks of a pair.
struct Cargo {
    const CUtensorMap *map;
    int row;
    int offset;   // within the tile
    int bytes;    // that this block loads
    int arriving; // from both

    // `end` is where the rows of this expert end, or those of the whole factor.
    __device__ __forceinline__ Cargo(const Boxes &boxes, int first, int second, int end, bool shared) {
        bool takes_second = shared && blockIdx.x % 2;
        int other = takes_second ? first : second;
        row = takes_second ? second : first;
        map = &boxes.map_for(end - row);
        offset = takes_second ? boxes.box_rows * STAGE_K_BYTES : 0;
        bytes = boxes.bytes_for(end - row);
        arriving = bytes + (shared ? boxes.bytes_for(end - other) : 0);
    }

    template <bool SHARED>
    __device__ __forceinline__ void load(int stage, uint32_t to, uint32_t barrier, uint64_t policy = 0) const {
        if (bytes > 0)
            load_box<SHARED>(*map, stage, row, to + offset, barrier, policy);
    }
};

// While the experts' list is still being made: the block's first tile, if every expert turns out to have one run.
__device__ __forceinline__ void prefetch_likely_tile(const Job &job, const Boxes &b, const Raster &raster,
                                                     int stages) {
    uint32_t height = min(raster.band, static_cast<uint32_t>(job.experts.count));
    int col = blockIdx.x / height * raster.tile_cols;
    if (col < job.whole.n)
        prefetch_stages(b.map_for(job.whole.n - col), 0, stages, blockIdx.x % height * job.whole.n + col);
}

template <class F, Shared SHARED>
__device__ __forceinline__ void feed_tiles(const Job &job, const WideMaps &maps, const Raster &raster,
                                           const typename F::Tile &tile, Ring &ring) {
    using Tile = typename F::Tile;
    int stages = stage_count(job, job.whole);
    int b_rows = job.experts.count ? job.whole.n : job.whole.b.rows;
    bool has_ups = F::EPILOGUES == Epilogues::GENERAL && SHARED != Shared::B && job.epilogue == QC_EPILOGUE_SWIGLU;
    uint64_t b_policy = cache_policy(raster.reads_b_once);
    int prefetched_stages = min(stages, raster.prefetched_stages);
    if (F::EXPERTS && SHARED == Shared::NOTHING && job.experts.count)
        prefetch_likely_tile(job, maps.b, raster, prefetched_stages);
    typename F::Tour tour(job, raster);
    bool first = true;
    for (Place place; tour.next(&place); first = false) {
        int top = place.expert * b_rows;
        int b_row = top + place.col;
        Cargo a(maps.a, place.row, place.row + Tile::ROWS / 2, place.end_row, SHARED == Shared::A);
        Cargo b(maps.b, b_row, b_row + raster.second_half,
                place.is_half ? min(top + b_rows, b_row + Tile::N / 2) : top + b_rows, SHARED == Shared::B);
        int bytes = a.arriving + b.arriving * (has_ups ? 2 : 1);
        int last_call = tour.is_surely_over() ? max(0, stages - STAGES_OF_NOTICE) : -1;
        if (first) {
            if (!job.experts.count && b.bytes > 0)
                prefetch_stages(*b.map, 0, prefetched_stages, b.row);
            await_start(ring.blocks);
            await_previous_kernel();
        }
#pragma unroll 1
        for (int stage = 0; stage < stages; stage++, ring.advance()) {
            ring.await_empty();
            if (elect_one()) {
                if (stage == last_call)
                    let_next_kernel_start();
                ring.arrive_expecting(bytes);
                uint32_t to = tile.base + Tile::offset(ring.slot, true);
                b.load<SHARED == Shared::B>(stage, to, ring.full(), b_policy);
                if (has_ups)
                    load_box(*b.map, stage, b_row + raster.second_half, to + b.bytes, ring.full(), b_policy);
                a.load<SHARED == Shared::A>(stage, tile.base + Tile::offset(ring.slot, false), ring.full());
            }
            __syncwarp();
        }
    }
    if (SHARED != Shared::NOTHING && !first)
        ring.drain();
}

template <class F>
__device__ __forceinline__ void feed_scales(const Job &job, const Raster &raster, const typename F::Tile &tile,
                                            Ring &ring) {
    using Feed = typename F::Tile::Feed;
    typename F::Tour tour(job, raster);
    bool first = true;
    for (Place place; tour.next(&place); first = false) {
        Feed feed(job, F::product(job, place), place.row, place.col, place.col + raster.second_half);
        if (first) {
            await_start(ring.blocks);
            await_previous_kernel();
        }
        feed.fill(job, ring, stage_count(job, job.whole), tile.block_scales);
    }
    Feed::end();
}
