// Finds a tile's group by walking the list of sizes. A call with no list is one group.
#pragma once

#include "gemm/job.cuh"

// Lives in shared memory, and one thread moves it. Tiles are asked for in rising order. With EXPERTS, the list may
// also be one of runs.
template <int TILE_M, int TILE_N, bool EXPERTS>
struct Walk {
    Product product;
    Extents used;
    int64_t end_tile; // the first tile after this group
    int next_group;
    int row, col; // of the tile within its group
    bool found;

    __device__ __forceinline__ void begin(const Job &job) {
        product = job.whole;
        used = {};
        end_tile = job.grouped ? 0 : tiles();
        next_group = 0;
    }

    __device__ __forceinline__ void seek(const Job &job, int64_t tile) {
        found = true;
        while (found && tile >= end_tile)
            found = EXPERTS && job.experts.count ? enter_next_run(job) : enter_next_group(job);
        if (!found)
            return;
        int64_t within = tile - (end_tile - tiles());
        int64_t down = divide_up(product.a.rows, TILE_M);
        row = static_cast<int>(within % down) * TILE_M;
        col = static_cast<int>(within / down) * TILE_N;
    }

    // Once a seek has failed: 0, or 1 + the index of the group that does not fit.
    __device__ __forceinline__ int32_t status(const Job &job) const {
        if (EXPERTS && job.experts.count)
            return job.experts.list->status;
        return next_group < job.group_count ? next_group + 1 : 0;
    }

  private:
    __device__ __forceinline__ int64_t tiles() const {
        return divide_up(product.a.rows, TILE_M) * divide_up(product.n, TILE_N);
    }

    __device__ __forceinline__ bool enter_next_run(const Job &job) {
        const Experts &experts = job.experts;
        if (next_group >= experts.list->count)
            return false;
        ExpertRun run = experts.list->runs()[next_group++];
        const Product &whole = job.whole;
        int64_t first_of_b = int64_t{run.expert} * whole.n;
        product.a = {whole.a.data + run.first * whole.a.stride, whole.a.scales + run.first * experts.a_scale_bytes,
                     whole.a.stride, run.end - run.first};
        product.b = {whole.b.data + first_of_b * whole.b.stride,
                     whole.b.scales + run.expert * experts.b_scale_bytes, whole.b.stride, whole.n};
        product.bias = whole.bias + (job.epilogue ? first_of_b * element_bytes(job.bias_type) : 0);
        product.d = whole.d + run.first * whole.d_stride;
        end_tile += tiles();
        return true;
    }

    __device__ __forceinline__ bool enter_next_group(const Job &job) {
        if (next_group >= job.group_count)
            return false;
        const int32_t *sizes = job.groups + int64_t{3} * next_group;
        int m = sizes[0];
        int n = sizes[1];
        int k = sizes[2];
        if (m < 0 || n < 0 || k < 0 || max(m, max(n, k)) > MOST_EXTENT)
            return false;
        bool fits = true;
        auto take = [&](int64_t &taken, int64_t count, int64_t capacity, int bytes) {
            taken += count;
            fits &= taken <= capacity;
            return (taken - count) * bytes;
        };
        auto take_scales = [&](int64_t &taken, const Encoding &encoding, int rows, int64_t capacity) {
            return job.scaling == QC_SCALING_MX ? take(taken, encoding.map(rows, k).padded_count(), capacity, 1)
                                                : take(taken, job.scaling == QC_SCALING_TENSOR, capacity, 4);
        };
        const Product &whole = job.whole;
        const Extents &most = job.capacity;
        int a_bytes = element_bytes(job.a.type);
        int b_bytes = element_bytes(job.b.type);
        product.a = {whole.a.data + take(used.a, int64_t{m} * k, most.a, a_bytes),
                     whole.a.scales + take_scales(used.scale_a, job.a, m, most.scale_a), k * a_bytes, m};
        product.b = {whole.b.data + take(used.b, int64_t{n} * k, most.b, b_bytes),
                     whole.b.scales + take_scales(used.scale_b, job.b, n, most.scale_b), k * b_bytes, n};
        product.bias = whole.bias + take(used.bias, job.epilogue ? n : 0, most.bias, element_bytes(job.bias_type));
        product.d = whole.d + take(used.d, int64_t{m} * n, most.d, element_bytes(job.out));
        product.d_stride = int64_t{n} * element_bytes(job.out);
        product.k = k;
        product.n = n;
        end_tile += tiles();
        next_group += fits;
        return fits;
    }
};
