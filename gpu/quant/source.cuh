// Reading sixteen elements of a row, in each input type. Columns past the end read as zero.
#pragma once

#include "quant/job.cuh"
#include "quant/words.cuh"

template <int COUNT>
__device__ __forceinline__ void load_vectors(const void *from, uint32_t *words) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        uint4 vector = __ldg(static_cast<const uint4 *>(from) + i);
        words[4 * i] = vector.x;
        words[4 * i + 1] = vector.y;
        words[4 * i + 2] = vector.z;
        words[4 * i + 3] = vector.w;
    }
}

// WHOLE promises that every unit is full and aligned.
template <bool WHOLE, class Element>
__device__ __forceinline__ void load_words(const Matrix &matrix, int64_t row, int64_t col, int64_t cols,
                                           uint32_t *words) {
    constexpr int PER_WORD = 4 / sizeof(Element);
    const Element *from = reinterpret_cast<const Element *>(matrix.data + row * matrix.stride) + col;
    if (WHOLE || (matrix.vectorised && col + UNIT <= cols)) {
        load_vectors<sizeof(Element)>(from, words);
        return;
    }
    int live = static_cast<int>(min(cols - col, static_cast<int64_t>(UNIT)));
#pragma unroll
    for (int i = 0; i < UNIT; i++)
        if (i < live)
            words[i / PER_WORD] |= static_cast<uint32_t>(from[i]) << (i % PER_WORD * 8 * sizeof(Element));
}

template <class Unit>
__device__ __forceinline__ uint32_t amax_through_floats(const Unit &unit, const Source &source, bool skip_nan) {
    float v[UNIT];
    unit.widen(source, v);
    float amax = 0;
    if (skip_nan) {
#pragma unroll
        for (float value : v)
            amax = fmaxf(amax, fabsf(value));
    } else {
#pragma unroll
        for (float value : v)
            amax = max_keeping_nan(amax, fabsf(value));
    }
    return __float_as_uint(amax);
}

template <class Unit>
__device__ __forceinline__ void column_amax_through_floats(const Unit *units, const Source &source, bool skip_nan,
                                                           uint32_t *amax) {
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
        float v[UNIT];
        units[d].widen(source, v);
#pragma unroll
        for (int i = 0; i < UNIT; i++)
            amax[i] = max(d ? amax[i] : 0, magnitude_bits(v[i], skip_nan));
    }
}

// A unit starts as zeros. It can load itself, widen itself, and give its amax, or with DEPTH - 1 others each
// column's.
template <class Self>
struct FloatAmax {
    __device__ __forceinline__ uint32_t amax(const Source &source, bool skip_nan) const {
        return amax_through_floats(*static_cast<const Self *>(this), source, skip_nan);
    }
    static __device__ __forceinline__ void column_amax(const Self *units, const Source &source, bool skip_nan,
                                                       uint32_t *amax) {
        column_amax_through_floats(units, source, skip_nan, amax);
    }
};

struct F32Unit : FloatAmax<F32Unit> {
    uint32_t words[UNIT] = {};

    template <bool WHOLE>
    __device__ __forceinline__ void load(const Source &source, int64_t row, int64_t col, int64_t cols) {
        load_words<WHOLE, uint32_t>(source.matrix, row, col, cols, words);
    }
    __device__ __forceinline__ void widen(const Source &, float *v) const {
#pragma unroll
        for (int i = 0; i < UNIT; i++)
            v[i] = __uint_as_float(words[i]);
    }
};

// 8-bit codes with their block's scale.
struct ScaledUnit : FloatAmax<ScaledUnit> {
    uint32_t words[UNIT / 4] = {};
    float scale = 0;
    int live = UNIT;

    template <bool WHOLE>
    __device__ __forceinline__ void load(const Source &source, int64_t row, int64_t col, int64_t cols) {
        load_words<WHOLE, uint8_t>(source.matrix, row, col, cols, words);
        scale = __ldg(source.scales + row * source.scales_per_row + (col >> 7));
        if (!WHOLE)
            live = static_cast<int>(min(cols - col, static_cast<int64_t>(UNIT)));
    }
    __device__ __forceinline__ void widen(const Source &source, float *v) const {
        decode_codes<UNIT>(words, source.type, v);
#pragma unroll
        for (int i = 0; i < UNIT; i++)
            v[i] = i < live ? v[i] * scale : 0; // an infinite scale must not turn the filling into NaN
    }
};

// Whole units of e4m3fnuz, shifted into halves, where a code reads as its value over 128.
struct FnuzHalves {
    uint32_t pairs[UNIT / 2];
    float scale;
    bool regular; // no NaN code, which reads as -0, and a scale that can take the factor of 128

    __device__ __forceinline__ explicit FnuzHalves(const ScaledUnit &raw) : scale(raw.scale) {
        uint32_t nan_bits = 0;
#pragma unroll
        for (int i = 0; i < UNIT / 4; i++) {
            uint32_t word = raw.words[i];
            nan_bits |= word & ~((word & 0x7F7F7F7F) + 0x7F7F7F7F);
            // Two bytes, each with its sign spread over the byte above.
            asm("prmt.b32 %0, %2, 0, 0x9180; prmt.b32 %1, %2, 0, 0xB3A2;"
                : "=&r"(pairs[2 * i]), "=r"(pairs[2 * i + 1])
                : "r"(word));
            pairs[2 * i] = pairs[2 * i] * 128 & 0xBF80BF80;
            pairs[2 * i + 1] = pairs[2 * i + 1] * 128 & 0xBF80BF80;
        }
        regular = (nan_bits & 0x80808080) == 0 && fabsf(scale) < 0x1p120F;
    }
    __device__ __forceinline__ void widen(const Source &, float *v) const {
#pragma unroll
        for (int i = 0; i < UNIT / 2; i++)
            widen_f16x2(pairs[i], v + 2 * i);
        // The vote keeps this a branch, and the rare side out of the common path.
        if (__any_sync(__activemask(), !regular)) {
#pragma unroll
            for (int i = 0; i < UNIT; i++)
                v[i] = (__float_as_uint(v[i]) == 0x80000000 ? NAN : v[i] * 128) * scale;
            return;
        }
#pragma unroll
        for (int i = 0; i < UNIT; i++)
            v[i] *= scale * 128;
    }
    // Rounding keeps order, so the largest code gives the largest product.
    __device__ __forceinline__ uint32_t amax(const Source &source, bool skip_nan) const {
        if (!regular)
            return amax_through_floats(*this, source, skip_nan);
        uint32_t largest = pairs[0];
#pragma unroll
        for (int i = 1; i < UNIT / 2; i++)
            largest = Word<Type::F16>::larger_magnitude(largest, pairs[i]);
        float halves[2];
        widen_f16x2(largest, halves);
        return __float_as_uint(fmaxf(fabsf(halves[0]), fabsf(halves[1])) * fabsf(scale * 128));
    }
};

struct FnuzUnit : FloatAmax<FnuzUnit> {
    ScaledUnit raw;

    template <bool WHOLE>
    __device__ __forceinline__ void load(const Source &source, int64_t row, int64_t col, int64_t cols) {
        raw.load<true>(source, row, col, cols);
    }
    __device__ __forceinline__ void widen(const Source &source, float *v) const {
        FnuzHalves(raw).widen(source, v);
    }
};

// The form in which a unit is best used twice, for its amax and for its codes.
template <class Unit>
__device__ __forceinline__ const Unit &unpacked(const Unit &unit) {
    return unit;
}

__device__ __forceinline__ FnuzHalves unpacked(const FnuzUnit &unit) {
    return FnuzHalves(unit.raw);
}

// 16-bit floats take their maxima two at a time, before widening.
template <Type T>
struct HalfUnit {
    uint32_t words[UNIT / 2] = {};

    template <bool SKIP_NAN>
    static __device__ __forceinline__ uint32_t larger_magnitudes(uint32_t a, uint32_t b) {
        return SKIP_NAN ? Word<T>::larger_magnitude(a, b) : Word<T>::larger_magnitude_or_nan(a, b);
    }

    static __device__ __forceinline__ uint32_t magnitude_in(uint32_t pair, int half) {
        float both[2];
        Word<T>::widen(pair, both);
        return __float_as_uint(both[half]) & 0x7FFFFFFF;
    }

    template <bool SKIP_NAN>
    __device__ __forceinline__ uint32_t amax_by_policy() const {
        uint32_t pair = SKIP_NAN ? larger_magnitudes<true>(words[0], 0) : words[0];
#pragma unroll
        for (int i = 1; i < UNIT / 2; i++)
            pair = larger_magnitudes<SKIP_NAN>(pair, words[i]);
        return magnitude_in(larger_magnitudes<SKIP_NAN>(pair, pair << 16), 1);
    }

    template <bool SKIP_NAN>
    static __device__ __forceinline__ void column_amax_by_policy(const HalfUnit *units, uint32_t *amax) {
#pragma unroll
        for (int i = 0; i < UNIT / 2; i++) {
            uint32_t pair = SKIP_NAN ? larger_magnitudes<true>(units[0].words[i], 0) : units[0].words[i];
#pragma unroll
            for (int d = 1; d < DEPTH; d++)
                pair = larger_magnitudes<SKIP_NAN>(pair, units[d].words[i]);
            amax[2 * i] = magnitude_in(pair, 0);
            amax[2 * i + 1] = magnitude_in(pair, 1);
        }
    }

    template <bool WHOLE>
    __device__ __forceinline__ void load(const Source &source, int64_t row, int64_t col, int64_t cols) {
        load_words<WHOLE, uint16_t>(source.matrix, row, col, cols, words);
    }
    __device__ __forceinline__ void widen(const Source &, float *v) const {
#pragma unroll
        for (int i = 0; i < UNIT / 2; i++)
            Word<T>::widen(words[i], v + 2 * i);
    }
    __device__ __forceinline__ uint32_t amax(const Source &, bool skip_nan) const {
        return skip_nan ? amax_by_policy<true>() : amax_by_policy<false>();
    }
    static __device__ __forceinline__ void column_amax(const HalfUnit *units, const Source &, bool skip_nan,
                                                       uint32_t *amax) {
        skip_nan ? column_amax_by_policy<true>(units, amax) : column_amax_by_policy<false>(units, amax);
    }
};

using Bf16Unit = HalfUnit<Type::BF16>;
using F16Unit = HalfUnit<Type::F16>;

// One element of any source, for the kernels that are not worth specialising.
__device__ __forceinline__ float load_element(const Source &source, int64_t row, int64_t col) {
    const uint8_t *line = source.matrix.data + row * source.matrix.stride;
    switch (source.type) {
    case Type::F32:
        return reinterpret_cast<const float *>(line)[col];
    case Type::BF16:
        return __bfloat162float(reinterpret_cast<const __nv_bfloat16 *>(line)[col]);
    case Type::F16:
        return __half2float(reinterpret_cast<const __half *>(line)[col]);
    default:
        return decode_any(line[col], source.type) * source.scales[row * source.scales_per_row + (col >> 7)];
    }
}
