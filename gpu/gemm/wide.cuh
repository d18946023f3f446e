// Many rows of A: persistent blocks, in which one or two warpgroups multiply and the warps of another serve them.
#pragma once

#include "gemm/wide_feed.cuh"
#include "gemm/wide_outbox.cuh"
#include "gemm/wide_store.cuh"
#include "gemm/wide_swiglu.cuh"

template <class F, class Work = Idle>
__device__ __forceinline__ void sum_tile(const Job &job, const typename F::Tile &tile, Ring &ring,
                                         float (&total)[F::Tile::SUMS], Work meanwhile = {}) {
    if (F::EPILOGUES == Epilogues::GENERAL || F::PROMOTION != Promotion::NONE || !job.is_integer)
        return consume<F::PROMOTION>(tile, ring, tile.stages, kind_of(job.a, job.b), total, meanwhile);
    sum_integers(tile, ring, tile.stages, total, meanwhile);
    if (F::EPILOGUES == Epilogues::LINEAR) {
#pragma unroll
        for (float &sum : total)
            sum = __int2float_rn(__float_as_int(sum));
    }
}

template <class F>
__device__ __forceinline__ void multiply_linear(const Job &job, const WideMaps &maps, const Place &place,
                                                bool is_last, const typename F::Tile &tile, Ring &ring,
                                                Outbox<F> &outbox, uint8_t *scratch) {
    int row = place.row + 16 * tile.warp;
    float total[F::Tile::SUMS];
    sum_tile<F>(job, tile, ring, total, [&](int stages_left) {
        tile.stagger(stages_left);
        outbox.try_round(ring);
    });
    outbox.open(ring);
    const auto &epilogue = *reinterpret_cast<const typename Outbox<F>::Epilogue *>(scratch);
    bool by_map = outbox.takes(job, maps, place, row);
    if (is_last)
        outbox.await_warpgroup();
    if (is_last && by_map) {
        outbox.store_last(job, maps, place, epilogue, total);
    } else {
        epilogue.finish(job, total, outbox.rows);
        if (__builtin_expect(!by_map, 0))
            outbox.rows.store(place.product(job), row, place.col, scratch, outbox.pieces(place));
    }
    outbox.post(by_map && !is_last, ring);
}

template <class F>
__device__ __forceinline__ void multiply_general(const Job &job, const Place &place, int turn,
                                                 const typename F::Tile &tile, Ring &ring, uint8_t *scratch) {
    int row = place.row + 16 * tile.warp;
    float total[F::Tile::SUMS];
    sum_tile<F>(job, tile, ring, total);
    if (F::EPILOGUES == Epilogues::GENERAL && job.epilogue == QC_EPILOGUE_SWIGLU)
        store_swiglu(job, row, place.col, turn, total, *reinterpret_cast<SwigluScratch *>(scratch));
    else
        store_any<F::EXPERTS>(job, F::product(job, place), row, place.col, total, scratch);
    __syncwarp();
}

template <class F>
__device__ __forceinline__ void multiply_tiles(const Job &job, const WideMaps &maps, const Raster &raster,
                                               typename F::Tile tile, Ring &ring, uint8_t *scratch) {
    Outbox<F> outbox = {tile.base, tile.warp / 4, tile.warp};
    tile.own_row = remembered(16 * tile.warp + threadIdx.x % 32 / 4);
    ring.find_partner();
    tile.stages = uniform(stage_count(job, job.whole));
    await_start(ring.blocks);
    await_previous_kernel();
    const Turns turns = {tile.warp / 4, F::PROMOTION != Promotion::NONE && !F::Tile::LOOKS_AHEAD};
    turns.begin();
    typename F::Tour tour(job, raster);
    Place place;
    for (int turn = 0; tour.next(&place); turn++) {
        tile.is_half = place.is_half;
        tile.turns = {turns.group, !F::EXPERTS || place.end_row - place.row > 64};
        // SwiGLU's blocks trade values, so all their warps go through every tile.
        if (F::EXPERTS && place.end_row - place.row <= tile.warp / 4 * 64) {
            tile.skip(ring, tile.stages, F::SCALED);
            if constexpr (F::EPILOGUES == Epilogues::LINEAR) {
                outbox.open(ring);
                outbox.post(false, ring);
            }
        } else if constexpr (F::EPILOGUES == Epilogues::LINEAR) {
            multiply_linear<F>(job, maps, place, tour.is_surely_over(), tile, ring, outbox, scratch);
        } else {
            multiply_general<F>(job, place, turn, tile, ring, scratch);
        }
    }
    turns.end();
    outbox.flush(ring);
    if (F::EPILOGUES == Epilogues::LINEAR)
        await_stores_read();
}

template <class F>
__device__ __forceinline__ void multiply_wide(const Job &job, const WideMaps &maps, const Raster &raster) {
    using Tile = typename F::Tile;
    extern __shared__ __align__(1024) uint8_t shared[];
    int warp = warp_index();
    uint8_t *scratch = shared + warp * SCRATCH_BYTES;
    Tile tile = {uniform(shared_address(shared)), warp, reinterpret_cast<float *>(shared + Tile::SCALES_AT)};
    Ring ring = {tile.base + Tile::BARRIERS_AT, Tile::SLOTS, raster.cluster, Outbox<F>::BORROWS};
    // One election for all. After two in a row, ptxas takes every warp for divergent, and the loops get far slower.
    if (elect_one()) {
        if (warp == Tile::CONSUMER_WARPS) {
            prefetch_map(maps.b.map_for(job.whole.b.rows));
            prefetch_map(maps.a.map_for(job.whole.a.rows));
        } else if (warp < Tile::CONSUMER_WARPS) {
            if (warp == 0)
                ring.initialise(F::SCALED ? 33 : 1, Tile::CONSUMER_WARPS, F::SCALED);
            if (F::EPILOGUES == Epilogues::LINEAR && warp == 1)
                Outbox<F>{tile.base}.initialise();
            if (F::EPILOGUES == Epilogues::LINEAR && warp == 2 && maps.has_d)
                prefetch_map(maps.d);
            if (F::EPILOGUES == Epilogues::GENERAL && job.epilogue == QC_EPILOGUE_SWIGLU)
                reinterpret_cast<SwigluScratch *>(scratch)->initialise();
        }
    }
    arrive_at_start(ring.blocks);

    if (warp >= Tile::CONSUMER_WARPS) {
        if constexpr (F::TRADES_REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(F::FEEDER_REGISTERS));
        if (warp == Tile::CONSUMER_WARPS) {
            if (raster.shared == Shared::B)
                feed_tiles<F, Shared::B>(job, maps, raster, tile, ring);
            else if (raster.shared == Shared::A)
                feed_tiles<F, Shared::A>(job, maps, raster, tile, ring);
            else
                feed_tiles<F, Shared::NOTHING>(job, maps, raster, tile, ring);
        } else if (warp == Tile::CONSUMER_WARPS + 1 && F::SCALED) {
            feed_scales<F>(job, raster, tile, ring);
        } else if (int group = warp - Tile::CONSUMER_WARPS - 2;
                   F::EPILOGUES == Epilogues::LINEAR && group >= 0 && group < Outbox<F>::GROUPS) {
            Outbox<F>{tile.base, group}.store_tiles(job, maps, raster, ring, shared);
        }
    } else {
        if constexpr (F::TRADES_REGISTERS)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"((504 - F::FEEDER_REGISTERS) / 2));
        multiply_tiles<F>(job, maps, raster, tile, ring, scratch);
    }
}

template <class F>
__global__ void __launch_bounds__(F::THREADS, 1)
    wide_kernel(const __grid_constant__ Job job, const __grid_constant__ WideMaps maps,
                const __grid_constant__ Raster raster) {
    if (HAS_WGMMA)
        multiply_wide<F>(job, maps, raster);
}

template <class Tile, Epilogues EPILOGUES, class ScaledTile = Tile>
qc_status launch_tiles(const Job &job, const Target &target, qc_error *error) {
    WideMaps maps;
    Raster raster;
    RETURN_UNLESS_OK(prepare_wide(job, Tile::ROWS, Tile::N, target, &maps, &raster, error));
    auto launch = [&](auto form) {
        using F = decltype(form);
        static_assert(F::Tile::BYTES <= MOST_SHARED_BYTES);
        Grid grid = {dim3(raster.clusters * raster.cluster), F::THREADS, F::Tile::BYTES,
                     static_cast<unsigned>(raster.cluster)};
        return start(wide_kernel<F>, grid, target, error, job, maps, raster);
    };
    Promotion promotion = promotion_of(job);
    return promotion == Promotion::NONE  ? launch(WideForm<Tile, Promotion::NONE, EPILOGUES>())
           : promotion == Promotion::ADD ? launch(WideForm<Tile, Promotion::ADD, EPILOGUES>())
                                         : launch(WideForm<ScaledTile, Promotion::SCALE, EPILOGUES>());
}
