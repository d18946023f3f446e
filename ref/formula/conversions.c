/* Conversions in formulas. Unlike a recipe's int8, an integer here takes the whole range of its bits. */
#include <math.h>

#include "formula/functions.h"

bool qc_integer_range(const qc_format *format, double *lowest, double *highest) {
    const qc_encoding_traits *traits = qc_encoding_traits_of(format->encoding);
    if (!traits->is_integer && format->encoding != QC_ENCODING_BITS)
        return false;
    int bits = qc_format_bits(format);
    bool is_signed = traits->has_sign || strcmp(format->name, "i32") == 0;
    *lowest = is_signed ? -(double)(INT64_C(1) << (bits - 1)) : 0;
    *highest = *lowest + (double)((INT64_C(1) << bits) - 1);
    return true;
}

qc_overflow qc_usual_overflow(const qc_format *format) {
    return !format || (format->uses & QC_USE_INPUT) ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE;
}

static double round_to_integer(double value, qc_rounding rounding, uint32_t noise) {
    double inner = trunc(value);
    double outer = inner + copysign(1, value);
    double fraction = fabs(value - inner);
    switch (rounding) {
    case QC_ROUND_NEAREST_AWAY:
        return round(value);
    case QC_ROUND_NEAREST_ZERO:
        return fraction > 0.5 ? outer : inner;
    case QC_ROUND_TOWARD_ZERO:
        return inner;
    case QC_ROUND_UP:
        return ceil(value);
    case QC_ROUND_DOWN:
        return floor(value);
    case QC_ROUND_STOCHASTIC:
        return floor(fraction * 0x1p32) + noise >= 0x1p32 ? outer : inner;
    default:
        return rint(value);
    }
}

static int64_t saturate(double integer, double lowest, double highest) {
    return isnan(integer) ? 0 : (int64_t)fmin(fmax(integer, lowest), highest);
}

float qc_convert(const qc_node *conversion, const qc_format *input_type, float value, uint32_t noise) {
    const qc_format *format = conversion->format ? conversion->format : input_type;
    double lowest;
    double highest;
    if (qc_integer_range(format, &lowest, &highest))
        return (float)saturate(round_to_integer(value, conversion->rounding, noise), lowest, highest);
    return qc_decode(format, qc_encode(format, value, conversion->rounding, conversion->overflow, noise));
}

uint32_t qc_code_of(const qc_format *format, float value) {
    double lowest;
    double highest;
    if (qc_integer_range(format, &lowest, &highest))
        return (uint32_t)saturate(value, lowest, highest) & (uint32_t)(highest - lowest);
    return qc_encode(format, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0);
}

float qc_value_of(const qc_format *format, uint32_t code) {
    double lowest;
    double highest;
    if (qc_integer_range(format, &lowest, &highest))
        return (float)(code > highest ? code + 2 * lowest : code);
    return qc_decode(format, code);
}
