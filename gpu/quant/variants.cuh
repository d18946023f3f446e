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
            return run(Variant<Bf16Unit, Encoder::E2M1, Family::E4M3>());
        return run(Variant<Bf16Unit, Encoder::ANY>());
    }
    if (type == Type::E4M3FNUZ && encoder == Encoder::E4M3 && mx)
        return run(Variant<FnuzUnit, Encoder::E4M3, Family::RULE>());
    if (type == Type::F16)
        return run(Variant<F16Unit, Encoder::ANY>());
    return type == Type::F32 ? run(Variant<F32Unit, Encoder::ANY>()) : run(Variant<ScaledUnit, Encoder::ANY>());
}
