// A GEMM as the kernels see it.
#pragma once

#include "common/scale_map.cuh"

constexpr int SCALE_BLOCK = 128;     // of block128 scaling, and of SwiGLU's output
constexpr int MOST_EXTENT = 1 << 29; // so that a row's bytes, and padded sizes, fit an int

struct Factor {
    const uint8_t *data, *scales;
    int64_t stride;
    int rows;
};

// What differs from one group to the next. Strides are in bytes.
struct Product {
    Factor a, b;
    const uint8_t *bias;
    uint8_t *d; // or SwiGLU's codes
    int64_t d_stride;
    int k;
    int n; // of the output: half of B's rows under SwiGLU
};

struct Encoding {
    Type type;
    Type scale_type; // UNKNOWN unless the scales change along K
    int block_shift; // log2 of the elements under one scale
    ScaleMap unit;   // of a single scale, so its padded sizes are the layout's multiples

    __host__ __device__ bool has_inner_scales() const {
        return scale_type == Type::E8M0 || scale_type == Type::E4M3;
    }

    __host__ __device__ __forceinline__ ScaleMap map(int64_t rows, int64_t k) const {
        int64_t cols = (k + (1 << block_shift) - 1) >> block_shift;
        return {unit.layout,
                unit.warp_shift,
                rows,
                cols,
                (rows + unit.padded_rows - 1) & -unit.padded_rows,
                (cols + unit.padded_cols - 1) & -unit.padded_cols};
    }
};

// Elements in each buffer of a grouped call.
struct Extents {
    int64_t a, b, scale_a, scale_b, bias, d;
};

struct Job {
    Product whole; // of a grouped call, only the pointers
    Encoding a, b;
    qc_scaling scaling;
    qc_epilogue epilogue;
    Type out, bias_type;
    const uint8_t *residual;
    int64_t residual_stride;
    const float *alpha;
    float *out_scales;
    bool is_dot;
    const float *starts; // of a dot's chains

    bool grouped;
    int group_count;
    const int32_t *groups;
    Extents capacity;
    int32_t *status;

    int promote;
    bool round_inputs; // scaled elements are rounded to bf16
};

__host__ __device__ inline bool adds_bias(qc_epilogue epilogue) {
    return epilogue == QC_EPILOGUE_BIAS || epilogue == QC_EPILOGUE_BIAS_RESIDUAL ||
           epilogue == QC_EPILOGUE_BIAS_GELU;
}

__host__ __device__ inline bool adds_residual(qc_epilogue epilogue) {
    return epilogue == QC_EPILOGUE_RESIDUAL || epilogue == QC_EPILOGUE_BIAS_RESIDUAL;
}

__host__ __device__ inline bool is_fp8(Type type) {
    return type == Type::E4M3 || type == Type::E5M2;
}

__host__ __device__ inline int element_bytes(Type type) {
    return storage_bits(type) / 8;
}

__host__ __device__ inline bool rows_align(const void *data, int64_t stride, int bytes) {
    return ((reinterpret_cast<uintptr_t>(data) | static_cast<uintptr_t>(stride)) & (bytes - 1)) == 0;
}

// Checks a call of dot, gemm or grouped-gemm, and reads no data.
qc_status make_job(const qc_call *call, Job *job, qc_error *error);
