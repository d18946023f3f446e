/* The one place that rounds. */
#include <quantcheck/traits.h>

#include "bits.h"
#include "codec.h"

#define HALF (UINT64_C(1) << 63)

static uint32_t sign_bit(const qc_format *format) {
    return 1U << (format->exponent_bits + format->mantissa_bits);
}

static bool is_integer(const qc_format *format) {
    return qc_encoding_traits_of(format->encoding)->is_integer;
}

static bool lacks_negative_zero(const qc_format *format) {
    return qc_encoding_traits_of(format->encoding)->nan_replaces_negative_zero;
}

static uint32_t with_sign(const qc_format *format, bool negative, uint32_t magnitude) {
    if (!negative || (magnitude == 0 && lacks_negative_zero(format)))
        return magnitude;
    if (is_integer(format))
        return (0U - magnitude) & (2 * sign_bit(format) - 1);
    return sign_bit(format) | magnitude;
}

static uint32_t nan_code(const qc_format *format) {
    switch (format->encoding) {
    case QC_ENCODING_FNUZ:
    case QC_ENCODING_P3109:
        return sign_bit(format);
    case QC_ENCODING_INTEGER:
    case QC_ENCODING_UNSIGNED:
        return 0;
    default: /* all ones: NaN where the format has one, else its largest value */
        return sign_bit(format) - 1;
    }
}

static uint32_t nonfinite_code(const qc_format *format, bool negative) {
    if (format->encoding == QC_ENCODING_FNUZ)
        return nan_code(format);
    return with_sign(format, negative, qc_format_largest_code(format) + 1);
}

/* `fraction` is the part of a step that was cut off, scaled by 2^64. */
static bool rounds_outward(qc_rounding rounding, bool negative, bool odd, uint64_t fraction, uint32_t noise) {
    switch (rounding) {
    case QC_ROUND_NEAREST_AWAY:
        return fraction >= HALF;
    case QC_ROUND_NEAREST_ZERO:
        return fraction > HALF;
    case QC_ROUND_TOWARD_ZERO:
        return false;
    case QC_ROUND_UP:
        return fraction != 0 && !negative;
    case QC_ROUND_DOWN:
        return fraction != 0 && negative;
    case QC_ROUND_STOCHASTIC:
        return (fraction >> 32) + noise > UINT32_MAX;
    default:
        return fraction > HALF || (fraction == HALF && odd);
    }
}

/* The code of a finite, nonzero fp32 magnitude, as if the format's exponent had no upper end. */
static uint32_t round_magnitude(const qc_format *format, uint32_t bits, bool negative, qc_rounding rounding,
                                uint32_t noise) {
    int field = (int)(bits >> F32_FRACTION_BITS);
    uint64_t significand = field ? (bits & F32_FRACTION) | (F32_FRACTION + 1) : bits;
    int exponent = (field ? field : 1) - F32_BIAS - F32_FRACTION_BITS;

    bool has_subnormals = format->encoding != QC_ENCODING_EXPONENT;
    int lowest_binade = has_subnormals - format->bias;
    int binade = (int)max_i64(63 - __builtin_clzll(significand) + exponent, lowest_binade);
    int cut = binade - format->mantissa_bits - exponent;

    uint32_t steps = cut < 64 ? (uint32_t)(significand >> cut) : 0;
    uint64_t fraction = cut == 0 ? 0 : cut < 64 ? significand << (64 - cut) : 1;

    /* `steps` includes the hidden bit, so a carry moves into the exponent by itself. */
    uint32_t code = ((uint32_t)(binade - lowest_binade) << format->mantissa_bits) + steps;
    /* With no mantissa bit, a code and its significand differ in parity. Only E8M0 goes by the significand. */
    uint32_t parity = has_subnormals                   ? code
                      : rounding == QC_ROUND_EVEN_CODE ? (uint32_t)(binade - lowest_binade)
                                                       : steps;
    code += rounds_outward(rounding, negative, parity & 1, fraction, noise);
    return has_subnormals || code == 0 ? code : code - 1;
}

uint32_t qc_largest_magnitude(const qc_format *format, qc_rounding rounding, bool negative) {
    if (!negative || !is_integer(format))
        return qc_format_largest_code(format);
    if (format->encoding == QC_ENCODING_UNSIGNED)
        return 0;
    return qc_format_largest_code(format) + (format->full_range || rounding == QC_ROUND_C_CAST);
}

uint32_t qc_unbounded_magnitude(const qc_format *format, float value, qc_rounding rounding, uint32_t noise) {
    uint32_t bits = bits_of(value) & F32_MAGNITUDE;
    if (rounding == QC_ROUND_C_CAST && is_integer(format))
        rounding = QC_ROUND_TOWARD_ZERO;
    return bits ? round_magnitude(format, bits, bits_of(value) & F32_SIGN, rounding, noise) : 0;
}

uint32_t qc_encode(const qc_format *format, float value, qc_rounding rounding, qc_overflow overflow,
                   uint32_t noise) {
    uint32_t bits = bits_of(value) & F32_MAGNITUDE;
    bool negative = bits_of(value) & F32_SIGN;
    if (format->encoding == QC_ENCODING_EXPONENT && bits == 0)
        return 0;
    if (bits > F32_INF || (format->encoding == QC_ENCODING_EXPONENT && negative))
        return nan_code(format);
    if (bits == 0)
        return with_sign(format, negative, 0);

    uint32_t largest = qc_largest_magnitude(format, rounding, negative);
    uint32_t magnitude = bits == F32_INF ? UINT32_MAX : qc_unbounded_magnitude(format, value, rounding, noise);
    if (magnitude <= largest)
        return with_sign(format, negative, magnitude);

    bool rounds_inward = rounding == QC_ROUND_TOWARD_ZERO || rounding == (negative ? QC_ROUND_UP : QC_ROUND_DOWN);
    if (overflow == QC_OVERFLOW_SATURATE || !qc_format_has_nan(format) || (rounds_inward && bits != F32_INF))
        return with_sign(format, negative, largest);
    return nonfinite_code(format, negative);
}

bool qc_c_cast_is_undefined(const qc_format *format, float value) {
    uint32_t bits = bits_of(value) & F32_MAGNITUDE;
    bool negative = bits_of(value) & F32_SIGN;
    if (bits > F32_INF)
        return !qc_format_has_nan(format);
    if (!is_integer(format) || bits == 0)
        return false;
    /* The first value whose truncation is out of range. The product is exact in any rounding mode. */
    return bits >=
           bits_of((float)(qc_largest_magnitude(format, QC_ROUND_C_CAST, negative) + 1) * qc_decode(format, 1));
}

uint32_t qc_noise(uint64_t seed, uint64_t index) {
    uint64_t z = seed + (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
    return (uint32_t)((z ^ (z >> 31)) >> 32);
}
