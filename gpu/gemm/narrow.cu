// Few rows of A. B is wgmma's 64-row operand, so no work goes into padding M. The blocks of a cluster hold the runs
// of a split K, and under SwiGLU the four quarters of a block of gates and ups. They meet in shared memory.
#include <algorithm>

#include "gemm/consume.cuh"
#include "gemm/feed.cuh"
#include "gemm/finish.cuh"
#include "gemm/kernels.cuh"

namespace {
constexpr int THREADS = 192; // a warpgroup that multiplies, a warp for the tiles and one for the scales

struct Schedule {
    int slots;
    int runs, stages_in_run;
    int quarters; // 4 under SwiGLU, else 1
    int prefetched_stages;
    int once;
};

template <int M>
struct NarrowTile {
    static constexpr int SUMS = M / 2;
    static constexpr int STAGE_BYTES = (NARROW_ROWS + M) * STAGE_K_BYTES;
    static constexpr int SLOT_BYTES = STAGE_BYTES + Ring::BARRIER_BYTES + 4 * ScaleFeed<M>::FLOATS;
    static constexpr int PITCH = NARROW_ROWS + 4; // of the sums in shared memory, off the same banks

    uint32_t base;
    float *block_scales;
    bool scaled;

    struct Scales {
        float by_column[M / 4];

        __device__ __forceinline__ float of(int sum) const {
            return by_column[sum / 4 * 2 + sum % 2];
        }
    };

    __device__ __forceinline__ void await(const Ring &ring) const {
        ring.await_full();
    }

    __device__ __forceinline__ uint32_t left(int slot) const {
        return base + slot * STAGE_BYTES;
    }

    __device__ __forceinline__ uint32_t right(int slot) const {
        return left(slot) + NARROW_ROWS * STAGE_K_BYTES;
    }

    __device__ __forceinline__ Scales scales(int slot, int) const {
        const float *from = block_scales + slot * ScaleFeed<M>::FLOATS;
        Scales made;
#pragma unroll
        for (int i = 0; i < M / 8; i++) {
            float2 pair = scaled ? reinterpret_cast<const float2 *>(from)[4 * i + threadIdx.x % 4] : float2{1, 1};
            float b = scaled ? from[M] : 1;
            made.by_column[2 * i] = __fmul_rn(pair.x, b);
            made.by_column[2 * i + 1] = __fmul_rn(pair.y, b);
        }
        return made;
    }
};

// Adds four neighbouring sums over the runs, in order.
__device__ __forceinline__ void gather(const float *own, int first_rank, int runs, float *sums) {
    float4 parts[MOST_CLUSTER];
#pragma unroll
    for (int run = 0; run < MOST_CLUSTER; run++)
        if (run < runs)
            asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                         : "=f"(parts[run].x), "=f"(parts[run].y), "=f"(parts[run].z), "=f"(parts[run].w)
                         : "r"(address_in_block(shared_address(own), first_rank + run))
                         : "memory");
#pragma unroll
    for (int run = 0; run < MOST_CLUSTER; run++) {
        if (run >= runs)
            break;
        const float part[] = {parts[run].x, parts[run].y, parts[run].z, parts[run].w};
#pragma unroll
        for (int i = 0; i < 4; i++)
            sums[i] = run ? __fadd_rn(sums[i], part[i]) : part[i];
    }
}

template <int M>
__device__ __forceinline__ void multiply_narrow(const Job &job, const CUtensorMap &a, const CUtensorMap &b,
                                                const Schedule &schedule) {
    using Tile = NarrowTile<M>;
    extern __shared__ __align__(1024) uint8_t shared[];
    const Product &p = job.whole;
    uint8_t *barriers = shared + schedule.slots * Tile::STAGE_BYTES;
    Ring ring = {shared_address(barriers), schedule.slots, 1};
    Tile tile = {shared_address(shared), reinterpret_cast<float *>(barriers + schedule.slots * Ring::BARRIER_BYTES),
                 job.scaling == QC_SCALING_BLOCK128};

    int warp = warp_index();
    int lane = threadIdx.x % 32;
    bool swiglu = schedule.quarters > 1;
    int cluster = schedule.runs * schedule.quarters;
    int rank = blockIdx.x % cluster;
    int quarter = rank / schedule.runs;
    int row = blockIdx.y * M;
    int col = blockIdx.x / cluster * (swiglu ? SCALE_BLOCK : NARROW_ROWS);
    int b_row = col + quarter % 2 * NARROW_ROWS + quarter / 2 * p.n;
    int first = rank % schedule.runs * schedule.stages_in_run;
    int stages = min(schedule.stages_in_run, stage_count(job, p) - first);

    if (threadIdx.x == 0)
        ring.initialise(tile.scaled ? 33 : 1, 4);
    if (warp == 4 && lane == 0) {
        prefetch_map(a);
        prefetch_map(b);
        for (int stage = 0; stage < min(stages, schedule.prefetched_stages); stage++)
            prefetch_box(b, first + stage, b_row);
    }
    __syncthreads();
    await_previous_kernel();
    let_next_kernel_start();

    // Loaded now, so that the end does not wait for memory.
    int own_col = threadIdx.x % 16 * 4;
    Columns<4> columns(job, p, col + own_col);
    int own_row = rank * (THREADS / 16) + threadIdx.x / 16;
    RowTerms<4> terms;
    terms.load(job, p, own_row < M ? row + own_row : p.a.rows, columns.first);

    auto sums = reinterpret_cast<float(*)[Tile::PITCH]>(shared);
    if (warp < 4) {
        float total[Tile::SUMS] = {};
        consume(tile, ring, stages, kind_of(job.b, job.a), job.promote, total);
        asm volatile("bar.sync 1, 128;" ::: "memory"); // the sums overwrite stages that other warps were reading
#pragma unroll
        for (int i = 0; i < Tile::SUMS; i++)
            sums[i / 4 * 8 + lane % 4 * 2 + i % 2][16 * warp + lane / 4 + i / 2 % 2 * 8] = total[i];
    } else if (warp == 4 && lane == 0) {
        for (int stage = first; stage < first + stages; stage++, ring.advance()) {
            ring.await_empty();
            ring.arrive_expecting(Tile::STAGE_BYTES);
            if (schedule.once)
                load_box_once(b, stage, b_row, tile.left(ring.slot), ring.full());
            else
                load_box(b, stage, b_row, tile.left(ring.slot), ring.full());
            load_box(a, stage, row, tile.right(ring.slot), ring.full());
        }
    } else if (warp == 5 && tile.scaled) {
        ScaleFeed<M> feed(job, row, b_row, b_row);
        for (int stage = first; stage < first + stages; stage++)
            feed.fill(job, ring, stage, tile.block_scales);
        await_own_copies();
    }
    __syncwarp();
    if (cluster > 1)
        sync_cluster();
    else
        __syncthreads();

    int rows = min(M, p.a.rows - row);
    if (swiglu) {
        for (int r = warp * cluster + rank; r < rows; r += cluster * (THREADS / 32)) {
            float gates[4];
            float ups[4];
            gather(&sums[r][own_col], lane / 16 * schedule.runs, schedule.runs, gates);
            gather(&sums[r][own_col], (2 + lane / 16) * schedule.runs, schedule.runs, ups);
            finish_swiglu(job, row + r, col + 4 * lane, gates, ups);
        }
    } else {
        for (int r = own_row; r < rows; r += cluster * (THREADS / 16)) {
            float total[4];
            if (cluster > 1)
                gather(&sums[r][own_col], 0, schedule.runs, total);
            else
                memcpy(total, __builtin_assume_aligned(&sums[r][own_col], 16), sizeof total);
            if (r != own_row && (job.residual || job.scaling == QC_SCALING_ROW))
                terms.load(job, p, row + r, columns.first);
            finish(job, p, row + r, columns, terms, total);
        }
    }
    if (cluster > 1)
        leave_cluster_together();
}

template <int M>
__global__ void __launch_bounds__(THREADS, 3)
    narrow_kernel(const __grid_constant__ Job job, const __grid_constant__ CUtensorMap a,
                  const __grid_constant__ CUtensorMap b, const Schedule schedule) {
    if (HAS_WGMMA)
        multiply_narrow<M>(job, a, b, schedule);
}

template <int M>
qc_status launch_tiles(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    const Product &p = job.whole;
    CUtensorMap a;
    CUtensorMap b;
    RETURN_UNLESS_OK(make_tensor_map(p.a, row_bytes(job, p), M, &a, error));
    RETURN_UNLESS_OK(make_tensor_map(p.b, row_bytes(job, p), NARROW_ROWS, &b, error));

    Schedule schedule = {};
    int stages = stage_count(job, p);
    int64_t run_bytes = plan.order.split * element_bytes(multiplied_type(job.a));
    schedule.stages_in_run = run_bytes ? static_cast<int>(run_bytes / STAGE_K_BYTES) : stages;
    schedule.runs = static_cast<int>(divide_up(stages, schedule.stages_in_run));
    schedule.quarters = job.epilogue == QC_EPILOGUE_SWIGLU ? 4 : 1;
    dim3 blocks(divide_up(p.b.rows, NARROW_ROWS) * schedule.runs, divide_up(p.a.rows, M));
    // Two blocks fit a multiprocessor, so that the next kernel can start beside this one.
    schedule.slots = 112 * 1024 / NarrowTile<M>::SLOT_BYTES;
    schedule.prefetched_stages = 8;
    schedule.once = blocks.y == 1;
    Grid grid = {blocks, THREADS, size_t{NarrowTile<M>::SLOT_BYTES} * schedule.slots,
                 static_cast<unsigned>(schedule.runs * schedule.quarters)};
    return start(narrow_kernel<M>, grid, target, error, job, a, b, schedule);
}
} // namespace

qc_status launch_narrow(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    int rows = plan.variant->size;
    return (rows == 16   ? launch_tiles<16>
            : rows == 32 ? launch_tiles<32>
                         : launch_tiles<64>)(job, plan, target, error);
}
