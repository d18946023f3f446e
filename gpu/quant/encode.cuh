// Sixteen floats to packed codes. NaNs arrive as a multiplication leaves them: positive.
#pragma once

#include "quant/minifloat.cuh"

constexpr int UNIT = 16; // the elements that a thread takes at a time

// ANY asks at run time. The others are nearest-even and saturating, except INT8, which has all of cvt's modes.
enum class Encoder {
    E4M3,
    E5M2,
    FNUZ,
    E2M3,
    E3M2,
    E2M1,
    INT8,
    GENERAL,
    ANY
};

struct Encoding {
    Encoder encoder;
    Type type;
    qc_rounding rounding;
    bool saturate;
    bool divide;        // elements are divided by their factor
    float integer_gain; // 64 for MXINT8, 4 for MXINT4, else 1
    int lowest_integer;
    uint64_t seed;
};

template <bool E5M2>
__device__ __forceinline__ uint32_t convert_fp8x4(const float *v, float gain = 1) {
    uint16_t low, high;
    if constexpr (E5M2) {
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(low) : "f"(v[0] * gain), "f"(v[1] * gain));
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(high) : "f"(v[2] * gain), "f"(v[3] * gain));
    } else {
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(low) : "f"(v[0] * gain), "f"(v[1] * gain));
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(high) : "f"(v[2] * gain), "f"(v[3] * gain));
    }
    uint32_t word;
    asm("mov.b32 %0, {%1, %2};" : "=r"(word) : "h"(low), "h"(high));
    return word;
}

// Each byte becomes 0xFF if its top bit is set, else 0.
__device__ __forceinline__ uint32_t spread_top_bits(uint32_t bytes) {
    uint32_t mask;
    asm("prmt.b32 %0, %1, 0, 0xBA98;" : "=r"(mask) : "r"(bytes));
    return mask;
}

// An FNUZ code is the OCP format's code of twice the value, except at the top, where OCP has NaN or Inf, and at -0.
// There a second conversion, of the magnitude itself, has room.
template <bool E5M2>
__device__ __forceinline__ uint32_t convert_fnuz_x4(const float *v) {
    const float magnitudes[4] = {fabsf(v[0]), fabsf(v[1]), fabsf(v[2]), fabsf(v[3])};
    uint32_t doubled = convert_fp8x4<E5M2>(v, 2), plain = convert_fp8x4<E5M2>(magnitudes);
    uint32_t codes = doubled & (((doubled & 0x7F7F7F7F) + 0x7F7F7F7F) | 0x7F7F7F7F);
    if constexpr (!E5M2) // the saturated code 0x7E and NaN's 0x7F each go up by one
        return codes + (((plain + 0x09090909) & 0x80808080) >> 7);
    uint32_t raised = plain + 0x04040404; // by a binade, which takes NaN to 0x83
    uint32_t top = (raised & ~(spread_top_bits(raised) & 0x03030303)) | (doubled & 0x80808080);
    uint32_t is_large = spread_top_bits(plain * 2);
    return (top & is_large) | (codes & ~is_large);
}

template <bool E5M2>
__device__ __forceinline__ uint4 convert_fnuz(const float *v) {
    return {convert_fnuz_x4<E5M2>(v), convert_fnuz_x4<E5M2>(v + 4), convert_fnuz_x4<E5M2>(v + 8),
            convert_fnuz_x4<E5M2>(v + 12)};
}

// FP6 is the bottom of the FP8 format with the same fraction, so FP8's instruction rounds it.
template <bool E3M2>
__device__ __forceinline__ uint32_t convert_fp6x4(const float *v) {
#if __CUDA_ARCH_FAMILY_SPECIFIC__ >= 1000
    uint16_t half[2];
    for (int i = 0; i < 2; i++)
        if constexpr (E3M2)
            asm("cvt.rn.satfinite.e3m2x2.f32 %0, %2, %1;" : "=h"(half[i]) : "f"(v[2 * i]), "f"(v[2 * i + 1]));
        else
            asm("cvt.rn.satfinite.e2m3x2.f32 %0, %2, %1;" : "=h"(half[i]) : "f"(v[2 * i]), "f"(v[2 * i + 1]));
    return half[0] | static_cast<uint32_t>(half[1]) << 16;
#else
    uint32_t bytes = convert_fp8x4<E3M2>(v, E3M2 ? 0x1p-12F : 0x1p-6F);
    uint32_t too_large = spread_top_bits((bytes & 0x60606060) + 0x60606060);
    return ((bytes | too_large) & 0x1F1F1F1F) | (bytes >> 2 & 0x20202020);
#endif
}

// E2M1's code, as a function of magnitude a, is min(2a, a + 2, a/2 + 4, 7) rounded to even. Adding 2^23 inside each
// FMA does that rounding, and leaves the code in the low bits.
__device__ __forceinline__ uint32_t convert_fp4x8(const float *v) {
    uint32_t word = 0;
#if __CUDA_ARCH_FAMILY_SPECIFIC__ >= 1000
    for (int i = 0; i < 4; i++) {
        uint32_t pair;
        asm("{ .reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, %2, %1; cvt.u32.u8 %0, t; }"
            : "=r"(pair)
            : "f"(v[2 * i]), "f"(v[2 * i + 1]));
        word |= pair << (8 * i);
    }
    return word;
#else
    constexpr float BASE = 0x1p23F;
#pragma unroll
    for (int i = 7; i >= 0; i--) {
        float a = fabsf(v[i]);
        float below_six = __saturatef(__fmaf_rn(a, -0.25F, 1.5F)); // a NaN gives 0, and so the code 7
        float code = fminf(fminf(__fmaf_rn(a, 2, BASE), a + (BASE + 2)), __fmaf_rn(below_six, -2, BASE + 7));
        word = __funnelshift_l(__float_as_uint(v[i]), word, 1) * 8 + __float_as_uint(code);
    }
    return word - 0x4B000000U * 0x11111111U;
#endif
}

__device__ __forceinline__ uint32_t saturate_int8x4(const int *whole) {
    uint32_t word;
    asm("{ .reg .b32 t; cvt.pack.sat.s8.s32.b32 t, %4, %3, 0; cvt.pack.sat.s8.s32.b32 %0, %2, %1, t; }"
        : "=r"(word)
        : "r"(whole[0]), "r"(whole[1]), "r"(whole[2]), "r"(whole[3]));
    return word;
}

template <qc_rounding MODE>
__device__ __forceinline__ uint4 convert_int8x16(const float *v, const Encoding &encoding) {
    int whole[UNIT];
#pragma unroll
    for (int i = 0; i < UNIT; i++) {
        float value = v[i] * encoding.integer_gain;
        whole[i] = MODE == QC_ROUND_NEAREST_EVEN ? __float2int_rn(value)
                   : MODE == QC_ROUND_UP         ? __float2int_ru(value)
                   : MODE == QC_ROUND_DOWN       ? __float2int_rd(value)
                                                 : __float2int_rz(value);
        if (MODE != QC_ROUND_C_CAST)
            whole[i] = max(whole[i], encoding.lowest_integer);
    }
    return {saturate_int8x4(whole), saturate_int8x4(whole + 4), saturate_int8x4(whole + 8),
            saturate_int8x4(whole + 12)};
}

template <bool EVERY_MODE>
__device__ __forceinline__ uint4 convert_int8(const float *v, const Encoding &encoding) {
    if (encoding.rounding == QC_ROUND_C_CAST)
        return convert_int8x16<QC_ROUND_C_CAST>(v, encoding);
    if (EVERY_MODE && encoding.rounding == QC_ROUND_TOWARD_ZERO)
        return convert_int8x16<QC_ROUND_TOWARD_ZERO>(v, encoding);
    if (EVERY_MODE && encoding.rounding == QC_ROUND_UP)
        return convert_int8x16<QC_ROUND_UP>(v, encoding);
    if (EVERY_MODE && encoding.rounding == QC_ROUND_DOWN)
        return convert_int8x16<QC_ROUND_DOWN>(v, encoding);
    return convert_int8x16<QC_ROUND_NEAREST_EVEN>(v, encoding);
}

__device__ __forceinline__ uint4 convert_general(const float *v, const Encoding &encoding, int64_t first_index) {
    uint32_t bytes[4] = {};
    uint32_t nibbles[2] = {};
#pragma unroll
    for (int i = 0; i < UNIT; i++) {
        uint32_t random =
            encoding.rounding == QC_ROUND_STOCHASTIC ? random_bits(encoding.seed, first_index + i) : 0;
        uint32_t code = is_whole(encoding.type)
                            ? encode_whole(v[i] * encoding.integer_gain, encoding.type, encoding.lowest_integer,
                                           encoding.rounding, random)
                            : encode_any(v[i], encoding.type, encoding.rounding, encoding.saturate, random);
        bytes[i / 4] |= code << (i % 4 * 8);
        nibbles[i / 8] |= code << (i % 8 * 4);
    }
    return storage_bits(encoding.type) == 4 ? uint4{nibbles[0], nibbles[1], 0, 0}
                                            : uint4{bytes[0], bytes[1], bytes[2], bytes[3]};
}

template <Encoder ENCODER>
__device__ __forceinline__ uint4 convert_unit(const float *v, const Encoding &encoding, int64_t first_index) {
    switch (ENCODER == Encoder::ANY ? encoding.encoder : ENCODER) {
    case Encoder::E4M3:
        return {convert_fp8x4<false>(v), convert_fp8x4<false>(v + 4), convert_fp8x4<false>(v + 8),
                convert_fp8x4<false>(v + 12)};
    case Encoder::E5M2:
        return {convert_fp8x4<true>(v), convert_fp8x4<true>(v + 4), convert_fp8x4<true>(v + 8),
                convert_fp8x4<true>(v + 12)};
    case Encoder::FNUZ:
        return encoding.type == Type::E4M3FNUZ ? convert_fnuz<false>(v) : convert_fnuz<true>(v);
    case Encoder::E2M3:
        return {convert_fp6x4<false>(v), convert_fp6x4<false>(v + 4), convert_fp6x4<false>(v + 8),
                convert_fp6x4<false>(v + 12)};
    case Encoder::E3M2:
        return {convert_fp6x4<true>(v), convert_fp6x4<true>(v + 4), convert_fp6x4<true>(v + 8),
                convert_fp6x4<true>(v + 12)};
    case Encoder::E2M1:
        return {convert_fp4x8(v), convert_fp4x8(v + 8), 0, 0};
    case Encoder::INT8:
        return convert_int8<ENCODER == Encoder::ANY>(v, encoding);
    default:
        return convert_general(v, encoding, first_index);
    }
}

struct UnitValues {
    float of[UNIT];
};

// One copy for all of a kernel's units, which more than halves the time that it takes to compile.
static __device__ __noinline__ uint4 convert_any_unit(UnitValues v, const Encoding &encoding, int64_t first_index) {
    return convert_unit<Encoder::ANY>(v.of, encoding, first_index);
}

// Four-bit codes fill the first half of the result. `first_index` keys stochastic rounding.
template <Encoder ENCODER>
__device__ __forceinline__ uint4 encode_unit(const UnitValues &v, const Encoding &encoding, int64_t first_index) {
    if constexpr (ENCODER != Encoder::ANY)
        return convert_unit<ENCODER>(v.of, encoding, first_index);
    else if (encoding.encoder == Encoder::E4M3)
        return convert_unit<Encoder::E4M3>(v.of, encoding, first_index);
    else
        return convert_any_unit(v, encoding, first_index);
}
