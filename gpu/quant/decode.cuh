// Packed codes to floats, exactly.
#pragma once

#include <cuda_fp16.h>

#include "quant/minifloat.cuh"

__device__ __forceinline__ void widen_f16x2(uint32_t pair, float *v) {
    float2 both = __half22float2(*reinterpret_cast<__half2 *>(&pair));
    v[0] = both.x;
    v[1] = both.y;
}

__device__ __forceinline__ uint32_t scale_f16x2(uint32_t pair, float gain) {
    __half2 scaled = __hmul2(*reinterpret_cast<__half2 *>(&pair), __float2half2_rn(gain));
    return *reinterpret_cast<uint32_t *>(&scaled);
}

__device__ __forceinline__ uint32_t e4m3x2_to_f16x2(uint32_t bytes) {
    uint32_t pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(static_cast<uint16_t>(bytes)));
    return pair;
}

__device__ __forceinline__ float decode_e4m3(uint32_t byte) {
    return __half2float(__ushort_as_half(static_cast<uint16_t>(e4m3x2_to_f16x2(byte))));
}

// Bytes 0 and 1, or 2 and 3, as the top bytes of two halves.
__device__ __forceinline__ uint32_t raise_bytes(uint32_t bytes, int half) {
    return __byte_perm(bytes, 0, half ? 0x3424 : 0x1404);
}

// Four E2M1 codes as E5M2 bytes, which are also the top bytes of their halves.
__device__ __forceinline__ uint32_t e2m1x4_to_e5m2x4(uint32_t nibbles) {
    uint32_t magnitudes = __byte_perm(0x3E3C3800, 0x46444240, nibbles & 0x7777);
    uint32_t signs; // a selector's top bit spreads the byte's sign, so 0x80 becomes 0xFF
    asm("prmt.b32 %0, 0x80808080, 0x80808080, %1;" : "=r"(signs) : "r"(nibbles));
    return magnitudes | (signs << 1 & 0x80808080);
}

__device__ __forceinline__ uint32_t fp6x4_to_fp8x4(uint32_t bytes) {
    return (bytes & 0x1F1F1F1F) | (bytes << 2 & 0x80808080);
}

// N codes from `words`: four a word, or for FP4 eight.
template <int N>
__device__ __forceinline__ void decode_codes(const uint32_t *words, Type type, float *v) {
    auto through_halves = [&](auto pair_at) {
#pragma unroll
        for (int i = 0; i < N / 2; i++)
            widen_f16x2(pair_at(i / 2, i % 2), v + 2 * i);
    };

    if (type == Type::E4M3) {
        through_halves([&](int w, int half) { return e4m3x2_to_f16x2(words[w] >> (16 * half)); });
    } else if (type == Type::E2M1) {
        through_halves(
            [&](int w, int half) { return raise_bytes(e2m1x4_to_e5m2x4(words[w / 2] >> (w % 2 * 16)), half); });
    } else if (type == Type::E5M2) {
        through_halves([&](int w, int half) { return raise_bytes(words[w], half); });
    } else if (type == Type::E2M3) {
        through_halves([&](int w, int half) {
            return scale_f16x2(e4m3x2_to_f16x2(fp6x4_to_fp8x4(words[w]) >> (16 * half)), 0x1p6F);
        });
    } else if (type == Type::E3M2) {
        through_halves(
            [&](int w, int half) { return scale_f16x2(raise_bytes(fp6x4_to_fp8x4(words[w]), half), 0x1p12F); });
    } else if (type == Type::INT8) {
#pragma unroll
        for (int i = 0; i < N; i++)
            v[i] = static_cast<int8_t>(words[i / 4] >> (i % 4 * 8));
    } else {
#pragma unroll
        for (int i = 0; i < N; i++)
            v[i] = decode_any(words[i / 4] >> (i % 4 * 8) & 0xFF, type);
    }
}
