// Conversions of one value in any mode, in exact float arithmetic. The common modes have faster code in encode.cuh.
#pragma once

#include "common/types.h"

struct Minifloat {
    int fraction_bits;
    int min_exponent; // of normal numbers
    uint32_t sign_mask, top_code, nan_code;
    float largest;
};

__host__ __device__ inline Minifloat minifloat(Type type) {
    switch (type) {
    case Type::E4M3:
        return {3, -6, 0x80, 0x7E, 0x7F, 448.0F};
    case Type::E5M2:
        return {2, -14, 0x80, 0x7B, 0x7F, 57344.0F};
    case Type::E4M3FNUZ:
        return {3, -7, 0x80, 0x7F, 0x80, 240.0F};
    case Type::E5M2FNUZ:
        return {2, -15, 0x80, 0x7F, 0x80, 57344.0F};
    case Type::E2M3:
        return {3, 0, 0x20, 0x1F, 0x1F, 7.5F};
    case Type::E3M2:
        return {2, -2, 0x20, 0x1F, 0x1F, 28.0F};
    case Type::E2M1:
        return {1, 0, 0x8, 0x7, 0x7, 6.0F};
    case Type::INT4:
        return {2, 2, 0x8, 0x7, 0x0, 7.0F};
    case Type::UINT4:
        return {3, 3, 0x10, 0xF, 0x0, 15.0F};
    default:
        return {6, 6, 0x80, 0x7F, 0x00, 127.0F};
    }
}

__host__ __device__ inline bool is_fnuz(Type type) {
    return type == Type::E4M3FNUZ || type == Type::E5M2FNUZ;
}

__host__ __device__ inline bool is_whole(Type type) {
    return type == Type::INT8 || type == Type::INT4 || type == Type::UINT4;
}

__device__ __forceinline__ float power_of_two(int exponent) {
    return __int_as_float((exponent + 127) << 23);
}

// 2^(byte - 127), where byte 0 is subnormal and byte 255 is NaN.
__device__ __forceinline__ float decode_e8m0(uint32_t byte) {
    return __uint_as_float(byte == 255 ? 0x7FFFFFFF : max(byte << 23, 1U << 22));
}

// SplitMix64, entered at any point of its stream.
__device__ __forceinline__ uint32_t random_bits(uint64_t seed, uint64_t index) {
    uint64_t state = seed + 0x9e3779b97f4a7c15ULL * index + 0x9e3779b97f4a7c15ULL;
    state ^= state >> 30;
    state *= 0xbf58476d1ce4e5b9ULL;
    state ^= state >> 27;
    state *= 0x94d049bb133111ebULL;
    state ^= state >> 31;
    return static_cast<uint32_t>(state >> 32);
}

// Rounds a magnitude below 2^23 to a whole number.
__device__ __forceinline__ float round_whole(float magnitude, bool negative, qc_rounding mode, uint32_t random) {
    float below = floorf(magnitude);
    float excess = magnitude - below;
    switch (mode) {
    case QC_ROUND_NEAREST_AWAY:
        return excess < 0.5F ? below : below + 1;
    case QC_ROUND_NEAREST_ZERO:
        return excess <= 0.5F ? below : below + 1;
    case QC_ROUND_TOWARD_ZERO:
        return below;
    case QC_ROUND_UP:
        return negative ? below : ceilf(magnitude);
    case QC_ROUND_DOWN:
        return negative ? ceilf(magnitude) : below;
    case QC_ROUND_STOCHASTIC:
        return __float2uint_rz(excess * 0x1p32F) > ~random ? below + 1 : below;
    default:
        return rintf(magnitude);
    }
}

__device__ __forceinline__ bool never_rounds_out(qc_rounding mode, bool negative) {
    return mode == QC_ROUND_TOWARD_ZERO || (mode == QC_ROUND_UP && negative) ||
           (mode == QC_ROUND_DOWN && !negative);
}

__device__ inline uint32_t encode_e8m0(float value, qc_rounding mode, bool saturate, uint32_t random) {
    if (isnan(value) || value < 0)
        return 255;
    if (isinf(value))
        return saturate ? 254 : 255;
    if (value <= 0x1p-127F)
        return 0;
#if __CUDA_ARCH_FAMILY_SPECIFIC__ >= 1000
    if (saturate && (mode == QC_ROUND_TOWARD_ZERO || mode == QC_ROUND_UP)) {
        uint16_t pair;
        if (mode == QC_ROUND_UP)
            asm("cvt.rp.satfinite.ue8m0x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
        else
            asm("cvt.rz.satfinite.ue8m0x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
        return pair & 0xFF;
    }
#endif
    int exponent;
    float significand = 2 * frexpf(value, &exponent);
    int byte = exponent + 125 + static_cast<int>(round_whole(significand, false, mode, random));
    return saturate ? min(byte, 254) : byte;
}

static __device__ __noinline__ uint32_t encode_whole(float value, Type type, int lowest, qc_rounding mode,
                                                     uint32_t random) {
    if (isnan(value))
        return 0;
    float clamped = fminf(fmaxf(value, static_cast<float>(lowest)), minifloat(type).largest);
    qc_rounding inward_for_casts = mode == QC_ROUND_C_CAST ? QC_ROUND_TOWARD_ZERO : mode;
    int magnitude = static_cast<int>(round_whole(fabsf(clamped), value < 0, inward_for_casts, random));
    return (value < 0 ? -magnitude : magnitude) & ((1 << storage_bits(type)) - 1);
}

static __device__ __noinline__ uint32_t encode_any(float value, Type type, qc_rounding mode, bool saturate,
                                                   uint32_t random) {
    if (type == Type::E8M0)
        return encode_e8m0(value, mode, saturate, random);
    Minifloat format = minifloat(type);
    if (isnan(value))
        return format.nan_code;

    bool negative = signbit(value);
    float magnitude = fminf(fabsf(value), 4 * format.largest);
    int exponent = max((__float_as_int(magnitude) >> 23) - 127, format.min_exponent);
    float ulps = round_whole(magnitude * power_of_two(format.fraction_bits - exponent), negative, mode, random);
    uint32_t code = ((exponent - format.min_exponent) << format.fraction_bits) + static_cast<int>(ulps);
    if (code > format.top_code) {
        bool stays_finite = saturate || (never_rounds_out(mode, negative) && !isinf(value));
        code = stays_finite ? format.top_code : format.top_code + 1;
    }
    return negative && (code != 0 || !is_fnuz(type)) ? code | format.sign_mask : code;
}

static __device__ __noinline__ float decode_any(uint32_t code, Type type) {
    if (type == Type::INT8)
        return static_cast<int8_t>(code);
    if (type == Type::INT4)
        return static_cast<int8_t>(code << 4) >> 4;
    Minifloat format = minifloat(type);
    uint32_t magnitude = code & (format.sign_mask - 1);
    float value =
        __uint_as_float(magnitude << (23 - format.fraction_bits)) * power_of_two(126 + format.min_exponent);
    if (type == Type::E5M2 && magnitude == 0x7C)
        value = INFINITY;
    else if (magnitude > format.top_code || (is_fnuz(type) && code == 0x80))
        return __uint_as_float(0x7FFFFFFF);
    return code & format.sign_mask ? -value : value;
}
