// What cuBLASLt's algorithms compute, as experiments have shown it. docs/gemm.md says how.
#pragma once

#include "cublaslt/matmul.h"

// Decided from the algorithm's description alone, before anything runs.
qc_arithmetic arithmetic_of(const Algorithm &algorithm, const qc_call *call, int64_t k, int compute_capability);
