// NVFP4 and integer weights, as the type of the activations.
#pragma once

#include "gemm/elements.cuh"

__device__ __forceinline__ float load_wide(const uint8_t *from, Type type, int64_t index) {
    if (type == Type::F32)
        return reinterpret_cast<const float *>(from)[index];
    uint16_t bits = reinterpret_cast<const uint16_t *>(from)[index];
    return type == Type::BF16 ? __uint_as_float(uint32_t{bits} << 16) : __half2float(__ushort_as_half(bits));
}

// As load_values, for either kind. Each integer is (q - z) * s, in two fp32 operations.
__device__ __forceinline__ void load_weights(const Factor &factor, const Encoding &encoding, int k, int row, int at,
                                             float *values) {
    if (encoding.scale_type == Type::E4M3) {
        load_values(factor, encoding, k, row, at, values);
        return;
    }
    const uint8_t *from = factor.data + row * factor.stride;
    int64_t block = encoding.map(factor.rows, k).offset(row, min(at, k - 1) >> encoding.block_shift);
    float scale = load_wide(factor.scales, encoding.scale_type, block);
    float zero = encoding.zero_points ? __int2float_rn(encoding.zero_points[block]) : 0;
    uint32_t words[2] = {};
    if (encoding.type == Type::INT8)
        load_bytes<2>(from + at, k - at, words);
    else
        load_bytes<1>(from + at / 2, (k - at + 1) / 2, words);
#pragma unroll
    for (int i = 0; i < 8; i++) {
        int q = encoding.type == Type::INT8   ? static_cast<int8_t>(words[i / 4] >> (i % 4 * 8))
                : encoding.type == Type::INT4 ? static_cast<int32_t>(words[0] << (28 - 4 * i)) >> 28
                                              : static_cast<int32_t>(words[0] >> (4 * i) & 15);
        values[i] = at + i < k ? __fmul_rn(__fsub_rn(__int2float_rn(q), zero), scale) : 0;
    }
}

__device__ __forceinline__ uint4 load_weight_chunk(const Factor &factor, const Encoding &encoding, int k, int row,
                                                   int chunk) {
    float v[8];
    load_weights(factor, encoding, k, row, 8 * chunk, v);
    auto pair = [&](int i) {
        return encoding.multiplied == Type::F16 ? pack_f16(v[i], v[i + 1]) : pack_bf16(v[i], v[i + 1]);
    };
    return {pair(0), pair(2), pair(4), pair(6)};
}
