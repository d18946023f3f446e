#include "gemm_kernels.h"

#include <math.h>

#include "lanes.h"

/* With moderate factors, only an all-zero block has a lower exponent than this. */
#define MODERATE_FLOOR (-95)

ALWAYS_INLINE uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE double double_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE void largest_exponents(const int16_t *restrict a, const int16_t *restrict b, int count, int floor,
                                     int16_t *restrict largest) {
    for (int j = 0; j < PANEL; j++)
        largest[j] = (int16_t)floor;
    for (ptrdiff_t k = 0; k < count; k++)
        for (int j = 0; j < PANEL; j++) {
            int16_t exponent = (int16_t)(a[k] + b[k * PANEL + j]);
            largest[j] = (int16_t)(exponent > largest[j] ? exponent : largest[j]);
        }
}

/* Scaled so that the block's last place is 1, a term is cut toward zero by its conversion to an integer. */
ALWAYS_INLINE void add_terms(const float *restrict a, const float *restrict b, int count,
                             const float *restrict gains, int32_t *restrict sums) {
    for (ptrdiff_t k = 0; k < count; k++)
        for (int j = 0; j < PANEL; j++)
            sums[j] += (int32_t)(a[k] * b[k * PANEL + j] * gains[j]);
}

ALWAYS_INLINE void moderate_sums(const qc_fused_block *block, fast_factors a, fast_factors b, int count,
                                 double *restrict chains, bool is_short) {
    const int length = block->length;
    const int fraction_bits = block->fraction_bits;
    const uint32_t kept = ~0U << (F32_FRACTION_BITS - block->result_bits);
    const uint64_t kept_of_double = ~UINT64_C(0) << (52 - block->result_bits);
    _Alignas(64) float c[PANEL];
    for (int j = 0; j < PANEL; j++)
        c[j] = (float)chains[j];
    for (ptrdiff_t at = 0; at < count; at += length) {
        const float *a_values = (const float *)a.values + at;
        const float *b_values = (const float *)b.values + at * PANEL;
        _Alignas(64) int16_t largest[PANEL];
        _Alignas(64) float gains[PANEL];
        _Alignas(64) int32_t sums[PANEL];
        largest_exponents(a.exponents + at, b.exponents + at * PANEL, length, MODERATE_FLOOR, largest);
        for (int j = 0; j < PANEL; j++) {
            int32_t field = max_i32(largest[j] + F32_BIAS, (int32_t)(bits_of(c[j]) >> F32_FRACTION_BITS & 0xFF));
            gains[j] = float_of((uint32_t)(2 * F32_BIAS + fraction_bits - field) << F32_FRACTION_BITS);
            sums[j] = (int32_t)(c[j] * gains[j]);
        }
        add_terms(a_values, b_values, is_short ? length : length / 2, gains, sums);
        if (is_short) {
            for (int j = 0; j < PANEL; j++)
                c[j] = float_of(bits_of((float)sums[j]) & kept) *
                       float_of((2U * F32_BIAS << F32_FRACTION_BITS) - bits_of(gains[j]));
            continue;
        }
        _Alignas(64) int32_t more[PANEL] = {0};
        add_terms(a_values + length / 2, b_values + (ptrdiff_t)(length / 2) * PANEL, length - length / 2, gains,
                  more);
        for (int j = 0; j < PANEL; j++) {
            float sum = (float)double_of(bits_of_double((double)sums[j] + (double)more[j]) & kept_of_double);
            c[j] = sum * float_of((2U * F32_BIAS << F32_FRACTION_BITS) - bits_of(gains[j]));
        }
    }
    for (int j = 0; j < PANEL; j++)
        chains[j] = c[j];
}

static void short_sums(const qc_fused_block *block, fast_factors a, fast_factors b, int count, double *chains) {
    moderate_sums(block, a, b, count, chains, true);
}

static void long_sums(const qc_fused_block *block, fast_factors a, fast_factors b, int count, double *chains) {
    moderate_sums(block, a, b, count, chains, false);
}

ALWAYS_INLINE int32_t f32_exponent(double value, int32_t of_zero) {
    int32_t exponent = max_i32((int32_t)(bits_of_double(value) >> 52 & 0x7FF) - 1023, -126);
    return value == 0 ? of_zero : exponent > 700 ? 700 : exponent; /* Inf and NaN pass through any scaling */
}

ALWAYS_INLINE double two_to(int32_t exponent) {
    return double_of((uint64_t)(exponent + 1023) << 52);
}

ALWAYS_INLINE void fuse_doubles(const qc_fused_block *block, const double *restrict a, const double *restrict b,
                                const int16_t *restrict largest, double *restrict c) {
    const qc_fused_block shape = *block;
    _Alignas(64) double gains[PANEL];
    _Alignas(64) double sums[PANEL];
    for (int j = 0; j < PANEL; j++) {
        gains[j] = two_to(shape.fraction_bits - max_i32(largest[j], f32_exponent(c[j], ZERO_EXPONENT)));
        sums[j] = __builtin_trunc(c[j] * gains[j]);
    }
    for (ptrdiff_t first = 0; first < shape.length; first += shape.group) {
        _Alignas(64) double terms[PANEL];
        for (int j = 0; j < PANEL; j++)
            terms[j] = a[first] * b[first * PANEL + j];
        for (ptrdiff_t k = first + 1; k < first + shape.group; k++)
            for (int j = 0; j < PANEL; j++)
                terms[j] += a[k] * b[k * PANEL + j];
        for (int j = 0; j < PANEL; j++)
            sums[j] += __builtin_trunc(terms[j] * gains[j]);
    }
    for (int j = 0; j < PANEL; j++) {
        double sum = sums[j] / gains[j];
        int32_t last_place = f32_exponent(sum, 0) - shape.result_bits;
        /* Adding 0 makes a zero positive, and the conversion turns 2^128 and more into Inf. */
        c[j] = (float)(__builtin_trunc(sum * two_to(-last_place)) * two_to(last_place) + 0.0);
    }
}

static void any_sums(const qc_fused_block *block, fast_factors a, fast_factors b, int count, double *chains) {
    for (ptrdiff_t at = 0; at < count; at += block->length) {
        _Alignas(64) int16_t largest[PANEL];
        largest_exponents(a.exponents + at, b.exponents + at * PANEL, block->length, block->lowest_exponent,
                          largest);
        fuse_doubles(block, (const double *)a.values + at, (const double *)b.values + at * PANEL, largest, chains);
    }
}

/* The factors are packed with each step's two blocks one after the other. */
static void mma_sync(const qc_fused_block *block, fast_factors a, fast_factors b, int count, double *chains) {
    for (ptrdiff_t at = 0; at < count; at += MMA_SYNC_STEP) {
        _Alignas(64) double sums[PANEL] = {0};
        any_sums(block, (fast_factors){(double *)a.values + at, a.exponents + at},
                 (fast_factors){(double *)b.values + at * PANEL, b.exponents + at * PANEL}, MMA_SYNC_STEP, sums);
        for (int j = 0; j < PANEL; j++)
            chains[j] = (float)chains[j] + (float)sums[j];
    }
}

static void fma_chains(const qc_fused_block *block, fast_factors a, fast_factors b, int count,
                       double *restrict chains) {
    (void)block;
    const double *restrict a_values = a.values;
    const double *restrict b_values = b.values;
    _Alignas(64) float c[PANEL];
    for (int j = 0; j < PANEL; j++)
        c[j] = (float)chains[j];
    for (ptrdiff_t k = 0; k < count; k++)
        for (int j = 0; j < PANEL; j++)
            c[j] = fmaf((float)a_values[k], (float)b_values[k * PANEL + j], c[j]);
    for (int j = 0; j < PANEL; j++)
        chains[j] = c[j];
}

static void plain(const qc_fused_block *block, fast_factors a, fast_factors b, int count, double *restrict chains) {
    (void)block;
    const double *restrict a_values = a.values;
    const double *restrict b_values = b.values;
    _Alignas(64) double sums[PANEL];
    memcpy(sums, chains, sizeof sums);
    for (ptrdiff_t k = 0; k < count; k++)
        for (int j = 0; j < PANEL; j++)
            sums[j] += a_values[k] * b_values[k * PANEL + j];
    memcpy(chains, sums, sizeof sums);
}

static void add_scaled(const float *restrict chains, float scale_a, const float *restrict scales_b,
                       qc_alpha_order order, float *restrict totals) {
    if (!scales_b)
        for (int j = 0; j < PANEL; j++)
            totals[j] += chains[j];
    else if (order == QC_ALPHA_PRODUCT)
        for (int j = 0; j < PANEL; j++)
            totals[j] = fmaf(chains[j], scale_a * scales_b[j], totals[j]);
    else if (order == QC_ALPHA_A_FIRST)
        for (int j = 0; j < PANEL; j++)
            totals[j] = fmaf(chains[j] * scale_a, scales_b[j], totals[j]);
    else
        for (int j = 0; j < PANEL; j++)
            totals[j] = fmaf(chains[j] * scales_b[j], scale_a, totals[j]);
}

static void integer_dots(const int8_t *a, const int8_t *const *b, int64_t k, uint32_t *sums) {
    const int64_t run = 1 << 16; /* so many products cannot overflow an int32 */
    memset(sums, 0, INTEGER_ROWS * sizeof *sums);
    for (int64_t from = 0; from < k; from += run) {
        int32_t parts[INTEGER_ROWS] = {0};
        for (int64_t at = from; at < min_i64(from + run, k); at++)
            for (int j = 0; j < INTEGER_ROWS; j++)
                parts[j] += a[at] * b[j][at];
        for (int j = 0; j < INTEGER_ROWS; j++)
            sums[j] += (uint32_t)parts[j];
    }
}

/* Twelve vectors of sums hide the latency of two FMA units, and fit the registers. */
#if defined(__AVX512F__)
#define PEAK_LANES (12 * 16)
#else
#define PEAK_LANES (12 * 8)
#endif

static int64_t fma_loop(int64_t repeats) {
    volatile float opaque = 0.5F;
    const float factor = opaque;
    _Alignas(64) float sums[PEAK_LANES];
    for (int j = 0; j < PEAK_LANES; j++)
        sums[j] = (float)j * factor;
    for (int64_t i = 0; i < repeats; i++)
        for (int j = 0; j < PEAK_LANES; j++)
            sums[j] = fmaf(sums[j], factor, factor);
    for (int j = 0; j < PEAK_LANES; j++)
        opaque = sums[j];
    return repeats * (int64_t)COUNT_OF(sums);
}

#ifdef __AVX2__
#define CUT_SUMS FOR_ISA(fast_cut_sums)
#else
#define CUT_SUMS NULL
#endif

const fast_gemm_kernels FOR_ISA(fast_gemm) = {CUT_SUMS,   short_sums, long_sums,  any_sums, mma_sync,
                                              fma_chains, plain,      add_scaled, fma_loop, integer_dots};
