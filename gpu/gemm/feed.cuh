// Filling a stage: tiles by the tensor copy engine (TMA), and block128 scales beside them.
#pragma once

#include <cuda.h>

#include "gemm/plan.cuh"
#include "gemm/ring.cuh"

constexpr int64_t MOST_MAP_STRIDE = INT64_C(1) << 40;

// A block lets the next kernel start when it has this many stages left to load. Any sooner, and that one's
// prefetches would compete with these loads instead of filling the gap after them.
constexpr int STAGES_OF_NOTICE = 3;

// A box is `box_rows` rows of one stage. Whatever lies outside the factor arrives as zeros. With `reads_ahead`,
// L2 fetches two stages of a row at once.
qc_status make_tensor_map(const Factor &factor, int row_bytes, int box_rows, CUtensorMap *map, qc_error *error,
                          bool reads_ahead = false);

// A factor cut into boxes. TMA is slow to fill rows past the edge with zeros, so a lower box serves where few rows
// are left. The rest of its stage keeps what it held, which goes into no output.
struct Boxes {
    CUtensorMap whole, low;
    int box_rows, low_rows;

    __device__ __forceinline__ const CUtensorMap &map_for(int rows_left) const {
        return rows_left <= low_rows ? low : whole;
    }

    __device__ __forceinline__ int bytes_for(int rows_left) const {
        return (rows_left <= 0 ? 0 : rows_left <= low_rows ? low_rows : box_rows) * STAGE_K_BYTES;
    }
};

qc_status make_boxes(const Factor &factor, int row_bytes, int box_rows, int low_rows, Boxes *boxes, qc_error *error,
                     bool reads_ahead = false);

__host__ __device__ inline int row_bytes(const Job &job, const Product &p) {
    return p.k * element_bytes(job.a.multiplied);
}

__host__ __device__ inline int stage_count(const Job &job, const Product &p) {
    return (row_bytes(job, p) + STAGE_K_BYTES - 1) / STAGE_K_BYTES;
}

__device__ __forceinline__ void prefetch_map(const CUtensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// By a whole warp. L2 is coherent, so this is safe even while the kernel before still writes the factor.
__device__ __forceinline__ void prefetch_stages(const CUtensorMap &map, int first, int count, int row) {
    for (int stage = first; stage < first + count; stage++)
        if (elect_one())
            asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map),
                         "r"(stage * STAGE_K_BYTES), "r"(row)
                         : "memory");
}

// L2 drops first what nobody reads again. The rest gets no policy, since even evict_normal halves the rate at which
// many blocks can read the same lines.
__device__ __forceinline__ uint64_t cache_policy(bool read_once) {
    uint64_t first;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
    return read_once ? first : 0;
}

#define LOAD_BOX(MODIFIERS, OPERANDS)                                                                              \
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes" MODIFIERS           \
                 " [%0], [%1, {%2, %3}], [%4]" OPERANDS ";" ::"r"(to),                                             \
                 "l"(&map), "r"(stage * STAGE_K_BYTES), "r"(row), "r"(barrier), "h"(uint16_t{3}), "l"(policy)      \
                 : "memory")

// FOR_PAIR: into both blocks of a cluster.
template <bool FOR_PAIR = false>
__device__ __forceinline__ void load_box(const CUtensorMap &map, int stage, int row, uint32_t to, uint32_t barrier,
                                         uint64_t policy = 0) {
    if (FOR_PAIR && policy)
        LOAD_BOX(".multicast::cluster.L2::cache_hint", ", %5, %6");
    else if (FOR_PAIR)
        LOAD_BOX(".multicast::cluster", ", %5");
    else if (policy)
        LOAD_BOX(".L2::cache_hint", ", %6");
    else
        LOAD_BOX("", "");
}

__device__ __forceinline__ void store_box(const CUtensorMap &map, int byte, int row, uint32_t from) {
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map),
                 "r"(byte), "r"(row), "r"(from)
                 : "memory");
}

// Until this thread's boxes have left shared memory.
__device__ __forceinline__ void await_stores_read() {
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// Where a chunk of 16 bytes lies in a box.
__device__ __forceinline__ int swizzled(int row, int chunk) {
    return row * STAGE_K_BYTES + 16 * (chunk ^ row % 8);
}

// One warp copies a stage's f32 block scales: those of ROWS rows of A, and then one for each SPAN of N rows of B.
// The second half of those rows need not follow the first.
template <int ROWS, int N, int SPAN>
struct ScaleFeed {
    static constexpr int B_FLOATS = N / SPAN;
    static constexpr int FLOATS = ROWS + B_FLOATS + B_FLOATS % 2;
    static constexpr int EACH = (ROWS + 31) / 32;
    static constexpr int B_EACH = (B_FLOATS + 31) / 32;

    const float *a[EACH];
    const float *b[B_EACH];
    int first_stage;
    int64_t a_offsets, b_offsets; // of 32 stages, one in each lane

    // It reads no operand, so it can run while the kernel before ends.
    __device__ __forceinline__ ScaleFeed(const Job &job, const Product &p, int row, int b_row, int second_b_row,
                                         int first_stage = 0)
        : first_stage(first_stage) {
        int lane = threadIdx.x % 32;
        ScaleMap map = job.a.map(p.a.rows, p.k);
#pragma unroll
        for (int i = 0; i < EACH; i++)
            a[i] = reinterpret_cast<const float *>(p.a.scales) +
                   map.row_offset(min(row + 32 * i + lane, p.a.rows - 1));
#pragma unroll
        for (int i = 0; i < B_EACH; i++) {
            int within = (32 * i + lane) * SPAN;
            int own = within < N / 2 ? b_row + within : second_b_row + within - N / 2;
            b[i] = reinterpret_cast<const float *>(p.b.scales) +
                   (SPAN == 1 ? job.b.map(p.b.rows, p.k).row_offset(min(own, p.b.rows - 1) >> job.b.height_shift)
                              : min(own, p.b.rows - 1) / SCALE_BLOCK * map.cols);
        }
        // Settled here, or the compiler would leave some of that arithmetic in the loop, which paces small tiles.
#pragma unroll
        for (const float *&row_start : a)
            asm volatile("" : "+l"(row_start));
#pragma unroll
        for (const float *&row_start : b)
            asm volatile("" : "+l"(row_start));
        look_up(job, 0);
    }

    __device__ __forceinline__ void fill(const Job &job, Ring &ring, int stages, float *slots) {
        for (int done = 0; done < stages; done += 32) {
            if (done)
                look_up(job, done);
            fill_looked_up(ring, done, min(stages - done, 32), shared_address(slots + threadIdx.x % 32));
        }
    }

    static __device__ __forceinline__ void end() {
        asm volatile("cp.async.wait_all;" ::: "memory");
    }

  private:
    // A group's scales have no layout, so the whole call's maps serve for a column's offset.
    __device__ __forceinline__ void look_up(const Job &job, int done) {
        int stage = first_stage + done + threadIdx.x % 32;
        a_offsets = job.a.map(job.whole.a.rows, job.whole.k).col_offset(stage);
        b_offsets = SPAN == 1 ? job.b.map(job.whole.b.rows, job.whole.k).col_offset(stage) : 0;
        asm volatile("" : "+l"(a_offsets));
    }

    __device__ __forceinline__ void fill_looked_up(Ring &ring, int done, int count, uint32_t own_place) const {
        int lane = threadIdx.x % 32;
#pragma unroll 1
        for (int stage = 0; stage < count; stage++, ring.advance()) {
            int64_t a_offset = __shfl_sync(~0U, a_offsets, stage);
            int64_t b_offset = SPAN == 1 ? __shfl_sync(~0U, b_offsets, stage) : first_stage + done + stage;
            uint32_t to = own_place + ring.slot * FLOATS * sizeof(float);
            ring.await_empty();
#pragma unroll
            for (int i = 0; i < EACH; i++)
                copy_if(32 * i + lane < ROWS, to + 32 * i * sizeof(float), a[i] + a_offset);
#pragma unroll
            for (int i = 0; i < B_EACH; i++)
                copy_if(32 * i + lane < B_FLOATS, to + (ROWS + 32 * i) * sizeof(float), b[i] + b_offset);
            ring.arrive_after_copies();
        }
    }

    static __device__ __forceinline__ void copy_if(bool wanted, uint32_t to, const float *from) {
        asm volatile(
            "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], 4; }" ::"r"(to),
            "l"(from), "r"(uint32_t{wanted})
            : "memory");
    }
};
