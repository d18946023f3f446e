// Reading ahead into L2. A thread block has no loads in flight while it computes, so a kernel with much arithmetic
// leaves memory idle. Each block therefore asks for a slice of the input that later blocks will load.
#pragma once

#include "formulas/job.cuh"

struct Lookahead {
    const uint8_t *from;
    uint32_t slice_bytes, slices;

    __device__ __forceinline__ void request() const {
#if __CUDA_ARCH__ >= 900
        if (threadIdx.x == 0 && blockIdx.x < slices)
            asm volatile(
                "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from + uint64_t{blockIdx.x} * slice_bytes),
                "r"(slice_bytes));
#endif
    }
};

// For `blocks` thread blocks that go down the matrix in order. The plain formulas keep memory busy without it, and
// with counts or gaps between rows it would fetch bytes that no thread reads.
inline Lookahead look_ahead(const FormulaJob &job, const Matrix &matrix, int64_t blocks) {
    constexpr int64_t DISTANCE = 4 << 20;
    Activation activation = job.formula.steps.activation;
    int64_t row_bytes = job.base.cols * (is_silu(activation) ? 2 : 1) * storage_bits(job.base.source.type) / 8;
    int64_t bytes = job.base.rows * row_bytes;
    if (activation == Activation::NONE || job.counts || matrix.stride != row_bytes || bytes < 4 * DISTANCE)
        return {};
    int64_t slice_bytes = pad_to(divide_up(bytes, blocks), 128);
    return {matrix.data + DISTANCE, static_cast<uint32_t>(slice_bytes),
            static_cast<uint32_t>((bytes - DISTANCE) / slice_bytes)};
}
