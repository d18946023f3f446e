#include "quant/variants.cuh"

constexpr int TEAMS = 2; // the patches that a thread block reads at a time
constexpr int AMAX_THREADS = TEAMS * THREADS;

// Runs backwards, so that the pass that follows starts on what is still in L2.
template <class Unit, bool WHOLE>
__global__ void __launch_bounds__(AMAX_THREADS)
    tensor_amax_kernel(const __grid_constant__ Job job, Patches patches, uint32_t *parts) {
    let_next_kernel_start();
    uint32_t amax = 0;
    for (uint32_t done = blockIdx.x * TEAMS + threadIdx.x / THREADS; done < patches.grid.count;
         done += AMAX_PARTS * TEAMS) {
        Share share(patches, patches.grid.count - 1 - done);
        Unit units[DEPTH];
        load_units<WHOLE>(job, share.row, share.row_step, job.rows, share.col, units);
#pragma unroll
        for (const Unit &unit : units)
            amax = max(amax, unit.amax(job.source, job.scaling.skip_nan));
    }
    amax = max_over_block<AMAX_THREADS>(amax);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = amax;
}

cudaError_t launch_tensor_amax(const Job &job, uint32_t *parts, cudaStream_t stream) {
    Patches patches = lay_patches(job.rows, divide_up(job.cols, UNIT), 3, 8);
    return with_variant(job, [&](auto variant) {
        using V = decltype(variant);
        return launch(tensor_amax_kernel<typename V::Unit, !V::GENERAL>, AMAX_PARTS, AMAX_THREADS, stream, false,
                      job, patches, parts);
    });
}
