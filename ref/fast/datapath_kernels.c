/* The inner loops for accumulators other than NVIDIA's. They work on doubles, and for any values. */
#include <math.h>

#include "gemm_kernels.h"
#include "lanes.h"

#define NO_EXPONENT (-700) /* of a zero */
#define TOP_EXPONENT 700   /* of Inf and NaN, which pass through any scaling */

typedef double row[PANEL];
typedef int32_t exponents[PANEL];

#define EACH_LANE for (int j = 0; j < PANEL; j++)

ALWAYS_INLINE double two_to(int32_t exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE int32_t exponent_of(double value, int32_t lowest) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int32_t exponent = max_i32((int32_t)(bits >> 52 & 0x7FF) - 1023, lowest);
    return value == 0 ? NO_EXPONENT : exponent > TOP_EXPONENT ? TOP_EXPONENT : exponent;
}

static void make_whole(double *restrict x, qc_cut mode) {
    if (mode == QC_CUT_TOWARD_ZERO)
        EACH_LANE x[j] = __builtin_trunc(x[j]);
    else if (mode == QC_CUT_DOWN)
        EACH_LANE x[j] = __builtin_floor(x[j]);
    else if (mode == QC_CUT_UP)
        EACH_LANE x[j] = __builtin_ceil(x[j]);
    else if (mode == QC_CUT_NEAREST_EVEN)
        EACH_LANE x[j] = __builtin_rint(x[j]);
    else if (mode == QC_CUT_ODD)
        EACH_LANE x[j] = __builtin_floor(x[j] / 2) + __builtin_ceil(x[j] / 2);
    else
        EACH_LANE {
            double nearest = __builtin_rint(x[j]);
            double step = mode == QC_CUT_NEAREST_UP     ? 0.5
                          : mode == QC_CUT_NEAREST_AWAY ? __builtin_copysign(0.5, x[j])
                                                        : -__builtin_copysign(0.5, x[j]);
            x[j] = __builtin_fabs(nearest - x[j]) == 0.5 ? x[j] + step : nearest;
        }
}

static void round_sums(const qc_problem *p, double *restrict sums, int bits, qc_cut mode) {
    const int32_t lowest = p->sums.lowest_exponent;
    const double limit = two_to(p->sums.highest_exponent + 1);
    const double least = p->arithmetic.datapath.flush_results ? two_to(lowest) : 0;
    _Alignas(64) row units;
    EACH_LANE {
        int32_t last_place = exponent_of(sums[j], lowest) - bits;
        units[j] = two_to(last_place);
        sums[j] *= two_to(-last_place);
    }
    make_whole(sums, mode);
    EACH_LANE {
        double sum = sums[j] * units[j] + 0.0;
        sums[j] = __builtin_fabs(sum) >= limit ? sum * INFINITY : __builtin_fabs(sum) < least ? 0 : sum;
    }
}

/* A double has over twice the bits of any accumulator, so rounding to nearest twice is rounding once. */
static void add_rounded(const qc_problem *p, double *restrict to, const double *restrict more) {
    EACH_LANE to[j] += more[j];
    round_sums(p, to, p->sums.fraction_bits, QC_CUT_NEAREST_EVEN);
}

/* Which of a block's products a sum takes. */
typedef struct selection {
    fast_factors a, b;
    ptrdiff_t first, stride, count;
} selection;

static void raise_exponents(selection of, bool normalized, int32_t *restrict largest) {
    for (ptrdiff_t i = 0, k = of.first; i < of.count; i++, k += of.stride) {
        const double a = ((const double *)of.a.values)[k];
        const double *restrict b = (const double *)of.b.values + k * PANEL;
        const int32_t a_exponent = of.a.exponents[k];
        const int16_t *restrict b_exponents = of.b.exponents + k * PANEL;
        if (normalized)
            EACH_LANE largest[j] = max_i32(largest[j], exponent_of(a * b[j], NO_EXPONENT));
        else
            EACH_LANE largest[j] = max_i32(largest[j], a_exponent + b_exponents[j]);
    }
}

static void add_products(selection of, const double *restrict gains, qc_cut mode, double *restrict sums) {
    for (ptrdiff_t i = 0, k = of.first; i < of.count; i++, k += of.stride) {
        const double a = ((const double *)of.a.values)[k];
        const double *restrict b = (const double *)of.b.values + k * PANEL;
        if (mode == QC_CUT_EXACT) {
            EACH_LANE sums[j] += a * b[j];
            continue;
        }
        _Alignas(64) row terms;
        EACH_LANE terms[j] = a * b[j] * gains[j];
        make_whole(terms, mode);
        EACH_LANE sums[j] += terms[j];
    }
}

/* `sums` arrives with c, or with zeros. */
static void fuse_group(const qc_problem *p, selection of, double *restrict sums) {
    const qc_datapath *path = &p->arithmetic.datapath;
    if (path->align == QC_CUT_EXACT) {
        add_products(of, NULL, QC_CUT_EXACT, sums);
    } else {
        const int32_t bits = p->block.fraction_bits;
        _Alignas(64) exponents largest;
        _Alignas(64) row gains;
        EACH_LANE largest[j] = max_i32(exponent_of(sums[j], p->sums.lowest_exponent), p->block.lowest_exponent);
        raise_exponents(of, path->normalized, largest);
        EACH_LANE {
            gains[j] = two_to(bits - largest[j]);
            sums[j] *= gains[j];
        }
        make_whole(sums, path->align);
        add_products(of, gains, path->align, sums);
        EACH_LANE sums[j] *= two_to(largest[j] - bits);
    }
    round_sums(p, sums, p->block.result_bits, path->sum_rounding);
}

/* Leaves the total in the first row. */
static void join_groups(const qc_problem *p, row *sums, int count) {
    qc_join join = p->arithmetic.datapath.join;
    for (int g = 1; join == QC_JOIN_SERIAL && g < count; g++)
        add_rounded(p, sums[0], sums[g]);
    for (int gap = 1; join == QC_JOIN_TREE && gap < count; gap *= 2)
        for (int g = 0; g + gap < count; g += 2 * gap)
            add_rounded(p, sums[g], sums[g + gap]);
    for (int left = count; join == QC_JOIN_HALVES && left > 1; left -= left / 2)
        for (int g = left - left / 2; g < left; g++)
            add_rounded(p, sums[g - (left - left / 2)], sums[g]);
}

static void keyed(const qc_problem *p, fast_factors a, fast_factors b, int count, double *chains) {
    const qc_datapath *path = &p->arithmetic.datapath;
    const int length = p->block.length;
    const int size = path->group_length ? path->group_length : length;
    const int groups = length / size;
    _Alignas(64) row sums[MOST_FAST_GROUPS];
    for (ptrdiff_t at = 0; at < count; at += length) {
        memset(sums, 0, (size_t)groups * sizeof sums[0]);
        if (path->c_at == QC_C_AMONG_TERMS)
            memcpy(sums[0], chains, sizeof sums[0]);
        for (ptrdiff_t g = 0; g < groups; g++)
            fuse_group(
                p, (selection){a, b, at + (path->interleaved ? g : g * size), path->interleaved ? groups : 1, size},
                sums[g]);
        if (path->c_at == QC_C_FIRST)
            add_rounded(p, sums[0], chains);
        join_groups(p, sums, groups);
        if (path->c_at == QC_C_LAST)
            add_rounded(p, sums[0], chains);
        memcpy(chains, sums[0], sizeof sums[0]);
    }
}

ALWAYS_INLINE double floor_at(double value, int32_t exponent) {
    return __builtin_floor(value * two_to(-exponent)) * two_to(exponent);
}

static void sum_apart(const qc_problem *p, selection of, double *restrict sums, int32_t *restrict largest) {
    const int32_t bits = p->block.fraction_bits;
    _Alignas(64) row gains;
    EACH_LANE largest[j] = p->block.lowest_exponent;
    raise_exponents(of, false, largest);
    EACH_LANE {
        gains[j] = two_to(bits - largest[j]);
        sums[j] = 0;
    }
    add_products(of, gains, QC_CUT_TOWARD_ZERO, sums);
    EACH_LANE sums[j] *= two_to(largest[j] - bits);
}

static void add_overflowed_products(selection of, double *restrict sums) {
    for (ptrdiff_t k = of.first; k < of.first + of.count; k++)
        EACH_LANE {
            double product = ((const double *)of.a.values)[k] * ((const double *)of.b.values)[k * PANEL + j];
            sums[j] += __builtin_fabs(product) >= 0x1p128 ? product * INFINITY : 0;
        }
}

static void cdna3(const qc_problem *p, fast_factors a, fast_factors b, int count, double *restrict chains) {
    const int length = p->block.length;
    const bool narrow = p->is_narrow;
    for (ptrdiff_t at = 0; at < count; at += length) {
        _Alignas(64) row dots;
        _Alignas(64) exponents largest;
        sum_apart(p, (selection){a, b, at, narrow ? 2 : 1, narrow ? (length + 1) / 2 : length}, dots, largest);
        if (narrow) {
            _Alignas(64) row odds;
            _Alignas(64) exponents odd_largest;
            sum_apart(p, (selection){a, b, at + 1, 2, length / 2}, odds, odd_largest);
            EACH_LANE {
                largest[j] = max_i32(largest[j], odd_largest[j]);
                dots[j] = floor_at(dots[j], largest[j] - 24) + floor_at(odds[j], largest[j] - 24);
            }
        } else {
            add_overflowed_products((selection){a, b, at, 1, length}, dots);
        }
        EACH_LANE {
            int32_t own = max_i32(exponent_of(chains[j], -126), -126);
            int32_t top = max_i32(largest[j], own);
            double total =
                floor_at(dots[j], top - 32) + (narrow && own < top - 25 ? 0 : floor_at(chains[j], top - 24));
            chains[j] = (float)(floor_at(total, exponent_of(total, -126) - 31) + 0.0);
        }
    }
}

const fast_datapath_kernels FOR_ISA(fast_datapath) = {keyed, cdna3};
