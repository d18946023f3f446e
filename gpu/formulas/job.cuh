// What the kernels of a formula are given, and the host functions that launch them.
#pragma once

#include "formulas/recipes.h"
#include "quant/job.cuh"

struct FormulaJob {
    Job base; // its size, source and `first`. `cols` counts the codes, so the source of a SiLU has twice as many
    Formula formula;
    Matrix residual, new_residual;
    Source weight;
    const float *given_scale, *bound;
    int32_t *zero_points;
    const int32_t *counts;
    uint32_t expert_rows;

    // Rows past their expert's count stay out of every reduction, and are not written.
    __device__ __forceinline__ bool takes_row(int64_t row) const {
        auto index = static_cast<uint32_t>(row);
        return !counts || static_cast<int32_t>(index % expert_rows) < __ldg(counts + index / expert_rows);
    }
};

// The tuned kernels hold a chunk of a row in each of a thread's DEPTH slots. A residual's chunks are half as long:
// twice as much is in flight, and its stores fill whole sectors.
__host__ __device__ constexpr int chunk_length(Type type, Activation activation) {
    return (type == Type::F32 ? UNIT / 2 : UNIT) / (activation == Activation::NORM_OF_SUM ? 2 : 1);
}

constexpr int MOST_ROW_THREADS = 1024;

// These two need whole, aligned chunks, and the formula's own kind of block.
cudaError_t launch_formula_patches(const FormulaJob &job, cudaStream_t stream);
cudaError_t launch_formula_rows(const FormulaJob &job, cudaStream_t stream);

__host__ __device__ constexpr bool needs_whole_rows(const Steps &steps) {
    return steps.scope == Scope::ROW || is_norm(steps.activation);
}

size_t general_formula_bytes(const FormulaJob &job);
cudaError_t launch_general_formula(const FormulaJob &job, void *workspace, cudaStream_t stream);
