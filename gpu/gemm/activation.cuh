// GELU, SwiGLU and its requantization, in IEEE fp32 operations alone.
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

// By a whole warp, whose lanes each have four neighbouring values of the block.
__device__ __forceinline__ void requantize_block(const float (&v)[4], uint8_t *own_codes, float *block_scale) {
    uint32_t amax = 0;
#pragma unroll
    for (float value : v)
        amax = max(amax, magnitude_bits(value));
    float scale = swiglu_scale(__reduce_max_sync(~0U, amax));
    float gain = __fdiv_rn(1, scale);
    store_e4m3_pair(own_codes, v[0], v[1], gain);
    store_e4m3_pair(own_codes + 2, v[2], v[3], gain);
    if (threadIdx.x % 32 == 0)
        *block_scale = scale;
}
