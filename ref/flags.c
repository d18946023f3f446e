#include <quantcheck/flags.h>
#include <quantcheck/traits.h>

#include "bits.h"
#include "codec.h"

/* In a format whose normal numbers go one binade lower, the least normal number of `to` has this code. With no
 * mantissa bit a tie goes by the parity of the code, which takes two binades to keep. */
static bool is_tiny_after_rounding(const qc_format *to, float value, qc_rounding rounding, uint32_t noise) {
    qc_format deeper = *to;
    bool has_zero = to->encoding != QC_ENCODING_EXPONENT;
    int binades = has_zero && to->mantissa_bits == 0 ? 2 : 1;
    deeper.bias += binades;
    uint32_t least_normal = (uint32_t)(has_zero + binades) << to->mantissa_bits;
    return qc_unbounded_magnitude(&deeper, value, rounding, noise) < least_normal;
}

unsigned qc_cast_flags(const qc_format *from, uint32_t code, const qc_format *to, qc_rounding rounding,
                       qc_overflow overflow, uint32_t noise) {
    const qc_encoding_traits *traits = qc_encoding_traits_of(to->encoding);
    float value = qc_decode(from, code);
    uint32_t magnitude = bits_of(value) & F32_MAGNITUDE;
    bool negative = bits_of(value) & F32_SIGN;
    uint32_t result = bits_of(qc_decode(to, qc_encode(to, value, rounding, overflow, noise)));
    if (magnitude > F32_INF)
        return (code >> (from->mantissa_bits - 1) & 1) && traits->has_nan ? 0 : QC_FLAG_INVALID;
    if (result == bits_of(value) || (magnitude | (result & F32_MAGNITUDE)) == 0)
        return 0;
    if (magnitude == F32_INF || (to->encoding == QC_ENCODING_EXPONENT && negative && magnitude))
        return QC_FLAG_INVALID;
    if (qc_unbounded_magnitude(to, value, rounding, noise) > qc_largest_magnitude(to, rounding, negative))
        return QC_FLAG_OVERFLOW | QC_FLAG_INEXACT;
    float least_normal = qc_decode(to, to->encoding == QC_ENCODING_EXPONENT ? 0 : 1U << to->mantissa_bits);
    if (traits->is_integer || magnitude >= bits_of(least_normal))
        return QC_FLAG_INEXACT;
    return QC_FLAG_INEXACT | QC_FLAG_UNDERFLOW_BEFORE |
           (is_tiny_after_rounding(to, value, rounding, noise) ? QC_FLAG_UNDERFLOW : 0U);
}
