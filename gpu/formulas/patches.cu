// The formulas that need no whole row: plain or SiLU-multiply, with one scale for the tensor or one for each group.
#include "formulas/tuned.cuh"
#include "quant/row_blocks.cuh"

namespace {
// A SiLU loads two chunks for each that it writes.
template <class I>
constexpr int DEEPEST = is_silu(I::ACTIVATION) ? DEPTH / 2 : DEPTH;

__device__ __forceinline__ bool leads_group(const Quantized &out, int64_t col) {
    return (static_cast<uint32_t>(col) & (static_cast<uint32_t>(out.width.size) - 1)) == 0;
}

template <class I>
__device__ __forceinline__ BlockScale scale_of_tensor(const FormulaJob &job) {
    if constexpr (I::SCOPE == Scope::TENSOR) {
        BlockScale block = I::scale_of(job, load_tensor_amax(job.base.scaling.amax_parts));
        if (blockIdx.x == 0 && threadIdx.x == 0)
            store_scale<Family::F32>(job.base.first, 0, __float_as_uint(block.scale));
        return block;
    } else {
        return I::SCOPE == Scope::GIVEN ? with_factor(I::ORDER, __ldg(job.given_scale)) : BlockScale{};
    }
}

template <class I>
__device__ __forceinline__ auto activated(const typename I::Input &x, const typename I::Input &up) {
    if constexpr (is_silu(I::ACTIVATION))
        return silu_times<I::ACTIVATION>(x, up);
    else
        return x;
}

template <class I>
__global__ void __launch_bounds__(THREADS, 4)
    formula_patches_kernel(const __grid_constant__ FormulaJob job, Patches patches, ScaleSteps steps) {
    const Job &base = job.base;
    const Quantized &out = base.first;
    Share share(patches, blockIdx.x, I::LENGTH);
    int room = share.room(base, patches, base.rows);
    int64_t first_scale = I::SCOPE == Scope::GROUP ? out.scale_offset(share.row, share.col >> out.width.shift) : 0;
    await_operands(base);

    bool live[DEEPEST<I>];
    typename I::Input x[DEEPEST<I>], up[DEEPEST<I>];
#pragma unroll
    for (int d = 0; d < DEEPEST<I>; d++)
        live[d] = d * share.row_step < room;
    if (job.counts) {
        bool any = false;
#pragma unroll
        for (int d = 0; d < DEEPEST<I>; d++)
            any |= live[d] = live[d] && job.takes_row(share.row_at(d));
        if (!__any_sync(~0U, any)) {
            zero_padding(out);
            return;
        }
    }
#pragma unroll
    for (int d = 0; d < DEEPEST<I>; d++)
        if (live[d]) {
            x[d].load(base.source.matrix, share.row_at(d), share.col);
            if (is_silu(I::ACTIVATION))
                up[d].load(base.source.matrix, share.row_at(d), base.cols + share.col);
        }
    BlockScale block = scale_of_tensor<I>(job);
#pragma unroll
    for (int d = 0; d < DEEPEST<I>; d++) {
        if (d >= patches.depth)
            break;
        auto values = activated<I>(x[d], up[d]);
        if constexpr (I::SCOPE == Scope::GROUP)
            block = I::scale_of_group(job, values);
        if (live[d]) {
            I::emit(out.codes, share.row_at(d), share.col, block, values);
            if (I::SCOPE == Scope::GROUP && leads_group(out, share.col))
                store_scale<Family::F32>(out, first_scale + steps.of[d], __float_as_uint(block.scale));
        }
    }
    zero_padding(out);
}

template <class I>
cudaError_t launch_instance(const FormulaJob &job, cudaStream_t stream) {
    const Quantized &out = job.base.first;
    int group_shift = I::SCOPE == Scope::GROUP ? out.width.shift - I::LENGTH_SHIFT : 0;
    Patches patches =
        spread_patches(job.base.rows, job.base.cols / I::LENGTH, max(group_shift, 3), widest_shift_for(out.map),
                       DEEPEST<I>, is_silu(I::ACTIVATION) ? THREADS / 2 : THREADS);
    return launch(formula_patches_kernel<I>, patches.grid.count, patches.threads(), stream, true, job, patches,
                  scale_steps(out.map, patches.row_step));
}
} // namespace

cudaError_t launch_formula_patches(const FormulaJob &job, cudaStream_t stream) {
    return with_instance<false>(job, [&](auto instance) {
        using I = decltype(instance);
        // Even one whole chunk of SiLUs is long work for a thread of a small job.
        if constexpr (is_silu(I::ACTIVATION))
            if (depth_for(job.base.rows * job.base.cols / I::Short::LENGTH, 2) == 1 &&
                job.base.first.width.size <= 32 * I::Short::LENGTH)
                return launch_instance<typename I::Short>(job, stream);
        return launch_instance<I>(job, stream);
    });
}
