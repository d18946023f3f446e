// One scale for each row. The row stays in registers, so it is read once.
#include "quant/variants.cuh"

constexpr int MAX_THREADS = WHOLE_ROW_LIMIT / (DEPTH * UNIT);

// 2^team_shift threads share a row.
template <class V>
__global__ void __launch_bounds__(MAX_THREADS) whole_rows_kernel(const __grid_constant__ Job job, int team_shift) {
    __shared__ uint32_t warp_amax[MAX_THREADS / 32];
    int member = threadIdx.x & ((1 << team_shift) - 1);
    int64_t row = static_cast<int64_t>(blockIdx.x) * (blockDim.x >> team_shift) + (threadIdx.x >> team_shift);
    int cols = row < job.rows ? static_cast<int>(job.cols) : 0;
    auto col_at = [&](int d) { return (member + (d << team_shift)) * UNIT; };

    typename V::Unit units[DEPTH];
    await_operands(job);
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (col_at(d) < cols)
            units[d].template load<!V::GENERAL>(job.source, row, col_at(d), cols);
    uint32_t amax = 0;
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        amax = max(amax, units[d].amax(job.source, job.scaling.skip_nan));

    amax = team_shift >= 5 ? __reduce_max_sync(~0U, amax) : max_over_lanes(amax, team_shift);
    if (team_shift > 5) {
        if (threadIdx.x % 32 == 0)
            warp_amax[threadIdx.x / 32] = amax;
        __syncthreads();
        int warps = 1 << (team_shift - 5);
        amax = __reduce_max_sync(~0U, warp_amax[(threadIdx.x / 32 & -warps) + (threadIdx.x & (warps - 1))]);
    }

    Scale scale =
        scale_of_amax<V::FAMILY, V::GENERAL>(job.scaling, load_global_scale<V::FAMILY>(job.scaling), amax);
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (col_at(d) < cols)
            emit_unit<V::ENCODER>(job, job.first.codes, row, col_at(d), units[d],
                                  [&](int) { return scale.factor; });
    if (member == 0 && row < job.rows)
        store_scale<V::FAMILY>(job.first, job.first.scale_offset(row, 0), scale.stored);
    zero_padding(job.first);
}

cudaError_t launch_whole_rows(const Job &job, cudaStream_t stream) {
    int team_shift = 0;
    int weight = job.source.type == Type::F32 ? 2 : 1; // its units take twice the registers
    int depth = depth_for(weight * job.rows * divide_up(job.cols, UNIT), DEPTH);
    while ((depth * UNIT << team_shift) < job.cols && (1 << team_shift) < MAX_THREADS)
        team_shift++;
    int threads = max(1 << team_shift, 128);
    auto blocks = static_cast<uint32_t>(divide_up(job.rows, threads >> team_shift));
    return with_variant<false>(job, [&](auto variant) {
        return launch(whole_rows_kernel<decltype(variant)>, blocks, threads, stream, true, job, team_shift);
    });
}
