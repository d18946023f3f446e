// Rowwise blocks of 16 to 512 columns, for a thread that holds its units already. Neighbouring lanes share a block.
#pragma once

#include "quant/variants.cuh"

// How far the scale of each of a thread's rows lies from that of its first.
struct ScaleSteps {
    int64_t of[DEPTH];
};

inline ScaleSteps scale_steps(const ScaleMap &map, int row_step) {
    ScaleSteps steps;
    for (int d = 0; d < DEPTH; d++)
        steps.of[d] = map.row_offset(d * row_step);
    return steps;
}

// Swizzled layouts keep neighbouring rows' scales together, so a taller patch fills whole sectors.
inline int widest_shift_for(const ScaleMap &map) {
    return map.layout == Layout::ROW_MAJOR ? 8 : 4;
}

template <class V>
__device__ __forceinline__ void quantize_rows(const Job &job, const GlobalScale &global, int64_t row, int row_step,
                                              const ScaleSteps &steps, int64_t col, const typename V::Unit *units,
                                              int live, int depth = DEPTH) {
    const Quantized &out = job.first;
    int lane_shift = V::block_shift(out.width) - 4;
    bool leads_block = (threadIdx.x & ((1 << lane_shift) - 1)) == 0;
    int64_t first_scale = out.scale_offset(row, col >> V::block_shift(out.width));
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
        if (d >= depth)
            break;
        const auto &unit = unpacked(units[d]);
        uint32_t amax = max_over_lanes(unit.amax(job.source, job.scaling.skip_nan), lane_shift);
        Scale scale = scale_of_amax<V::FAMILY, V::GENERAL>(job.scaling, global, amax);
        if (d < live) {
            emit_unit<V::ENCODER>(job, out.codes, row + d * row_step, col, unit, [&](int) { return scale.factor; });
            if (leads_block)
                store_scale<V::FAMILY>(out, first_scale + steps.of[d], scale.stored);
        }
    }
}
