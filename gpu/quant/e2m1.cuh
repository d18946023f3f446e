// 16-bit floats to E2M1 in half the instructions of encode.cuh, for products that are known to lie below 7.
#pragma once

#include "quant/encode.cuh"

// Scaled by this, E2M1's values are E5M2's lowest, and E5M2's instruction packs them.
constexpr float E2M1_IN_E5M2 = 0x1p-14F;
constexpr float E2M1_UNSATURATED_BELOW = 7 * E2M1_IN_E5M2;

// For a magnitude a, a^2 + 12.5 changes binade at 1.87 and at 4.42, where either of E2M1's neighbouring steps
// rounds alike. So a multiple of it has E2M1's step as its ulp, and an even last bit at every tie. Taking a from it
// rounds a.
__device__ __forceinline__ float round_to_e2m1(float scaled) {
    constexpr float GAIN = 0x1p19F / E2M1_IN_E5M2;
    float pivot = __fmaf_rn(scaled, scaled, 12.5F * E2M1_IN_E5M2 * E2M1_IN_E5M2);
    return __fmaf_rn(pivot, GAIN, -__fmaf_rn(pivot, GAIN, -fabsf(scaled)));
}

// One instruction, which the compiler does not find when the mask is a constant.
__device__ __forceinline__ uint32_t select_bits(uint32_t mask, uint32_t where_set, uint32_t elsewhere) {
    uint32_t bits;
    asm("lop3.b32 %0, %1, %2, %3, 0xCA;" : "=r"(bits) : "r"(mask), "r"(where_set), "r"(elsewhere));
    return bits;
}

// The signs of eight 16-bit floats, each spread over its nibble.
__device__ __forceinline__ uint32_t sign_nibbles(const uint32_t *words) {
    uint32_t low, high;
    asm("prmt.b32 %0, %1, %2, 0xFBD9;" : "=r"(low) : "r"(words[0]), "r"(words[1]));
    asm("prmt.b32 %0, %1, %2, 0xFBD9;" : "=r"(high) : "r"(words[2]), "r"(words[3]));
    return select_bits(0x0F0F0F0F, __byte_perm(low, high, 0x5410), __byte_perm(low, high, 0x7632));
}

// Eight elements. Their factors are positive, and include E2M1_IN_E5M2.
__device__ __forceinline__ uint32_t encode_unsaturated_e2m1x8(const float *values, const float *factors,
                                                              uint32_t signs) {
    float even[4], odd[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        even[i] = round_to_e2m1(values[2 * i] * factors[2 * i]);
        odd[i] = round_to_e2m1(values[2 * i + 1] * factors[2 * i + 1]);
    }
    uint32_t doubled = convert_fp8x4<true>(odd) * 16 + convert_fp8x4<true>(even);
    return select_bits(0x88888888, signs, doubled >> 1);
}
