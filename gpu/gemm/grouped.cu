// All the groups in one launch. The host knows no group's size, so one warp walks the list, a tile ahead of the
// others, and makes each tile's tensor maps. Rows that are unaligned or have MX scales go through registers.
#include <algorithm>

#include "gemm/device_map.cuh"
#include "gemm/kernels.cuh"
#include "gemm/walk.cuh"
#include "gemm/wide_linear.cuh"
#include "gemm/wide_store.cuh"

namespace {
using Tile = WideTile<128, 256>;

constexpr int THREADS = 32 * Tile::CONSUMER_WARPS + 128;
constexpr int WALKER_WARP = THREADS / 32 - 1;
constexpr int FEEDER_WARPS = WALKER_WARP - Tile::CONSUMER_WARPS;
constexpr int AGENDA_SLOTS = 2;
constexpr int MOST_BLOCKS = 144; // a whole Hopper, so that the workspace's size needs no GPU

struct Workspace {
    int32_t status;
    unsigned long long claimed_tiles;                            // beyond each block's first
    alignas(128) CUtensorMap maps[MOST_BLOCKS][AGENDA_SLOTS][2]; // of A and B
};

struct Assignment {
    Product product;
    int row, col;
    bool found;

    __device__ __forceinline__ const Factor &factor(bool is_b) const {
        return is_b ? product.b : product.a;
    }

    __device__ __forceinline__ int first_row(bool is_b) const {
        return is_b ? col : row;
    }

    __device__ __forceinline__ int rows(bool is_b) const {
        return min(is_b ? Tile::N : Tile::ROWS, factor(is_b).rows - first_row(is_b));
    }

    __device__ __forceinline__ bool has_maps(const Job &job) const {
        return found && product.k > 0 && job.scaling != QC_SCALING_MX &&
               rows_align(product.a.data, product.a.stride, 16) && rows_align(product.b.data, product.b.stride, 16);
    }
};

struct Agenda {
    alignas(128) CUtensorMap draft;
    uint64_t barriers[AGENDA_SLOTS * Ring::BARRIER_BYTES / 8];
    Assignment tiles[AGENDA_SLOTS];
    Walk<Tile::ROWS, Tile::N, false> walk;
};

constexpr int AGENDA_AT = (Tile::SCALES_AT + 127) / 128 * 128; // these groups have no block scales
static_assert(AGENDA_AT + sizeof(Agenda) <= Tile::STAGES_AT);

__host__ __device__ inline Workspace *workspace_of(const Job &job) {
    return reinterpret_cast<Workspace *>(job.status);
}

__device__ __forceinline__ CUtensorMap *map_of(const Job &job, int slot, bool is_b) {
    return &workspace_of(job)->maps[blockIdx.x][slot][is_b];
}

// By a whole warp. Blocks claim tiles as they go, since some multiprocessors get less of the memory's bandwidth.
__device__ __forceinline__ void assign_tiles(const Job &job, Agenda &agenda, Ring &ring) {
    auto &walk = agenda.walk;
    bool leads = threadIdx.x % 32 == 0;
    if (leads)
        walk.begin(job);
    for (bool first = true, found = true; found; first = false, ring.advance()) {
        Assignment &next = agenda.tiles[ring.slot];
        if (leads) {
            ring.await_empty();
            walk.seek(job, first ? blockIdx.x : gridDim.x + atomicAdd(&workspace_of(job)->claimed_tiles, 1));
            next = {walk.product, walk.row, walk.col, walk.found};
        }
        __syncwarp();
        found = next.found;
        for (int is_b = 0; is_b < 2 && next.has_maps(job); is_b++) {
            const Factor &factor = next.factor(is_b);
            write_tensor_map(map_of(job, ring.slot, is_b), &agenda.draft,
                             factor.data + next.first_row(is_b) * factor.stride, next.rows(is_b), factor.stride);
        }
        __syncwarp();
        if (leads)
            ring.arrive();
    }
    if (leads && blockIdx.x == 0)
        *job.status = walk.status(job);
}

template <class Work>
__device__ __forceinline__ void for_each_tile(const Agenda &agenda, Ring &ring, Work work) {
    for (ring.await_full(); __any_sync(~0U, agenda.tiles[ring.slot].found); ring.await_full()) {
        work(agenda.tiles[ring.slot]);
        ring.release(ring.slot, true);
        ring.advance();
    }
}

// The first feeding warp loads A, and the second B. Rows past the edge keep what they held: no output has them.
__device__ __forceinline__ void feed_by_map(const Job &job, const Assignment &own, int slot, const Tile &tile,
                                            Ring &ring) {
    int feeder = tile.warp - Tile::CONSUMER_WARPS;
    bool is_b = feeder == 1;
    const CUtensorMap *map = map_of(job, slot, is_b);
    int bytes = feeder < 2 ? own.rows(is_b) * STAGE_K_BYTES : 0;
    int stages = stage_count(job, own.product);
    uint64_t policy = cache_policy(is_b && own.product.a.rows <= Tile::ROWS);
    acquire_tensor_map(map);
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++, ring.advance()) {
        ring.await_empty();
        if (elect_one()) {
            ring.arrive_expecting(bytes);
            if (bytes > 0)
                load_box(*map, stage, 0, tile.base + Tile::offset(ring.slot, is_b), ring.full(), policy);
        }
    }
}

__device__ __forceinline__ void feed_by_threads(const Job &job, const Assignment &own, Ring &ring,
                                                uint8_t *shared) {
    int chunk = threadIdx.x % 8;
    int stages = stage_count(job, own.product);
    for (int stage = 0; stage < stages; stage++, ring.advance()) {
        ring.await_empty();
#pragma unroll
        for (bool is_b : {false, true})
#pragma unroll 1
            for (int r = threadIdx.x % 128 / 8; r < own.rows(is_b); r += 4 * FEEDER_WARPS)
                *reinterpret_cast<uint4 *>(shared + Tile::offset(ring.slot, is_b) + swizzled(r, chunk)) =
                    load_chunk(own.factor(is_b), is_b ? job.b : job.a, own.product.k, own.first_row(is_b) + r,
                               8 * stage + chunk);
        fence_async_proxy();
        __syncwarp();
        if (elect_one())
            ring.arrive();
    }
}

__device__ __forceinline__ void multiply_tile(const Job &job, const Assignment &own, const Tile &tile, Ring &ring,
                                              uint8_t *scratch) {
    const Product &p = own.product;
    int stages = uniform(stage_count(job, p));
    if (__any_sync(~0U, own.row + tile.warp / 4 * 64 >= p.a.rows))
        return tile.skip(ring, stages, false);
    int row = own.row + 16 * tile.warp;
    float total[Tile::SUMS];
    if (job.promote)
        consume<Promotion::ADD>(tile, ring, stages, kind_of(job.a, job.b), total);
    else
        consume<Promotion::NONE>(tile, ring, stages, kind_of(job.a, job.b), total);
    if (!is_linear(job))
        return store_any<false>(job, p, row, own.col, total, scratch);
    using Epilogue = LinearEpilogue<Tile::N, true>;
    __syncwarp();
    Epilogue::load<1>(job, p, row, own.col, scratch);
    __syncwarp();
    PackedRows<Tile::N> packed;
    reinterpret_cast<const Epilogue *>(scratch)->finish(job, total, packed);
    packed.store(p, row, own.col, scratch);
}

__device__ __forceinline__ void multiply_groups(const Job &job) {
    extern __shared__ __align__(1024) uint8_t shared[];
    int warp = warp_index();
    Tile tile = {shared_address(shared), warp};
    Agenda &agenda = *reinterpret_cast<Agenda *>(shared + AGENDA_AT);
    Ring stages = {tile.base + Tile::BARRIERS_AT, Tile::SLOTS, 1};
    Ring tiles = {shared_address(agenda.barriers), AGENDA_SLOTS, 1};
    if (threadIdx.x == 0) {
        stages.initialise(FEEDER_WARPS, Tile::CONSUMER_WARPS);
        tiles.initialise(1, WALKER_WARP, true);
    }
    __syncthreads();
    await_previous_kernel();
    let_next_kernel_start();

    if (warp >= Tile::CONSUMER_WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
        if (warp == WALKER_WARP)
            assign_tiles(job, agenda, tiles);
        else
            for_each_tile(agenda, tiles, [&](const Assignment &own) {
                if (own.has_maps(job))
                    feed_by_map(job, own, tiles.slot, tile, stages);
                else
                    feed_by_threads(job, own, stages, shared);
            });
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
        uint8_t *scratch = shared + warp * SCRATCH_BYTES;
        // A call would serialise its wgmmas.
        for_each_tile(
            agenda, tiles, [&](const Assignment &own) __attribute__((always_inline)) {
                multiply_tile(job, own, tile, stages, scratch);
            });
    }
}

__global__ void __launch_bounds__(THREADS, 1) grouped_kernel(const __grid_constant__ Job job) {
    if (HAS_WGMMA)
        multiply_groups(job);
}

} // namespace

size_t grouped_workspace_bytes() {
    return sizeof(Workspace);
}

qc_status launch_grouped(const Job &job, const Target &target, qc_error *error) {
    RETURN_UNLESS_CUDA(cudaMemsetAsync(job.status, 0, offsetof(Workspace, maps), target.stream));
    return start(grouped_kernel, {dim3(std::min(target.sms, MOST_BLOCKS)), THREADS, Tile::BYTES}, target, error,
                 job);
}
