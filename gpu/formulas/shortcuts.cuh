// The tuned kernels' arithmetic. It has the bits of arithmetic.cuh without a branch for each element, on ordinary
// values. A chunk that holds any other goes the plain way. tests/shortcuts.cu compares the two.
#pragma once

#include "formulas/arithmetic.cuh"
#include "formulas/chunk.cuh"

// Rounded correctly, unless the quotient or the remainder leaves the normal range. The signs keep a -0.
__device__ __forceinline__ float quotient_of_ordinary(float dividend, float divisor, float reciprocal) {
    float guess = dividend * reciprocal;
    return __fmaf_rn(-__fmaf_rn(divisor, guess, -dividend), reciprocal, guess);
}

constexpr float LARGEST_ORDINARY_GATE = 80; // keeps the divisor under 2^116

template <Activation A>
__device__ __forceinline__ float silu_of_ordinary(float gate) {
    if constexpr (A == Activation::SILU_TRITON) {
        float power = -gate * TRITON_LOG2_E;
        asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
        return gate * rough_reciprocal(1 + power);
    } else {
        float divisor = 1 + expf(-gate);
        return A == Activation::SILU_BF16  ? gate * rough_reciprocal(divisor)
               : A == Activation::SILU_F32 ? gate * reciprocal_of_ordinary(divisor)
                                           : quotient_of_ordinary(gate, divisor, reciprocal_of_ordinary(divisor));
    }
}

template <Activation A, Type T, int N>
__device__ __forceinline__ auto silu_times(const Chunk<T, N> &gate, const Chunk<T, N> &up) {
    float v[N];
    gate.widen(v);
    if (__builtin_expect(gate.amax() <= LARGEST_ORDINARY_GATE, 1)) {
#pragma unroll
        for (float &value : v)
            value = silu_of_ordinary<A>(value);
    } else {
#pragma unroll
        for (float &value : v)
            value = plain_silu(A, value);
    }
    using Product = Chunk<A == Activation::SILU_F32 ? Type::F32 : A == Activation::SILU_BF16 ? Type::BF16 : T, N>;
    Product silu = Product::rounded(v);
    if constexpr (std::is_same_v<Product, Chunk<T, N>>) {
        return silu * (A == Activation::SILU_TRITON ? up + Product() : up);
    } else {
        float u[N];
        silu.widen(v);
        up.widen(u);
#pragma unroll
        for (int i = 0; i < N; i++)
            v[i] *= u[i];
        return Product::rounded(v);
    }
}

template <int N>
struct alignas(N) PackedCodes {
    uint32_t words[N / 4];
};

template <Order ORDER, Codes CODES>
__device__ __noinline__ uint32_t rare_code(BlockScale block, float value) {
    return plain_code(ORDER, CODES, block, value);
}

// Within these bounds, a quotient or a remainder that is not normal belongs to a code of 0. div_full needs no
// bounds: its scales are normal, and it rescales only for an infinite one, whose reciprocal is 0 either way.
template <Order ORDER>
__device__ __forceinline__ bool is_ordinary(const BlockScale &block) {
    if constexpr (ORDER == Order::DIVIDE)
        return block.scale > 0x1p-60F && max_keeping_nan(block.scale, block.reach) < 0x1p60F;
    else if constexpr (ORDER == Order::ZERO_POINT)
        return block.scale > 0x1p-60F && block.zero_point > -(1 << 22) && block.zero_point < 1 << 22;
    else
        return true;
}

template <Order ORDER, Codes CODES, Type T, int N>
__device__ __forceinline__ PackedCodes<N> encode_chunk(const BlockScale &block, const Chunk<T, N> &chunk) {
    PackedCodes<N> codes = {};
    float v[N];
    chunk.widen(v);
    if (__builtin_expect(!is_ordinary<ORDER>(block), 0)) {
#pragma unroll
        for (int i = 0; i < N; i++)
            codes.words[i / 4] |= rare_code<ORDER, CODES>(block, v[i]) << i % 4 * 8;
        return codes;
    }
#pragma unroll
    for (float &value : v)
        value =
            ORDER == Order::DIVIDE ? quotient_of_ordinary(value, block.scale, block.factor) : value * block.factor;
    if constexpr (ORDER == Order::IN_BF16)
        Chunk<Type::BF16, N>::rounded(v).widen(v);
#pragma unroll
    for (int i = 0; i < N / 4; i++) {
        float clamped[4];
        int whole[4];
#pragma unroll
        for (int j = 0; j < 4; j++) {
            float value = v[4 * i + j];
            clamped[j] = ORDER == Order::DIVIDE ? value : clamp_for_e4m3(CODES, value);
            whole[j] = round_to_int(CODES, value) + (ORDER == Order::ZERO_POINT ? block.zero_point : 0);
        }
        codes.words[i] = is_e4m3(CODES) ? convert_fp8x4<false>(clamped) : saturate_int8x4(whole);
    }
    return codes;
}
