/* Laying out a GEMM's factors for the inner loops. */
#ifndef QC_FAST_GEMM_PACK_H
#define QC_FAST_GEMM_PACK_H

#include "gemm_kernels.h"

/* The chains of every lane, one after another, each filled with zeros to a whole number of steps. */
typedef struct fast_schedule {
    int64_t length;
    int64_t *k_at;        /* -1 in the filling */
    int64_t *lane_start;  /* one more than there are lanes */
    int64_t chain_length; /* the last chain of a lane may be shorter */
    struct packed_run *runs;
} fast_schedule;

/* A side with its codes decoded ahead. */
typedef struct fast_side {
    const qc_problem *problem;
    const qc_side *side;
    qc_factor *table; /* by code */
    int storage_bits;
    float byte_values[256]; /* the start of the table, as it is packed */
    int16_t byte_exponents[256];
} fast_side;

/* Whether each factor is a byte's entry in the table. */
static inline bool fast_has_plain_bytes(const fast_side *side) {
    return side->storage_bits == 8 && !side->problem->scales_factors && !side->side->zero_points;
}

/* For products in doubles of these rows. Decoding then applies only the block scales that round, and the caller
 * applies the others, exactly. */
qc_status fast_pose_exactly(const qc_call *call, int64_t first_row, int64_t rows, qc_problem *p, qc_error *error);

/* Each is false without memory. Free the result either way. */
bool fast_make_schedule(const qc_problem *p, fast_schedule *schedule);
bool fast_open_side(const qc_problem *p, const qc_side *side, fast_side *opened);
bool fast_allocate_factors(int64_t count, bool doubles, fast_factors *factors);
void fast_free_schedule(fast_schedule *schedule);
void fast_free_factors(fast_factors *factors);

/* One row's factors in the order of k. */
void fast_decode_row(const fast_side *from, int64_t row, qc_span ks, qc_factor *factors);

/* For a walk over many rows at once, which the processor does not foresee. `k` may lie past the row. */
void fast_prefetch_row(const fast_side *from, int64_t row, int64_t k);

/* Packs `width` rows side by side. Rows past the last are zeros. */
void fast_pack(const fast_side *from, const fast_schedule *schedule, int64_t first_row, int width, bool doubles,
               fast_factors to);

/* The range of a side's nonzero factors. */
typedef struct fast_range {
    bool finite;
    int lowest_bit, highest_exponent;
} fast_range;

fast_range fast_range_of_row(const qc_factor *factors, int64_t count);

/* It may give more than the true range, as long as that lies within 2^±`enough`. */
fast_range fast_survey(const fast_side *side, int enough);

static inline bool fast_lies_within(fast_range range, int binades) {
    return range.finite && range.lowest_bit >= -binades && range.highest_exponent <= binades;
}

#endif
