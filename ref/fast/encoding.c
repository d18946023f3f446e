#include <float.h>
#include <math.h>
#include <quantcheck/traits.h>

#include "bits.h"
#include "codec.h"
#include "kernels.h"

#define HALF 0x80000000U

static uint32_t threshold(qc_rounding rounding, bool negative) {
    switch (rounding) {
    case QC_ROUND_NEAREST_AWAY:
        return HALF - 1;
    case QC_ROUND_TOWARD_ZERO:
        return UINT32_MAX;
    case QC_ROUND_UP:
        return negative ? UINT32_MAX : 0;
    case QC_ROUND_DOWN:
        return negative ? 0 : UINT32_MAX;
    default:
        return HALF;
    }
}

fast_encoding fast_prepare_encoding(const qc_format *format, qc_rounding rounding, qc_overflow overflow) {
    fast_encoding encoding = {
        .is_integer = qc_encoding_traits_of(format->encoding)->is_integer,
        .is_unsigned = format->encoding == QC_ENCODING_EXPONENT,
        .has_negative_zero = !qc_encoding_traits_of(format->encoding)->nan_replaces_negative_zero,
        .mantissa_bits = format->mantissa_bits,
        .sign_bit = 1U << (format->exponent_bits + format->mantissa_bits),
        .nan_code = qc_encode(format, NAN, rounding, overflow, 0),
        .largest_bits = bits_of(qc_format_largest(format)),
    };
    encoding.lowest_field = F32_BIAS + !encoding.is_unsigned - format->bias;
    bool truncates = rounding == QC_ROUND_C_CAST && encoding.is_integer;
    qc_rounding mode = truncates                     ? QC_ROUND_TOWARD_ZERO
                       : rounding == QC_ROUND_C_CAST ? QC_ROUND_NEAREST_EVEN
                                                     : rounding;
    encoding.by_binade = encoding.is_unsigned ? mode == QC_ROUND_EVEN_CODE : format->mantissa_bits == 0;
    encoding.odd_bonus = mode == QC_ROUND_NEAREST_EVEN || mode == QC_ROUND_EVEN_CODE;
    encoding.is_plain = mode == QC_ROUND_NEAREST_EVEN && overflow == QC_OVERFLOW_SATURATE && !encoding.is_integer &&
                        !encoding.is_unsigned && encoding.has_negative_zero && !encoding.by_binade;
    for (int negative = 0; negative < 2; negative++) {
        encoding.threshold[negative] = threshold(mode, negative);
        encoding.largest[negative] = qc_largest_magnitude(format, rounding, negative);
        encoding.overflow_code[negative] =
            qc_encode(format, negative ? -FLT_MAX : FLT_MAX, rounding, overflow, UINT32_MAX);
        encoding.infinity_code[negative] =
            qc_encode(format, negative ? -INFINITY : INFINITY, rounding, overflow, 0);
    }
    return encoding;
}
