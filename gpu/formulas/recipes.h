// The formulas that have kernels, taken apart into the steps that they share.
#pragma once

#include <cstdint>

// What is quantized. g and u are the halves of a row, w is the weight, and r is the row's inverse RMS.
enum class Activation {
    NONE,
    SILU,         // T(T(g / (1 + expf(-g))) * u)
    SILU_F32,     // g * (1 / (1 + expf(-g))) * u
    SILU_BF16,    // bf16(bf16(div_approx(g, 1 + expf(-g))) * u)
    SILU_TRITON,  // T(T(div_full(g, 1 + ex2_approx(-g * log2(e)))) * (u + 0))
    NORM,         // T(x * r * w)
    NORM_OF_SUM,  // the same, of T(x + residual)
    NORM_ROUNDED, // T(T(x * r) * w)
};

// What shares a scale under the formula's own block.
enum class Scope {
    GIVEN,
    TENSOR,
    ROW,
    GROUP
};

// How an element v meets its scale s, which comes from the amax a.
enum class Order {
    RECIPROCAL,   // v * (1 / s)
    DIVIDE,       // v / s
    DIV_FULL,     // div_full(v, s)
    INVERSE,      // v * (127 / a), or 0 where a is 0
    INVERSE_FULL, // v * div_full(127, a)
    IN_BF16,      // as RECIPROCAL, with every step rounded to bf16
    ZERO_POINT,   // i32(v * (1 / s)) + z, where s and z come from the highest and the lowest value
};

enum class Codes {
    E4M3_MIN,       // e4m3(min(v, 448)), so NaN gives the highest code
    E4M3_MAX,       // e4m3(max(v, -448))
    INT8,           // int8(v)
    INT8_TRUNCATED, // int8(trunc(max(v, -128)))
    INT8_AWAY       // int8(round_away(v))
};

// The choices that a tuned kernel is compiled for.
struct Steps {
    Activation activation;
    Scope scope;
    Order order;
    Codes codes;
};

struct Formula {
    const char *name;
    uint64_t fingerprint;
    Steps steps;
    float amax_floor, scale_floor;
    bool pow2, bounded;
};

__host__ __device__ constexpr bool is_silu(Activation activation) {
    return activation >= Activation::SILU && activation <= Activation::SILU_TRITON;
}

__host__ __device__ constexpr bool is_norm(Activation activation) {
    return activation >= Activation::NORM;
}

__host__ __device__ constexpr bool is_e4m3(Codes codes) {
    return codes <= Codes::E4M3_MAX;
}

constexpr float LEAST_FP8_SCALE = 1.0F / 229376;

// gpu/tests/known_formulas.c holds the fingerprints to the built-in texts.
// clang-format off
constexpr Formula FORMULAS[] = {
    {"vllm-static-fp8", 0x24014A9C1D9CD48E,
     {Activation::NONE, Scope::GIVEN, Order::RECIPROCAL, Codes::E4M3_MIN}},
    {"vllm-tensor-fp8", 0xD00420C7958CD032,
     {Activation::NONE, Scope::TENSOR, Order::RECIPROCAL, Codes::E4M3_MIN}},
    {"vllm-token-fp8", 0x26D486A513914FCC,
     {Activation::NONE, Scope::ROW, Order::DIVIDE, Codes::E4M3_MIN}, 0, LEAST_FP8_SCALE},
    {"vllm-token-fp8-bounded", 0xBA6ABC72AA97F80C,
     {Activation::NONE, Scope::ROW, Order::DIVIDE, Codes::E4M3_MIN}, 0, LEAST_FP8_SCALE, false, true},
    {"vllm-group-fp8", 0x41CE4CA96554395B,
     {Activation::NONE, Scope::GROUP, Order::RECIPROCAL, Codes::E4M3_MAX}, 1e-10F},
    {"vllm-group-fp8-pow2", 0x42CE98CE9FAD97A2,
     {Activation::NONE, Scope::GROUP, Order::RECIPROCAL, Codes::E4M3_MAX}, 1e-10F, 1e-10F, true},
    {"vllm-group-int8", 0x779BFBF0B853BE23,
     {Activation::NONE, Scope::GROUP, Order::RECIPROCAL, Codes::INT8_TRUNCATED}, 1e-10F},
    {"vllm-static-int8", 0x0ED15D72837F396C,
     {Activation::NONE, Scope::GIVEN, Order::DIVIDE, Codes::INT8}},
    {"vllm-token-int8", 0x604B98A3C10112D7,
     {Activation::NONE, Scope::ROW, Order::INVERSE, Codes::INT8}},
    {"vllm-token-int8-zero-point", 0x2695B2A75D912EA8,
     {Activation::NONE, Scope::ROW, Order::ZERO_POINT, Codes::INT8}},
    {"vllm-silu-static-fp8", 0xA5B1D921751DCB10,
     {Activation::SILU, Scope::GIVEN, Order::RECIPROCAL, Codes::E4M3_MIN}},
    {"vllm-silu-group-fp8", 0x9C8C5E2A1D4B5270,
     {Activation::SILU_F32, Scope::GROUP, Order::DIVIDE, Codes::E4M3_MIN}, 0, LEAST_FP8_SCALE},
    {"vllm-silu-masked-fp8", 0x8CE2EA98CC679CBE,
     {Activation::SILU_BF16, Scope::GROUP, Order::IN_BF16, Codes::E4M3_MAX}, 1e-10F},
    {"vllm-rmsnorm-static-fp8", 0x10A65823DD8D325B,
     {Activation::NORM, Scope::GIVEN, Order::RECIPROCAL, Codes::E4M3_MIN}},
    {"vllm-add-rmsnorm-static-fp8", 0x581CE4542C3FD56C,
     {Activation::NORM_OF_SUM, Scope::GIVEN, Order::RECIPROCAL, Codes::E4M3_MIN}},
    {"vllm-rmsnorm-token-fp8", 0x0E56B17E4B323728,
     {Activation::NORM_ROUNDED, Scope::ROW, Order::DIVIDE, Codes::E4M3_MIN}, 0, LEAST_FP8_SCALE},
    {"vllm-rmsnorm-group-fp8", 0x533AFE507F9E658D,
     {Activation::NORM_ROUNDED, Scope::GROUP, Order::RECIPROCAL, Codes::E4M3_MIN}, 0, LEAST_FP8_SCALE},
    {"vllm-triton-group-fp8", 0x237DF6180F01A17B,
     {Activation::NONE, Scope::GROUP, Order::DIV_FULL, Codes::E4M3_MIN}, 1e-10F},
    {"vllm-triton-group-fp8-pow2", 0x81DF2EC6B1B35C28,
     {Activation::NONE, Scope::GROUP, Order::DIV_FULL, Codes::E4M3_MIN}, 1e-10F, 0, true},
    {"vllm-triton-token-int8", 0x670470D296631E8A,
     {Activation::NONE, Scope::ROW, Order::INVERSE_FULL, Codes::INT8_AWAY}, 1e-10F},
    {"vllm-triton-silu-group-fp8", 0x141D5B4AC0424D35,
     {Activation::SILU_TRITON, Scope::GROUP, Order::DIV_FULL, Codes::E4M3_MIN}, 1e-10F},
};
// clang-format on
