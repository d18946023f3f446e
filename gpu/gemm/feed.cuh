// Filling a stage: tiles by the tensor copy engine (TMA), and block128 scales beside them.
#pragma once

#include <cuda.h>

#include "gemm/plan.cuh"
#include "gemm/ring.cuh"

constexpr int64_t MOST_MAP_STRIDE = INT64_C(1) << 40;

// A box is `box_rows` rows of one stage. Whatever lies outside the factor arrives as zeros.
qc_status make_tensor_map(const Factor &factor, int row_bytes, int box_rows, CUtensorMap *map, qc_error *error);

// A factor cut into boxes. TMA is slow to fill rows past the edge with zeros, so the last box is only as tall as
// what is left. The rest of its stage keeps what it held, which goes into no output.
struct Boxes {
    CUtensorMap whole, last;
    int rows, box_rows;

    __device__ __forceinline__ const CUtensorMap &map_at(int row) const {
        return rows - row < box_rows ? last : whole;
    }

    __device__ __forceinline__ int bytes_at(int row) const {
        return max(0, min(rows - row, box_rows)) * STAGE_K_BYTES;
    }
};

qc_status make_boxes(const Factor &factor, int row_bytes, int box_rows, Boxes *boxes, qc_error *error);

__host__ __device__ inline int row_bytes(const Job &job, const Product &p) {
    return p.k * element_bytes(job.a.multiplied);
}

__host__ __device__ inline int stage_count(const Job &job, const Product &p) {
    return (row_bytes(job, p) + STAGE_K_BYTES - 1) / STAGE_K_BYTES;
}

__device__ __forceinline__ void prefetch_map(const CUtensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// L2 is coherent, so this is safe even while the kernel before still writes the factor.
__device__ __forceinline__ void prefetch_box(const CUtensorMap &map, int stage, int row) {
    asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map),
                 "r"(stage * STAGE_K_BYTES), "r"(row)
                 : "memory");
}

// L2 drops first what nobody reads again.
__device__ __forceinline__ uint64_t cache_policy(bool read_once) {
    uint64_t first, normal;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
    asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
    return read_once ? first : normal;
}

__device__ __forceinline__ void load_box(const CUtensorMap &map, int stage, int row, uint32_t to, uint32_t barrier,
                                         uint64_t policy = cache_policy(false)) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
                 " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
                 "l"(&map), "r"(stage * STAGE_K_BYTES), "r"(row), "r"(barrier), "l"(policy)
                 : "memory");
}

__device__ __forceinline__ void load_box_for_pair(const CUtensorMap &map, int stage, int row, uint32_t to,
                                                  uint32_t barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
                 "l"(&map), "r"(stage * STAGE_K_BYTES), "r"(row), "r"(barrier), "h"(uint16_t{3})
                 : "memory");
}

__device__ __forceinline__ void store_box(const CUtensorMap &map, int byte, int row, uint32_t from) {
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 "cp.async.bulk.commit_group;" ::"l"(&map),
                 "r"(byte), "r"(row), "r"(from)
                 : "memory");
}

// Until all but PENDING of this thread's boxes have left shared memory.
template <int PENDING>
__device__ __forceinline__ void await_stores_read() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

// Where a chunk of 16 bytes lies in a box.
__device__ __forceinline__ int swizzled(int row, int chunk) {
    return row * STAGE_K_BYTES + 16 * (chunk ^ row % 8);
}

// One warp copies a stage's f32 block scales: those of ROWS rows of A, and then those of B_ROWS rows of B, or if
// that is 0, of up to two square blocks.
template <int ROWS, int B_ROWS>
struct ScaleFeed {
    static constexpr int B_FLOATS = B_ROWS ? B_ROWS : 2;
    static constexpr int FLOATS = ROWS + B_FLOATS;
    static constexpr int EACH = (ROWS + 31) / 32;
    static constexpr int B_EACH = (B_FLOATS + 31) / 32;

    const float *a[EACH];
    const float *b[B_EACH];

    __device__ __forceinline__ ScaleFeed(const Job &job, const Product &p, int row, int b_row, int second_b_row) {
        int lane = threadIdx.x % 32;
        ScaleMap map = job.a.map(p.a.rows, p.k);
#pragma unroll
        for (int i = 0; i < EACH; i++)
            a[i] = reinterpret_cast<const float *>(p.a.scales) +
                   map.row_offset(min(row + 32 * i + lane, p.a.rows - 1));
#pragma unroll
        for (int i = 0; i < B_EACH; i++)
            b[i] = reinterpret_cast<const float *>(p.b.scales) +
                   (B_ROWS ? job.b.map(p.b.rows, p.k)
                                 .row_offset(min(b_row + 32 * i + lane, p.b.rows - 1) >> job.b.height_shift)
                           : min(lane ? second_b_row : b_row, p.b.rows - 1) / SCALE_BLOCK * map.cols);
    }

    // A group's scales have no layout, so the whole call's maps serve for a column's offset.
    __device__ __forceinline__ void fill(const Job &job, Ring &ring, int first, int stages, float *slots) const {
        int lane = threadIdx.x % 32;
#pragma unroll 1
        for (int stage = first; stage < first + stages; stage++, ring.advance()) {
            int64_t offset = job.a.map(job.whole.a.rows, job.whole.k).col_offset(stage);
            int64_t b_offset = B_ROWS ? job.b.map(job.whole.b.rows, job.whole.k).col_offset(stage) : stage;
            float *to = slots + ring.slot * FLOATS + lane;
            ring.await_empty();
#pragma unroll
            for (int i = 0; i < EACH; i++)
                if (32 * i + lane < ROWS)
                    copy(to + 32 * i, a[i] + offset);
#pragma unroll
            for (int i = 0; i < B_EACH; i++)
                if (32 * i + lane < B_FLOATS)
                    copy(to + ROWS + 32 * i, b[i] + b_offset);
            ring.arrive_after_copies();
        }
        asm volatile("cp.async.wait_all;" ::: "memory");
    }

  private:
    static __device__ __forceinline__ void copy(float *to, const float *from) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(to)), "l"(from) : "memory");
    }
};
