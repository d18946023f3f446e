// What the two tuned kernels share: writing a chunk, and choosing the instance for a job.
#pragma once

#include <iterator>

#include "formulas/job.cuh"
#include "formulas/shortcuts.cuh"
#include "quant/patches.cuh"
#include "quant/reduce.cuh"
#include "quant/sink.cuh"

// Formulas with the same steps share an instance.
template <Type T, Activation A, Scope S, Order O, Codes C, int N = chunk_length(T, A)>
struct Instance {
    static constexpr Activation ACTIVATION = A;
    static constexpr Scope SCOPE = S;
    static constexpr Order ORDER = O;
    using Input = Chunk<T, N>;
    using Short = Instance<T, A, S, O, C, UNIT / 2>;
    static constexpr int LENGTH = N;
    static constexpr int LENGTH_SHIFT = LENGTH == 16 ? 4 : LENGTH == 8 ? 3 : 2;

    static __device__ __forceinline__ BlockScale scale_of(const FormulaJob &job, uint32_t amax) {
        return scale_from_amax({A, S, O, C}, job, __uint_as_float(amax));
    }

    // `find(keeps_nan)` reduces the block, and whole warps call it. A division must know of NaNs, which the
    // formula's amax passes over, so it reduces again where it meets one.
    template <class Find>
    static __device__ __forceinline__ BlockScale scale_by(const FormulaJob &job, Find find) {
        uint32_t reach = find(O == Order::DIVIDE);
        bool again = O == Order::DIVIDE && __any_sync(~0U, reach > INF_BITS);
        BlockScale block = scale_of(job, __builtin_expect(again, 0) ? find(false) : reach);
        block.reach = __uint_as_float(reach);
        return block;
    }

    // Neighbouring lanes share a group.
    template <class Values>
    static __device__ __forceinline__ BlockScale scale_of_group(const FormulaJob &job, const Values &values) {
        return scale_by(job, [&](bool keeps_nan) {
            return max_over_lanes(__float_as_uint(keeps_nan ? values.amax_or_nan() : values.amax()),
                                  job.base.first.width.shift - LENGTH_SHIFT);
        });
    }

    template <class Values>
    static __device__ __forceinline__ void emit(const Matrix &codes, int64_t row, int64_t col, BlockScale block,
                                                const Values &values) {
        if (S == Scope::GIVEN)
            block.reach = values.amax_or_nan();
        *reinterpret_cast<PackedCodes<LENGTH> *>(codes.data + row * codes.stride + col) =
            encode_chunk<O, C>(block, values);
    }
};

// Calls `run` with the job's Instance, among those of the formulas that need whole rows, or of the others.
template <bool WHOLE_ROWS, size_t INDEX = 0, class Run>
cudaError_t with_instance(const FormulaJob &job, Run run) {
    if constexpr (INDEX == std::size(FORMULAS)) {
        return cudaErrorInvalidValue;
    } else {
        constexpr Steps S = FORMULAS[INDEX].steps;
        if constexpr (needs_whole_rows(S) == WHOLE_ROWS)
            if (job.formula.fingerprint == FORMULAS[INDEX].fingerprint) {
                Type type = job.base.source.type;
                return type == Type::BF16  ? run(Instance<Type::BF16, S.activation, S.scope, S.order, S.codes>())
                       : type == Type::F16 ? run(Instance<Type::F16, S.activation, S.scope, S.order, S.codes>())
                                           : run(Instance<Type::F32, S.activation, S.scope, S.order, S.codes>());
            }
        return with_instance<WHOLE_ROWS, INDEX + 1>(job, run);
    }
}
