// All the groups in one launch. The host knows no group's size, so one warp walks the list, a tile ahead of the
// others, and makes each tile's tensor maps. Rows that are unaligned or have MX scales go through registers.
// Experts come as a list of runs, with aligned rows, and may have block scales, which the third feeding warp
// copies.
#include <algorithm>

#include "gemm/device_map.cuh"
#include "gemm/kernels.cuh"
#include "gemm/walk.cuh"
#include "gemm/wide_store.cuh"

namespace {
constexpr int WALKER_WARP = WIDE_THREADS / 32 - 1;
constexpr int FEEDER_WARPS = WALKER_WARP - WIDE_CONSUMER_WARPS;
constexpr int AGENDA_SLOTS = 2;
constexpr int MOST_BLOCKS = 144; // a whole Hopper, so that the workspace's size needs no GPU

template <int N, bool HAS_EXPERTS, bool HAS_SCALES>
struct Form {
    static constexpr int TILE_N = N;
    static constexpr bool EXPERTS = HAS_EXPERTS, SCALED = HAS_SCALES;
    using Tile = WideTile<N, false, N == 128>;
    static constexpr int AGENDA_AT = ((SCALED ? Tile::BYTES_WITH_SCALES : Tile::EXTRAS_AT) + 127) / 128 * 128;
};

struct Workspace {
    int32_t status;
    unsigned long long claimed_tiles;                            // beyond each block's first
    alignas(128) CUtensorMap maps[MOST_BLOCKS][AGENDA_SLOTS][2]; // of A and B
};

template <class F>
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
        return min(is_b ? F::TILE_N : WIDE_ROWS, factor(is_b).rows - first_row(is_b));
    }

    __device__ __forceinline__ bool has_maps(const Job &job) const {
        if (F::EXPERTS)
            return found && product.k > 0;
        return found && product.k > 0 && job.scaling != QC_SCALING_MX &&
               rows_align(product.a.data, product.a.stride, 16) && rows_align(product.b.data, product.b.stride, 16);
    }
};

template <class F>
struct Agenda {
    alignas(128) CUtensorMap draft;
    uint64_t barriers[AGENDA_SLOTS * Ring::BARRIER_BYTES / 8];
    Assignment<F> tiles[AGENDA_SLOTS];
    Walk<WIDE_ROWS, F::TILE_N, F::EXPERTS> walk;
};

__host__ __device__ inline Workspace *workspace_of(const Job &job) {
    return reinterpret_cast<Workspace *>(job.status);
}

__device__ __forceinline__ CUtensorMap *map_of(const Job &job, int slot, bool is_b) {
    return &workspace_of(job)->maps[blockIdx.x][slot][is_b];
}

// By a whole warp. Blocks claim tiles as they go, since some multiprocessors get less of the memory's bandwidth.
template <class F>
__device__ __forceinline__ void assign_tiles(const Job &job, Agenda<F> &agenda, Ring &ring) {
    auto &walk = agenda.walk;
    bool leads = threadIdx.x % 32 == 0;
    if (leads)
        walk.begin(job);
    for (bool first = true, found = true; found; first = false, ring.advance()) {
        Assignment<F> &next = agenda.tiles[ring.slot];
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
                             factor.data + next.first_row(is_b) * factor.stride, next.rows(is_b),
                             F::EXPERTS ? row_bytes(job, next.product) : factor.stride, factor.stride);
        }
        __syncwarp();
        if (leads)
            ring.arrive();
    }
    if (leads && blockIdx.x == 0)
        *job.status = walk.status(job);
}

template <class F, class Work>
__device__ __forceinline__ void for_each_tile(const Agenda<F> &agenda, Ring &ring, Work work) {
    for (ring.await_full(); __any_sync(~0U, agenda.tiles[ring.slot].found); ring.await_full()) {
        work(agenda.tiles[ring.slot]);
        ring.release(ring.slot, true);
        ring.advance();
    }
}

// The first feeding warp loads A, and the second B. Rows past the edge keep what they held: no output has them.
template <class F>
__device__ __forceinline__ void feed_by_map(const Job &job, const Assignment<F> &own, int slot,
                                            const typename F::Tile &tile, Ring &ring) {
    int feeder = tile.warp - WIDE_CONSUMER_WARPS;
    bool is_b = feeder == 1;
    const CUtensorMap *map = map_of(job, slot, is_b);
    int bytes = feeder < 2 ? own.rows(is_b) * STAGE_K_BYTES : 0;
    int stages = stage_count(job, own.product);
    uint64_t policy = cache_policy(is_b && own.product.a.rows <= WIDE_ROWS);
    acquire_tensor_map(map);
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++, ring.advance()) {
        ring.await_empty();
        if (elect_one()) {
            ring.arrive_expecting(bytes);
            if (bytes > 0)
                load_box(*map, stage, 0, tile.base + F::Tile::offset(ring.slot, is_b), ring.full(), policy);
        }
    }
}

template <class F>
__device__ __forceinline__ void feed_by_threads(const Job &job, const Assignment<F> &own, Ring &ring,
                                                uint8_t *shared) {
    int chunk = threadIdx.x % 8;
    int stages = stage_count(job, own.product);
    for (int stage = 0; stage < stages; stage++, ring.advance()) {
        ring.await_empty();
#pragma unroll
        for (bool is_b : {false, true})
#pragma unroll 1
            for (int r = threadIdx.x % 128 / 8; r < own.rows(is_b); r += 4 * FEEDER_WARPS)
                *reinterpret_cast<uint4 *>(shared + F::Tile::offset(ring.slot, is_b) + swizzled(r, chunk)) =
                    load_chunk(own.factor(is_b), is_b ? job.b : job.a, own.product.k, own.first_row(is_b) + r,
                               8 * stage + chunk);
        fence_async_proxy();
        __syncwarp();
        if (elect_one())
            ring.arrive();
    }
}

template <class F>
__device__ __forceinline__ void multiply_tile(const Job &job, const Assignment<F> &own,
                                              const typename F::Tile &tile, Ring &ring, uint8_t *scratch) {
    const Product &p = own.product;
    int stages = __shfl_sync(~0U, stage_count(job, p), 0);
    if (__any_sync(~0U, own.row + tile.warp / 4 * 64 >= p.a.rows)) {
        for (int stage = 0; stage < stages; stage++, ring.advance()) {
            ring.await_full();
            ring.release(ring.slot, F::SCALED);
        }
        return;
    }
    float scale = F::SCALED ? 1 : first_scale(job, p);
    float total[F::Tile::SUMS] = {};
    if constexpr (F::SCALED)
        consume<Promotion::SCALE>(tile, ring, stages, kind_of(job.a, job.b), total);
    else if (F::EXPERTS && job.is_integer)
        sum_integers(tile, ring, stages, total);
    else if (job.promote)
        consume<Promotion::ADD>(tile, ring, stages, kind_of(job.a, job.b), total);
    else
        consume<Promotion::NONE>(tile, ring, stages, kind_of(job.a, job.b), total);
    if (is_scaled_bf16(job, p))
        store_scaled_bf16(p, own.row + 16 * tile.warp, own.col, scale, total, scratch);
    else
        store_any<F::EXPERTS>(job, p, own.row + 16 * tile.warp, own.col, total, scratch);
}

template <class F>
__device__ __forceinline__ void multiply_groups(const Job &job) {
    extern __shared__ __align__(1024) uint8_t shared[];
    int warp = warp_index();
    auto *block_scales = reinterpret_cast<float *>(shared + F::Tile::EXTRAS_AT);
    typename F::Tile tile = {shared_address(shared), warp, block_scales};
    Agenda<F> &agenda = *reinterpret_cast<Agenda<F> *>(shared + F::AGENDA_AT);
    Ring stages = {tile.base + F::Tile::BARRIERS_AT, F::Tile::SLOTS, 1};
    Ring tiles = {shared_address(agenda.barriers), AGENDA_SLOTS, 1};
    if (threadIdx.x == 0) {
        stages.initialise(FEEDER_WARPS + (F::SCALED ? 31 : 0), WIDE_CONSUMER_WARPS, F::SCALED);
        tiles.initialise(1, WALKER_WARP, true);
    }
    __syncthreads();
    await_previous_kernel();
    let_next_kernel_start();

    if (warp >= WIDE_CONSUMER_WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
        if (warp == WALKER_WARP)
            assign_tiles(job, agenda, tiles);
        else
            for_each_tile(agenda, tiles, [&](const Assignment<F> &own) {
                if (F::SCALED && warp == WALKER_WARP - 1)
                    typename F::Tile::Feed(job, own.product, own.row, own.col, own.col + F::TILE_N / 2)
                        .fill(job, stages, 0, stage_count(job, own.product), block_scales);
                else if (own.has_maps(job))
                    feed_by_map(job, own, tiles.slot, tile, stages);
                else if (!F::EXPERTS)
                    feed_by_threads(job, own, stages, shared);
            });
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
        uint8_t *scratch = shared + F::Tile::SCRATCH_AT + warp * SCRATCH_BYTES;
        for_each_tile(agenda, tiles,
                      [&](const Assignment<F> &own) { multiply_tile(job, own, tile, stages, scratch); });
    }
}

template <class F>
__global__ void __launch_bounds__(WIDE_THREADS, 1) grouped_kernel(const __grid_constant__ Job job) {
    if (HAS_WGMMA)
        multiply_groups<F>(job);
}

template <class F>
qc_status launch_form(const Job &job, const Target &target, qc_error *error) {
    constexpr size_t BYTES = F::AGENDA_AT + sizeof(Agenda<F>);
    static_assert(BYTES <= 227 * 1024, "a Hopper block has no more shared memory");
    return start(grouped_kernel<F>, {dim3(std::min(target.sms, MOST_BLOCKS)), WIDE_THREADS, BYTES}, target, error,
                 job);
}
} // namespace

size_t grouped_workspace_bytes() {
    return sizeof(Workspace);
}

qc_status launch_grouped(const Job &job, const Target &target, qc_error *error) {
    RETURN_UNLESS_CUDA(cudaMemsetAsync(job.status, 0, offsetof(Workspace, maps), target.stream));
    auto launch = !job.experts.count   ? launch_form<Form<256, false, false>>
                  : !job.scales_chains ? launch_form<Form<256, true, false>>
                  : job.b.height_shift ? launch_form<Form<256, true, true>>
                                       : launch_form<Form<128, true, true>>;
    return launch(job, target, error);
}
