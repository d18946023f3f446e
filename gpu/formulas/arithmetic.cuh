// The formulas' steps as they are written, for one value at a time. The tuned kernels fall back on these.
#pragma once

#include "formulas/job.cuh"
#include "quant/words.cuh"

__device__ __forceinline__ float rounded_to(Type type, float value) {
    return type == Type::BF16  ? __bfloat162float(__float2bfloat16_rn(value))
           : type == Type::F16 ? __half2float(__float2half_rn(value))
                               : value;
}

__device__ __forceinline__ float div_full(float dividend, float divisor) {
    asm("div.full.f32 %0, %0, %1;" : "+f"(dividend) : "f"(divisor));
    return dividend;
}

constexpr float TRITON_LOG2_E = 1.442695F;

// Before any rounding to 16 bits.
static __device__ __noinline__ float plain_silu(Activation activation, float gate) {
    if (activation == Activation::SILU_TRITON) {
        float power = -gate * TRITON_LOG2_E;
        asm("ex2.approx.f32 %0, %0;" : "+f"(power));
        return div_full(gate, 1 + power);
    }
    float divisor = 1 + expf(-gate);
    if (activation == Activation::SILU_BF16) {
        asm("div.approx.f32 %0, %0, %1;" : "+f"(gate) : "f"(divisor));
        return gate;
    }
    return activation == Activation::SILU_F32 ? gate * __frcp_rn(divisor) : __fdiv_rn(gate, divisor);
}

__device__ __forceinline__ float inverse_rms(float sum_of_squares, int64_t cols) {
    float mean = __fdiv_rn(sum_of_squares, static_cast<float>(cols)) + 1e-6F;
    asm("rsqrt.approx.f32 %0, %0;" : "+f"(mean));
    return mean;
}

// What a block's elements need. Under the orders that divide, `factor` serves only the tuned kernels.
struct BlockScale {
    float scale, factor;
    int32_t zero_point;
    float reach; // for the tuned kernels' division: no magnitude is larger. It is NaN if a value is
};

__device__ __forceinline__ float rough_reciprocal(float value) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

// Rounded correctly, where both the value and its reciprocal are normal.
__device__ __forceinline__ float reciprocal_of_ordinary(float value) {
    float rough = rough_reciprocal(value);
    return __fmaf_rn(rough, -__fmaf_rn(value, rough, -1), rough);
}

__device__ __forceinline__ BlockScale with_factor(Order order, float scale) {
    return {scale, order == Order::DIV_FULL ? rough_reciprocal(scale)
                   : order == Order::DIVIDE ? reciprocal_of_ordinary(scale)
                                            : __frcp_rn(scale)};
}

__device__ __forceinline__ BlockScale scale_from_amax(const Steps &steps, const FormulaJob &job, float amax) {
    const Formula &formula = job.formula;
    Order order = steps.order;
    float limit = is_e4m3(steps.codes) ? 448 : 127;
    if (order == Order::IN_BF16) {
        auto bf16 = [](float value) { return rounded_to(Type::BF16, value); };
        float scale = bf16(fmaxf(amax, bf16(formula.amax_floor)) * bf16(1 / limit));
        return {scale, bf16(__frcp_rn(scale))};
    }
    if (steps.scope == Scope::ROW && formula.bounded)
        amax = fminf(amax, __ldg(job.bound));
    amax = fmaxf(amax, formula.amax_floor);
    bool from_triton = order == Order::DIV_FULL || order == Order::INVERSE_FULL;
    float scale = fmaxf(from_triton ? amax * (1 / limit) : __fdiv_rn(amax, limit), formula.scale_floor);
    if (formula.pow2)
        scale = __uint_as_float((__float_as_uint(scale) + 0x7FFFFF) & INF_BITS);
    if (order == Order::INVERSE)
        return {scale, amax == 0 ? 0 : __fdiv_rn(limit, amax)};
    return order == Order::INVERSE_FULL ? BlockScale{scale, div_full(limit, amax)} : with_factor(order, scale);
}

__device__ __forceinline__ BlockScale scale_from_extremes(float highest, float lowest) {
    float scale = __fdiv_rn(highest - lowest, 255);
    return {scale, __frcp_rn(scale), __float2int_rn(-128 - __fdiv_rn(lowest, scale))};
}

// Adding a half toward zero never carries a value up to the next whole number.
__device__ __forceinline__ int round_to_int(Codes codes, float value) {
    return codes == Codes::INT8             ? __float2int_rn(value)
           : codes == Codes::INT8_TRUNCATED ? __float2int_rz(fmaxf(value, -128))
                                            : __float2int_rz(__fadd_rz(value, copysignf(0.5F, value)));
}

// The conversion saturates, so this matters only to a NaN.
__device__ __forceinline__ float clamp_for_e4m3(Codes codes, float value) {
    return codes == Codes::E4M3_MIN ? fminf(value, 448) : fmaxf(value, -448);
}

__device__ __forceinline__ uint32_t plain_code(Order order, Codes codes, const BlockScale &block, float value) {
    float scaled = order == Order::DIVIDE     ? __fdiv_rn(value, block.scale)
                   : order == Order::DIV_FULL ? div_full(value, block.scale)
                                              : value * block.factor;
    if (order == Order::IN_BF16)
        scaled = rounded_to(Type::BF16, scaled);
    if (order == Order::ZERO_POINT)
        scaled = static_cast<float>(__float2int_rn(scaled)) + static_cast<float>(block.zero_point);
    if (!is_e4m3(codes))
        return min(max(round_to_int(codes, scaled), -128), 127) & 0xFF;
    const float four[4] = {clamp_for_e4m3(codes, scaled)};
    return convert_fp8x4<false>(four) & 0xFF;
}

// Integers that are ordered as the floats are, with -0 below +0. NaN is 0, below them all.
__device__ __forceinline__ uint32_t rank_of(float value) {
    uint32_t bits = __float_as_uint(value);
    return isnan(value) ? 0 : signbit(value) ? ~bits : bits | 0x80000000;
}

__device__ __forceinline__ float value_of_rank(uint32_t rank) {
    return __uint_as_float(rank >> 31 ? rank & 0x7FFFFFFF : ~rank);
}

__device__ __forceinline__ float sum_over_warp(float value) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    return value;
}
