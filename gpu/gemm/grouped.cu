// All the groups in one launch. The host knows no group's K, so there are no tensor maps: a warpgroup copies the
// tiles with cp.async, or through registers where they are unaligned or have MX scales.
#include "gemm/kernels.cuh"
#include "gemm/walk.cuh"
#include "gemm/wide_tile.cuh"

namespace {
constexpr int TILE_N = 256;
using Tile = WideTile<TILE_N, true>;
using GroupWalk = Walk<WIDE_ROWS, TILE_N>;

// Each warp has a walk of its own, so that none waits for another between tiles.
__device__ __forceinline__ bool seek(GroupWalk &walk, const Job &job, int64_t tile) {
    __syncwarp();
    if (threadIdx.x % 32 == 0)
        walk.seek(job, tile);
    __syncwarp();
    return walk.found;
}

// A thread has one chunk of 16 bytes in every 16th row. Rows past the edge keep what they held: no output has them.
struct Share {
    int row, chunk;
    uint32_t offset; // under the 128-byte swizzle

    __device__ __forceinline__ Share()
        : row(threadIdx.x % 128 / 8), chunk(threadIdx.x % 8), offset(row * STAGE_K_BYTES + 16 * (chunk ^ row % 8)) {
    }

    __device__ __forceinline__ void copy(const Factor &factor, int first_row, int rows, int stage,
                                         uint32_t to) const {
        int64_t stride = factor.stride;
        int at = stage * STAGE_K_BYTES + 16 * chunk;
        int live = at < stride ? 16 : 0;
        const uint8_t *from = factor.data + (first_row + row) * stride + (live ? at : 0);
        rows = min(rows, factor.rows - first_row);
        to += offset;
#pragma unroll 4
        for (int r = row; r < rows; r += 16, from += 16 * stride, to += 16 * STAGE_K_BYTES)
            asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(live)
                         : "memory");
    }

    __device__ __forceinline__ void convert(const Factor &factor, const Encoding &encoding, int k, int first_row,
                                            int rows, int stage, uint8_t *to) const {
        rows = min(rows, factor.rows - first_row);
        to += offset;
#pragma unroll 1
        for (int r = row; r < rows; r += 16, to += 16 * STAGE_K_BYTES)
            *reinterpret_cast<uint4 *>(to) = load_chunk(factor, encoding, k, first_row + r, 8 * stage + chunk);
    }
};

__device__ __forceinline__ void produce(const Job &job, const GroupWalk &walk, Ring &ring, uint8_t *shared) {
    const Product &p = walk.product;
    const int b_at = WIDE_ROWS * STAGE_K_BYTES;
    bool direct = job.scaling != QC_SCALING_MX && rows_align(p.a.data, p.a.stride, 16) &&
                  rows_align(p.b.data, p.b.stride, 16);
    Share share;
    int stages = stage_count(job, p);
    for (int stage = 0; stage < stages; stage++, ring.advance()) {
        uint8_t *to = shared + ring.slot * Tile::STAGE_BYTES;
        ring.await_empty();
        if (direct) {
            share.copy(p.b, walk.col, TILE_N, stage, shared_address(to + b_at));
            share.copy(p.a, walk.row, WIDE_ROWS, stage, shared_address(to));
            ring.arrive_after_copies();
        } else {
            share.convert(p.b, job.b, p.k, walk.col, TILE_N, stage, to + b_at);
            share.convert(p.a, job.a, p.k, walk.row, WIDE_ROWS, stage, to);
            fence_async_proxy();
            ring.arrive();
        }
    }
}

__device__ __forceinline__ void multiply_groups(const Job &job) {
    extern __shared__ __align__(1024) uint8_t shared[];
    int warp = warp_index();
    Tile tile = {shared_address(shared), warp, nullptr, false};
    Ring ring = {tile.base + Tile::BARRIERS_AT, Tile::SLOTS, 1};
    GroupWalk &walk = reinterpret_cast<GroupWalk *>(shared + Tile::EXTRAS_AT)[warp];
    if (threadIdx.x == 0)
        ring.initialise(128, WIDE_CONSUMER_WARPS);
    if (threadIdx.x % 32 == 0)
        walk.begin(job);
    __syncthreads();
    await_previous_kernel();
    let_next_kernel_start();

    if (warp >= WIDE_CONSUMER_WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
        for (int64_t index = blockIdx.x; seek(walk, job, index); index += gridDim.x)
            produce(job, walk, ring, shared);
        await_own_copies();
        if (blockIdx.x == 0 && threadIdx.x == 32 * WIDE_CONSUMER_WARPS)
            *job.status = walk.status(job);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
        for (int64_t index = blockIdx.x; seek(walk, job, index); index += gridDim.x) {
            const Product &p = walk.product;
            int stages = __shfl_sync(~0U, stage_count(job, p), 0);
            if (__any_sync(~0U, walk.row + warp / 4 * 64 >= p.a.rows)) {
                for (int stage = 0; stage < stages; stage++, ring.advance()) {
                    ring.await_full();
                    ring.release(ring.slot);
                }
                continue;
            }
            float scale = first_scale(job, p);
            float total[Tile::SUMS] = {};
            consume(tile, ring, stages, kind_of(job.a, job.b), job.promote, total);
            store_rows(job, p, walk.row + 16 * warp, walk.col, scale, total,
                       shared + Tile::SCRATCH_AT + warp * SCRATCH_BYTES);
        }
    }
}

__global__ void __launch_bounds__(WIDE_THREADS, 1) grouped_kernel(const __grid_constant__ Job job) {
    if (HAS_WGMMA)
        multiply_groups(job);
}
} // namespace

qc_status launch_grouped(const Job &job, const Target &target, qc_error *error) {
    Grid grid = {dim3(target.sms), WIDE_THREADS, Tile::EXTRAS_AT + WIDE_THREADS / 32 * sizeof(GroupWalk)};
    return start(grouped_kernel, grid, target, error, job);
}
