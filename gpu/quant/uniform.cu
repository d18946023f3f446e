// One factor for the whole tensor: casts, static and per-tensor scaling.
#include "quant/variants.cuh"

template <class V>
__device__ __forceinline__ float uniform_factor(const Job &job, const UniformScale &uniform) {
    if (uniform.from == UniformScale::ONE)
        return __uint_as_float(uniform.one_bits);
    if (uniform.from == UniformScale::GIVEN)
        return scale_of_divisor<V::GENERAL>(job.scaling, *uniform.source).factor;
    Scale scale = uniform.from == UniformScale::MULTIPLIER
                      ? scale_of_multiplier<V::GENERAL>(job.scaling, *uniform.source)
                      : scale_of_amax<V::FAMILY, V::GENERAL>(job.scaling, load_global_scale<V::FAMILY>(job.scaling),
                                                             load_tensor_amax(job.scaling.amax_parts));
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
    int room = share.room(job, patches, uniform.first_row + uniform.rows);
    await_operands(job);
    int live = load_units<!V::GENERAL>(job, share.row, share.row_step, room, share.col, units);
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
    if (uniform.amax_out) {
        amax = max_over_block<THREADS>(amax);
        if (threadIdx.x == 0)
            atomicMax(uniform.amax_out, amax);
    }
    if (uniform.from == UniformScale::AMAX)
        zero_padding(job.first);
}

cudaError_t launch_uniform(const Job &job, const UniformScale &uniform, cudaStream_t stream) {
    // An empty tensor still has a scale to write.
    int64_t rows = max(uniform.rows, 1L), units = max(divide_up(job.cols, UNIT), 1L);
    Patches patches = uniform.amax_out ? lay_patches(rows, units, 3, 8, DEPTH) : spread_patches(rows, units, 3, 8);
    return with_variant<false>(job, [&](auto variant) {
        return launch(uniform_kernel<decltype(variant)>, patches.grid.count, patches.threads(), stream, true, job,
                      uniform, patches);
    });
}
