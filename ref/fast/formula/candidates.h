/* The sums that a row may have, from the reference's own outward. */
#ifndef QC_FAST_FORMULA_CANDIDATES_H
#define QC_FAST_FORMULA_CANDIDATES_H

#include <quantcheck/row_sums.h>

typedef struct fast_candidates {
    qc_sum_range range; /* each value that is not finite leaves it once given */
    float ends[2];      /* the highest and the lowest so far */
    int side;           /* whose turn it is */
} fast_candidates;

fast_candidates fast_candidates_around(qc_sum_range range, float own);

/* False after the last. It never gives `own`, if that is finite. */
bool fast_next_candidate(fast_candidates *candidates, float *sum);

#endif
