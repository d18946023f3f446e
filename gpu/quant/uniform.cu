// One factor for the whole tensor: casts, static and per-tensor scaling, and the amax that the last needs.
#include "quant/variants.cuh"

__global__ void clear_amax_kernel(uint32_t *total) {
    let_next_kernel_start();
    *total = 0;
}

// Runs backwards, so that the pass that follows starts on what is still in L2.
template <class Unit, bool WHOLE>
__global__ void __launch_bounds__(THREADS)
    tensor_amax_kernel(const __grid_constant__ Job job, Patches patches, uint32_t *total) {
    let_next_kernel_start();
    Share share(patches, patches.count - 1 - blockIdx.x);
    Unit units[DEPTH];
    load_units<WHOLE>(job, share.row, share.row_step, job.rows, share.col, units);
    uint32_t amax = 0;
#pragma unroll
    for (const Unit &unit : units)
        amax = max(amax, unit.amax(job.source, job.scaling.skip_nan));
    await_previous_kernel();
    publish_amax(amax, total);
}

cudaError_t launch_tensor_amax(const Job &job, uint32_t *amax, cudaStream_t stream) {
    cudaError_t cleared = launch(clear_amax_kernel, 1, 1, stream, false, amax);
    Patches patches = lay_patches(job.rows, divide_up(job.cols, UNIT), 3, 8);
    if (cleared != cudaSuccess || patches.count == 0)
        return cleared;
    return with_variant(job, [&](auto variant) {
        using V = decltype(variant);
        return launch(tensor_amax_kernel<typename V::Unit, !V::GENERAL>, patches.count, THREADS, stream, true, job,
                      patches, amax);
    });
}

template <class V>
__device__ __forceinline__ float uniform_factor(const Job &job, const UniformScale &uniform) {
    if (uniform.from == UniformScale::ONE)
        return __uint_as_float(uniform.one_bits);
    await_previous_kernel();
    float source = __ldcg(uniform.source);
    if (uniform.from == UniformScale::GIVEN)
        return scale_of_divisor<V::GENERAL>(job.scaling, source).factor;
    Scale scale = uniform.from == UniformScale::MULTIPLIER
                      ? scale_of_multiplier<V::GENERAL>(job.scaling, source)
                      : scale_of_amax<V::FAMILY, V::GENERAL>(job.scaling, load_global_scale<V::FAMILY>(job.scaling),
                                                             __float_as_uint(source));
    if (blockIdx.x == 0 && threadIdx.x == 0)
        store_scale(job.first, uniform.scale_index, scale.stored);
    return scale.factor;
}

template <class V>
__global__ void __launch_bounds__(THREADS)
    uniform_kernel(const __grid_constant__ Job job, UniformScale uniform, Patches patches) {
    Share share(patches, blockIdx.x);
    share.row += uniform.first_row;
    typename V::Unit units[DEPTH];
    int live =
        load_units<!V::GENERAL>(job, share.row, share.row_step, uniform.first_row + uniform.rows, share.col, units);
    float factor = uniform_factor<V>(job, uniform);
    uint32_t amax = 0;
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (d < live) {
            if (uniform.amax_out)
                amax = max(amax, units[d].amax(job.source, job.scaling.skip_nan));
            emit_unit<V::ENCODER>(job, job.first.codes, share.row_at(d), share.col, units[d],
                                  [&](int) { return factor; });
        }
    if (uniform.amax_out)
        publish_amax(amax, uniform.amax_out);
    if (uniform.from == UniformScale::AMAX)
        zero_padding(job.first);
}

cudaError_t launch_uniform(const Job &job, const UniformScale &uniform, cudaStream_t stream) {
    // An empty tensor still has a scale to write.
    Patches patches = lay_patches(max(uniform.rows, 1L), max(divide_up(job.cols, UNIT), 1L), 3, 8);
    return with_variant(job, [&](auto variant) {
        return launch(uniform_kernel<decltype(variant)>, patches.count, THREADS, stream, job.follows_amax, job,
                      uniform, patches);
    });
}
