// Square blocks from 16x16 to 128x128. Both directions get the same codes, and differ in where the scales lie.
#include "quant/tile.cuh"

template <Family FAMILY>
__device__ __forceinline__ void store_square_scale(const Job &job, const Quantized &out, const TileShare &share,
                                                   int live, uint32_t stored) {
    int shift = out.width.shift;
    bool first_row = (share.row & (out.height.size - 1)) == 0;
    bool first_col = (share.col & (out.width.size - 1)) == 0;
    int64_t r = out.columnwise ? share.col : share.row;
    int64_t c = (out.columnwise ? share.row : share.col) >> shift;
    int copies = first_row && first_col && live > 0;
    if (out.repeated && out.columnwise)
        copies =
            first_row && live > 0 ? static_cast<int>(min(job.cols - share.col, static_cast<int64_t>(UNIT))) : 0;
    else if (out.repeated)
        copies = first_col ? live : 0;
    else
        r >>= shift;
    for (int i = 0; i < copies; i++)
        store_scale<FAMILY>(out, out.map.offset(r + i, c), stored);
}

template <class V>
__global__ void __launch_bounds__(THREADS) square_blocks_kernel(const __grid_constant__ Job job, Grid tiles) {
    __shared__ uint32_t warp_amax[TILE_WARPS][TILE_LANES];
    TileShare share(tiles);
    typename V::Unit units[DEPTH];
    int room = room_below(job, share.row, job.rows, share.col, DEPTH);
    await_operands(job);
    int live = load_units<!V::GENERAL>(job, share.row, 1, room, share.col, units);
    GlobalScale global = load_global_scale<V::FAMILY>(job.scaling);

    uint32_t amax = 0;
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        amax = max(amax, units[d].amax(job.source, job.scaling.skip_nan));
    int span_shift = V::block_shift(job.first.width) - 4; // a block spans this many lanes, and as many warps
    amax = max_over_lanes(amax, span_shift);
    amax = max(amax, __shfl_xor_sync(~0U, amax, 8));
    amax = max(amax, __shfl_xor_sync(~0U, amax, 16));
    if (span_shift > 0) {
        if (threadIdx.x % 32 < TILE_LANES)
            warp_amax[share.warp][share.lane] = amax;
        __syncthreads();
        for (int other = 1; other < 1 << span_shift; other++)
            amax = max(amax, warp_amax[share.warp ^ other][share.lane]);
    }

    Scale scale = scale_of_amax<V::FAMILY, V::GENERAL>(job.scaling, global, amax);
    bool both = job.second.codes.data != nullptr;
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (d < live) {
            uint4 codes = scale_and_encode<V::ENCODER>(job, share.row + d, share.col, units[d],
                                                       [&](int) { return scale.factor; });
            store_codes<V::ENCODER>(job, job.first.codes, share.row + d, share.col, codes);
            if (both)
                store_codes<V::ENCODER>(job, job.second.codes, share.row + d, share.col, codes);
        }
    store_square_scale<V::FAMILY>(job, job.first, share, live, scale.stored);
    if (both)
        store_square_scale<V::FAMILY>(job, job.second, share, live, scale.stored);
    zero_padding(job.first);
    zero_padding(job.second);
}

cudaError_t launch_square_blocks(const Job &job, cudaStream_t stream) {
    Grid tiles = lay_tiles(job);
    return with_variant<true>(job, [&](auto variant) {
        return launch(square_blocks_kernel<decltype(variant)>, tiles.count, THREADS, stream, true, job, tiles);
    });
}
