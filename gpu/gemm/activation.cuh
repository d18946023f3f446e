// GELU, SwiGLU and its requantization. They have the definition's bits without a branch, so that a thread can
// interleave many. tests/activations.cu compares them with the plain formulas on every input.
#pragma once

#include "gemm/elements.cuh"

// Beyond these bounds the sum is 1, or infinite, anyway.
__device__ __forceinline__ float one_plus_exp(float x) {
    constexpr float ROUNDER = 0x1.8p23F;
    float bounded = fminf(fmaxf(x, -30), 89);
    float rounded = __fadd_rn(__fmul_rn(bounded, 0x1.715476p0F), ROUNDER);
    float n = __fsub_rn(rounded, ROUNDER);
    float r = __fmaf_rn(n, -0x1.7F7D1Cp-20F, __fmaf_rn(n, -0x1.62E4p-1F, bounded));
    float series = __fmaf_rn(1.0F / 5040, r, 1.0F / 720);
    series = __fmaf_rn(series, r, 1.0F / 120);
    series = __fmaf_rn(series, r, 1.0F / 24);
    series = __fmaf_rn(series, r, 1.0F / 6);
    series = __fmaf_rn(series, r, 0.5F);
    series = __fmaf_rn(series, r, 1);
    series = __fmaf_rn(series, r, 1);
    float half_power = __uint_as_float((__float_as_uint(rounded) + 126) << 23); // 2^128 itself would not fit
    return __fmaf_rn(__fmul_rn(series, half_power), 2, 1);
}

// x is NaN only where z is, so the quotient is NaN although one_plus_exp drops it.
__device__ __forceinline__ float over_one_plus_exp(float z, float x) {
    float divisor = one_plus_exp(x);
    if (divisor > 0x1p64F) { // keeps the reciprocal normal
        divisor = __fmul_rn(divisor, 0x1p-32F);
        z = __fmul_rn(z, 0x1p-32F);
    }
    float rough;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(divisor));
    float reciprocal = __fmaf_rn(rough, __fmaf_rn(-divisor, rough, 1), rough);
    float guess = __fmul_rn(z, reciprocal);
    float quotient = __fmaf_rn(-__fmaf_rn(divisor, guess, -z), reciprocal, guess);
    return isnan(quotient) ? __fmul_rn(z, rough) : quotient; // an infinity spoils only the refinement
}

__device__ __forceinline__ float gelu_exponent(float z) {
    return __fmul_rn(-2, __fmul_rn(__fmul_rn(0.79788456F, z), __fmaf_rn(0.044715F, __fmul_rn(z, z), 1)));
}

__device__ __forceinline__ float gelu(float z) {
    return over_one_plus_exp(z, gelu_exponent(z));
}

__device__ __forceinline__ float silu(float z) {
    return over_one_plus_exp(z, -z);
}

__device__ __forceinline__ float swiglu(float gate, float up) {
    return round_to_bf16(__fmul_rn(round_to_bf16(silu(gate)), up));
}

__device__ __forceinline__ uint32_t pack_e4m3(float low, float high, float gain) {
    uint16_t codes;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;"
        : "=h"(codes)
        : "f"(__fmul_rn(high, gain)), "f"(__fmul_rn(low, gain)));
    return codes;
}

// As integers, magnitudes keep their order and a NaN is the largest.
__device__ __forceinline__ uint32_t magnitude_bits(float value) {
    return __float_as_uint(value) & 0x7FFFFFFF;
}

__device__ __forceinline__ float swiglu_scale(uint32_t amax_bits) {
    float scale = __fdiv_rn(__uint_as_float(amax_bits), 448);
    return scale < 1e-12F ? 1e-12F : scale;
}

// By a whole warp, whose lanes each have four neighbouring values of ROWS blocks. Lane r gets block r's scale.
template <int ROWS>
__device__ __forceinline__ float requantize(const float (&v)[ROWS][4], uint32_t (&codes)[ROWS]) {
    uint32_t own_amax = __float_as_uint(1);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        uint32_t amax = 0;
#pragma unroll
        for (float value : v[r])
            amax = max(amax, magnitude_bits(value));
        amax = __reduce_max_sync(~0U, amax);
        own_amax = threadIdx.x % 32 == r ? amax : own_amax;
    }
    float scale = swiglu_scale(own_amax);
    float own_gain = __fdiv_rn(1, scale);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        float gain = __shfl_sync(~0U, own_gain, r);
        codes[r] = pack_e4m3(v[r][0], v[r][1], gain) | pack_e4m3(v[r][2], v[r][3], gain) << 16;
    }
    return scale;
}

__device__ __forceinline__ void store_codes(uint8_t *to, uint32_t codes) {
    if (rows_align(to, 0, 4)) {
        *reinterpret_cast<uint32_t *>(to) = codes;
        return;
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        to[i] = static_cast<uint8_t>(codes >> 8 * i);
}
