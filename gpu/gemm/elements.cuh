// Reading a factor eight elements at a time, at any alignment, with zeros past the end of a row.
#pragma once

#include <cuda_bf16.h>

#include "gemm/job.cuh"
#include "quant/decode.cuh"

__device__ __forceinline__ uint32_t pack_bf16(float low, float high) {
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

__device__ __forceinline__ uint32_t pack_f16(float low, float high) {
    __half2 halves = __floats2half2_rn(low, high);
    return *reinterpret_cast<uint32_t *>(&halves);
}

__device__ __forceinline__ float round_to_bf16(float value) {
    return __uint_as_float(pack_bf16(0, value));
}

// The first `live` of WORDS * 4 bytes.
template <int WORDS>
__device__ __forceinline__ void load_bytes(const uint8_t *from, int64_t live, uint32_t *words) {
    struct alignas(4 * WORDS) Vector {
        uint32_t words[WORDS];
    } vector = {};
    if (live >= 4 * WORDS && rows_align(from, 0, 4 * WORDS)) {
        vector = *reinterpret_cast<const Vector *>(from);
    } else {
#pragma unroll
        for (int w = 0; w < WORDS; w++)
#pragma unroll 1
            for (int i = 0; i < 4 && 4 * w + i < live; i++)
                vector.words[w] |= uint32_t{from[4 * w + i]} << (8 * i);
    }
#pragma unroll
    for (int w = 0; w < WORDS; w++)
        words[w] = vector.words[w];
}

__device__ __forceinline__ float decode_scale(uint32_t byte, Type type) {
    if (type == Type::E4M3)
        return decode_e4m3(byte);
    return __uint_as_float(byte == 0 ? 0x00400000 : byte == 255 ? 0x7FFFFFFF : byte << 23);
}

// Elements `at` to `at + 7` of a row, times their MX or NVFP4 scale. `at` is a multiple of 8.
__device__ __forceinline__ void load_values(const Factor &factor, const Encoding &encoding, int k, int row, int at,
                                            float *values) {
    const uint8_t *from = factor.data + row * factor.stride;
    int live = k - at;
    uint32_t words[4] = {};
    uint32_t scale = 0;
    if (encoding.has_inner_scales && live > 0)
        scale = factor.scales[encoding.map(factor.rows, k).offset(row, at >> encoding.block_shift)];
    if (storage_bits(encoding.type) == 16) {
        load_bytes<4>(from + 2 * at, 2 * live, words);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            values[2 * i] = __uint_as_float(words[i] << 16);
            values[2 * i + 1] = __uint_as_float(words[i] & 0xFFFF0000);
            if (encoding.type == Type::F16)
                widen_f16x2(words[i], values + 2 * i);
        }
        return;
    }
    if (encoding.type == Type::E2M1)
        load_bytes<1>(from + at / 2, (live + 1) / 2, words);
    else
        load_bytes<2>(from + at, live, words);
    decode_codes<8>(words, encoding.type, values);
    float gain = encoding.has_inner_scales ? decode_scale(scale, encoding.scale_type) : 1;
#pragma unroll
    for (int i = 0; i < 8; i++)
        values[i] = i < live ? __fmul_rn(values[i], gain) : 0;
}

// The `chunk`th 16 bytes of a row, as a tensor core takes them.
__device__ __forceinline__ uint4 load_chunk(const Factor &factor, const Encoding &encoding, int k, int row,
                                            int chunk) {
    if (encoding.has_inner_scales) {
        float v[8];
        load_values(factor, encoding, k, row, 8 * chunk, v);
        return {pack_bf16(v[0], v[1]), pack_bf16(v[2], v[3]), pack_bf16(v[4], v[5]), pack_bf16(v[6], v[7])};
    }
    uint32_t words[4];
    load_bytes<4>(factor.data + row * factor.stride + 16 * chunk, k * element_bytes(encoding.type) - 16 * chunk,
                  words);
    return {words[0], words[1], words[2], words[3]};
}
