/* Amaxes, scales and their use, written as loops without branches for the compiler to vectorise. */
#include <float.h>
#include <quantcheck/traits.h>

#include "kernels.h"
#include "lanes.h"

#define LANES 16

extern const fast_convert_kernels FOR_ISA(fast_convert);

ALWAYS_INLINE int32_t magnitude_of(float value, int32_t nan_above) {
    int32_t magnitude = (int32_t)(bits_of(value) & F32_MAGNITUDE);
    return magnitude > nan_above ? 0 : magnitude;
}

static int32_t amax(const float *restrict values, int count, int32_t nan_above) {
    int32_t largest = 0;
    for (int i = 0; i < count; i++)
        largest = max_i32(largest, magnitude_of(values[i], nan_above));
    return largest;
}

ALWAYS_INLINE int16_t amax_of_streams(const uint8_t *restrict halves, int count, int streams, int64_t gap,
                                      int16_t nan_above) {
    int16_t largest = 0;
    for (ptrdiff_t i = 0; i < count; i++)
        for (int stream = 0; stream < streams; stream++)
            largest = max_i16(largest, magnitude_of_half(load_half(halves + stream * gap, i), nan_above));
    return largest;
}

static int32_t amax_of_halves(const uint8_t *halves, int count, int64_t gap, int32_t nan_above) {
    if (gap)
        return amax_of_streams(halves, count, AMAX_STREAMS, gap, (int16_t)nan_above);
    prefetch_past(halves, 2 * CHUNK, 2 * count);
    return amax_of_streams(halves, count, 1, 0, (int16_t)nan_above);
}

static void fold_columns(const float *restrict values, int count, int32_t nan_above, int32_t *restrict amaxes) {
    for (int i = 0; i < count; i++)
        amaxes[i] = max_i32(amaxes[i], magnitude_of(values[i], nan_above));
}

static void halve(const int32_t *restrict from, ptrdiff_t pairs, int32_t *restrict to) {
    for (ptrdiff_t i = 0; i < pairs; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the level before has filled 2 * pairs
        to[i] = max_i32(from[2 * i], from[2 * i + 1]);
}

/* Halving the whole chunk keeps every lane busy, which reducing block by block does not. */
static void block_amaxes(const float *restrict values, int blocks, int width, int32_t nan_above,
                         float *restrict amaxes) {
    if (width == 1) {
        for (int i = 0; i < blocks; i++)
            amaxes[i] = float_of((uint32_t)magnitude_of(values[i], nan_above));
        return;
    }
    if (width & (width - 1)) {
        for (ptrdiff_t i = 0; i < blocks; i++)
            amaxes[i] = float_of((uint32_t)amax(values + i * width, width, nan_above));
        return;
    }
    _Alignas(64) int32_t levels[CHUNK];
    int32_t *level = levels;
    ptrdiff_t count = blocks * width / 2;
    for (ptrdiff_t i = 0; i < count; i++)
        level[i] = max_i32(magnitude_of(values[2 * i], nan_above), magnitude_of(values[2 * i + 1], nan_above));
    for (; count > blocks; count /= 2) {
        halve(level, count / 2, level + count);
        level += count;
    }
    memcpy(amaxes, level, (size_t)blocks * sizeof *amaxes);
}

static void floor_amaxes(const qc_scaler *scaler, const float *restrict amaxes, int count, float *restrict to) {
    const int32_t floor = (int32_t)bits_of(scaler->recipe->amax_floor);
    for (int i = 0; i < count; i++)
        to[i] = float_of((uint32_t)max_i32((int32_t)bits_of(amaxes[i]), floor));
}

static void scales_by_rule(const qc_scaler *scaler, const float *restrict amaxes, int count,
                           uint32_t *restrict codes, float *restrict factors) {
    const qc_recipe *recipe = scaler->recipe;
    const qc_rule rule = recipe->rule;
    const bool of_quotient = qc_rule_traits_of(rule)->of_quotient;
    const float gain = rule == QC_RULE_RCEIL ? 1 / scaler->limit : 1;
    const float divisor = rule == QC_RULE_UP || rule == QC_RULE_DOWN ? scaler->limit : 1;
    const int32_t emax = of_quotient ? 0 : (int32_t)(bits_of(scaler->limit) >> F32_FRACTION_BITS) - F32_BIAS;
    const uint32_t nudge = rule == QC_RULE_FLOOR || rule == QC_RULE_DOWN ? 0
                           : rule == QC_RULE_EVEN  ? 1U << (22 - scaler->element.mantissa_bits)
                           : rule == QC_RULE_AITER ? 1U << 21
                                                   : F32_FRACTION;
    const int32_t vanishes = rule == QC_RULE_RCEIL ? (int32_t)bits_of(0x1p-127F) : -1;
    const int32_t carried = rule == QC_RULE_AITER ? 254 : rule == QC_RULE_EVEN && recipe->carry_nan ? 255 : 0;
    const int32_t nonfinite = recipe->nan == QC_NAN_SKIP ? 254 : 255;
    const bool divide = recipe->element_order == QC_ORDER_DIVIDE;

    for (int i = 0; i < count; i++) {
        uint32_t bits = bits_of(amaxes[i] * gain / divisor) & F32_MAGNITUDE;
        int32_t exponent = (int32_t)((bits + nudge) >> F32_FRACTION_BITS);
        int32_t byte = max_i32(exponent - emax, 0);
        byte = max_i32(byte < 254 ? byte : 254, carried & -(exponent == 255)) & -((int32_t)bits > vanishes);
        int32_t special = -((int32_t)bits_of(amaxes[i]) >= (int32_t)F32_INF);
        byte = (byte & ~special) | (nonfinite & special);
        codes[i] = (uint32_t)byte;
        int32_t field = divide ? byte : 254 - byte;
        factors[i] = float_of((uint32_t)max_i32((field & 0xFF) << F32_FRACTION_BITS, 1 << 22) |
                              (F32_NAN & -(uint32_t)(byte == 255)));
    }
}

static void unrounded_scales(const qc_scaler *scaler, const float *restrict amaxes, int count, float *restrict to) {
    const qc_method method = scaler->recipe->method;
    const bool divide = scaler->recipe->scale_order == QC_ORDER_DIVIDE;
    const float inverse = 1 / scaler->limit;
    const float te_gain = divide ? scaler->global_encode / scaler->limit : scaler->global_encode * inverse;
    /* Every method is ((amax * a) / b * c) / d, where a step by 1 changes nothing. */
    const float a = method == QC_METHOD_NV_TE ? te_gain : divide ? 1 : inverse;
    const float b = method != QC_METHOD_NV_TE && divide ? scaler->limit : 1;
    const float c = method == QC_METHOD_NV_FLASHINFER ? scaler->global_encode : 1;
    const float d = method == QC_METHOD_NV_TORCHAO ? scaler->global_decode : 1;
    const bool divides = b != 1 || d != 1;
    const float floor = scaler->recipe->scale_floor;
    for (int i = 0; i < count; i++) {
        float scale = divides ? amaxes[i] * a / b * c / d : amaxes[i] * a * c;
        to[i] = pick_float(scale < floor, floor, scale);
    }
}

ALWAYS_INLINE float decode_e4m3(uint32_t code) {
    int32_t magnitude = (int32_t)(code & 0x7F);
    float value =
        pick_float(magnitude < 8, (float)magnitude * 0x1p-9F, float_of(((uint32_t)magnitude << 20) + (120U << 23)));
    return pick_float(magnitude == 0x7F, float_of(F32_NAN), float_of(bits_of(value) | (code & 0x80) << 24));
}

/* `factors` holds the unrounded scales on entry. */
ALWAYS_INLINE void factors_of_e4m3(const qc_scaler *scaler, qc_method method, bool divide,
                                   const float *restrict amaxes, const uint32_t *restrict codes, int count,
                                   float *restrict factors) {
    const bool is_aiter = method == QC_METHOD_NV_AITER;
    const bool is_torchao = method == QC_METHOD_NV_TORCHAO;
    const bool is_flashinfer = method == QC_METHOD_NV_FLASHINFER;
    const bool is_te = method == QC_METHOD_NV_TE;
    const float numerator = is_torchao ? scaler->global_encode : 1;
    const float global = scaler->global_decode;
    for (int i = 0; i < count; i++) {
        float scale = decode_e4m3(codes[i]);
        float divisor = pick_float(is_aiter, factors[i], scale * global);
        divisor = pick_float(is_flashinfer & (amaxes[i] == 0), float_of(F32_INF), divisor);
        float multiplier = numerator / pick_float(is_torchao, scale, divisor);
        multiplier = pick_float(is_te & (multiplier > FLT_MAX), FLT_MAX, multiplier);
        factors[i] = pick_float(divide, pick_float(is_te & (divisor == 0), 1 / FLT_MAX, divisor), multiplier);
    }
}

static void scales_by_e4m3(const qc_scaler *scaler, const fast_encoding *encoding, const float *restrict amaxes,
                           int count, uint32_t *restrict codes, float *restrict factors) {
    _Alignas(64) uint8_t bytes[CHUNK];
    unrounded_scales(scaler, amaxes, count, factors);
    FOR_ISA(fast_convert).encode_bytes(encoding, factors, NULL, count, bytes);
    for (int i = 0; i < count; i++)
        codes[i] = bytes[i];
    bool divide = scaler->recipe->element_order == QC_ORDER_DIVIDE;
    if (scaler->recipe->method == QC_METHOD_NV_TE && !divide)
        factors_of_e4m3(scaler, QC_METHOD_NV_TE, false, amaxes, codes, count, factors);
    else
        factors_of_e4m3(scaler, scaler->recipe->method, divide, amaxes, codes, count, factors);
}

static void scales(const qc_scaler *scaler, const fast_encoding *scale_encoding, const float *amaxes, int count,
                   uint32_t *codes, float *factors) {
    bool by_rule = scaler->recipe->method == QC_METHOD_RULE;
    if (!by_rule && scaler->scale_format->encoding != QC_ENCODING_FN) {
        /* Blocks with f32 scales are long, so the scalar code costs little. The rare e4m3fnuz goes with them. */
        for (int i = 0; i < count; i++) {
            qc_block_scale scale = qc_scale_from_amax(scaler, amaxes[i]);
            codes[i] = scale.code;
            factors[i] = scale.factor;
        }
        return;
    }
    _Alignas(64) float floored[CHUNK];
    floor_amaxes(scaler, amaxes, count, floored);
    if (by_rule)
        scales_by_rule(scaler, floored, count, codes, factors);
    else
        scales_by_e4m3(scaler, scale_encoding, floored, count, codes, factors);
}

ALWAYS_INLINE void multiply_blocks(float *restrict values, int blocks, int width, const float *restrict factors) {
    for (ptrdiff_t block = 0; block < blocks; block++) {
        float factor = factors[block];
#pragma omp simd
        for (int i = 0; i < width; i++)
            values[block * width + i] *= factor;
    }
}

static void apply(float *restrict values, int blocks, int width, const float *restrict factors, bool divide) {
    if (divide)
        for (ptrdiff_t block = 0; block < blocks; block++)
            for (int i = 0; i < width; i++)
                values[block * width + i] /= factors[block];
    else if (width == 1)
        for (int i = 0; i < blocks; i++)
            values[i] *= factors[i];
    else if (width == LANES)
        multiply_blocks(values, blocks, LANES, factors);
    else if (width == 2 * LANES)
        multiply_blocks(values, blocks, 2 * LANES, factors);
    else
        multiply_blocks(values, blocks, width, factors);
}

static void multiply_saturating(float *restrict values, int count, const float *restrict factors) {
    const int32_t keep = (int32_t)F32_MAGNITUDE;
    for (int i = 0; i < count; i++) {
        float product = values[i] * factors[i];
        bool finite = max_i32(magnitude_of(values[i], keep), magnitude_of(factors[i], keep)) < (int32_t)F32_INF;
        int32_t magnitude = magnitude_of(product, keep);
        /* The bits of Inf, less one, are those of the largest float. */
        product = float_of(bits_of(product) - (finite & (magnitude == (int32_t)F32_INF)));
        values[i] = pick_float(magnitude > (int32_t)F32_INF, float_of(F32_NAN), product);
    }
}

const fast_scale_kernels FOR_ISA(fast_scale) = {amax,   amax_of_halves, fold_columns,       block_amaxes,
                                                scales, apply,          multiply_saturating};
