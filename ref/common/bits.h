/* fp32 bit patterns, and small integer helpers, for the reference and the harness. It is not installed. */
#ifndef QC_BITS_H
#define QC_BITS_H

#include <stdint.h>
#include <string.h>

#define F32_SIGN 0x80000000U
#define F32_MAGNITUDE 0x7FFFFFFFU
#define F32_INF 0x7F800000U
#define F32_NAN 0x7FFFFFFFU
#define F32_FRACTION 0x007FFFFFU
#define F32_FRACTION_BITS 23
#define F32_BIAS 127

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline int64_t ceil_div(int64_t count, int64_t unit) {
    return (count + unit - 1) / unit;
}

static inline int64_t round_up(int64_t count, int64_t unit) {
    return ceil_div(count, unit) * unit;
}

static inline int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

#endif
