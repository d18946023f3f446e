// From sums to outputs. Every operation is one IEEE fp32 operation, in the order of the definition.
#pragma once

#include "gemm/activation.cuh"

__device__ __forceinline__ float load_wide(const uint8_t *row, Type type, int64_t col) {
    if (type == Type::F32)
        return reinterpret_cast<const float *>(row)[col];
    uint16_t bits = reinterpret_cast<const uint16_t *>(row)[col];
    return type == Type::BF16 ? __uint_as_float(uint32_t{bits} << 16) : __half2float(__ushort_as_half(bits));
}

__device__ __forceinline__ uint32_t pack_16(float low, float high, Type type) {
    __half2 halves = __floats2half2_rn(low, high);
    return type == Type::BF16 ? pack_bf16(low, high) : *reinterpret_cast<uint32_t *>(&halves);
}

__device__ __forceinline__ float outer_scale(const Job &job, const Factor &factor, int row) {
    if (job.scaling != QC_SCALING_TENSOR && job.scaling != QC_SCALING_ROW)
        return 1;
    return reinterpret_cast<const float *>(factor.scales)[job.scaling == QC_SCALING_ROW ? row : 0];
}

__device__ __forceinline__ float row_scale(const Job &job, const Product &p, int row) {
    return job.alpha ? *job.alpha : outer_scale(job, p.a, row);
}

// COUNT neighbouring columns, with what all their rows share. Those past the edge repeat the last.
template <int COUNT>
struct Columns {
    int first;
    float scale[COUNT], bias[COUNT];

    __device__ __forceinline__ Columns(const Job &job, const Product &p, int col) : first(col) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            scale[i] = outer_scale(job, p.b, min(col + i, p.n - 1));
            bias[i] = adds_bias(job.epilogue) ? load_wide(p.bias, job.bias_type, min(col + i, p.n - 1)) : 0;
        }
    }
};

// What one row adds. Loading it is a step of its own, so that a kernel can have several rows in flight.
template <int COUNT>
struct RowTerms {
    float scale;
    float residual[COUNT];

    __device__ __forceinline__ void load(const Job &job, const Product &p, int row, int col) {
        scale = row_scale(job, p, min(row, p.a.rows - 1));
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            residual[i] = job.residual && row < p.a.rows && col + i < p.n
                              ? load_wide(job.residual + row * job.residual_stride, job.out, col + i)
                              : 0;
    }
};

template <int COUNT>
__device__ __forceinline__ void finish(const Job &job, const Product &p, int row, const Columns<COUNT> &columns,
                                       const RowTerms<COUNT> &terms, const float *sums) {
    int col = columns.first;
    if (row >= p.a.rows || col >= p.n)
        return;
    float v[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        v[i] = __fmul_rn(sums[i], __fmul_rn(terms.scale, columns.scale[i]));
        if (adds_bias(job.epilogue))
            v[i] = __fadd_rn(v[i], columns.bias[i]);
        if (job.residual)
            v[i] = __fadd_rn(v[i], terms.residual[i]);
    }
    if (job.epilogue == QC_EPILOGUE_BIAS_GELU) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            v[i] = gelu(v[i]);
    }
    int bytes = job.out == Type::F32 ? 4 : 2;
    uint8_t *to = p.d + row * p.d_stride + int64_t{col} * bytes;
    if constexpr (COUNT == 4) {
        if (col + 4 <= p.n && rows_align(to, 0, 4 * bytes)) {
            if (job.out == Type::F32)
                *reinterpret_cast<float4 *>(to) = {v[0], v[1], v[2], v[3]};
            else
                *reinterpret_cast<uint2 *>(to) = {pack_16(v[0], v[1], job.out), pack_16(v[2], v[3], job.out)};
            return;
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if (col + i < p.n && job.out == Type::F32)
            reinterpret_cast<float *>(to)[i] = v[i];
        else if (col + i < p.n)
            reinterpret_cast<uint16_t *>(to)[i] = static_cast<uint16_t>(pack_16(v[i], 0, job.out));
    }
}

// A whole warp finishes one block of a row: each lane has four columns, from `col`.
__device__ __forceinline__ void finish_swiglu(const Job &job, int row, int col, const float *gates,
                                              const float *ups) {
    const Product &p = job.whole;
    float scale_a = row_scale(job, p, row);
    float v[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        v[i] = swiglu(__fmul_rn(gates[i], __fmul_rn(scale_a, outer_scale(job, p.b, col + i))),
                      __fmul_rn(ups[i], __fmul_rn(scale_a, outer_scale(job, p.b, p.n + col + i))));
    requantize_block(v, p.d + row * p.d_stride + col,
                     job.out_scales + int64_t{row} * (p.n / SCALE_BLOCK) + col / SCALE_BLOCK);
}
