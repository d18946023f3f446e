/* A formula's functions, written as loops without branches for the compiler to vectorise. */
#include "formula_kernels.h"

#include <float.h>

#include "lanes.h"

#define LANES 16
#define EACH(statement) _Pragma("omp simd") for (int i = 0; i < count; i++) statement
#define LOOP(lane) EACH(to[i] = (lane))

ALWAYS_INLINE bool is_nan(float value) {
    return value != value;
}

ALWAYS_INLINE float smaller(float a, float b) {
    float tie = float_of(bits_of(a) | bits_of(b));
    float other = a == b ? tie : a;
    return ((int)is_nan(a) | (b < a)) ? b : other;
}

ALWAYS_INLINE float larger(float a, float b) {
    float tie = float_of(bits_of(a) & bits_of(b));
    float other = a == b ? tie : a;
    return ((int)is_nan(a) | (b > a)) ? b : other;
}

ALWAYS_INLINE float power_of_two(float value, uint32_t carry) {
    uint32_t magnitude = bits_of(value) & F32_MAGNITUDE;
    return float_of(pick(magnitude < F32_INF, (magnitude + carry) & F32_INF, magnitude));
}

ALWAYS_INLINE float unless_nan(float a, float b, float value) {
    return pick_float((int)is_nan(a) | (int)is_nan(b), float_of(F32_NAN), value);
}

static void pointwise(qc_function function, const float *a, const float *b, const float *c, int count, float *to) {
    // clang-format off
    // NOLINTBEGIN(bugprone-branch-clone): it does not look inside OpenMP's loops
    switch (function) {
    case QC_FN_NEGATE:     LOOP(-a[i]); break;
    case QC_FN_ADD:        LOOP(a[i] + b[i]); break;
    case QC_FN_SUBTRACT:   LOOP(a[i] - b[i]); break;
    case QC_FN_MULTIPLY:   LOOP(a[i] * b[i]); break;
    case QC_FN_DIVIDE:     LOOP(a[i] / b[i]); break;
    case QC_FN_EQUAL:      LOOP(pick_float(a[i] == b[i], 1, 0)); break;
    case QC_FN_UNEQUAL:    LOOP(pick_float(a[i] != b[i], 1, 0)); break;
    case QC_FN_LESS:       LOOP(pick_float(a[i] < b[i], 1, 0)); break;
    case QC_FN_AT_MOST:    LOOP(pick_float(a[i] <= b[i], 1, 0)); break;
    case QC_FN_GREATER:    LOOP(pick_float(a[i] > b[i], 1, 0)); break;
    case QC_FN_AT_LEAST:   LOOP(pick_float(a[i] >= b[i], 1, 0)); break;
    case QC_FN_WHERE:      LOOP(pick_float(a[i] != 0, b[i], c[i])); break;
    case QC_FN_MIN:
    case QC_FN_LOWEST:     LOOP(smaller(a[i], b[i])); break;
    case QC_FN_MAX:
    case QC_FN_HIGHEST:    LOOP(larger(a[i], b[i])); break;
    case QC_FN_MIN_NAN:    LOOP(unless_nan(a[i], b[i], smaller(a[i], b[i]))); break;
    case QC_FN_MAX_NAN:    LOOP(unless_nan(a[i], b[i], larger(a[i], b[i]))); break;
    case QC_FN_AMAX:       LOOP(larger(a[i], fabsf(b[i]))); break;
    case QC_FN_AMAX_NAN:   LOOP(unless_nan(a[i], b[i], larger(a[i], fabsf(b[i])))); break;
    case QC_FN_CLAMP:      LOOP(unless_nan(a[i], a[i], smaller(larger(a[i], b[i]), c[i]))); break;
    case QC_FN_ABS:        LOOP(fabsf(a[i])); break;
    case QC_FN_FMA:        LOOP(fmaf(a[i], b[i], c[i])); break;
    case QC_FN_SQRT:       LOOP(sqrtf(a[i])); break;
    case QC_FN_TRUNC:      LOOP(truncf(a[i])); break;
    case QC_FN_RINT:       LOOP(rintf(a[i])); break;
    case QC_FN_ROUND_AWAY: LOOP(truncf(a[i] + copysignf(0x1.FFFFFEp-2F, a[i]))); break;
    case QC_FN_FLOOR:      LOOP(floorf(a[i])); break;
    case QC_FN_CEIL:       LOOP(ceilf(a[i])); break;
    case QC_FN_POW2_UP:    LOOP(power_of_two(a[i], F32_FRACTION)); break;
    case QC_FN_POW2_DOWN:  LOOP(power_of_two(a[i], 0)); break;
    case QC_FN_POW2_ROUND: LOOP(power_of_two(a[i], 0x400000U >> (int)b[i])); break;
    default:               LOOP(a[i]); break;
    }
    // NOLINTEND(bugprone-branch-clone)
    // clang-format on
}

static void repeat(const float *restrict values, int blocks, int width, float *restrict to) {
    for (ptrdiff_t block = 0; block < blocks; block++) {
        float value = values[block];
        float *run = to + block * width;
        int done = 0;
        for (; done + LANES <= width; done += LANES)
            for (int i = 0; i < LANES; i++)
                run[done + i] = value;
        for (; done < width; done++)
            run[done] = value;
    }
}

static void divisor_gain(const float *y, bool quarters, int count, float *to) {
    const float huge = quarters ? 0x1p126F : INFINITY;
    LOOP(pick_float(fabsf(y[i]) < FLT_MIN, 0x1p24F, pick_float(fabsf(y[i]) > huge, 0.25F, 1)));
}

/* Integers in the order of the floats. It is its own inverse. */
ALWAYS_INLINE int32_t ordered(uint32_t bits) {
    return (int32_t)(bits ^ ((uint32_t)((int32_t)bits >> 31) >> 1));
}

static float extreme(const float *values, int count, bool lowest) {
    const uint32_t flip = lowest ? F32_SIGN : 0;
    int32_t most = INT32_MIN; /* a NaN */
    for (int i = 0; i < count; i++)
        most =
            max_i32(most, (int32_t)pick(is_nan(values[i]), F32_SIGN, (uint32_t)ordered(bits_of(values[i]) ^ flip)));
    return float_of((uint32_t)ordered((uint32_t)most) ^ flip);
}

static float sum_row(const float *values, int count) {
    double lanes[QC_SUM_LANES] = {0};
    int done = 0;
    for (; done + QC_SUM_LANES <= count; done += QC_SUM_LANES)
#pragma omp simd
        for (int i = 0; i < QC_SUM_LANES; i++)
            lanes[i] += values[done + i];
    double total = 0;
    for (int i = 0; i < QC_SUM_LANES; i++)
        total += done + i < count ? lanes[i] + values[done + i] : lanes[i];
    return (float)total;
}

static void round_to_bf16(const float *from, int count, float *to) {
    LOOP(pick_float(is_nan(from[i]), from[i],
                    float_of((bits_of(from[i]) + 0x7FFF + (bits_of(from[i]) >> 16 & 1)) & 0xFFFF0000)));
}

/* Adding a power of two that is 23 binades above the step makes the FPU round to that step. */
ALWAYS_INLINE float nearest_f16(float value) {
    int32_t binade = min_i32(max_i32((int32_t)(bits_of(value) & F32_INF), (int32_t)bits_of(0x1p-14F)),
                             (int32_t)bits_of(0x1p16F));
    float magic = float_of((uint32_t)binade + (13U << F32_FRACTION_BITS));
    float rounded = fabsf(value) + magic - magic;
    return copysignf(pick_float(rounded > 65504, INFINITY, rounded), value);
}

static void round_to_f16(const float *from, int count, float *to) {
    LOOP(nearest_f16(from[i]));
}

ALWAYS_INLINE float nearest_integer(float value, float lowest, float highest) {
    float raised = value > lowest ? value : lowest;
    return pick_float(is_nan(value), 0, rintf(raised < highest ? raised : highest) + 0.0F);
}

static void round_to_integers(const float *from, int count, float lowest, float highest, float *to) {
    LOOP(nearest_integer(from[i], lowest, highest));
}

static void encode_integers(const float *restrict from, int count, float lowest, float highest,
                            uint8_t *restrict to) {
    const int32_t mask = (int32_t)(highest - lowest);
    for (int i = 0; i < count; i++)
        to[i] = (uint8_t)((int32_t)nearest_integer(from[i], lowest, highest) & mask);
}

static void encode_upper_bits(const float *restrict from, int count, int bytes, uint8_t *restrict to) {
    if (bytes == 4)
        for (ptrdiff_t i = 0; i < count; i++) {
            uint32_t code = pick(is_nan(from[i]), F32_NAN, bits_of(from[i]));
            memcpy(to + 4 * i, &code, sizeof code);
        }
    else
        for (ptrdiff_t i = 0; i < count; i++) {
            uint16_t code = (uint16_t)(pick(is_nan(from[i]), F32_NAN, bits_of(from[i])) >> 16);
            memcpy(to + 2 * i, &code, sizeof code);
        }
}

const fast_formula_kernels FOR_ISA(fast_formula) = {
    pointwise,     repeat,       divisor_gain,      extreme,         sum_row,
    round_to_bf16, round_to_f16, round_to_integers, encode_integers, encode_upper_bits,
};
