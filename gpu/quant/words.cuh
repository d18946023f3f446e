// Arithmetic on a 32-bit word of input: two 16-bit floats at a time, or one f32.
#pragma once

#include <cuda_bf16.h>

#include "quant/decode.cuh"

template <Type T>
struct Word;

#define ON_WORDS(name, instruction)                                                                                \
    static __device__ __forceinline__ uint32_t name(uint32_t a, uint32_t b) {                                      \
        uint32_t result;                                                                                           \
        asm(instruction " %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));                                           \
        return result;                                                                                             \
    }

// All but the last pass over NaN. The sign of a larger magnitude means nothing.
#define COMPARISONS(type)                                                                                          \
    ON_WORDS(higher, "max." type)                                                                                  \
    ON_WORDS(lower, "min." type)                                                                                   \
    ON_WORDS(larger_magnitude, "max.xorsign.abs." type)                                                            \
    ON_WORDS(larger_magnitude_or_nan, "max.NaN.xorsign.abs." type)

// One rounding to 16 bits gives the same sum or product as a rounding to f32 and then to 16 bits.
template <class Pair>
struct PairArithmetic {
    static constexpr int COUNT = 2;

    static __device__ __forceinline__ Pair pair_of(uint32_t word) {
        return *reinterpret_cast<Pair *>(&word);
    }
    static __device__ __forceinline__ uint32_t word_of(Pair pair) {
        return *reinterpret_cast<uint32_t *>(&pair);
    }
    static __device__ __forceinline__ uint32_t plus(uint32_t a, uint32_t b) {
        return word_of(__hadd2_rn(pair_of(a), pair_of(b)));
    }
    static __device__ __forceinline__ uint32_t times(uint32_t a, uint32_t b) {
        return word_of(__hmul2_rn(pair_of(a), pair_of(b)));
    }
};

template <>
struct Word<Type::BF16> : PairArithmetic<__nv_bfloat162> {
    COMPARISONS("bf16x2")

    static __device__ __forceinline__ void widen(uint32_t word, float *v) {
        v[0] = __uint_as_float(word << 16);
        v[1] = __uint_as_float(word & 0xFFFF0000);
    }
    static __device__ __forceinline__ uint32_t narrow(const float *v) {
        return word_of(__floats2bfloat162_rn(v[0], v[1]));
    }
};

template <>
struct Word<Type::F16> : PairArithmetic<__half2> {
    COMPARISONS("f16x2")

    static __device__ __forceinline__ void widen(uint32_t word, float *v) {
        widen_f16x2(word, v);
    }
    static __device__ __forceinline__ uint32_t narrow(const float *v) {
        return word_of(__floats2half2_rn(v[0], v[1]));
    }
};

template <>
struct Word<Type::F32> {
    static constexpr int COUNT = 1;
    COMPARISONS("f32")
    ON_WORDS(plus, "add.rn.f32")
    ON_WORDS(times, "mul.rn.f32")

    static __device__ __forceinline__ void widen(uint32_t word, float *v) {
        v[0] = __uint_as_float(word);
    }
    static __device__ __forceinline__ uint32_t narrow(const float *v) {
        return __float_as_uint(v[0]);
    }
};

#undef COMPARISONS
#undef ON_WORDS
