/* The approximate instructions, written as loops without branches for the compiler to vectorise. */
#include "approximate/coefficients.h"
#include "kernels.h"
#include "lanes.h"

#define SMALLEST_NORMAL 0x00800000
#define POSITION_MASK ((1 << POSITION_BITS) - 1)

ALWAYS_INLINE int32_t magnitude_of(float x) {
    return (int32_t)(bits_of(x) & F32_MAGNITUDE);
}

ALWAYS_INLINE bool is_nan(float x) {
    return magnitude_of(x) > (int32_t)F32_INF;
}

ALWAYS_INLINE bool is_tiny(float x) {
    return magnitude_of(x) < SMALLEST_NORMAL;
}

/* What bit i adds to the square. Bits below 10 add nothing that survives the cut. */
ALWAYS_INLINE int32_t square_term(int32_t t, int i) {
    return (((t & ((1 << i) - 1)) >> (18 - i)) + (1 << (2 * i - 19))) & -(t >> i & 1);
}

/* The sum has 43 bits. Shifting it in two steps keeps every part within 32. */
ALWAYS_INLINE int32_t quadratic(const qc_segment *table, int32_t argument) {
    int32_t index = argument >> POSITION_BITS;
    int32_t t = argument & POSITION_MASK;
    int32_t square = square_term(t, 10) + square_term(t, 11) + square_term(t, 12) + square_term(t, 13) +
                     square_term(t, 14) + square_term(t, 15) + square_term(t, 16);
    int64_t c0 = table[index].c0;
    int32_t c1 = table[index].c1;
    int32_t low = ((int32_t)c0 & POSITION_MASK) + c1 * (t & 0x1FF) + table[index].c2 * square;
    return (int32_t)(c0 >> POSITION_BITS) + ((c1 * (t >> 9) + (low >> 9)) >> (POSITION_BITS - 9));
}

/* The bits of y * 2^exponent, flushed or infinite where it leaves the normal range. */
ALWAYS_INLINE uint32_t scaled(int32_t y, int32_t exponent) {
    uint32_t bits = bits_of((float)y);
    int32_t field = (int32_t)(bits >> F32_FRACTION_BITS) + exponent;
    uint32_t normal = bits + ((uint32_t)exponent << F32_FRACTION_BITS);
    return pick(field < 1, 0, pick(field > 254, F32_INF, normal));
}

ALWAYS_INLINE int32_t exponent_of(float x) {
    return (magnitude_of(x) >> F32_FRACTION_BITS) - F32_BIAS;
}

ALWAYS_INLINE float rcp_ftz(float x) {
    uint32_t size =
        scaled(quadratic(qc_rcp_segments, (int32_t)(bits_of(x) & F32_FRACTION) << 1), -24 - exponent_of(x));
    return float_of(pick(is_nan(x), F32_NAN, pick(is_tiny(x), F32_INF, size) | (bits_of(x) & F32_SIGN)));
}

ALWAYS_INLINE int32_t root_argument(float x) {
    return (int32_t)((bits_of(x) ^ SMALLEST_NORMAL) & 0xFFFFFF);
}

ALWAYS_INLINE float finish_root(float x, uint32_t root, uint32_t of_zero, uint32_t of_inf) {
    root = pick(bits_of(x) == F32_INF, of_inf, pick(bits_of(x) > F32_INF, F32_NAN, root));
    return float_of(pick(is_tiny(x), of_zero | (bits_of(x) & F32_SIGN), root));
}

ALWAYS_INLINE float rsqrt_ftz(float x) {
    int32_t y =
        (int32_t)pick(root_argument(x) == 0, 1U << 24, (uint32_t)quadratic(qc_rsqrt_segments, root_argument(x)));
    return finish_root(x, scaled(y, -24 - (exponent_of(x) >> 1)), F32_INF, 0);
}

ALWAYS_INLINE float sqrt_ftz(float x) {
    int32_t y = quadratic(qc_sqrt_segments, root_argument(x));
    return finish_root(x, scaled(y, (exponent_of(x) >> 1) - 23), 0, F32_INF);
}

ALWAYS_INLINE float ex2_ftz(float x) {
    int32_t fixed = (int32_t)(float_of((uint32_t)min_i32(magnitude_of(x), (int32_t)bits_of(200))) * 0x1p23F);
    int32_t negated = -fixed - (((uint32_t)fixed & F32_FRACTION) != 0);
    fixed = (int32_t)pick((int32_t)bits_of(x) < 0, (uint32_t)negated, (uint32_t)fixed);
    int32_t y = quadratic(qc_ex2_segments, fixed & (int32_t)F32_FRACTION);
    return float_of(pick(is_nan(x), F32_NAN, scaled(y, (fixed >> F32_FRACTION_BITS) - 23)));
}

ALWAYS_INLINE float times(float a, float b) {
    return pick_float(is_nan(a * b), float_of(F32_NAN), a * b);
}

ALWAYS_INLINE float flush(float x) {
    return float_of(bits_of(x) & pick(is_tiny(x), F32_SIGN, ~0U));
}

ALWAYS_INLINE float if_tiny(float x, float factor) {
    return pick_float(is_tiny(x), factor, 1);
}

ALWAYS_INLINE float quarter_if_huge(float x) {
    return pick_float(magnitude_of(x) > (int32_t)bits_of(0x1p126F), 0.25F, 1);
}

ALWAYS_INLINE float quotient(float x, float y, float k) {
    return times(x * k, rcp_ftz(y * k));
}

ALWAYS_INLINE float flushed_quotient(float x, float y, float k) {
    return flush(times(flush(x * k), rcp_ftz(y * k)));
}

ALWAYS_INLINE float ex2(float x) {
    bool in_halves = x < -126;
    float power = ex2_ftz(x * pick_float(in_halves, 0.5F, 1));
    return times(power, pick_float(in_halves, power, 1));
}

ALWAYS_INLINE float exponential(float x) {
    int32_t position = min_i32(max_i32((int32_t)bits_of(fmaf(x, 0x1.77313Ap-8F, 0.5F)), 0), (int32_t)bits_of(1));
    int32_t binade = (int32_t)(252 * (double)float_of((uint32_t)position)) - 126;
    float rest = fmaf(x, 0x1.4AE0Cp-26F, fmaf(x, 0x1.715476p0F, (float)-binade));
    return times(ex2_ftz(rest), float_of((uint32_t)(binade + F32_BIAS) << F32_FRACTION_BITS));
}

#define LOOP(name, lane)                                                                                           \
    static void name(const float *restrict x, const float *restrict y, int count, float *restrict to) {            \
        (void)y;                                                                                                   \
        _Pragma("omp simd") for (int i = 0; i < count; i++) to[i] = (lane);                                        \
    }

LOOP(rcp_loop, quotient(1, x[i], if_tiny(x[i], 0x1p24F) * quarter_if_huge(x[i])))
LOOP(rcp_ftz_loop, rcp_ftz(x[i]))
LOOP(rsqrt_loop, times(rsqrt_ftz(x[i] * if_tiny(x[i], 0x1p24F)), if_tiny(x[i], 0x1p12F)))
LOOP(rsqrt_ftz_loop, rsqrt_ftz(x[i]))
LOOP(sqrt_loop, times(sqrt_ftz(x[i] * if_tiny(x[i], 0x1p24F)), if_tiny(x[i], 0x1p-12F)))
LOOP(sqrt_ftz_loop, sqrt_ftz(x[i]))
LOOP(ex2_loop, ex2(x[i]))
LOOP(ex2_ftz_loop, ex2_ftz(x[i]))
LOOP(div_full_loop, quotient(x[i], y[i], if_tiny(y[i], 0x1p24F) * quarter_if_huge(y[i])))
LOOP(div_full_ftz_loop, flushed_quotient(x[i], y[i], quarter_if_huge(y[i])))
LOOP(div_approx_loop, quotient(x[i], y[i], if_tiny(y[i], 0x1p24F)))
LOOP(div_approx_ftz_loop, flushed_quotient(x[i], y[i], 1))
LOOP(expf_loop, exponential(x[i]))

static fast_instruction find(const char *name) {
    static const struct {
        const char *name;
        fast_instruction loop;
    } loops[] = {
        {"rcp.approx", rcp_loop},
        {"rcp.approx.ftz", rcp_ftz_loop},
        {"rsqrt.approx", rsqrt_loop},
        {"rsqrt.approx.ftz", rsqrt_ftz_loop},
        {"sqrt.approx", sqrt_loop},
        {"sqrt.approx.ftz", sqrt_ftz_loop},
        {"ex2.approx", ex2_loop},
        {"ex2.approx.ftz", ex2_ftz_loop},
        {"div.full", div_full_loop},
        {"div.full.ftz", div_full_ftz_loop},
        {"div.approx", div_approx_loop},
        {"div.approx.ftz", div_approx_ftz_loop},
        {"expf", expf_loop},
    };
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        if (strcmp(loops[i].name, name) == 0)
            return loops[i].loop;
    return NULL;
}

const fast_approximate_kernels FOR_ISA(fast_approximate) = {find};
