// Many rows of A: persistent blocks, each with two warpgroups that multiply and one that feeds them by TMA.
// The two blocks of a cluster take neighbouring tiles, and each loads half of the factor that they share.
#include <algorithm>

#include "gemm/kernels.cuh"
#include "gemm/wide_store.cuh"
#include "gemm/wide_swiglu.cuh"

namespace {
enum class Shared {
    NOTHING,
    A, // the two halves of a SwiGLU block
    B
};

// Clusters go down a band of rows before they move right, so that those at work share their operands in L2.
struct Raster {
    Shared shared;
    int cluster;
    int down, across; // in tiles of a cluster
    int band;
    int tile_cols;   // of the output, for a cluster
    int second_half; // how far the second box of B lies from the first

    __device__ __forceinline__ bool locate(uint32_t turn, int *row, int *col) const {
        uint32_t tile = turn * (gridDim.x / cluster) + blockIdx.x / cluster;
        if (tile >= static_cast<uint32_t>(down * across))
            return false;
        uint32_t top = tile / (band * across) * band;
        uint32_t height = min(band, down - top);
        uint32_t within = tile - top * across;
        uint32_t rank = blockIdx.x % 2;
        *row = (top + within % height) * WIDE_ROWS;
        *col = within / height * tile_cols;
        if (shared == Shared::B)
            *row = 2 * *row + rank * WIDE_ROWS;
        if (shared == Shared::A)
            *col += rank * tile_cols / 2;
        return true;
    }
};

struct Maps {
    Boxes a, b; // each is half of a tile
    CUtensorMap d;
    bool has_d;
};

// Of a shared factor, a block loads one half for both.
__device__ __forceinline__ void load_halves(const Boxes &boxes, int stage, int row, int distance, bool shared,
                                            uint32_t to, uint32_t barrier) {
#pragma unroll
    for (int half = 0; half < 2; half++, row += distance, to += boxes.box_rows * STAGE_K_BYTES) {
        if (row < boxes.rows && !shared)
            load_box(boxes.map_at(row), stage, row, to, barrier);
        else if (row < boxes.rows && half == blockIdx.x % 2)
            load_box_for_pair(boxes.map_at(row), stage, row, to, barrier);
    }
}

template <class Tile>
__device__ __forceinline__ void feed_tile(const Maps &maps, const Raster &raster, const Tile &tile, Ring &ring,
                                          int stages, int row, int col) {
    int bytes = maps.a.bytes_at(row) + maps.a.bytes_at(row + WIDE_ROWS / 2) + maps.b.bytes_at(col) +
                maps.b.bytes_at(col + raster.second_half);
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++, ring.advance()) {
        ring.await_empty();
        ring.arrive_expecting(bytes);
        load_halves(maps.b, stage, col, raster.second_half, raster.shared == Shared::B, tile.right(ring.slot),
                    ring.full());
        load_halves(maps.a, stage, row, WIDE_ROWS / 2, raster.shared == Shared::A,
                    tile.base + Tile::offset(ring.slot, false), ring.full());
    }
}

template <int N, Promotion PROMOTION, bool EXTENDED>
__device__ __forceinline__ void multiply_wide(const Job &job, const Maps &maps, const Raster &raster) {
    constexpr bool SCALED = PROMOTION == Promotion::SCALE;
    using Tile = WideTile<N, true, SCALED && EXTENDED>;
    extern __shared__ __align__(1024) uint8_t shared[];
    auto *block_scales = reinterpret_cast<float *>(shared + Tile::EXTRAS_AT);
    int warp = warp_index();
    uint8_t *scratch = shared + Tile::SCRATCH_AT + warp * SCRATCH_BYTES;
    Tile tile = {shared_address(shared), warp, block_scales};
    Ring ring = {tile.base + Tile::BARRIERS_AT, Tile::SLOTS, raster.cluster};
    int stages = stage_count(job, job.whole);
    if (warp == WIDE_CONSUMER_WARPS && elect_one()) {
        prefetch_map(maps.a.map_at(0));
        prefetch_map(maps.b.map_at(0));
        ring.initialise(SCALED ? 33 : 1, WIDE_CONSUMER_WARPS, SCALED);
    } else if (warp < WIDE_CONSUMER_WARPS && raster.shared == Shared::A && elect_one()) {
        reinterpret_cast<SwigluScratch *>(scratch)->initialise();
    }
    __syncthreads();
    if (raster.cluster > 1)
        meet_cluster();
    await_previous_kernel();
    let_next_kernel_start();

    int row;
    int col;
    if (warp >= WIDE_CONSUMER_WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(SCALED && EXTENDED ? 56 : 40));
        if (warp == WIDE_CONSUMER_WARPS && elect_one()) {
            for (int turn = 0; raster.locate(turn, &row, &col); turn++)
                feed_tile(maps, raster, tile, ring, stages, row, col);
        } else if (warp == WIDE_CONSUMER_WARPS + 1 && SCALED) {
            for (int turn = 0; raster.locate(turn, &row, &col); turn++)
                typename Tile::Feed(job, job.whole, row, col, col + raster.second_half)
                    .fill(job, ring, 0, stages, block_scales);
        }
        __syncwarp();
        if (raster.cluster > 1)
            meet_cluster();
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(SCALED && EXTENDED ? 224 : 232));
        float scale = SCALED ? 1 : first_scale(job, job.whole);
        for (int turn = 0; raster.locate(turn, &row, &col); turn++) {
            float total[Tile::SUMS] = {};
            if (EXTENDED && PROMOTION == Promotion::NONE && job.is_integer)
                sum_integers(tile, ring, stages, total);
            else
                consume<PROMOTION>(tile, ring, stages, kind_of(job.a, job.b), total);
            row += 16 * warp;
            if (maps.has_d)
                send_scaled_bf16(maps.d, row, col, scale, total, scratch);
            else if (!EXTENDED && job.epilogue == QC_EPILOGUE_SWIGLU)
                store_swiglu(job, row, col, turn, total, *reinterpret_cast<SwigluScratch *>(scratch));
            else
                store_any<EXTENDED>(job, job.whole, row, col, total, scratch);
        }
        await_stores_read<0>();
        __syncwarp();
        if (raster.cluster > 1)
            meet_cluster();
    }
}

template <int N, Promotion PROMOTION, bool EXTENDED>
__global__ void __launch_bounds__(WIDE_THREADS, 1)
    wide_kernel(const __grid_constant__ Job job, const __grid_constant__ Maps maps, const Raster raster) {
    if (HAS_WGMMA)
        multiply_wide<N, PROMOTION, EXTENDED>(job, maps, raster);
}

Raster make_raster(const Job &job, int n, int sms) {
    const Product &p = job.whole;
    bool swiglu = job.epilogue == QC_EPILOGUE_SWIGLU;
    int64_t row_tiles = divide_up(p.a.rows, WIDE_ROWS);
    Raster raster = {};
    // With an odd count, one block of the last pair idles.
    raster.shared = swiglu && n < 2 * SCALE_BLOCK                       ? Shared::A
                    : sms > 1 && (row_tiles % 2 == 0 || row_tiles > 16) ? Shared::B
                                                                        : Shared::NOTHING;
    raster.cluster = raster.shared == Shared::NOTHING ? 1 : 2;
    raster.tile_cols = swiglu ? SCALE_BLOCK : n;
    raster.second_half = swiglu ? p.n : n / 2;
    int stacked = raster.shared == Shared::B ? 2 : 1;
    raster.down = static_cast<int>(divide_up(row_tiles, stacked));
    raster.across = static_cast<int>(divide_up(p.n, raster.tile_cols));
    raster.band = 16 / stacked;
    return raster;
}

template <int N, bool EXTENDED>
qc_status launch_tiles(const Job &job, const Target &target, qc_error *error) {
    constexpr bool BY_ROW = EXTENDED && N == 128; // the plan gives the wider tile no such call with block scales
    const Product &p = job.whole;
    Maps maps = {};
    RETURN_UNLESS_OK(make_boxes(p.a, row_bytes(job, p), WIDE_ROWS / 2, &maps.a, error));
    RETURN_UNLESS_OK(make_boxes(p.b, row_bytes(job, p), N / 2, &maps.b, error));
    maps.has_d = is_scaled_bf16(job, p) && p.d_stride < MOST_MAP_STRIDE;
    if (maps.has_d)
        RETURN_UNLESS_OK(make_tensor_map({p.d, nullptr, p.d_stride, p.a.rows}, 2 * p.n, 16, &maps.d, error));

    Raster raster = make_raster(job, N, target.sms);
    int64_t tiles = int64_t{raster.down} * raster.across;
    if (tiles > INT32_MAX)
        return report(QC_UNSUPPORTED, error, "the output has more than 2^31 tiles");
    int clusters = std::max(target.sms / raster.cluster, 1);
    Grid grid = {dim3(std::min<int64_t>(tiles, clusters) * raster.cluster), WIDE_THREADS,
                 WideTile<N, true, BY_ROW>::BYTES_WITH_SCALES, static_cast<unsigned>(raster.cluster)};
    Promotion promotion = promotion_of(job);
    auto kernel = promotion == Promotion::NONE  ? wide_kernel<N, Promotion::NONE, EXTENDED>
                  : promotion == Promotion::ADD ? wide_kernel<N, Promotion::ADD, EXTENDED>
                                                : wide_kernel<N, Promotion::SCALE, BY_ROW>;
    return start(kernel, grid, target, error, job, maps, raster);
}
} // namespace

qc_status launch_wide(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    if (is_extended(job))
        return (plan.variant->size == 128 ? launch_tiles<128, true> : launch_tiles<256, true>)(job, target, error);
    return (plan.variant->size == 128 ? launch_tiles<128, false> : launch_tiles<256, false>)(job, target, error);
}
