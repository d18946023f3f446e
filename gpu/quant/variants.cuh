// Choosing a kernel's specialisation, and laying its threads over the tensor.
#pragma once

#include "quant/sink.cuh"
#include "quant/source.cuh"

// A kernel with a fixed encoder takes only full, aligned units and the common options. ANY takes everything.
template <class UnitType, Encoder E, Family F = Family::ANY>
struct Variant {
    using Unit = UnitType;
    static constexpr Encoder ENCODER = E;
    static constexpr Family FAMILY = F;
    static constexpr bool GENERAL = E == Encoder::ANY;

    // log2 of the block's length.
    static __device__ __forceinline__ int block_shift(const Extent &quantized_axis) {
        return F == Family::RULE ? 5 : F == Family::ANY ? quantized_axis.shift : 4;
    }
};

inline bool is_common_case(const Job &job) {
    const Encoding &encoding = job.encoding;
    bool common_rounding = encoding.rounding == QC_ROUND_NEAREST_EVEN || encoding.rounding == QC_ROUND_C_CAST;
    return job.cols % UNIT == 0 && job.source.matrix.vectorised && job.first.codes.vectorised &&
           job.second.codes.vectorised && common_rounding && !encoding.divide &&
           job.scaling.scale_rounding == QC_ROUND_NEAREST_EVEN;
}

// Calls `run` with the Variant that suits the job. A fixed family also fixes the block's length.
template <class Run>
cudaError_t with_variant(const Job &job, Run run) {
    Type type = job.source.type;
    Encoder encoder = is_common_case(job) ? job.encoding.encoder : Encoder::ANY;
    qc_method method = job.scaling.method;
    bool mx = method == QC_METHOD_RULE && job.block_length == 32;
    bool nv = family_of(method) == Family::E4M3 && job.block_length == 16;
    if (type == Type::BF16) {
        if (encoder == Encoder::E4M3)
            return mx ? run(Variant<Bf16Unit, Encoder::E4M3, Family::RULE>())
                      : run(Variant<Bf16Unit, Encoder::E4M3>());
        if (encoder == Encoder::E5M2)
            return run(Variant<Bf16Unit, Encoder::E5M2>());
        if (encoder == Encoder::INT8)
            return run(Variant<Bf16Unit, Encoder::INT8>());
        if (encoder == Encoder::E2M3 && mx)
            return run(Variant<Bf16Unit, Encoder::E2M3, Family::RULE>());
        if (encoder == Encoder::E3M2 && mx)
            return run(Variant<Bf16Unit, Encoder::E3M2, Family::RULE>());
        if (encoder == Encoder::E2M1 && mx)
            return run(Variant<Bf16Unit, Encoder::E2M1, Family::RULE>());
        if (encoder == Encoder::E2M1 && nv)
            return method == QC_METHOD_NV_TE ? run(Variant<Bf16Unit, Encoder::E2M1, Family::TE>())
                                             : run(Variant<Bf16Unit, Encoder::E2M1, Family::E4M3>());
        return run(Variant<Bf16Unit, Encoder::ANY>());
    }
    if (type == Type::E4M3FNUZ && encoder == Encoder::E4M3 && mx)
        return run(Variant<FnuzUnit, Encoder::E4M3, Family::RULE>());
    if (type == Type::F16)
        return run(Variant<F16Unit, Encoder::ANY>());
    return type == Type::F32 ? run(Variant<F32Unit, Encoder::ANY>()) : run(Variant<ScaledUnit, Encoder::ANY>());
}

// A thread block covers a patch of the tensor: 2^lane_shift threads across, and the rest down, `depth` times over.
struct Patches {
    int lane_shift;
    uint32_t across, count;
};

// The widest patch, up to 2^widest_shift threads, that leaves few of them past the last column.
inline Patches lay_patches(int64_t rows, int64_t units, int narrowest_shift, int widest_shift, int depth = DEPTH) {
    int shift = max(widest_shift, narrowest_shift);
    while (shift > narrowest_shift && pad_to(units, 1 << shift) > units + units / 12)
        shift--;
    int64_t across = divide_up(units, 1 << shift);
    int64_t down = divide_up(rows, (THREADS >> shift) * depth);
    return {shift, static_cast<uint32_t>(across), static_cast<uint32_t>(across * down)};
}

// A thread's share: units at one column, in rows that lie `row_step` apart.
struct Share {
    int64_t row, col;
    int row_step;

    __device__ __forceinline__ Share(const Patches &patches, uint32_t patch, int depth = DEPTH, int unit = UNIT) {
        uint32_t down = patch / patches.across;
        uint32_t lane = threadIdx.x & ((1U << patches.lane_shift) - 1);
        row_step = THREADS >> patches.lane_shift;
        row = static_cast<int64_t>(down) * (row_step * depth) + (threadIdx.x >> patches.lane_shift);
        col = ((static_cast<int64_t>(patch - down * patches.across) << patches.lane_shift) + lane) * unit;
    }

    __device__ __forceinline__ int64_t row_at(int d) const {
        return row + d * row_step;
    }
};

// Loads a thread's DEPTH units, and returns how many of them lie inside the tensor.
template <bool WHOLE, class Unit>
__device__ __forceinline__ int load_units(const Job &job, int64_t row, int row_step, int64_t end_row, int64_t col,
                                          Unit *units) {
    int live = 0;
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        if (col < job.cols && row + d * row_step < end_row) {
            units[d].template load<WHOLE>(job.source, row + d * row_step, col, job.cols);
            live = d + 1;
        }
    return live;
}

// The maximum over each aligned group of 2^shift lanes.
__device__ __forceinline__ uint32_t max_over_lanes(uint32_t value, int shift) {
#pragma unroll
    for (int step = 0; step < 5; step++) {
        if (step >= shift)
            break;
        value = max(value, __shfl_xor_sync(~0U, value, 1 << step));
    }
    return value;
}

// Folds every thread's amax into one word of global memory.
__device__ __forceinline__ void publish_amax(uint32_t amax, uint32_t *total) {
    __shared__ uint32_t warp_amax[THREADS / 32];
    amax = __reduce_max_sync(~0U, amax);
    if (threadIdx.x % 32 == 0)
        warp_amax[threadIdx.x / 32] = amax;
    __syncthreads();
    if (threadIdx.x < 32) {
        amax = __reduce_max_sync(~0U, warp_amax[threadIdx.x % (THREADS / 32)]);
        if (threadIdx.x == 0)
            atomicMax(total, amax);
    }
}
