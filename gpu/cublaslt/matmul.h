// One GEMM as cuBLASLt takes it. Our row-major D = A * B^T is its column-major D^T = B * A^T, so the sides swap.
#pragma once

#include <cublasLt.h>
#include <quantcheck/backend.h>

#include "common/status.h"

constexpr size_t MATMUL_WORKSPACE_BYTES = 32 << 20;

// The operands of one product. Before a run, the pointers are stand-ins.
struct Operands {
    int64_t m, n, k;
    int64_t a_stride, b_stride, residual_stride, d_stride; // in elements
    const void *a, *b, *scale_a, *scale_b, *bias, *residual;
    void *d;
    const float *alpha; // on the device; null for 1
    const void *scale_d;
};

struct Library {
    cublasLtHandle_t handle;
    int multiprocessors;
    const float *zero_and_one; // on the device
};

// What cuBLASLt's heuristic has picked.
struct Algorithm {
    int id, tile, stages, splits, reduction, option;
};

class Matmul {
  public:
    Matmul() = default;
    Matmul(const Matmul &) = delete;
    ~Matmul();

    // QC_UNSUPPORTED, with cuBLASLt's reason, if it has no algorithm. A group is kept from splitting K.
    qc_status prepare(const Library &library, const qc_call *call, const Operands &operands, bool is_group,
                      qc_error *error);
    qc_status describe(Algorithm *algorithm, qc_error *error) const;
    qc_status enqueue(const Library &library, const Operands &operands, void *workspace, cudaStream_t stream,
                      qc_error *error) const;

  private:
    qc_status create_operation(const Library &library, const qc_call *call, qc_error *error);
    qc_status set_scales(const qc_call *call, const Operands &operands, qc_error *error);
    qc_status set_epilogue(const qc_call *call, const Operands &operands, qc_error *error);
    qc_status ask_heuristic(const Library &library, bool is_group, qc_error *error);

    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t a_layout = nullptr, b_layout = nullptr, c_layout = nullptr, d_layout = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtMatmulHeuristicResult_t choice = {};
    bool sums_integers = false;
    bool writes_fp8 = false; // C then has another type than D
};

inline bool has_chain_scales(qc_scaling scaling) {
    return scaling == QC_SCALING_BLOCK128 || scaling == QC_SCALING_BLOCK1X128;
}

inline bool is_microscaled(qc_scaling scaling) {
    return scaling == QC_SCALING_MX || scaling == QC_SCALING_NVFP4;
}

// FP8 with no block scales, which may ask for fast accumulation.
bool is_plain_fp8(const qc_call *call);

inline qc_status cublas_status(cublasStatus_t status, const char *what, qc_error *error) {
    return status == CUBLAS_STATUS_SUCCESS
               ? QC_OK
               : report(QC_FAILED, error, "%s: %s", what, cublasLtGetStatusString(status));
}

#define RETURN_UNLESS_CUBLAS(expression) RETURN_UNLESS_OK(cublas_status((expression), #expression, error))
