// From a block's amax to its stored scale, and to the factor for its elements.
// An amax travels as the bits of a magnitude, so that an unsigned maximum keeps a NaN.
#pragma once

#include <cfloat>

#include "quant/decode.cuh"
#include "quant/encode.cuh"
#include "quant/tensor_amax.cuh"

constexpr uint32_t INF_BITS = 0x7F800000;
constexpr uint32_t NAN_BITS = 0x7FFFFFFF;

// Every E8M0 rule is ((bits(amax * gain) + addend) >> 23) - bias, clamped, with special bytes at the two ends.
struct Rule {
    bool divides; // amax / limit takes the place of amax * gain
    float gain;
    uint32_t addend;
    int bias;
    uint32_t zero_up_to; // scaled bits up to here give byte 0
    uint32_t carry_from, carry_byte;
    uint32_t nonfinite_byte;
};

struct Scaling {
    qc_method method;
    Type scale_type;
    Rule rule;
    bool skip_nan, divide_amax, divide_elements, pow2;
    float limit, inverse_limit, cap;
    float range; // of an element times its 8-bit scale
    uint32_t amax_floor;
    float scale_floor, zero_scale;
    qc_rounding scale_rounding;
    qc_global global;
    const float *global_source; // the given scale or divisor
    const uint32_t *amax_parts;
    float *global_out;
};

// What a kernel knows of the method when it is compiled. TE is the E4M3 method of the project's own NVFP4.
enum class Family {
    RULE,
    TE,
    E4M3,
    F32,
    ANY
};

__host__ __device__ inline Family family_of(qc_method method) {
    switch (method) {
    case QC_METHOD_GIVEN:
    case QC_METHOD_QUOTIENT:
    case QC_METHOD_INVERSE:
    case QC_METHOD_DELAYED:
        return Family::F32;
    case QC_METHOD_RULE:
        return Family::RULE;
    case QC_METHOD_NV_TE:
    case QC_METHOD_NV_TORCHAO:
    case QC_METHOD_NV_AITER:
    case QC_METHOD_NV_FLASHINFER:
        return Family::E4M3;
    default: // a method that these kernels lack
        return Family::ANY;
    }
}

struct GlobalScale {
    float encode, decode;
    float encode_over_limit;
};

struct Scale {
    uint32_t stored;
    float factor;
};

__device__ __forceinline__ float max_keeping_nan(float a, float b) {
    float larger;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(a), "f"(b));
    return larger;
}

__device__ __forceinline__ float min_keeping_nan(float a, float b) {
    float smaller;
    asm("min.NaN.f32 %0, %1, %2;" : "=f"(smaller) : "f"(a), "f"(b));
    return smaller;
}

__device__ __forceinline__ uint32_t magnitude_bits(float value, bool skip_nan) {
    return skip_nan && isnan(value) ? 0 : __float_as_uint(value) & 0x7FFFFFFF;
}

__device__ __forceinline__ uint32_t stored_f32(float value) {
    return isnan(value) ? NAN_BITS : __float_as_uint(value);
}

// A scale of the family F32. As E8M0 it is a power of two, or Inf.
__device__ __forceinline__ uint32_t stored_scale(const Scaling &s, float scale) {
    return s.scale_type == Type::E8M0 ? min(__float_as_uint(scale) >> 23, 254U) : stored_f32(scale);
}

__device__ __forceinline__ float over_limit(const Scaling &s, float value) {
    return s.divide_amax ? __fdiv_rn(value, s.limit) : value * s.inverse_limit;
}

// Every thread of a kernel calls this. The first also writes the global scale out.
template <Family FAMILY = Family::ANY>
__device__ __forceinline__ GlobalScale load_global_scale(const Scaling &s) {
    if (FAMILY == Family::RULE || (FAMILY != Family::TE && family_of(s.method) != Family::E4M3))
        return {};
    if (s.global == QC_GLOBAL_NONE)
        return {1, 1, s.inverse_limit};
    float source =
        s.global == QC_GLOBAL_DYNAMIC ? __uint_as_float(load_tensor_amax(s.amax_parts)) : __ldg(s.global_source);
    float encode, decode;
    if (FAMILY != Family::TE && s.method == QC_METHOD_NV_TORCHAO && s.global != QC_GLOBAL_DIVISOR) {
        decode = s.global == QC_GLOBAL_GIVEN ? source : __fdiv_rn(source, s.range);
        encode = __frcp_rn(decode);
    } else {
        encode = s.global == QC_GLOBAL_GIVEN ? __frcp_rn(source) : source;
        if (s.global == QC_GLOBAL_DYNAMIC) {
            encode = min_keeping_nan(__fdiv_rn(s.range, source), FLT_MAX);
            encode = source == 0 || encode == 0 ? 1 : encode;
        }
        decode = __frcp_rn(encode);
    }
    if (s.global_out && blockIdx.x == 0 && threadIdx.x == 0)
        *s.global_out = __uint_as_float(stored_f32(decode));
    return {encode, decode, over_limit(s, encode)};
}

// GENERAL is false in kernels that never see element_order=divide, a directed scale rounding or FNUZ scales.
template <bool GENERAL>
__device__ __forceinline__ Scale scale_of_rule(const Scaling &s, uint32_t amax) {
    const Rule &rule = s.rule;
    float value = __uint_as_float(amax);
    uint32_t scaled = __float_as_uint(rule.divides ? __fdiv_rn(value, s.limit) : value * rule.gain);
    uint32_t byte = min(max(static_cast<int>((scaled + rule.addend) >> 23) - rule.bias, 0), 254);
    byte = scaled <= rule.zero_up_to ? 0 : byte;
    byte = amax >= rule.carry_from ? rule.carry_byte : byte;
    byte = amax >= INF_BITS ? rule.nonfinite_byte : byte;
    return {byte, decode_e8m0(GENERAL && s.divide_elements ? byte : (254 - byte) & 0xFF)};
}

template <bool GENERAL>
__device__ __forceinline__ Scale scale_of_divisor(const Scaling &s, float divisor) {
    return {stored_scale(s, divisor), GENERAL && s.divide_elements ? divisor : __frcp_rn(divisor)};
}

template <bool GENERAL>
__device__ __forceinline__ Scale scale_of_multiplier(const Scaling &s, float multiplier) {
    float inverse = __frcp_rn(multiplier);
    return {stored_scale(s, inverse), GENERAL && s.divide_elements ? inverse : multiplier};
}

template <bool GENERAL>
__device__ __forceinline__ Scale scale_of_quotient(const Scaling &s, float amax) {
    float scale =
        amax == 0 && s.zero_scale != 0 ? s.zero_scale : max_keeping_nan(over_limit(s, amax), s.scale_floor);
    if (s.pow2) {
        uint32_t raised = (stored_f32(scale) + 0x7FFFFF) & 0xFF800000;
        scale = __uint_as_float(min(max(raised, 0x00800000U), 0x7F000000U));
    }
    return scale_of_divisor<GENERAL>(s, scale);
}

template <bool GENERAL>
__device__ __forceinline__ Scale scale_of_inverse(const Scaling &s, float amax) {
    float multiplier = s.divide_amax ? __fdiv_rn(s.limit, amax) : s.limit * __frcp_rn(amax);
    multiplier = isinf(multiplier) ? s.cap : multiplier;
    multiplier = amax > 0 && amax <= FLT_MAX ? multiplier : 1;
    return scale_of_multiplier<GENERAL>(s, s.pow2 ? __uint_as_float(__float_as_uint(multiplier) & 0xFF800000)
                                                  : multiplier);
}

template <bool GENERAL>
__device__ __forceinline__ Scale scale_of_e4m3(const Scaling &s, qc_method method, const GlobalScale &global,
                                               float amax) {
    float wanted = method == QC_METHOD_NV_TE ? amax * global.encode_over_limit : over_limit(s, amax);
    if (method == QC_METHOD_NV_TORCHAO)
        wanted = __fdiv_rn(wanted, global.decode);
    else if (method == QC_METHOD_NV_FLASHINFER)
        wanted *= global.encode;
    wanted = wanted < s.scale_floor ? s.scale_floor : wanted;

    const float four[4] = {wanted, 0, 0, 0};
    bool uncommon = GENERAL && (s.scale_rounding != QC_ROUND_NEAREST_EVEN || s.scale_type != Type::E4M3);
    uint32_t byte =
        uncommon ? encode_any(wanted, s.scale_type, s.scale_rounding, true, 0) : convert_fp8x4<false>(four) & 0xFF;
    float rounded = uncommon ? decode_any(byte, s.scale_type) : decode_e4m3(byte);
    float divisor = method == QC_METHOD_NV_AITER ? wanted : rounded * global.decode;
    if (method == QC_METHOD_NV_FLASHINFER && amax == 0)
        divisor = INFINITY;
    if (GENERAL && s.divide_elements)
        return {byte, method == QC_METHOD_NV_TE && divisor == 0 ? 0x1p-128F : divisor};
    if (method == QC_METHOD_NV_TORCHAO)
        return {byte, __fdiv_rn(global.encode, rounded)};
    return {byte, min_keeping_nan(__frcp_rn(divisor), method == QC_METHOD_NV_TE ? FLT_MAX : INFINITY)};
}

template <Family FAMILY, bool GENERAL>
__device__ __forceinline__ Scale scale_of_amax(const Scaling &s, const GlobalScale &global, uint32_t amax) {
    amax = max(amax, s.amax_floor);
    switch (FAMILY == Family::ANY ? family_of(s.method) : FAMILY) {
    case Family::RULE:
        return scale_of_rule<GENERAL>(s, amax);
    case Family::TE:
        return scale_of_e4m3<GENERAL>(s, QC_METHOD_NV_TE, global, __uint_as_float(amax));
    case Family::E4M3:
        return scale_of_e4m3<GENERAL>(s, s.method, global, __uint_as_float(amax));
    default:
        return s.method == QC_METHOD_INVERSE ? scale_of_inverse<GENERAL>(s, __uint_as_float(amax))
                                             : scale_of_quotient<GENERAL>(s, __uint_as_float(amax));
    }
}
