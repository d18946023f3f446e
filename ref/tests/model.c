#include "model.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

// clang-format off
const model models[ELEMENT_COUNT] = {
    {"e4m3",     8, 3,  7,   448,  8, 0x7E, 0x7F, 0x7F},
    {"e5m2",     8, 2, 15, 57344, 15, 0x7B, 0x7F, 0x7C},
    {"e4m3fnuz", 8, 3,  8,   240,  7, 0x7F, 0x80, 0x80},
    {"e5m2fnuz", 8, 2, 16, 57344, 15, 0x7F, 0x80, 0x80},
    {"e2m3",     6, 3,  1,   7.5,  2, 0x1F, 0x1F, NO_CODE},
    {"e3m2",     6, 2,  3,    28,  4, 0x1F, 0x1F, NO_CODE},
    {"e2m1",     4, 1,  1,     6,  2, 0x07, 0x07, NO_CODE},
    {"int8",     8, 6,  0,   127,  0, 0x7F, 0x00, NO_CODE},
    {"int4",     4, 2,  0,     7,  0, 0x07, 0x00, NO_CODE},
};
// clang-format on

static bool is_integer(const model *m) {
    return m->bias == 0;
}

static bool is_fnuz(const model *m) {
    return m->nan_input_code == 0x80;
}

double model_magnitude(const model *m, int code) {
    if (is_integer(m))
        return code;
    int steps = 1 << m->mantissa_bits;
    int exponent = code / steps;
    double fraction = (double)(code % steps) / steps;
    return exponent == 0 ? ldexp(fraction, 1 - m->bias) : ldexp(1 + fraction, exponent - m->bias);
}

double model_value(const model *m, uint32_t code) {
    int sign = 1 << (m->bits - 1);
    int magnitude = (int)code % sign;
    bool negative = (int)code >= sign;
    if (is_integer(m))
        return negative ? magnitude - sign : magnitude;
    double value = model_magnitude(m, magnitude);
    if (magnitude > m->largest_code)
        value = strcmp(m->name, "e5m2") == 0 && magnitude == 0x7C ? INFINITY : NAN;
    if (is_fnuz(m) && code == 0x80)
        value = NAN;
    return negative ? -value : value;
}

static int search(const model *m, double size, qc_rounding rounding, bool inward) {
    int below = 0;
    int above = m->largest_code + 1;
    if (size >= model_magnitude(m, above))
        return above;
    while (above - below > 1) {
        int middle = (below + above) / 2;
        *(model_magnitude(m, middle) <= size ? &below : &above) = middle;
    }
    if (inward || size == model_magnitude(m, below))
        return below;
    if (rounding == QC_ROUND_UP || rounding == QC_ROUND_DOWN)
        return above;
    double midpoint = (model_magnitude(m, below) + model_magnitude(m, above)) / 2;
    if (size != midpoint)
        return size < midpoint ? below : above;
    if (rounding == QC_ROUND_NEAREST_EVEN)
        return below % 2 == 0 ? below : above;
    return rounding == QC_ROUND_NEAREST_AWAY ? above : below;
}

uint32_t model_cast(const model *m, double value, qc_rounding rounding, qc_overflow overflow) {
    if (isnan(value))
        return (uint32_t)m->nan_input_code;
    bool negative = signbit(value);
    bool inward = rounding == QC_ROUND_TOWARD_ZERO || (rounding == QC_ROUND_UP && negative) ||
                  (rounding == QC_ROUND_DOWN && !negative);
    int code = search(m, fabs(value), rounding, inward);
    if (code > m->largest_code)
        code = overflow == QC_OVERFLOW_SATURATE || (inward && isfinite(value)) ? m->largest_code : m->overflow_code;
    if (is_integer(m))
        return (uint32_t)(negative ? -code : code) % (1U << m->bits);
    return (uint32_t)(negative && !(is_fnuz(m) && code == 0) ? code | 1 << (m->bits - 1) : code);
}
