#include <quantcheck/traits.h>

#include "bits.h"
#include "spelled_formats.h"

static const qc_format formats[] = {
    {"f32", 8, 23, 127, QC_ENCODING_IEEE, QC_USE_INPUT | QC_USE_SCALE},
    {"bf16", 8, 7, 127, QC_ENCODING_IEEE, QC_USE_INPUT | QC_USE_FACTOR},
    {"f16", 5, 10, 15, QC_ENCODING_IEEE, QC_USE_INPUT | QC_USE_FACTOR},
    {"e4m3", 4, 3, 7, QC_ENCODING_FN, NARROW_USES | QC_USE_SCALE},
    {"e5m2", 5, 2, 15, QC_ENCODING_IEEE, NARROW_USES},
    {"e4m3fnuz", 4, 3, 8, QC_ENCODING_FNUZ, NARROW_USES | QC_USE_SCALE},
    {"e5m2fnuz", 5, 2, 16, QC_ENCODING_FNUZ, NARROW_USES},
    {"e2m3", 2, 3, 1, QC_ENCODING_FINITE, NARROW_USES},
    {"e3m2", 3, 2, 3, QC_ENCODING_FINITE, NARROW_USES},
    {"e2m1", 2, 1, 1, QC_ENCODING_FINITE, NARROW_USES},
    /* With one exponent bit the magnitudes are evenly spaced, and this bias makes the spacing 1. */
    {"int8", 1, 6, -5, QC_ENCODING_INTEGER, QC_USE_CAST | QC_USE_ELEMENT},
    {"e8m0", 8, 0, 127, QC_ENCODING_EXPONENT, QC_USE_CAST | QC_USE_SCALE},
    {"u8", 0, 8, 0, QC_ENCODING_BITS, QC_USE_SCALE},
    {"i32", 0, 32, 0, QC_ENCODING_BITS, 0},
    {"int4", 1, 2, -1, QC_ENCODING_INTEGER, QC_USE_CAST | QC_USE_ELEMENT},
    {"uint4", 1, 3, -2, QC_ENCODING_UNSIGNED, QC_USE_CAST},
};

const qc_format *qc_format_at(size_t index) {
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const qc_format *qc_format_find(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return name ? qc_find_spelled_format(name) : NULL;
}

int qc_format_bits(const qc_format *format) {
    return qc_encoding_traits_of(format->encoding)->has_sign + format->exponent_bits + format->mantissa_bits;
}

int qc_format_storage_bits(const qc_format *format) {
    int bits = qc_format_bits(format);
    return bits <= 4 ? 4 : (bits + 7) / 8 * 8;
}

bool qc_format_has_nan(const qc_format *format) {
    return qc_encoding_traits_of(format->encoding)->has_nan;
}

uint32_t qc_format_largest_code(const qc_format *format) {
    uint32_t all_ones = (uint32_t)((UINT64_C(1) << (format->exponent_bits + format->mantissa_bits)) - 1);
    switch (format->encoding) {
    case QC_ENCODING_IEEE:
        return all_ones - (1U << format->mantissa_bits);
    case QC_ENCODING_FN:
    case QC_ENCODING_P3109:
    case QC_ENCODING_EXPONENT:
        return all_ones - 1;
    default:
        return all_ones;
    }
}

float qc_format_largest(const qc_format *format) {
    return qc_decode(format, qc_format_largest_code(format));
}
