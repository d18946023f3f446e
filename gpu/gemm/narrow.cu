// Few rows of A. B is wgmma's 64-row operand, so no work goes into padding M. The blocks of a cluster hold the runs
// of a split K, and under SwiGLU the gates and the ups. Each finishes some rows, and the others send it their sums.
#include <algorithm>
#include <type_traits>

#include "gemm/consume.cuh"
#include "gemm/feed.cuh"
#include "gemm/finish.cuh"
#include "gemm/inbox.cuh"
#include "gemm/kernels.cuh"

namespace {
constexpr int SHARED_BYTES = 200 * 1024;
// With more than this asked for at once, the memory delivers less.
constexpr int64_t BYTES_IN_FLIGHT = 7 << 20;
constexpr int LEAST_SLOTS = 4;

struct Schedule {
    int slots;
    int runs, stages_in_run;
    int cluster;
    int inbox_rows; // from each block: a power of two
    int inbox_at;
};

// M rows of A and N of B. If EXTENDED, each row of B has block scales.
template <int M, int N, bool EXTENDED>
struct NarrowTile {
    using Feed = ScaleFeed<M, N, EXTENDED ? 1 : N>;
    static constexpr bool LOOKS_AHEAD = N == 64;
    static constexpr int PREFETCHED_STAGES = M < 64 ? 4 : 2;
    static constexpr int SUMS = M / 2;
    static constexpr int B_BYTES = N * STAGE_K_BYTES;
    static constexpr int STAGE_BYTES = (N + M) * STAGE_K_BYTES;
    static constexpr int SCALE_FLOATS = Feed::FLOATS;
    static constexpr int SLOT_BYTES = STAGE_BYTES + Ring::BARRIER_BYTES + 4 * SCALE_FLOATS;
    static constexpr int CONSUMER_WARPS = N / 16;
    static constexpr int THREADS = 4 * N; // 16 rows of the output at a time, four columns each
    using Row = float[N + 4];             // of sums in shared memory, off the same banks

    uint32_t base;
    int warp;
    float *block_scales;
    Turns turns; // left disabled

    struct Products {
        float values[M / 4]; // by column

        __device__ __forceinline__ float of(int sum) const {
            return values[sum / 4 * 2 + sum % 2];
        }
    };

    struct SquareScales {
        float of_a[M / 4], of_b;

        __device__ __forceinline__ Products for_part(int) const {
            Products made;
#pragma unroll
            for (int i = 0; i < M / 4; i++)
                made.values[i] = __fmul_rn(of_a[i], of_b);
            pin(made.values);
            return made;
        }
    };

    using Scales = std::conditional_t<EXTENDED, RowScales<M / 4>, SquareScales>;

    __device__ __forceinline__ uint32_t left(int slot) const {
        return tile_handle(base + warp / 4 * 64 * STAGE_K_BYTES) + slot * (STAGE_BYTES / 16);
    }

    __device__ __forceinline__ uint32_t right(int slot) const {
        return tile_handle(base + N * STAGE_K_BYTES) + slot * (STAGE_BYTES / 16);
    }

    __device__ __forceinline__ Scales scales(int slot) const {
        const float *from = block_scales + slot * SCALE_FLOATS;
        if constexpr (EXTENDED) {
            return Scales(from + M + 16 * warp + threadIdx.x % 32 / 4, from);
        } else {
            Scales made;
            load_column_scales(from, made.of_a);
            made.of_b = from[M];
            return made;
        }
    }
};

// By the whole block. Leaves its sums in shared memory, a row for each row of A.
template <bool EXTENDED, class Tile>
__device__ __forceinline__ void sum_run(const Job &job, const Tile &tile, Ring &ring, int stages,
                                        typename Tile::Row *sums) {
    float total[Tile::SUMS] = {};
    Kind kind = kind_of(job.b, job.a);
    bool multiplies = tile.warp < Tile::CONSUMER_WARPS;
    if (EXTENDED && multiplies && job.is_integer)
        sum_integers(tile, ring, stages, total);
    else if (multiplies && promotion_of(job) == Promotion::SCALE)
        consume<Promotion::SCALE>(tile, ring, stages, kind, total);
    else if (multiplies && promotion_of(job) == Promotion::ADD)
        consume<Promotion::ADD>(tile, ring, stages, kind, total);
    else if (multiplies)
        consume<Promotion::NONE>(tile, ring, stages, kind, total);
    __syncthreads(); // the sums overwrite stages that other warps were reading
    int lane = threadIdx.x % 32;
    if (multiplies) {
#pragma unroll
        for (int i = 0; i < Tile::SUMS; i++)
            sums[i / 4 * 8 + lane % 4 * 2 + i % 2][16 * tile.warp + lane / 4 + i / 2 % 2 * 8] = total[i];
    }
    __syncthreads();
}

// Adds four neighbouring sums of each of `rows` over the runs, in order.
template <class RowsFrom, int ROWS>
__device__ __forceinline__ void add_runs(RowsFrom rows_from, int first_rank, int runs, Rows rows, int col,
                                         float (&sums)[ROWS][4], bool integers = false) {
    auto load = [&](int run, float(&to)[ROWS][4]) {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (rows.has(r))
                load_four(&rows_from(first_rank + run)[rows[r]][col], to[r]);
    };
    load(0, sums);
#pragma unroll 1
    for (int run = 1; run < runs; run++) {
        float part[ROWS][4] = {};
        load(run, part);
        for_patch<ROWS, 4>([&](int r, int c) {
            sums[r][c] = integers ? __uint_as_float(__float_as_uint(sums[r][c]) + __float_as_uint(part[r][c]))
                                  : __fadd_rn(sums[r][c], part[r][c]);
        });
    }
}

// A block's part of the product, and the rows of it that the block finishes.
struct Place {
    int rank;
    int row, col, b_row;
    int first_stage, stages;
    int live_rows, b_rows_left;
    int own_top, own_rows; // from `row`

    __device__ __forceinline__ Place(const Job &job, const Schedule &schedule, int m, int n) {
        const Product &p = job.whole;
        rank = blockIdx.x % schedule.cluster;
        row = blockIdx.y * m;
        col = blockIdx.x / schedule.cluster * n;
        b_row = col + rank / schedule.runs * p.n;
        first_stage = rank % schedule.runs * schedule.stages_in_run;
        stages = min(schedule.stages_in_run, stage_count(job, p) - first_stage);
        live_rows = min(m, p.a.rows - row);
        b_rows_left = p.b.rows - b_row;
        own_top = rank * schedule.inbox_rows;
        own_rows = max(0, min(schedule.inbox_rows, live_rows - own_top));
    }
};

template <class Tile>
__device__ __forceinline__ void feed_tiles(const Boxes &a, const Boxes &b, const Place &place, const Tile &tile,
                                           Ring ring, int cluster) {
    uint64_t policy = cache_policy(gridDim.y == 1);
    int bytes = a.bytes_for(place.live_rows) + b.bytes_for(place.b_rows_left);
    const CUtensorMap &a_map = a.map_for(place.live_rows);
    const CUtensorMap &b_map = b.map_for(place.b_rows_left);
    if (elect_one()) {
        prefetch_map(a_map);
        prefetch_map(b_map);
    }
    prefetch_stages(b_map, place.first_stage, min(place.stages, Tile::PREFETCHED_STAGES), place.b_row);
    await_start(cluster);
    await_previous_kernel();
    if (!elect_one())
        return;
#pragma unroll 1
    for (int stage = place.first_stage; stage < place.first_stage + place.stages; stage++, ring.advance()) {
        ring.await_empty();
        if (stage == place.first_stage + max(0, place.stages - STAGES_OF_NOTICE))
            let_next_kernel_start();
        ring.arrive_expecting(bytes);
        uint32_t to = tile.base + ring.slot * Tile::STAGE_BYTES;
        load_box(b_map, stage, place.b_row, to, ring.full(), policy);
        load_box(a_map, stage, place.row, to + Tile::B_BYTES, ring.full());
    }
}

template <int M, int N, bool EXTENDED>
__device__ __forceinline__ void multiply_narrow(const Job &job, const Boxes &a, const Boxes &b,
                                                const Schedule &schedule) {
    using Tile = NarrowTile<M, N, EXTENDED>;
    using Row = typename Tile::Row;
    extern __shared__ __align__(1024) uint8_t shared[];
    const Product &p = job.whole;
    int warp = warp_index();
    uint8_t *barriers = shared + schedule.slots * Tile::STAGE_BYTES;
    Ring ring = {uniform(shared_address(barriers)), schedule.slots, 1};
    Tile tile = {shared_address(shared), warp,
                 reinterpret_cast<float *>(barriers + schedule.slots * Ring::BARRIER_BYTES)};
    Inbox inbox = {tile.base + schedule.inbox_at - 8};
    Row *sums = reinterpret_cast<Row *>(shared);
    Row *received = reinterpret_cast<Row *>(shared + schedule.inbox_at);
    Place place(job, schedule, M, N);
    bool scaled = promotion_of(job) == Promotion::SCALE;

    if (warp == 0 && elect_one()) {
        ring.initialise(scaled ? 33 : 1, Tile::CONSUMER_WARPS, scaled);
        inbox.initialise();
        inbox.expect(place.own_rows * (schedule.cluster - 1) * N * sizeof(float));
    }
    arrive_at_start(schedule.cluster);
    if (warp == Tile::CONSUMER_WARPS) {
        feed_tiles(a, b, place, tile, ring, schedule.cluster);
    } else if (warp == Tile::CONSUMER_WARPS + 1 && scaled) {
        typename Tile::Feed feed(job, p, place.row, place.b_row, place.b_row + N / 2, place.first_stage);
        await_start(schedule.cluster);
        await_previous_kernel();
        Ring own_ring = ring; // the consumers' stays in uniform registers
        feed.fill(job, own_ring, place.stages, tile.block_scales);
        feed.end();
    } else {
        await_start(schedule.cluster);
        await_previous_kernel();
    }
    __syncwarp();

    // Loaded now, so that the end does not wait for memory.
    int own_col = threadIdx.x % (N / 4) * 4;
    Rows own = {static_cast<int>(threadIdx.x) / (N / 4), 16, place.own_rows};
    Rows outputs = {place.row + place.own_top + own.first, 16, place.row + place.own_top + own.end};
    Patch<M / 16, 4, EXTENDED> patch(job, p, outputs, place.col + own_col);

    sum_run<EXTENDED>(job, tile, ring, place.stages, sums);
    if (schedule.cluster > 1) {
        int shift = 31 - __clz(schedule.inbox_rows);
#pragma unroll
        for (int r = own.first; r < own.first + M; r += 16) {
            float four[4];
            load_four(&sums[r][own_col], four);
            if (r < place.live_rows && r >> shift != place.rank)
                inbox.send(r >> shift, &received[place.own_top + (r & (schedule.inbox_rows - 1))][own_col], four);
        }
        inbox.await(0);
    }

    auto rows_from = [&](int rank) {
        return rank == place.rank ? sums + place.own_top : received + rank * schedule.inbox_rows;
    };
    if (!EXTENDED && N == SCALE_BLOCK && job.epilogue == QC_EPILOGUE_SWIGLU) {
        float gates[(M + 31) / 32][4] = {};
        float ups[(M + 31) / 32][4] = {};
        add_runs(rows_from, 0, schedule.runs, own, own_col, gates);
        add_runs(rows_from, schedule.runs, schedule.runs, own, own_col, ups);
        if (own.has(0))
            finish_swiglu(job, outputs, place.col + own_col, gates, ups);
    } else {
        float total[M / 16][4] = {};
        add_runs(rows_from, 0, schedule.runs, own, own_col, total, EXTENDED && job.is_integer);
        patch.finish(job, p, total);
    }
}

template <int M, int N, bool EXTENDED>
__global__ void __launch_bounds__(4 * N, 1)
    narrow_kernel(const __grid_constant__ Job job, const __grid_constant__ Boxes a, const __grid_constant__ Boxes b,
                  const Schedule schedule) {
    if (HAS_WGMMA)
        multiply_narrow<M, N, EXTENDED>(job, a, b, schedule);
}

template <int M, int N, bool EXTENDED>
qc_status launch_tiles(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    using Tile = NarrowTile<M, N, EXTENDED>;
    const Product &p = job.whole;
    Schedule schedule = {};
    int stages = stage_count(job, p);
    int64_t run_bytes = plan.split * element_bytes(job.a.multiplied);
    schedule.stages_in_run = run_bytes ? static_cast<int>(run_bytes / STAGE_K_BYTES) : stages;
    schedule.runs = static_cast<int>(divide_up(stages, schedule.stages_in_run));
    schedule.cluster = schedule.runs * (job.epilogue == QC_EPILOGUE_SWIGLU ? 2 : 1);
    dim3 blocks(divide_up(p.b.rows, N) * schedule.runs, divide_up(p.a.rows, M));

    schedule.inbox_rows = 1;
    while (schedule.inbox_rows * schedule.cluster < std::min(p.a.rows, M))
        schedule.inbox_rows *= 2;
    int inbox_bytes =
        schedule.cluster > 1 ? schedule.cluster * schedule.inbox_rows * sizeof(typename Tile::Row) : 0;
    // The lowest tile leaves half of a multiprocessor to the next kernel, which starts there early. The others need
    // all of one: left to share, some would get two blocks while others got none.
    int shared_bytes = M == 16 && N == 64 ? SHARED_BYTES / 2 : SHARED_BYTES;
    schedule.slots =
        static_cast<int>(std::clamp<int64_t>(divide_up(BYTES_IN_FLIGHT / blocks.x, N * STAGE_K_BYTES), LEAST_SLOTS,
                                             (shared_bytes - inbox_bytes - 32) / Tile::SLOT_BYTES));
    schedule.inbox_at = static_cast<int>(pad_to(schedule.slots * Tile::SLOT_BYTES + 8, 16));

    Boxes a;
    Boxes b;
    RETURN_UNLESS_OK(make_boxes(p.a, row_bytes(job, p), M, p.a.rows % M, &a, error));
    RETURN_UNLESS_OK(make_boxes(p.b, row_bytes(job, p), N, p.b.rows % N, &b, error));
    Grid grid = {blocks, Tile::THREADS, static_cast<size_t>(shared_bytes), static_cast<unsigned>(schedule.cluster)};
    return start(narrow_kernel<M, N, EXTENDED>, grid, target, error, job, a, b, schedule);
}

template <int M>
qc_status launch_rows(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    if (is_extended(job))
        return (plan.b_rows == 64 ? launch_tiles<M, 64, true> : launch_tiles<M, 128, true>)(job, plan, target,
                                                                                            error);
    return (plan.b_rows == 64 ? launch_tiles<M, 64, false> : launch_tiles<M, 128, false>)(job, plan, target, error);
}
} // namespace

qc_status launch_narrow(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    int rows = plan.variant->size;
    return (rows == 16   ? launch_rows<16>
            : rows == 32 ? launch_rows<32>
                         : launch_rows<64>)(job, plan, target, error);
}
