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

// A side's scales that come after the sum.
enum class Outer {
    NONE,
    TENSOR,
    ROW
};

struct Encoding {
    Type type;
    Type multiplied; // in which a tensor core gets this side
    Outer outer;
    Type scale_type;       // UNKNOWN unless the scales change along K
    bool has_inner_scales; // they are applied to the elements, before those are multiplied
    int block_shift;       // log2 of the elements under one scale
    int height_shift;      // and of the rows
    ScaleMap unit;         // of a single scale, so its padded sizes are the layout's multiples

    const int32_t
        *zero_points; // of int8: one, or with a step of 1, one for each row. Of weights: one for each scale
    int zero_point_step;
    const int32_t *row_sums; // of int8, where the other side has zero points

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

constexpr int MOST_RUN_ROWS = 128;

// Neighbouring rows of A that meet one expert: at least one, and at most a tile's.
struct ExpertRun {
    int first, end, expert;
};

struct RunList {
    int32_t status;
    int count;

    __host__ __device__ ExpertRun *runs() {
        return reinterpret_cast<ExpertRun *>(this + 1);
    }
};

// The masked and contiguous forms of a grouped call.
struct Experts {
    int count; // 0 for any other call
    const int32_t *counts, *row_groups;
    int64_t a_scale_bytes, b_scale_bytes; // from one row of A to the next, and from one expert to the next
    RunList *list;
};

struct Job {
    Product whole; // of a call with a list of sizes, only the pointers
    Encoding a, b;
    qc_scaling scaling;
    qc_epilogue epilogue;
    Type out, bias_type;
    const uint8_t *residual;
    int64_t residual_stride;
    const float *alpha, *scale_d;
    float *out_scales;
    bool scales_chains;   // by f32 scales for each 128 of K
    bool is_integer;      // the sums are int32
    bool has_zero_points; // that the epilogue removes
    bool widens_b;        // to the type of A
    bool is_dot;
    const float *starts; // of a dot's chains

    bool grouped;
    int group_count;
    const int32_t *groups;
    Extents capacity;
    Experts experts;
    int32_t *status;

    int promote;
    bool round_inputs; // scaled elements are rounded to the multiplied type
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

// Kernels are compiled a second time for these calls, so that the others pay nothing for them.
inline bool is_extended(const Job &job) {
    return job.is_integer || is_fp8(job.out) || job.scaling == QC_SCALING_BLOCK1X128;
}

// Scales and a bias, into 16 bits: an epilogue that a kernel can run on the sums where they are.
__host__ __device__ inline bool is_linear(const Job &job) {
    return (job.epilogue == QC_EPILOGUE_NONE || job.epilogue == QC_EPILOGUE_BIAS) &&
           (job.out == Type::BF16 || job.out == Type::F16) && !job.has_zero_points;
}

__host__ __device__ inline int element_bytes(Type type) {
    return storage_bits(type) / 8;
}

__host__ __device__ inline bool rows_align(const void *data, int64_t stride, int bytes) {
    return ((reinterpret_cast<uintptr_t>(data) | static_cast<uintptr_t>(stride)) & (bytes - 1)) == 0;
}

template <class T = const uint8_t>
T *data_of(const qc_tensor *tensor) {
    return tensor ? static_cast<T *>(tensor->data) : nullptr;
}

// Fills in what the scaling and the factors' types decide.
qc_status read_encodings(const qc_call *call, Job *job, qc_error *error);

// Once the sizes are known: checks the scales and the zero points.
qc_status read_scales(const qc_call *call, Job *job, qc_error *error);

// Checks a call of dot, gemm or grouped-gemm, and reads no data.
qc_status make_job(const qc_call *call, Job *job, qc_error *error);
