/* The inner loops of the fast GEMM. Lanes run across PANEL output columns, so nothing is reduced across lanes. */
#ifndef QC_FAST_GEMM_KERNELS_H
#define QC_FAST_GEMM_KERNELS_H

#include "gemm/problem.h"
#include "kernels.h"

#define PANEL 64
#define TILE_ROWS 96
#define INTEGER_ROWS 4
#define MOST_CUT_LENGTH 32
#define CUT_RANGE 30

/* Factors in the order that the chains take them. A row of A has one for each position, and a panel of B has PANEL.
 */
typedef struct fast_factors {
    void *values; /* floats or doubles, as the kernel wants */
    int16_t *exponents;
} fast_factors;

static inline fast_factors fast_advance(fast_factors factors, int64_t count, bool doubles) {
    return (fast_factors){(char *)factors.values + count * (doubles ? 8 : 4), factors.exponents + count};
}

/* `first` may lie past the factors' end. */
static inline void prefetch_factors(cache_level level, fast_factors factors, int64_t first, int count,
                                    bool doubles) {
    int width = doubles ? 8 : 4;
    prefetch_into(level, factors.values, first * width, count * width);
    prefetch_into(level, factors.exponents, first * 2, count * 2);
}

/* Advances PANEL chains over `count` positions, a whole number of steps. A chain is a float held in a double. */
typedef void (*fast_chain_kernel)(const qc_fused_block *block, fast_factors a, fast_factors b, int count,
                                  double *chains);

/* One whole chain of up to TILE_ROWS rows of A and a panel of B. MOST_CUT_LENGTH more factors follow each row. */
typedef struct fast_chain_span {
    fast_factors a, b;
    int64_t a_stride, count;
    int rows;
} fast_chain_span;

/* `chains` has TILE_ROWS rows, aligned to 64 bytes. */
typedef void fast_span_kernel(const qc_fused_block *block, const fast_chain_span *t, float (*chains)[PANEL]);
fast_span_kernel fast_cut_sums_avx2, fast_cut_sums_avx512;

typedef struct fast_gemm_kernels {
    /* As short_sums, for sums of 22 bits, blocks of up to MOST_CUT_LENGTH and factors within 2^±CUT_RANGE whose
     * products have at most 23 significant bits. NULL in portable code. */
    fast_span_kernel *cut_sums;
    /* On floats. They need finite factors of moderate size, and terms whose sums fit 24 or 31 bits. */
    fast_chain_kernel short_sums, long_sums;
    /* On doubles, for any values. */
    fast_chain_kernel any_sums, mma_sync, fma;
    /* Plain sums of doubles. */
    fast_chain_kernel plain;
    void (*add_scaled)(const float *chains, float scale_a, const float *scales_b, qc_alpha_order order,
                       float *totals);
    int64_t (*fma_loop)(int64_t repeats);
    /* One row of int8 times INTEGER_ROWS others, modulo 2^32. */
    void (*integer_dots)(const int8_t *a, const int8_t *const *b, int64_t k, uint32_t *sums);
} fast_gemm_kernels;

#define MOST_FAST_GROUPS 32

/* The same on doubles, for a block that takes more than a qc_fused_block to describe. */
typedef void (*fast_datapath_kernel)(const qc_problem *p, fast_factors a, fast_factors b, int count,
                                     double *chains);

typedef struct fast_datapath_kernels {
    fast_datapath_kernel keyed, cdna3;
} fast_datapath_kernels;

#endif
