// Choosing a kernel's specialisation.
#pragma once

#include "quant/patches.cuh"
#include "quant/reduce.cuh"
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
           job.scaling.scale_rounding == QC_ROUND_NEAREST_EVEN && job.scaling.scale_type != Type::E4M3FNUZ;
}

inline bool is_mx(const Job &job) {
    return job.scaling.method == QC_METHOD_RULE && job.block_length == 32;
}

// A fixed family also fixes the block's length, so only kernels with SMALL_BLOCKS have those variants.
template <bool SMALL_BLOCKS, class Unit, class Run>
cudaError_t with_half_variant(const Job &job, Encoder encoder, Run run) {
    if constexpr (SMALL_BLOCKS) {
        bool mx = is_mx(job), nv = family_of(job.scaling.method) == Family::E4M3 && job.block_length == 16;
        if (encoder == Encoder::E4M3 && mx)
            return run(Variant<Unit, Encoder::E4M3, Family::RULE>());
        if (encoder == Encoder::E2M3 && mx)
            return run(Variant<Unit, Encoder::E2M3, Family::RULE>());
        if (encoder == Encoder::E3M2 && mx)
            return run(Variant<Unit, Encoder::E3M2, Family::RULE>());
        if (encoder == Encoder::E2M1 && mx)
            return run(Variant<Unit, Encoder::E2M1, Family::RULE>());
        if (encoder == Encoder::E2M1 && nv)
            return run(Variant<Unit, Encoder::E2M1, Family::E4M3>());
    }
    switch (encoder) {
    case Encoder::E4M3:
        return run(Variant<Unit, Encoder::E4M3>());
    case Encoder::E5M2:
        return run(Variant<Unit, Encoder::E5M2>());
    case Encoder::FNUZ:
        return run(Variant<Unit, Encoder::FNUZ>());
    case Encoder::INT8:
        return run(Variant<Unit, Encoder::INT8>());
    default:
        return run(Variant<Unit, Encoder::ANY>());
    }
}

// Calls `run` with the Variant that suits the job.
template <bool SMALL_BLOCKS, class Run>
cudaError_t with_variant(const Job &job, Run run) {
    Type type = job.source.type;
    Encoder encoder = is_common_case(job) ? job.encoding.encoder : Encoder::ANY;
    if (type == Type::BF16)
        return with_half_variant<SMALL_BLOCKS, Bf16Unit>(job, encoder, run);
    if (type == Type::F16)
        return with_half_variant<SMALL_BLOCKS, F16Unit>(job, encoder, run);
    if (type == Type::F32)
        return encoder == Encoder::E4M3   ? run(Variant<F32Unit, Encoder::E4M3>())
               : encoder == Encoder::INT8 ? run(Variant<F32Unit, Encoder::INT8>())
                                          : run(Variant<F32Unit, Encoder::ANY>());
    if constexpr (SMALL_BLOCKS)
        if (type == Type::E4M3FNUZ && encoder == Encoder::E4M3 && is_mx(job))
            return run(Variant<FnuzUnit, Encoder::E4M3, Family::RULE>());
    return run(Variant<ScaledUnit, Encoder::ANY>());
}
