// Blocks of 16 to 128 rows and one column, alone or in the same pass as the rowwise blocks.
#include "quant/row_blocks.cuh"
#include "quant/tile.cuh"

// Halves the number of values that a lane holds, by trading half of them with the lane `distance` away.
template <int KEPT>
__device__ __forceinline__ void fold_with_lane(uint32_t *amax, int distance) {
    bool upper = threadIdx.x & distance;
#pragma unroll
    for (int i = 0; i < KEPT; i++) {
        uint32_t received = __shfl_xor_sync(~0U, upper ? amax[i] : amax[KEPT + i], distance);
        amax[i] = max(upper ? amax[KEPT + i] : amax[i], received);
    }
}

// How far the scale of each block in a tile's column lies from that of its first.
struct BlockSteps {
    int64_t of[TILE_WARPS];
};

template <class V>
__global__ void __launch_bounds__(THREADS)
    column_blocks_kernel(const __grid_constant__ Job job, Grid tiles, ScaleSteps steps,
                         const __grid_constant__ BlockSteps block_steps) {
    // Indexed [quarter of a unit][lane], so that a warp's 16-byte accesses fall in distinct banks.
    __shared__ uint4 warp_amax[TILE_WARPS][4][TILE_LANES];
    __shared__ float4 factors[TILE_WARPS][4][TILE_LANES];
    bool both = !job.first.columnwise;
    const Quantized &out = both ? job.second : job.first;
    TileShare share(tiles);
    typename V::Unit units[DEPTH];
    int room = room_below(job, share.row, job.rows, share.col, DEPTH);
    await_operands(job);
    int live = load_units<!V::GENERAL>(job, share.row, 1, room, share.col, units);
    GlobalScale global = load_global_scale<V::FAMILY>(job.scaling);

    uint32_t amax[UNIT];
    V::Unit::column_amax(units, job.source, job.scaling.skip_nan, amax);
    fold_with_lane<8>(amax, 16);
    fold_with_lane<4>(amax, 8);
    warp_amax[share.warp][threadIdx.x % 32 / 8][share.lane] = {amax[0], amax[1], amax[2], amax[3]};
    __syncthreads();

    int warp_shift = V::block_shift(out.height) - 4;
    int slot = threadIdx.x % TILE;
    int64_t col = share.tile_col + (slot / 4 % TILE_LANES) * UNIT + slot / 32 * 4 + slot % 4;
    int64_t first_block = share.tile_row >> (warp_shift + 4);
    int64_t first_scale = out.map.offset(col, first_block);
    int live_blocks =
        col < job.cols ? static_cast<int>(min(out.height.count - first_block, int64_t{TILE_WARPS})) : 0;
#pragma unroll
    for (int pass = 0; pass < TILE_WARPS / (THREADS / TILE); pass++) {
        int block = pass * (THREADS / TILE) + threadIdx.x / TILE % (THREADS / TILE);
        if (block >= TILE_WARPS >> warp_shift)
            break;
        uint32_t block_amax = 0;
        for (int warp = 0; warp < 1 << warp_shift; warp++)
            block_amax =
                max(block_amax, reinterpret_cast<uint32_t *>(warp_amax[(block << warp_shift) + warp])[slot]);
        Scale scale = scale_of_amax<V::FAMILY, V::GENERAL>(job.scaling, global, block_amax);
        reinterpret_cast<float *>(factors[block])[slot] = scale.factor;
        if (block < live_blocks)
            store_scale<V::FAMILY>(out, first_scale + block_steps.of[block], scale.stored);
    }
    if (both)
        quantize_rows<V>(job, global, share.row, 1, steps, share.col, units, live);
    __syncthreads();

    float4 mine[4];
#pragma unroll
    for (int quarter = 0; quarter < 4; quarter++)
        mine[quarter] = factors[share.warp >> warp_shift][quarter][share.lane];
    auto factor_at = [&](int i) {
        float4 four = mine[i / 4];
        return i % 4 == 0 ? four.x : i % 4 == 1 ? four.y : i % 4 == 2 ? four.z : four.w;
    };
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (d < live)
            emit_unit<V::ENCODER>(job, out.codes, share.row + d, share.col, units[d], factor_at);
    zero_padding(job.first);
    zero_padding(job.second);
}

cudaError_t launch_column_blocks(const Job &job, cudaStream_t stream) {
    Grid tiles = lay_tiles(job);
    BlockSteps block_steps;
    for (int block = 0; block < TILE_WARPS; block++)
        block_steps.of[block] = (job.first.columnwise ? job.first : job.second).map.col_offset(block);
    return with_variant<true>(job, [&](auto variant) {
        return launch(column_blocks_kernel<decltype(variant)>, tiles.count, THREADS, stream, true, job, tiles,
                      scale_steps(job.first.map, 1), block_steps);
    });
}
