#include <quantcheck/traits.h>

#include "bits.h"

/* The bits of significand * 2^exponent, which must be exact in fp32. */
static uint32_t compose(uint32_t significand, int exponent) {
    if (significand == 0)
        return 0;
    int top = 31 - __builtin_clz(significand);
    int biased = top + exponent + F32_BIAS;
    if (biased < 1)
        return significand << (exponent + F32_BIAS - 1 + F32_FRACTION_BITS);
    return (uint32_t)biased << F32_FRACTION_BITS | ((significand << (F32_FRACTION_BITS - top)) & F32_FRACTION);
}

float qc_decode(const qc_format *format, uint32_t code) {
    int mantissa_bits = format->mantissa_bits;
    uint32_t largest = qc_format_largest_code(format);
    if (format->encoding == QC_ENCODING_BITS)
        return (float)code;
    if (format->encoding == QC_ENCODING_EXPONENT)
        return float_of(code > largest ? F32_NAN : compose(1, (int)code - format->bias));

    uint32_t sign_bit = 1U << (format->exponent_bits + mantissa_bits);
    uint32_t sign = code & sign_bit ? F32_SIGN : 0;
    uint32_t magnitude = code & (sign_bit - 1);
    if (format->encoding == QC_ENCODING_UNSIGNED)
        return (float)magnitude;
    if (format->encoding == QC_ENCODING_INTEGER)
        return float_of(sign | compose(sign ? sign_bit - magnitude : magnitude, 1 - format->bias - mantissa_bits));
    const qc_encoding_traits *traits = qc_encoding_traits_of(format->encoding);
    if (magnitude == largest + 1 && traits->has_inf)
        return float_of(sign | F32_INF);
    if (magnitude > largest || (magnitude == 0 && sign && traits->nan_replaces_negative_zero))
        return float_of(F32_NAN);

    uint32_t hidden_bit = 1U << mantissa_bits;
    int field = (int)(magnitude >> mantissa_bits);
    if (field == 0)
        return float_of(sign | compose(magnitude, 1 - format->bias - mantissa_bits));
    return float_of(sign |
                    compose(hidden_bit | (magnitude & (hidden_bit - 1)), field - format->bias - mantissa_bits));
}
