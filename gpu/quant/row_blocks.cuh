// Rowwise blocks of 16 to 512 columns, for a thread that holds its units already. Neighbouring lanes share a block.
#pragma once

#include "quant/variants.cuh"

template <class V>
__device__ __forceinline__ void quantize_rows(const Job &job, const GlobalScale &global, int64_t row, int row_step,
                                              int64_t col, const typename V::Unit *units, int live) {
    const Quantized &out = job.first;
    int lane_shift = out.width.shift - 4;
    bool leads_block = (threadIdx.x & ((1 << lane_shift) - 1)) == 0;
    int64_t col_offset = out.map.col_offset(col >> out.width.shift);
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
        uint32_t amax = max_over_lanes(units[d].amax(job.source, job.scaling.skip_nan), lane_shift);
        Scale scale = scale_of_amax<V::FAMILY, V::GENERAL>(job.scaling, global, amax);
        if (d < live) {
            emit_unit<V::ENCODER>(job, out.codes, row + d * row_step, col, units[d],
                                  [&](int) { return scale.factor; });
            if (leads_block)
                store_scale<V::FAMILY>(out, out.map.row_offset(row + d * row_step) + col_offset, scale.stored);
        }
    }
}
