// Blocks of one row and a power of two of columns: MX, 1x128, and the NVFP4 that nvfp4.cu does not take.
#include "quant/row_blocks.cuh"

template <class V>
__global__ void __launch_bounds__(THREADS)
    row_blocks_kernel(const __grid_constant__ Job job, Patches patches, ScaleSteps steps) {
    Share share(patches, blockIdx.x);
    typename V::Unit units[DEPTH];
    int room = share.room(job, patches, job.rows);
    await_operands(job);
    int live = load_units<!V::GENERAL>(job, share.row, share.row_step, room, share.col, units);
    quantize_rows<V>(job, load_global_scale<V::FAMILY>(job.scaling), share.row, share.row_step, steps, share.col,
                     units, live, patches.depth);
    zero_padding(job.first);
}

cudaError_t launch_row_blocks(const Job &job, cudaStream_t stream) {
    Patches patches = spread_patches(job.rows, divide_up(job.cols, UNIT), max(job.first.width.shift - 4, 3),
                                     widest_shift_for(job.first.map));
    return with_variant<true>(job, [&](auto variant) {
        return launch(row_blocks_kernel<decltype(variant)>, patches.grid.count, patches.threads(), stream, true,
                      job, patches, scale_steps(job.first.map, patches.row_step));
    });
}
