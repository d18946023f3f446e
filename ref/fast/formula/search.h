/* The search for each row's witness. */
#ifndef QC_FAST_FORMULA_SEARCH_H
#define QC_FAST_FORMULA_SEARCH_H

#include "fast/formula/candidates.h"
#include "fast/formula/tile.h"

typedef enum fast_finding {
    ROW_OPEN,
    ROW_EXPLAINED,
    ROW_UNEXPLAINED,
} fast_finding;

typedef struct fast_row {
    qc_sum_range range;
    float own; /* the reference's sum */
    fast_finding finding;
} fast_row;

typedef struct fast_search {
    fast_formula *work; /* it takes its sums from `sums`, and writes the expected outputs */
    qc_binding observed;
    float *sums;
    fast_row *rows;
    int64_t spent; /* elements evaluated so far */
} fast_search;

/* The most elements that are evaluated for one row, or for the whole of a search that cannot go row by row. */
#define SEARCH_BUDGET (INT64_C(1) << 32)

/* How many of the expected codes differ from those observed, in the i-th row of an output. It stops at `enough`. */
int64_t fast_count_differences(const fast_search *search, int symbol, int64_t i, int64_t enough);

/* Gives each row its finding, while the tall reductions keep their values. A row starts from the sum that it has.
 */
qc_status fast_search_rows(fast_search *search, qc_error *error);

/* Whether some observed code is more than a step from what the sums at both ends of their ranges give. It may put
 * the sums and the expected outputs back to the reference's own. */
qc_status fast_find_far_code(fast_search *search, bool *found, qc_error *error);

#endif
