// From sums to outputs. Every operation is one IEEE fp32 operation, in the order of the definition.
#pragma once

#include "gemm/elements.cuh"

__device__ __forceinline__ float exact_exp(float x) {
    float bounded = fminf(fmaxf(x, -100), 100);
    float n = rintf(__fmul_rn(bounded, 0x1.715476p0F));
    float r = __fmaf_rn(n, -0x1.7F7D1Cp-20F, __fmaf_rn(n, -0x1.62E4p-1F, bounded));
    float series = __fmaf_rn(1.0F / 5040, r, 1.0F / 720);
    series = __fmaf_rn(series, r, 1.0F / 120);
    series = __fmaf_rn(series, r, 1.0F / 24);
    series = __fmaf_rn(series, r, 1.0F / 6);
    series = __fmaf_rn(series, r, 0.5F);
    series = __fmaf_rn(series, r, 1);
    series = __fmaf_rn(series, r, 1);
    int whole = static_cast<int>(n);
    int half = whole / 2;
    return __fmul_rn(__fmul_rn(series, __int_as_float((127 + half) << 23)),
                     __int_as_float((127 + whole - half) << 23));
}

// x is NaN only where z is, so the quotient is NaN although exact_exp drops it.
__device__ __forceinline__ float over_one_plus_exp(float z, float x) {
    return __fdiv_rn(z, __fadd_rn(1, exact_exp(x)));
}

__device__ __forceinline__ float gelu(float z) {
    float u = __fmul_rn(__fmul_rn(0.79788456F, z), __fmaf_rn(0.044715F, __fmul_rn(z, z), 1));
    return over_one_plus_exp(z, __fmul_rn(-2, u));
}

__device__ __forceinline__ float swiglu(float gate, float up) {
    return round_to_bf16(__fmul_rn(round_to_bf16(over_one_plus_exp(gate, -gate)), up));
}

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

// As integers, magnitudes keep their order and a NaN is the largest.
__device__ __forceinline__ uint32_t magnitude_bits(float value) {
    return __float_as_uint(value) & 0x7FFFFFFF;
}

__device__ __forceinline__ float swiglu_scale(uint32_t amax_bits) {
    float scale = __fdiv_rn(__uint_as_float(amax_bits), 448);
    return scale < 1e-12F ? 1e-12F : scale;
}

__device__ __forceinline__ void store_e4m3_pair(uint8_t *to, float low, float high, float gain) {
    uint16_t codes;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;"
        : "=h"(codes)
        : "f"(__fmul_rn(high, gain)), "f"(__fmul_rn(low, gain)));
    if (rows_align(to, 0, 2)) {
        *reinterpret_cast<uint16_t *>(to) = codes;
    } else {
        to[0] = static_cast<uint8_t>(codes);
        to[1] = static_cast<uint8_t>(codes >> 8);
    }
}

__device__ __forceinline__ float &out_scale_at(const Job &job, int row, int col) {
    return job.out_scales[int64_t{row} * (job.whole.n / SCALE_BLOCK) + col / SCALE_BLOCK];
}

__device__ __forceinline__ float scaled_swiglu(const Job &job, float scale_a, int col, float gate, float up) {
    const Product &p = job.whole;
    return swiglu(__fmul_rn(gate, __fmul_rn(scale_a, outer_scale(job, p.b, col))),
                  __fmul_rn(up, __fmul_rn(scale_a, outer_scale(job, p.b, p.n + col))));
}

// A whole warp finishes one block of a row: each lane has four columns, from `col`.
__device__ __forceinline__ void finish_swiglu(const Job &job, int row, int col, const float *gates,
                                              const float *ups) {
    const Product &p = job.whole;
    float scale_a = row_scale(job, p, row);
    float v[4];
    uint32_t amax = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        v[i] = scaled_swiglu(job, scale_a, col + i, gates[i], ups[i]);
        amax = max(amax, magnitude_bits(v[i]));
    }
    float scale = swiglu_scale(__reduce_max_sync(~0U, amax));
    float gain = __fdiv_rn(1, scale);
    store_e4m3_pair(p.d + row * p.d_stride + col, v[0], v[1], gain);
    store_e4m3_pair(p.d + row * p.d_stride + col + 2, v[2], v[3], gain);
    if (col % SCALE_BLOCK == 0)
        out_scale_at(job, row, col) = scale;
}
