/* Stored codes as the values that formulas give. */
#ifndef TERMS_STORED_H
#define TERMS_STORED_H

#include <quantcheck/format.h>

/* In a formula, an integer has the whole range of its bits. */
static inline float stored_value(const qc_format *format, uint32_t code) {
    if (format->encoding == QC_ENCODING_BITS)
        return qc_format_bits(format) == 32 ? (float)(int32_t)code : (float)code;
    return qc_decode(format, code);
}

#endif
