// Writing codes, scales and the scales' padding.
#pragma once

#include "quant/job.cuh"

static __device__ __noinline__ void store_some_codes(uint8_t *to, uint4 codes, int count, bool nibbles) {
    const uint32_t words[4] = {codes.x, codes.y, codes.z, codes.w};
    int bytes = nibbles ? (count + 1) / 2 : count;
#pragma unroll
    for (int i = 0; i < UNIT; i++)
        if (i < bytes)
            to[i] = words[i / 4] >> (i % 4 * 8) & (nibbles && 2 * i + 1 == count ? 0x0F : 0xFF);
}

template <Encoder ENCODER>
__device__ __forceinline__ void store_codes(const Job &job, const Matrix &codes, int64_t row, int64_t col,
                                            uint4 packed) {
    bool nibbles = ENCODER == Encoder::ANY ? storage_bits(job.encoding.type) == 4 : ENCODER == Encoder::E2M1;
    uint8_t *to = codes.data + row * codes.stride + (nibbles ? col >> 1 : col);
    if (ENCODER == Encoder::ANY && !(codes.vectorised && col + UNIT <= job.cols))
        store_some_codes(to, packed, static_cast<int>(min(job.cols - col, static_cast<int64_t>(UNIT))), nibbles);
    else if (nibbles)
        *reinterpret_cast<uint2 *>(to) = {packed.x, packed.y};
    else
        *reinterpret_cast<uint4 *>(to) = packed;
}

static __device__ __noinline__ float divide_exactly(float value, float divisor) {
    return __fdiv_rn(value, divisor);
}

// Scales a unit by `factor_at(i)` and encodes it.
template <Encoder ENCODER, class Unit, class FactorAt>
__device__ __forceinline__ uint4 scale_and_encode(const Job &job, int64_t row, int64_t col, const Unit &unit,
                                                  FactorAt factor_at) {
    UnitValues values;
    float *v = values.of;
    unit.widen(job.source, v);
    if (ENCODER == Encoder::ANY && job.encoding.divide) {
#pragma unroll
        for (int i = 0; i < UNIT; i++)
            v[i] = __uint_as_float(stored_f32(divide_exactly(v[i], factor_at(i))));
    } else {
#pragma unroll
        for (int i = 0; i < UNIT; i++)
            v[i] = __fmul_rn(v[i], factor_at(i));
    }
    return encode_unit<ENCODER>(values, job.encoding, row * job.cols + col);
}

template <Encoder ENCODER, class Unit, class FactorAt>
__device__ __forceinline__ void emit_unit(const Job &job, const Matrix &codes, int64_t row, int64_t col,
                                          const Unit &unit, FactorAt factor_at) {
    store_codes<ENCODER>(job, codes, row, col, scale_and_encode<ENCODER>(job, row, col, unit, factor_at));
}

template <Family FAMILY = Family::ANY>
__device__ __forceinline__ void store_scale(const Quantized &out, int64_t offset, uint32_t stored) {
    if (FAMILY == Family::ANY ? out.f32_scales : FAMILY == Family::F32)
        reinterpret_cast<uint32_t *>(out.scales)[offset] = stored;
    else
        out.scales[offset] = static_cast<uint8_t>(stored);
}

static __device__ __noinline__ void zero_padding_from(const Quantized &out, int64_t first) {
    const ScaleMap &map = out.map;
    int64_t spare_cols = map.padded_cols - map.cols;
    int64_t beside = map.rows * spare_cols;
    for (int64_t i = first; i < out.padding_count; i += static_cast<int64_t>(gridDim.x) * blockDim.x) {
        int64_t r = i < beside ? i / spare_cols : map.rows + (i - beside) / map.padded_cols;
        int64_t c = i < beside ? map.cols + i % spare_cols : (i - beside) % map.padded_cols;
        store_scale(out, map.offset(r, c), 0);
    }
}

// Every thread of the grid calls this once. Sharing the kernel saves the launch that a memset would cost.
__device__ __forceinline__ void zero_padding(const Quantized &out) {
    int64_t thread = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
    if (thread < out.padding_count)
        zero_padding_from(out, thread);
}
