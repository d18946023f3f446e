/* What the accumulator is given, and in which order. */
#include <math.h>

#include "bits.h"
#include "gemm/problem.h"

/* e(x): subnormals share the exponent of the lowest normal number. */
static qc_factor with_exponent(float value, int lowest_exponent) {
    int exponent = (int)((bits_of(value) & F32_MAGNITUDE) >> F32_FRACTION_BITS) - F32_BIAS;
    return (qc_factor){value, value == 0 ? ZERO_EXPONENT : (int)max_i64(exponent, lowest_exponent)};
}

qc_factor qc_plain_factor(const qc_side *side, uint32_t code) {
    float value = qc_decode(side->format, code);
    return with_exponent(fabsf(value) < side->least_kept ? copysignf(0, value) : value, side->lowest_exponent);
}

float qc_side_scale(const qc_side *side, int64_t row, int64_t k) {
    if (!side->scales)
        return 1;
    float scale = qc_decode(side->scale_format,
                            qc_load(side->scales, side->scale_format, 0, qc_scale_offset(&side->blocks, row, k)));
    return side->unsigned_scales ? fabsf(scale) : scale;
}

int32_t qc_zero_point(const qc_side *side, int64_t row, int64_t k) {
    const qc_tensor *points = side->zero_points;
    if (!points)
        return 0;
    int64_t index = (points->rows > 1 ? row : 0) * points->cols + (points->cols > 1 ? k / side->blocks.width : 0);
    return qc_load_i32(points, index);
}

qc_factor qc_shift_factor(const qc_side *side, qc_factor element, int32_t zero_point) {
    return with_exponent((float)element.value - (float)zero_point, side->lowest_exponent);
}

qc_factor qc_scale_factor(const qc_problem *p, const qc_side *side, qc_factor element, float scale) {
    if (p->arithmetic.scale_at == QC_SCALE_INPUTS) {
        uint32_t code = qc_encode(p->dequantized, (float)element.value * scale, QC_ROUND_NEAREST_EVEN,
                                  QC_OVERFLOW_NONFINITE, 0);
        return with_exponent(qc_decode(p->dequantized, code), 1 - p->dequantized->bias);
    }
    bool has_subnormals = side->scale_format->encoding != QC_ENCODING_EXPONENT;
    int scale_exponent = with_exponent(scale, has_subnormals - side->scale_format->bias).exponent;
    /* A group of FP4 products takes its exponent from the scales alone. */
    int exponent = scale_exponent + (p->block.group > 1 ? 0 : element.exponent);
    return (qc_factor){element.value * scale, element.value == 0 || scale == 0 ? ZERO_EXPONENT : exponent};
}

static void load_run(const qc_problem *p, const qc_side *side, int64_t row, qc_span ks, qc_factor *factors) {
    int bits = qc_format_storage_bits(side->format);
    const uint8_t *bytes = (const uint8_t *)side->data->data + row * side->data->stride;
    for (int64_t k = ks.begin; k < ks.end; k++) {
        uint32_t code = bits == 8 ? bytes[k] : qc_load(side->data, side->format, row, k);
        factors[k - ks.begin] = side->has_table && bits <= 8 ? side->by_code[code] : qc_plain_factor(side, code);
    }
    for (int64_t k = ks.begin; side->zero_points && k < ks.end; k++)
        factors[k - ks.begin] = qc_shift_factor(side, factors[k - ks.begin], qc_zero_point(side, row, k));
    for (int64_t k = ks.begin; p->scales_factors && side->scales && k < ks.end;) {
        float scale = qc_side_scale(side, row, k);
        for (int64_t end = min_i64(round_up(k + 1, side->blocks.width), ks.end); k < end; k++)
            factors[k - ks.begin] = qc_scale_factor(p, side, factors[k - ks.begin], scale);
    }
}

void qc_load_factors(const qc_problem *p, const qc_side *side, int64_t row, int64_t lane, qc_span positions,
                     qc_factor *factors) {
    for (int64_t at = positions.begin, count; at < positions.end; at += count) {
        count = min_i64(round_up(at + 1, p->run), positions.end) - at;
        int64_t k = qc_lane_k(p, lane, at);
        load_run(p, side, row, (qc_span){k, k + count}, factors + (at - positions.begin));
    }
}

int64_t qc_lane_length(const qc_problem *p, int64_t lane) {
    int64_t whole_runs = p->k / p->run;
    int64_t own_runs = whole_runs / p->lanes + (lane < whole_runs % p->lanes);
    return own_runs * p->run + (lane == whole_runs % p->lanes ? p->k % p->run : 0);
}

int64_t qc_lane_k(const qc_problem *p, int64_t lane, int64_t position) {
    return p->lanes == 1 ? position : (position / p->run * p->lanes + lane) * p->run + position % p->run;
}

int64_t qc_first_subtree(int64_t count) {
    int64_t first = 1;
    while (2 * first < count)
        first *= 2;
    return first;
}
