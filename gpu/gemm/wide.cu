// Many rows of A: persistent blocks, each with two warpgroups that multiply and one that feeds them by TMA.
// Two blocks of a cluster take neighbouring rows of A, and each loads half of their B for both.
#include <algorithm>

#include "gemm/kernels.cuh"
#include "gemm/wide_tile.cuh"

namespace {
constexpr int BOX_ROWS = 128;

// Clusters go down a band of rows before they move right, so that those at work share their operands in L2.
struct Raster {
    int cluster;
    int down, across; // in tiles of a cluster
    int band;
    int tile_cols;   // of the output
    int second_half; // how far the second box of B lies from the first

    __device__ __forceinline__ bool locate(uint32_t turn, int *row, int *col) const {
        uint32_t tile = turn * (gridDim.x / cluster) + blockIdx.x / cluster;
        if (tile >= static_cast<uint32_t>(down * across))
            return false;
        uint32_t top = tile / (band * across) * band;
        uint32_t height = min(band, down - top);
        uint32_t within = tile - top * across;
        *row = ((top + within % height) * cluster + blockIdx.x % cluster) * WIDE_ROWS;
        *col = within / height * tile_cols;
        return true;
    }
};

template <int N>
__device__ __forceinline__ void multiply_wide(const Job &job, const CUtensorMap &a, const CUtensorMap &b,
                                              const Raster &raster) {
    using Tile = WideTile<N, false>;
    extern __shared__ __align__(1024) uint8_t shared[];
    auto *block_scales = reinterpret_cast<float *>(shared + Tile::EXTRAS_AT);
    int warp = warp_index();
    Tile tile = {shared_address(shared), warp, block_scales, job.scaling == QC_SCALING_BLOCK128};
    Ring ring = {tile.base + Tile::BARRIERS_AT, Tile::SLOTS, raster.cluster};
    int stages = stage_count(job, job.whole);
    if (threadIdx.x == 0) {
        prefetch_map(a);
        prefetch_map(b);
        ring.initialise(tile.scaled ? 33 : 1, WIDE_CONSUMER_WARPS);
    }
    __syncwarp();
    sync_cluster();
    await_previous_kernel();
    let_next_kernel_start();

    int row;
    int col;
    if (warp >= WIDE_CONSUMER_WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (threadIdx.x == 32 * WIDE_CONSUMER_WARPS) {
            for (int turn = 0; raster.locate(turn, &row, &col); turn++)
                for (int stage = 0; stage < stages; stage++, ring.advance()) {
                    ring.await_empty();
                    ring.arrive_expecting(Tile::STAGE_BYTES);
                    load_box(a, stage, row, tile.base + ring.slot * Tile::STAGE_BYTES, ring.full());
#pragma unroll
                    for (int half = 0; half < N / BOX_ROWS; half++) {
                        uint32_t to = tile.right(ring.slot) + half * BOX_ROWS * STAGE_K_BYTES;
                        if (raster.cluster == 1)
                            load_box(b, stage, col + half * raster.second_half, to, ring.full());
                        else if (half == blockIdx.x % 2)
                            load_box_for_pair(b, stage, col + half * raster.second_half, to, ring.full());
                    }
                }
        } else if (warp == WIDE_CONSUMER_WARPS + 1 && tile.scaled) {
            for (int turn = 0; raster.locate(turn, &row, &col); turn++) {
                ScaleFeed<WIDE_ROWS> feed(job, row, col, col + raster.second_half);
                for (int stage = 0; stage < stages; stage++)
                    feed.fill(job, ring, stage, block_scales);
            }
            await_own_copies();
        }
        __syncwarp();
        leave_cluster_together();
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        uint8_t *scratch = shared + Tile::SCRATCH_AT + warp * SCRATCH_BYTES;
        float scale = first_scale(job, job.whole);
        for (int turn = 0; raster.locate(turn, &row, &col); turn++) {
            float total[Tile::SUMS] = {};
            consume(tile, ring, stages, kind_of(job.a, job.b), job.promote, total);
            if (job.epilogue != QC_EPILOGUE_SWIGLU)
                store_rows(job, job.whole, row + 16 * warp, col, scale, total, scratch);
            else if constexpr (N == 2 * SCALE_BLOCK)
                store_swiglu(job, row + 16 * warp, col, total, scratch);
        }
        __syncwarp();
        leave_cluster_together();
    }
}

template <int N>
__global__ void __launch_bounds__(WIDE_THREADS, 1)
    wide_kernel(const __grid_constant__ Job job, const __grid_constant__ CUtensorMap a,
                const __grid_constant__ CUtensorMap b, const Raster raster) {
    if (HAS_WGMMA)
        multiply_wide<N>(job, a, b, raster);
}

template <int N>
qc_status launch_tiles(const Job &job, const Target &target, qc_error *error) {
    using Tile = WideTile<N, false>;
    const Product &p = job.whole;
    CUtensorMap a;
    CUtensorMap b;
    RETURN_UNLESS_OK(make_tensor_map(p.a, row_bytes(job, p), WIDE_ROWS, &a, error));
    RETURN_UNLESS_OK(make_tensor_map(p.b, row_bytes(job, p), BOX_ROWS, &b, error));

    bool swiglu = job.epilogue == QC_EPILOGUE_SWIGLU;
    int64_t row_tiles = divide_up(p.a.rows, WIDE_ROWS);
    Raster raster = {};
    // With an odd count, one block of the last pair idles.
    raster.cluster = N == 256 && target.sms > 1 && (row_tiles % 2 == 0 || row_tiles > 16) ? 2 : 1;
    raster.tile_cols = swiglu ? SCALE_BLOCK : N;
    raster.second_half = swiglu ? p.n : BOX_ROWS;
    raster.down = static_cast<int>(divide_up(row_tiles, raster.cluster));
    raster.across = static_cast<int>(divide_up(p.n, raster.tile_cols));
    raster.band = 16 / raster.cluster;
    int64_t tiles = int64_t{raster.down} * raster.across;
    if (tiles > INT32_MAX)
        return report(QC_UNSUPPORTED, error, "the output has more than 2^31 tiles");
    Grid grid = {dim3(std::min<int64_t>(tiles, target.sms / raster.cluster) * raster.cluster), WIDE_THREADS,
                 Tile::EXTRAS_AT + Tile::SLOTS * ScaleFeed<WIDE_ROWS>::FLOATS * sizeof(float),
                 static_cast<unsigned>(raster.cluster)};
    return start(wide_kernel<N>, grid, target, error, job, a, b, raster);
}
} // namespace

qc_status launch_wide(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    return (plan.variant->size == 128 ? launch_tiles<128> : launch_tiles<256>)(job, target, error);
}
