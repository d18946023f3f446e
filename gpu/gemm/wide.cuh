// Many rows of A: persistent blocks, in which one or two warpgroups multiply and two warps feed them.
#pragma once

#include "gemm/wide_feed.cuh"
#include "gemm/wide_linear.cuh"
#include "gemm/wide_store.cuh"
#include "gemm/wide_swiglu.cuh"

template <class F>
__device__ __forceinline__ void sum_tile(const Job &job, const typename F::Tile &tile, Ring &ring,
                                         float (&total)[F::Tile::SUMS]) {
    int stages = stage_count(job, job.whole);
    if (F::EPILOGUES == Epilogues::GENERAL || F::PROMOTION != Promotion::NONE || !job.is_integer)
        return consume<F::PROMOTION>(tile, ring, stages, kind_of(job.a, job.b), total);
    sum_integers(tile, ring, stages, total);
    if (F::EPILOGUES == Epilogues::LINEAR) {
#pragma unroll
        for (float &sum : total)
            sum = __int2float_rn(__float_as_int(sum));
    }
}

template <class F>
__device__ __forceinline__ void multiply_tiles(const Job &job, const WideMaps &maps, const Raster &raster,
                                               typename F::Tile tile, Ring &ring, uint8_t *scratch) {
    using Tile = typename F::Tile;
    const Turns turns = {tile.warp / 4, F::PROMOTION != Promotion::NONE && Tile::ROWS > 64};
    turns.begin();
    await_start();
    await_previous_kernel();
    typename F::Tour tour(job, raster);
    Place place;
    for (int turn = 0; tour.next(&place); turn++) {
        // SwiGLU's blocks trade values, so all their warps go through every tile.
        int live_rows = F::EXPERTS ? uniform(place.end_row - place.row) : Tile::ROWS;
        if (live_rows <= tile.warp / 4 * 64) {
            tile.skip(ring, stage_count(job, job.whole), F::SCALED);
            continue;
        }
        tile.turns = {turns.group, turns.enabled && live_rows > 64};
        tile.is_half = F::HALVES && uniform(place.is_half);
        int row = place.row + 16 * tile.warp;
        float total[Tile::SUMS] = {};
        if constexpr (F::EPILOGUES == Epilogues::LINEAR) {
            LinearEpilogue<Tile::N, !F::SCALED> epilogue(job, place.product(job), row, place.col);
            sum_tile<F>(job, tile, ring, total);
            bool by_map = maps.has_d && (row + 16 <= place.end_row || !job.experts.count);
            epilogue.store(job, place.product(job), by_map ? &maps.d : nullptr, total, scratch, tile.is_half);
        } else {
            sum_tile<F>(job, tile, ring, total);
            if (F::EPILOGUES == Epilogues::GENERAL && job.epilogue == QC_EPILOGUE_SWIGLU)
                store_swiglu(job, row, place.col, turn, total, *reinterpret_cast<SwigluScratch *>(scratch));
            else
                store_any<F::EXPERTS>(job, F::product(job, place), row, place.col, total, scratch);
            __syncwarp();
        }
    }
    turns.end();
    await_stores_read<0>();
}

template <class F>
__device__ __forceinline__ void multiply_wide(const Job &job, const WideMaps &maps, const Raster &raster) {
    using Tile = typename F::Tile;
    extern __shared__ __align__(1024) uint8_t shared[];
    int warp = warp_index();
    uint8_t *scratch = shared + warp * SCRATCH_BYTES;
    Tile tile = {uniform(shared_address(shared)), warp, reinterpret_cast<float *>(shared + Tile::SCALES_AT)};
    Ring ring = {tile.base + Tile::BARRIERS_AT, Tile::SLOTS, raster.cluster};
    if (warp == Tile::CONSUMER_WARPS && elect_one()) {
        prefetch_map(maps.b.map_for(job.whole.b.rows));
        prefetch_map(maps.a.map_for(job.whole.a.rows));
    } else if (warp < Tile::CONSUMER_WARPS && elect_one()) {
        if (warp == 0)
            ring.initialise(F::SCALED ? 33 : 1, Tile::CONSUMER_WARPS, F::SCALED);
        if (F::EPILOGUES == Epilogues::LINEAR && warp == 1 && maps.has_d)
            prefetch_map(maps.d);
        if (F::EPILOGUES == Epilogues::GENERAL && job.epilogue == QC_EPILOGUE_SWIGLU)
            reinterpret_cast<SwigluScratch *>(scratch)->initialise();
    }
    arrive_at_start();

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
